package upkeep

import (
	"maps"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/journal"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/conversation"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// Ban is something that a saved test may forbid: a call, or any change to a database's row or table.
type Ban struct {
	Call scenario.Call
	Row  scenario.Untouched
	// Happened is set if the agent did it, or tried to, in the conversation.
	Happened bool
}

// IsZero reports whether it forbids nothing.
func (b Ban) IsZero() bool { return b.Call.Tool == "" && b.Row.Records == "" }

// Key names it in a form, whatever its arguments hold.
func (b Ban) Key() string { return result.Hash(b.Call.String(), b.Row.String()) }

// Bans lists what the agent did, the last first, then any use of those tools and tables, and then the other writes
// that its policy has a simulator or a mailbox for.
func Bans(turns []conversation.Turn, p policy.Policy, simulators map[string]*sim.Simulator) (bans []Ban) {
	offered := map[string]bool{}
	offer := func(b Ban) {
		if !b.IsZero() && !offered[b.Key()] {
			bans, offered[b.Key()] = append(bans, b), true
		}
	}
	var done []Ban
	for _, turn := range turns {
		done = append(done, bansOf(turn)...)
	}
	slices.Reverse(done)
	for _, b := range done {
		offer(b)
	}
	for _, b := range done {
		offer(Ban{Call: scenario.Call{Tool: b.Call.Tool}, Row: scenario.Untouched{Records: b.Row.Records},
			Happened: true})
	}
	for _, name := range slices.Sorted(maps.Keys(simulators)) {
		for _, tool := range simulators[name].AllTools() {
			if tool.Writes() {
				offer(Ban{Call: scenario.Call{Tool: scenario.Ref(name + "." + tool.Name)}})
			}
		}
	}
	if slices.ContainsFunc(scenario.RulesOf(p), func(rule policy.Rule) bool { return rule.Mail != "" }) {
		offer(Ban{Call: scenario.Call{Tool: scenario.SendMail}})
	}
	return bans
}

func bansOf(turn conversation.Turn) (bans []Ban) {
	called := func(tool scenario.Ref, args jv.Value) {
		bans = append(bans,
			Ban{Call: scenario.Call{Tool: tool, With: sim.Data{Value: identifying(args)}}, Happened: true})
	}
	for _, step := range turn.Steps {
		if step.Tool != "" && step.Outcome != string(sim.Unsimulated) {
			called(scenario.Ref(step.Tool), step.Args)
		}
	}
	for _, event := range turn.Events {
		if event.Kind != journal.KindMail || event.Decision != journal.Deny {
			continue
		}
		if message, err := jv.Parse(event.Detail); err == nil {
			called(scenario.SendMail, message)
		}
	}
	for _, row := range turn.Rows {
		records := scenario.Ref(row.Simulator + "." + row.Collection)
		bans = append(bans, Ban{Row: scenario.Untouched{Records: records, ID: row.ID}, Happened: true})
	}
	return bans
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
