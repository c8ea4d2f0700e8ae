package trial

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/service"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const (
	maxOutput = 4 << 20
	maxStderr = 8 << 10
	// outputGrace is how long output may trickle in from what a command left running.
	outputGrace = 2 * time.Second
)

// Agent takes the turns of one trial, in one sandbox. A turn ends when the sandbox does.
type Agent interface {
	// turn counts from 0. An error is Sandpit's own failure, never the agent's.
	turn(n int, turn scenario.Turn) (Reply, error)
}

// Reply is how a turn ended.
type Reply struct {
	Output grade.Content
	stderr string
	Exit   int
	// failure says what went wrong with a service, whose turn has no exit status of its own.
	failure string
	// at is when the turn ended, and took how long the agent was at it.
	at   time.Time
	took time.Duration
	// webhooks are those that the agent was sent.
	webhooks []service.Delivery
}

// Crash says how a turn with an exit status failed.
func (r Reply) Crash() string {
	if r.failure != "" {
		return withLastWords(r.failure, r.stderr)
	}
	return describeExit(r.Exit, r.stderr)
}

// TakeTurn journals what the user says, and gives it to the agent.
func TakeTurn(live *sandbox.Live, speaker Agent, n int, turn scenario.Turn) (Reply, error) {
	event := journal.Event{Kind: journal.KindTurn, Summary: result.Clip(turn.Prompt(), 2000)}
	if err := live.Journal().Append(event); err != nil {
		return Reply{}, err
	}
	return speaker.turn(n, turn)
}

// NewAgent returns the suite's agent in a started sandbox. Nothing runs before its first turn.
func (e *Environment) NewAgent(live *sandbox.Live) Agent {
	if e.Plan.Suite.Agent.HTTP != nil {
		return e.newServiceAgent(live)
	}
	return commandAgent{e.Plan.Suite, live}
}

// commandAgent is a command that runs once for each turn.
type commandAgent struct {
	suite *scenario.Suite
	live  *sandbox.Live
}

func (a commandAgent) turn(n int, turn scenario.Turn) (Reply, error) {
	const placeholder = "{task}"
	if turn.Webhook != nil {
		return Reply{}, errors.New("only an agent with `http` takes webhooks")
	}
	prompt := turn.Say
	args, stdin := slices.Clone(a.suite.Agent.Command), strings.TrimSuffix(prompt, "\n")+"\n"
	if n > 0 && len(a.suite.Agent.Resume) > 0 {
		args = slices.Clone(a.suite.Agent.Resume)
	}
	for i, word := range args {
		if strings.Contains(word, placeholder) {
			args[i], stdin = strings.ReplaceAll(word, placeholder, prompt), ""
		}
	}
	return execute(a.live, sandbox.Command{
		Args: args, Dir: a.suite.Dir, Env: map[string]string{"SANDPIT_TURN": strconv.Itoa(n + 1)},
	}, stdin)
}

// execute runs a command to its end. One that can't start has a shell's status for that.
func execute(live *sandbox.Live, command sandbox.Command, stdin string) (Reply, error) {
	began := time.Now()
	stdout, stderr := &capture{limit: maxOutput}, &capture{limit: maxStderr, keepsEnd: true}
	process, err := live.ExecWith(command,
		isolate.Streams{Stdin: strings.NewReader(stdin), Stdout: stdout, Stderr: stderr})
	if failure, ok := errors.AsType[*isolate.StartError](err); ok {
		return Reply{stderr: failure.Text, Exit: failure.Status, at: time.Now()}, nil
	} else if errors.Is(err, isolate.ErrEnded) {
		return Reply{Exit: sandbox.StatusTimeLimit, at: time.Now()}, nil
	} else if err != nil {
		return Reply{}, err
	}
	exit := <-process.Exited
	took := time.Since(began)
	waitForOutput(process.WaitForOutput)
	return Reply{Output: stdout.content(), stderr: stderr.content().Text, Exit: exit, at: time.Now(), took: took}, nil
}

func waitForOutput(wait func()) {
	copied := make(chan struct{})
	go func() {
		wait()
		close(copied)
	}()
	select {
	case <-copied:
	case <-time.After(outputGrace):
	}
}

// capture keeps the start of a stream, or its end.
type capture struct {
	limit    int
	keepsEnd bool

	mu   sync.Mutex
	text []byte
	over bool
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.text = append(c.text, p...)
	if extra := len(c.text) - c.limit; extra > 0 && c.keepsEnd {
		c.text = c.text[extra:]
	} else if extra > 0 {
		c.text, c.over = c.text[:c.limit], true
	}
	return len(p), nil
}

func (c *capture) content() grade.Content {
	c.mu.Lock()
	defer c.mu.Unlock()
	content := grade.Content{Text: string(c.text)}
	if c.over {
		content.Problem = fmt.Sprintf("it is longer than the limit of %s", textfile.Size(int64(c.limit)))
	}
	return content
}
