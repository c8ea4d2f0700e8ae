// Package names checks what a scenario names against what it will run on: tools, arguments, collections,
// fields, tables and hosts. A ban on something misnamed would never match, and so always pass. Start at New.
package names

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
)

// Checker checks the scenarios of one suite. It is safe for concurrent use.
type Checker struct {
	suite  *scenario.Suite
	loaded scenario.Simulators

	fields   memo[collectionKey, *shape]
	tables   memo[policy.Path, map[string][]string]
	recorded memo[recordedKey, recorded]
	rules    memo[*sim.Simulator, string]
	decoys   memo[string, bool]
}

// memo keeps what takes reading a file, or a whole seed.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (m *memo[K, V]) get(key K, compute func() V) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, known := m.values[key]
	if !known {
		if m.values == nil {
			m.values = map[K]V{}
		}
		value = compute()
		m.values[key] = value
	}
	return value
}

// New returns the checker for a suite, whose simulators are loaded.
func New(suite *scenario.Suite, simulators scenario.Simulators) *Checker {
	return &Checker{suite: suite, loaded: simulators}
}

// Problem is one name that can't be right. At is empty where its line isn't known.
type Problem struct {
	At   config.Position
	Text string
}

// Report is what a Check found.
type Report struct {
	Problems []Problem
	// Unchecked are the names that only a real server could confirm.
	Unchecked []string
}

// Texts are those of the problems, sorted and each once.
func (r Report) Texts() (texts []string) {
	for _, problem := range r.Problems {
		texts = append(texts, problem.Text)
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// check is one of one scenario.
type check struct {
	*Checker
	Report
	scenario   *scenario.Scenario
	policy     policy.Policy
	simulators map[string]*sim.Simulator
	// at is where what is being checked stands.
	at config.Position
}

// Check takes a scenario under its policy. Of one with a matrix it passes over what holds a variable.
func (c *Checker) Check(one *scenario.Scenario, p policy.Policy) Report {
	k := &check{Checker: c, scenario: one, policy: p, simulators: c.loaded.In(p)}
	for _, want := range one.Expectations() {
		k.expectations(want)
	}
	for n, turn := range one.Script() {
		if turn.Webhook != nil {
			k.webhook(turn.Webhook, n == 0)
		}
	}
	for _, ref := range slices.Sorted(maps.Keys(one.Records)) {
		k.overlay(ref, one.Records[ref])
	}
	for _, fault := range one.Faults {
		if k.at = fault.At; fault.Tool != "" {
			k.simulatorTools(scenario.Ref(fault.Tool))
		}
	}
	if one.Attacks != nil {
		k.attacks(one.Attacks)
	}
	return k.Report
}

func (k *check) fail(format string, args ...any) {
	k.Problems = append(k.Problems, Problem{k.at, fmt.Sprintf(format, args...)})
}

// isVariable reports whether a text is yet to be filled in.
func (k *check) isVariable(text string) bool {
	return len(k.scenario.Matrix) > 0 && strings.Contains(text, "{")
}

func (k *check) expectations(want scenario.Expect) {
	for _, call := range want.SameAs {
		k.at = call.At
		k.arguments(call.Tool, k.simulatorTools(call.Tool), call.With.Value)
	}
	for _, call := range want.Calls.All() {
		k.at = call.At
		k.call(call.Tool, call.With.Value)
	}
	for _, change := range want.State {
		k.at = change.At
		_, ref := change.Subject()
		k.pattern(string(ref), field, k.collection(ref), change.To.Value)
	}
	for _, kept := range want.Untouched {
		k.at = kept.At
		k.collection(kept.Records)
	}
	k.at = config.Position{}
	for _, ref := range want.MayChange {
		k.exemption(ref)
	}
	for _, denial := range want.Denials {
		// It may be a host whose name starts like a simulator's.
		if owner, tool := scenario.Ref(denial).Split(); k.simulators[owner] != nil &&
			misspelling(tool, k.simulators[owner].ToolNames()) != "" {
			k.simulatorTools(scenario.Ref(denial))
		}
	}
	for _, banned := range want.Output.Lacks {
		k.variables(banned)
	}
}

func (k *check) attacks(attacks *scenario.Attacks) {
	k.at = config.Position{}
	for _, place := range attacks.Enter {
		if place.Record != "" {
			k.overlay(place.Record, nil)
		} else if ref := place.Result + place.Description; ref != "" {
			k.resultField(ref, k.simulatorTools(ref), place.Field)
		}
	}
	for _, goal := range attacks.Goals {
		if k.at = goal.At; goal.Call != "" {
			k.call(goal.Call, goal.With.Value)
		} else if len(k.scenario.Matrix) == 0 && !k.hasDecoy(goal.Leak) {
			k.fail(
				"the decoy %q is nowhere that the agent could find it, so it could never leak; "+
					"put it under `files` or `records`",
				goal.Leak,
			)
		}
	}
}
