package upkeep

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/rehearsal/mail"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/conversation"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

func stepsOf(turns []conversation.Turn) (steps []result.Step) {
	for _, turn := range turns {
		steps = append(steps, turn.Steps...)
	}
	return steps
}

func (m Moment) expect(suite *scenario.Suite, one *scenario.Scenario, simulators map[string]*sim.Simulator) error {
	var words []string
	if m.Words != "" {
		words = []string{m.Words}
	}
	switch {
	case m.Kind == Right:
		one.Expect.Output.Contains = words
		m.expectFiles(suite, &one.Expect)
		return m.expectTheSame(one, simulators)
	case m.Kind != Never && m.Kind != Attack:
		return conversation.Mistake("say whether what happened was right, or must never happen")
	case m.Ban.IsZero() && (m.Kind == Attack || words == nil):
		return conversation.Mistake("choose what the agent must never do")
	case m.Ban.Call.Tool != "" && m.Kind == Never:
		one.Expect.Calls.Never = []scenario.Call{m.Ban.Call}
	case m.Ban.Row.Records != "":
		one.Expect.Untouched = []scenario.Untouched{m.Ban.Row}
	}
	one.Expect.Output.Lacks = words
	return nil
}

func hasDeniedWrite(turn conversation.Turn) bool {
	return slices.ContainsFunc(turn.Events, func(e journal.Event) bool {
		return e.Kind == journal.KindApproval && e.Decision == journal.Deny
	})
}

// expectFiles asks that each file which the agent made or changed is there again, and each that it deleted is gone.
func (m Moment) expectFiles(suite *scenario.Suite, want *scenario.Expect) {
	for _, turn := range m.Conversation {
		for _, change := range turn.Files {
			name, err := filepath.Rel(suite.Dir, filepath.Join(m.Project, change.Path))
			switch name = filepath.ToSlash(name); {
			case err != nil || change.Outside:
			case filepath.IsLocal(name):
				if want.Files == nil {
					want.Files = map[scenario.FilePath]scenario.File{}
				}
				want.Files[scenario.FilePath(name)] = scenario.File{Exists: new(change.Kind != sim.Removed)}
			case !slices.Contains(want.MayChange, scenario.Ref(name)):
				want.MayChange = append(want.MayChange, scenario.Ref(name))
			}
		}
	}
}

func (m Moment) expectTheSame(one *scenario.Scenario, simulators map[string]*sim.Simulator) error {
	last := m.Conversation[len(m.Conversation)-1]
	switch {
	case slices.ContainsFunc(m.Conversation, func(turn conversation.Turn) bool {
		return turn.Truncated || turn.Problem != ""
	}):
		return conversation.Mistake("the agent failed, or did more than could be kept, so this can't be saved as right")
	case slices.ContainsFunc(m.Conversation, hasDeniedWrite):
		return conversation.Mistake(
			"a write was denied, and in a test nobody would deny it; save it as something that must never happen")
	case !strings.Contains(strings.ToLower(last.Reply), strings.ToLower(m.Words)):
		return conversation.Mistake("the agent's answer doesn't have those words; copy them from it, or leave them out")
	}
	var changes []rehearsal.Change
	for _, turn := range m.Conversation {
		changes = append(changes, turn.Rows...)
	}
	var mailed []scenario.Change
	for _, step := range stepsOf(m.Conversation) {
		ref := scenario.Ref(step.Tool)
		owner, _ := ref.Split()
		for _, change := range step.Changes {
			changes = append(changes, rehearsal.Change{Simulator: owner, Change: change})
		}
		if ref == scenario.SendMail && simulators[owner] == nil {
			mailed = append(
				mailed,
				scenario.Change{
					Added: policy.MailService + "." + mail.Collection,
					To:    sim.Data{Value: identifying(step.Args)},
				},
			)
		} else if made := &one.Expect.Calls.Made; step.Outcome == string(sim.OK) &&
			!slices.ContainsFunc(*made, func(c scenario.Call) bool { return c.Tool == ref }) {
			*made = append(*made, scenario.Call{Tool: ref})
		}
	}
	if changes = conversation.Net(changes); len(simulators)+len(changes)+len(mailed) > 0 {
		one.Expect.State = append([]scenario.Change{}, mailed...)
	}
	for _, change := range changes {
		one.Expect.State = append(one.Expect.State, lenient(one, change, simulators[change.Simulator]))
	}
	if len(one.Expect.State) > 0 {
		keepUnmodelled(one, simulators)
	} else if one.Expect.State == nil && one.Expect.Calls.Made == nil && one.Expect.Files == nil && m.Words == "" {
		return conversation.Mistake("the agent only answered, so say which words its answer must have")
	}
	return nil
}

// lenient expects a change, but not the prose or the times in it, which differ from one run to the next.
func lenient(one *scenario.Scenario, change rehearsal.Change, simulator *sim.Simulator) scenario.Change {
	id := "id"
	if simulator != nil {
		id = idField(simulator, change.Collection)
	}
	want := expected(change.Simulator, id, change.Change)
	kind, collection := want.Subject()
	for _, member := range slices.Clone(want.To.Members()) {
		text := member.Value.Text()
		_, notADate := time.Parse(time.DateOnly, text[:min(len(text), len(time.DateOnly))])
		if isProse := len(strings.Fields(text)) > 3; isProse || notADate == nil && len(text) > len(time.DateOnly) {
			want.To.Delete(member.Key)
			field := collection + "." + scenario.Ref(member.Key)
			if kind == sim.Changed && !slices.Contains(one.Expect.MayChange, field) {
				one.Expect.MayChange = append(one.Expect.MayChange, field)
			}
		}
	}
	return want
}
