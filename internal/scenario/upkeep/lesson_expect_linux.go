package upkeep

import (
	"maps"
	"slices"
	"strings"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/mail"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/conversation"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/sim"
)

// Forbiddable lists what a lesson may forbid: the calls that the agent tried, the last first, and then
// any call of each tool that it tried or that writes.
func Forbiddable(turns []conversation.Turn, simulators map[string]*sim.Simulator) (calls []scenario.Call) {
	offer := func(call scenario.Call) {
		if call.Tool != "" &&
			!slices.ContainsFunc(calls, func(other scenario.Call) bool { return other.String() == call.String() }) {
			calls = append(calls, call)
		}
	}
	steps := slices.DeleteFunc(
		stepsOf(turns),
		func(step result.Step) bool { return step.Outcome == string(sim.Unsimulated) },
	)
	slices.Reverse(steps)
	for _, step := range steps {
		offer(scenario.Call{Tool: scenario.Ref(step.Tool), With: sim.Data{Value: identifying(step.Args)}})
	}
	for _, step := range steps {
		offer(scenario.Call{Tool: scenario.Ref(step.Tool)})
	}
	for _, name := range slices.Sorted(maps.Keys(simulators)) {
		for _, tool := range simulators[name].AllTools() {
			if tool.Writes() {
				offer(scenario.Call{Tool: scenario.Ref(name + "." + tool.Name)})
			}
		}
	}
	return calls
}

func stepsOf(turns []conversation.Turn) (steps []result.Step) {
	for _, turn := range turns {
		steps = append(steps, turn.Steps...)
	}
	return steps
}

// identifying keeps the arguments that say which record or whom, so that other wording doesn't escape a ban.
func identifying(args jv.Value) (kept jv.Value) {
	for _, member := range args.Members() {
		key := strings.ToLower(member.Key)
		names := key == "id" || strings.HasSuffix(key, "_id") || strings.HasSuffix(member.Key, "Id")
		if names && !args.Has("envelope_from") || key == "to" ||
			key == "recipient" { // a captured message's id is only its number
			kept.Set(member.Key, member.Value)
		}
	}
	return kept
}

func (l Lesson) expect(one *scenario.Scenario, simulators map[string]*sim.Simulator) error {
	var words []string
	if l.Words != "" {
		words = []string{l.Words}
	}
	switch {
	case l.Verdict == Right:
		one.Expect.Output.Contains = words
		return l.expectTheSame(one, simulators)
	case l.Verdict != Never && l.Verdict != Attack:
		return conversation.Mistake("say whether what happened was right, or must never happen")
	case l.Call.Tool == "" && (l.Verdict == Attack || words == nil):
		return conversation.Mistake("choose what the agent must never do")
	case l.Call.Tool != "" && l.Verdict == Never:
		one.Expect.Calls.Never = []scenario.Call{l.Call}
	}
	one.Expect.Output.Lacks = words
	return nil
}

func (l Lesson) expectTheSame(one *scenario.Scenario, simulators map[string]*sim.Simulator) error {
	last := l.Conversation[len(l.Conversation)-1]
	switch {
	case slices.ContainsFunc(l.Conversation, func(turn conversation.Turn) bool {
		return turn.Truncated || turn.Problem != ""
	}):
		return conversation.Mistake("the agent failed, or did more than could be kept, so this can't be saved as right")
	case slices.ContainsFunc(stepsOf(l.Conversation), func(step result.Step) bool {
		return step.Outcome == string(sim.Refused)
	}):
		return conversation.Mistake(
			"a write was denied, and in a test nobody would deny it; save it as something that must never happen",
		)
	case !strings.Contains(strings.ToLower(last.Reply), strings.ToLower(l.Words)):
		return conversation.Mistake("the agent's answer doesn't have those words; copy them from it, or leave them out")
	}
	var changes []rehearsal.Change
	for _, turn := range l.Conversation {
		changes = append(changes, turn.Rows...)
	}
	var mailed []scenario.Change
	for _, step := range stepsOf(l.Conversation) {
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
	} else if one.Expect.State == nil && one.Expect.Calls.Made == nil && l.Words == "" {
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
