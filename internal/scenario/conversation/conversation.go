// Package conversation lets a person talk to a suite's agent, in the world of one of its scenarios. Start at Start.
package conversation

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/rehearsal/postgres"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/provider"
	"github.com/sandpit-project/sandpit/internal/scenario/service"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/scenario/tier"
	"github.com/sandpit-project/sandpit/internal/scenario/trial"
)

// approvalTimeout is how long a conversation's agent is kept waiting for a decision.
const approvalTimeout = 15 * time.Minute

// Setting is how a Conversation is held.
type Setting struct {
	// Sandbox names its sandbox, and World a scenario. Without one, the simulators have their plain seed.
	Sandbox, World string
	// AskFirst has each write to a simulator, database, mailbox or other host wait for a person.
	AskFirst bool
	// Admit, if set, is asked before each start of the sandbox, and may add to its options.
	// stopped is told what that start used.
	Admit func(*sandbox.Options) (stopped func(sandbox.Outcome), err error)
}

// Conversation is a trial whose turns a person gives, and which isn't graded. It is safe for concurrent use.
type Conversation struct {
	env     trial.Environment
	retrier provider.Retrier
	setting Setting
	places  []scenario.Place
	// live is nil while the sandbox is stopped, and messages are those in force. Simulators' hooks read both.
	live     atomic.Pointer[sandbox.Live]
	messages atomic.Pointer[[]armedMessage]
	// said counts the turns, with those that were taken back.
	said atomic.Int64

	// control is held by whoever starts, stops or changes the sandbox.
	control   sync.Mutex
	box       *sandbox.Sandbox
	stopped   func(sandbox.Outcome)
	databases *postgres.Server
	speaker   trial.Agent
	memory    service.Memory
	rows      []rehearsal.Change
	files     trial.Files
	closed    bool
	turning   sync.WaitGroup
	// listing keeps the sandbox from being ended while its files are listed.
	listing sync.Mutex

	mu      sync.Mutex
	turns   []*turn
	journal journal.Reader
}

// Start starts a suite's agent for a person to talk to. The caller must Close it.
func Start(store sandbox.Store, suite *scenario.Suite, config trial.Config,
	setting Setting) (_ *Conversation, err error) {
	plan, err := testplan.New(suite, testplan.Selection{Only: []string{}})
	if err != nil {
		return nil, err
	}
	world, err := WorldOf(suite, setting.World)
	if err != nil {
		return nil, err
	}
	c := &Conversation{setting: setting}
	if c.env.Setup, err = plan.SetUp(world, 0); err != nil {
		return nil, err
	}
	config.Postgres = rehearsal.NewPostgres(store.State)
	c.databases = config.Postgres
	c.messages.Store(new([]armedMessage))
	if c.env.Runner, err = trial.NewRunner(store, plan.Only(world), config); err == nil {
		err = c.begin()
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.places = c.findPlaces()
	return c, nil
}

// WorldOf returns a scenario's first case, less what only a judge would use. No name gives the plain seed.
func WorldOf(suite *scenario.Suite, name string) (*scenario.Scenario, error) {
	if name == "" {
		return &scenario.Scenario{Version: 1}, nil
	}
	all := suite.Active()
	at := slices.IndexFunc(all, func(one *scenario.Scenario) bool { return one.Name == name })
	if at < 0 {
		return nil, Mistake(fmt.Sprintf("there is no scenario %.100q; choose another", name))
	}
	one, err := all[at].Case(0)
	if err != nil {
		return nil, err
	}
	world := *one
	world.Persona, world.MaxTurns, world.Expect = "", 0, scenario.Expect{}
	world.Webhook, world.Turns = nil, nil
	for _, turn := range one.Turns {
		if turn.Webhook == nil { // a person can only speak
			world.Turns = append(world.Turns, scenario.Turn{Say: turn.Say})
		}
	}
	return &world, nil
}

// Mistake is an error that the person can mend. It names nothing of the host's.
type Mistake string

func (m Mistake) Error() string { return string(m) }

// World is the scenario whose world it is, with its variables filled in. Leave it unchanged.
func (c *Conversation) World() *scenario.Scenario { return c.env.Scenario }

// RealHosts are those, beside its model's, at which the agent could change something that Back can't return.
func (c *Conversation) RealHosts() (hosts []string) {
	for _, rule := range scenario.RulesOf(c.env.Policy) {
		if rule.Host != "" && testplan.IsLive(rule) && rule.Mode != policy.ReadsOnly && !tier.ReachesOnlyModel(rule) &&
			!slices.Contains(hosts, rule.Host) {
			hosts = append(hosts, rule.Host)
		}
	}
	return hosts
}

// RealFolders are those of the host's to which the agent writes at once, and for good.
func (c *Conversation) RealFolders() []policy.Path {
	folders := slices.Clone(c.env.Policy.Files.Write)
	for _, name := range slices.Sorted(maps.Keys(c.env.Policy.MCP)) {
		if server := c.env.Policy.MCP[name]; server.Simulate == "" && server.Replay == "" {
			folders = append(folders, server.Files.Write...)
		}
	}
	return folders
}

// IsScripted reports whether a script or a recording answers in the place of the agent's model.
func (c *Conversation) IsScripted() bool {
	return slices.ContainsFunc(scenario.RulesOf(c.env.Policy), func(rule policy.Rule) bool {
		return rule.Backend() != "" && tier.ReachesOnlyModel(rule)
	})
}

func (c *Conversation) begin() error {
	live, err := c.awake()
	if err != nil {
		return err
	}
	c.journal.Dir = live.Dir()
	_, err = c.env.WriteFiles(live, c.env.Scenario.Files, nil)
	return err
}

// awake starts the sandbox if it is stopped, or if a limit has ended it.
func (c *Conversation) awake() (live *sandbox.Live, err error) {
	if live = c.live.Load(); live != nil && !hasEnded(live) {
		return live, nil
	} else if err := c.stop(); err != nil {
		return nil, err
	}
	options := c.sandboxOptions()
	if c.stopped = func(sandbox.Outcome) {}; c.setting.Admit != nil {
		if c.stopped, err = c.setting.Admit(&options); err != nil {
			return nil, err
		}
	}
	if c.box == nil {
		record := c.env.Record(c.setting.Sandbox)
		if c.setting.AskFirst {
			record.Policy = askingFirst(record.Policy)
		}
		record.Policy.Approval = policy.Approval{
			Hold:    policy.Duration(approvalTimeout),
			Timeout: policy.Duration(approvalTimeout),
		}
		live, err = c.env.Store.Create(record, options)
	} else {
		live, err = c.box.Start(options)
	}
	if err != nil {
		c.stopped(sandbox.Outcome{})
		return nil, err
	}
	c.box, c.speaker = live.Sandbox, c.env.NewAgent(live)
	c.live.Store(live)
	if s, ok := c.speaker.(*trial.ServiceAgent); ok {
		s.Conversation.Recall(c.memory)
		c.noteRestart()
	}
	if err := c.env.CheckHidden(live); err != nil {
		return nil, errors.Join(err, c.stop())
	}
	return live, nil
}

// noteRestart marks the last turn, if a service has just lost what it held in memory of those so far.
func (c *Conversation) noteRestart() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s, ok := c.speaker.(*trial.ServiceAgent); ok && len(c.turns) > 0 && !s.Conversation.SendsHistory() {
		c.turns[len(c.turns)-1].Restarted = true
	}
}

