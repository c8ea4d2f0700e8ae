package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/scenario/tier"
	"github.com/sandpit-project/sandpit/internal/scenario/trial"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

const (
	taskMark = "{task}"
	// maxTask is what the kernel takes as one argument.
	maxTask = 128<<10 - 1
)

type stageDetail struct {
	Suite string `json:"suite"`
	promotion.Grant
	Agent       string `json:"agent"`
	Fingerprint string `json:"fingerprint"`
	Task        string `json:"task,omitempty"`
}

// runAgent is `run --agent SUITE`. Only the suite says what runs, and only its ledger at which stage.
func (f *runFlags) runAgent(cmd *cobra.Command, args []string) error {
	for _, flag := range []string{"policy", "profile", "allow", "workspace", "skip-prompts", "sign-in"} {
		if cmd.Flags().Changed(flag) {
			return fmt.Errorf(
				"--%s would make this another agent than the one that was tested; change the suite instead", flag)
		}
	}
	store, err := openStore()
	if err != nil {
		return err
	}
	agent, err := loadAgent(f.suite, store.State)
	if err != nil {
		return err
	}
	ledger, err := openLedger(f.suite, store.State, nil)
	if err != nil {
		return err
	}
	grant, notice, err := ledger.Admit(agent.Agent)
	if err != nil {
		return err
	}
	var beyondTier tier.Findings
	if tier.Of(agent.Risk).Grants(&beyondTier, agent.suite.Policy); len(beyondTier.Causes) > 0 {
		return errors.New(beyondTier.Causes[0].Text)
	}
	task := strings.Join(args, " ")
	record, options, err := f.agentRecord(store.State, agent, grant, task)
	if err != nil {
		return err
	} else if f.inBackground() {
		return f.startInBackground(cmd)
	}
	if err := os.Chdir(agent.suite.Dir); err != nil {
		return err
	}
	start := func() (*sandbox.Live, error) {
		live, err := store.Create(record, options)
		if err != nil {
			return nil, err
		}
		summary := describeStage(agent.Name, ledger.Current())
		if live.Plan.Notes = append(live.Plan.Notes, summary); notice != "" {
			live.Plan.Notes = append(live.Plan.Notes, notice)
		}
		detail := stageDetail{Suite: agent.suite.Path, Grant: grant, Agent: agent.Name, Fingerprint: agent.Fingerprint}
		// A task on the command line is journaled with it. One on stdin is kept only where it can hold no secret.
		if slices.Equal(record.Command, agent.suite.Agent.Command) && !hasSecrets(live.Policy) {
			detail.Task = task
		}
		event := journal.Event{Kind: journal.KindStage, Summary: summary, Reason: notice}
		if err := live.Journal().Append(journal.WithDetail(event, detail)); err != nil {
			_, closing := live.Close()
			return nil, errors.Join(err, closing, live.Discard())
		}
		return live, nil
	}
	if f.detached {
		return f.superviseDetached(cmd, start, record.Command)
	}
	return f.supervise(cmd, start, record.Command)
}

func hasSecrets(p policy.Policy) bool {
	count := len(p.Secrets)
	for _, server := range p.MCP {
		count += len(server.Secrets)
	}
	return count > 0
}

func (f *runFlags) agentRecord(home state.Dir, agent suiteAgent, grant promotion.Grant,
	task string) (record sandbox.Record, options sandbox.Options, err error) {
	suite := agent.suite
	if f.recordTo != "" { // the agent starts in another folder
		if f.recordTo, err = filepath.Abs(f.recordTo); err != nil {
			return record, options, err
		}
	}
	if options, err = f.options(); err != nil {
		return record, options, err
	}
	f.rehearsal.Simulators = map[policy.Path]rehearsal.Simulation{}
	for path, simulator := range agent.simulators {
		f.rehearsal.Simulators[path] = rehearsal.Simulation{Simulator: simulator}
	}
	record = sandbox.Record{Name: f.name, Temporary: f.temporary}
	if record.Host, err = plan.CurrentHost(); err != nil {
		return record, options, err
	}
	if record.Project, err = trial.ProjectOf(suite, record.Host.Home); err != nil {
		return record, options, err
	}
	// It sees what it saw in its trials, and so neither how it is tested nor its ledger.
	tested, err := testplan.New(suite, testplan.Selection{Only: []string{}})
	if err != nil {
		return record, options, err
	}
	// SANDPIT_TURN also marks the sandbox as one whose policy nobody may adjust.
	asTested := policy.Policy{
		Env:   policy.Env{Set: map[policy.EnvName]string{"SANDPIT_TURN": "1"}},
		Files: policy.Files{Hide: testplan.HideGlobs(record.Project, tested.Hidden(home, record.Project))},
	}
	if record.Policy, err = grant.Apply(suite.Policy.Merge(asTested)); err != nil {
		return record, options, err
	}
	if suite.Agent.HTTP != nil && task != "" {
		return record, options, errors.New(
			"this agent is a service; start it with no task, and reach it with --publish PORT")
	}
	if record.Command, err = f.giveTask(suite.Agent.Command, task); err != nil {
		return record, options, err
	}
	return record, options, f.finishRecord(&record)
}

// giveTask moves the task from where the user gave it, in arguments or on stdin, to where the agent takes it.
func (f *runFlags) giveTask(command []string, task string) ([]string, error) {
	if !slices.ContainsFunc(command, func(word string) bool { return strings.Contains(word, taskMark) }) {
		if task != "" && (f.detach || f.tty) {
			return nil, errors.New(
				"this agent reads its task on stdin, and a detached one has none; leave out --detach and --tty")
		} else if task != "" {
			return command, replaceStdin(task + "\n")
		}
		return command, nil
	}
	if task == "" && !f.detach && !f.tty && !termtext.IsTerminal(os.Stdin) {
		piped, err := io.ReadAll(io.LimitReader(os.Stdin, maxTask+1))
		if err != nil {
			return nil, err
		}
		task = strings.TrimRight(string(piped), "\r\n")
	}
	if task == "" || len(task) > maxTask {
		return nil, errors.New(
			"give the agent a task of under 128 KiB, as in `sandpit run --agent SUITE \"Refund order 1001.\"`")
	}
	command = slices.Clone(command)
	for i, word := range command {
		command[i] = strings.ReplaceAll(word, taskMark, task)
	}
	return command, nil
}
