package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/gate"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/scenario/trial"
	"github.com/sandpit-project/sandpit/internal/server/agents/confine"
	"github.com/sandpit-project/sandpit/internal/state"
)

// Mode is the first argument with which the binary runs itself as a worker.
const Mode = "suite-worker"

// grace is how long a worker has to clear up once it is told to stop, or its server has gone.
const grace = 10 * time.Second

// Serve is the main function of Mode.
func Serve([]string) { serve(os.Stdin, os.Stdout) }

// Job is a suite to run.
type Job struct {
	State state.Dir
	// Suite is a file on the host or, with Archive, a path in that folder, which a caller has sent.
	Suite, Archive string
	// Bounds are nil for the user's own suites.
	Bounds    *Bounds
	Selection testplan.Selection
	Host      plan.Host
	Release   string
	Fresh     bool
	// Keep is how many failed trials' sandboxes are kept.
	Keep int
	// MaxTrials, unless zero, refuses a longer plan.
	MaxTrials int
}

// Planned is what a worker has found that it needs.
type Planned struct {
	Agent  string
	Trials int
	Limits policy.Limits
	// MaySpend is set if a trial could reach a real model.
	MaySpend bool
}

// Allowance lets a worker go ahead.
type Allowance struct {
	// Jobs is how many trials run at once.
	Jobs int
	// Dollars, unless zero, is the most that they may spend.
	Dollars float64
}

// Event is what a worker says, a JSON object a line. One field is set.
type Event struct {
	Planned *Planned `json:",omitempty"`
	// Opened is the folder of the run that it has started or resumed.
	Opened string `json:",omitempty"`
	// Done counts its trials so far, and Used is what one sandbox or the judge took.
	Done int        `json:",omitempty"`
	Used *trial.Use `json:",omitempty"`
	// Lookup asks for a variable.
	Lookup string `json:",omitempty"`
	// Failed is its last word, unless the run has a verdict.
	Failed string `json:",omitempty"`
}

// answer is what the server says to Planned or Lookup. The end of its words means stop.
type answer struct {
	Allowance
	Value *string
}

type child struct {
	answers chan answer
	asking  sync.Mutex
	telling sync.Mutex
	out     *json.Encoder
}

func serve(in io.Reader, out io.Writer) {
	c, from := &child{answers: make(chan answer), out: json.NewEncoder(out)}, json.NewDecoder(in)
	// Or a word to a server that has gone would end it before it has cleared up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	var job Job
	if err := from.Decode(&job); err != nil {
		c.tell(Event{Failed: "read the job: " + err.Error()})
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		for next := (answer{}); from.Decode(&next) == nil; next = (answer{}) {
			c.answers <- next
		}
		close(c.answers)
		stop()
		time.Sleep(grace)
		os.Exit(1)
	}()
	if err := c.run(ctx, job); err != nil {
		c.tell(Event{Failed: fmt.Sprintf("%.4000s", err)})
	}
}

func (c *child) tell(event Event) {
	c.telling.Lock()
	defer c.telling.Unlock()
	_ = c.out.Encode(event) // if the server has gone, the end of the input says so too
}

func (c *child) ask(question Event) answer {
	c.asking.Lock()
	defer c.asking.Unlock()
	c.tell(question)
	return <-c.answers
}

func (c *child) lookup(name string) (string, bool) {
	if value := c.ask(Event{Lookup: name}).Value; value != nil {
		return *value, true
	}
	return "", false
}

func (job Job) plan(lookup func(string) (string, bool)) (_ *testplan.Plan, err error) {
	var suite *scenario.Suite
	if job.Archive != "" {
		suite, err = confine.Load(job.Archive, job.Suite)
	} else {
		suite, err = scenario.Load(job.Suite)
	}
	if err == nil {
		err = job.Bounds.Restrict(suite, sandbox.Store{State: job.State}, lookup)
	}
	if err != nil {
		return nil, err
	}
	plan, err := testplan.New(suite, job.Selection)
	if err == nil && job.MaxTrials > 0 && plan.Len() > job.MaxTrials {
		return nil, fmt.Errorf("the suite comes to %d trials, and the most here is %d; split it, or ask for fewer",
			plan.Len(), job.MaxTrials)
	}
	return plan, err
}

func (c *child) run(ctx context.Context, job Job) error {
	plan, err := job.plan(c.lookup)
	if err != nil {
		return err
	}
	allowed := c.ask(Event{Planned: &Planned{plan.Suite.Agent.Name, plan.Len(), plan.Suite.Policy.Limits,
		plan.MaySpend()}})
	if allowed.Jobs == 0 {
		return context.Canceled
	}
	_, err = gate.Run(ctx, sandbox.Store{State: job.State}, plan, gate.Options{
		Host: job.Host, Lookup: c.lookup, Jobs: allowed.Jobs, Keep: job.Keep, Fresh: job.Fresh, Release: job.Release,
		MostSpend: allowed.Dollars,
		Opened:    func(run *result.Run) { c.tell(Event{Opened: run.Dir}) },
		Progress:  func(done, _ int) { c.tell(Event{Done: done}) },
		Used:      func(use trial.Use) { c.tell(Event{Used: &use}) },
	})
	return err
}