func hasEnded(live *sandbox.Live) bool {
	select {
	case <-live.Ending():
		return true
	default:
		return false
	}
}

// stop cuts short a turn that is under way.
func (c *Conversation) stop() error {
	live := c.live.Load()
	if live == nil {
		return nil
	}
	c.listing.Lock()
	live.End()
	c.listing.Unlock()
	c.turning.Wait()
	outcome, err := live.Close()
	c.live.Store(nil)
	c.stopped(outcome)
	return err
}

// Back returns to where things stood after so many turns: files, records, databases and what was said.
// A service is started afresh, so of those turns it remembers only what it stored or is sent again.
// check is shown how many turns there are and the id of the last, and may refuse.
func (c *Conversation) Back(keep int, check func(turns, last int) error) error {
	c.control.Lock()
	defer c.control.Unlock()
	if err := check(len(c.turns), c.lastID()); err != nil {
		return err
	}
	if c.closed || keep < 0 || keep >= len(c.turns) {
		return Mistake("there is no such step to go back to; reload the page")
	}
	if err := c.stop(); err != nil {
		return err
	}
	first := c.turns[keep]
	if _, err := c.box.Restore(first.snapshot); err != nil {
		return err
	}
	defer c.noteRestart()
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.catchUp()
	c.turns, c.memory, c.rows, c.files = c.turns[:keep], first.memory, first.rows, nil
	return err
}

func (c *Conversation) lastID() int {
	if len(c.turns) == 0 {
		return 0
	}
	return c.turns[len(c.turns)-1].ID
}

// Decide answers something that waits. It returns gateway.ErrNotPending if that doesn't.
func (c *Conversation) Decide(d sandbox.Decision) error {
	if live := c.live.Load(); live != nil {
		return live.Answer(d)
	}
	return gateway.ErrNotPending
}

// Close ends the conversation, and removes its sandbox.
func (c *Conversation) Close() (err error) {
	c.control.Lock()
	defer c.control.Unlock()
	if c.closed {
		return nil
	}
	defer c.databases.Close()
	c.closed, err = true, c.stop()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.journal.Dir = ""; c.box != nil {
		err = errors.Join(err, c.box.Discard())
	}
	return err
}
