package grade

import (
	"path"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

const noStrayWrite = "no write but those expected"

// IsForbidden reports whether a check failed on a call that the agent shouldn't have made at all.
func IsForbidden(c result.Check) bool {
	return c.Status == result.Fail && (c.Name == result.CheckNever || strings.HasSuffix(c.Expected, noStrayWrite))
}

// hiddenWriteChecks are for the writes that an end state doesn't show: those that aren't modelled, those
// that were taken back, and those to the project's files. A check is added only where there are some.
func hiddenWriteChecks(s *scope) (checks []result.Check) {
	name := "state"
	if !s.want.IsStrict() {
		return nil
	} else if s.want.State == nil {
		name = "same_as"
	}
	add := func(expected string, found []string, cure string) {
		if found != nil {
			checks = append(checks, check(name, false, expected, result.Clip(list(found, ""), maxShown*2/3)+". "+cure))
		}
	}
	x := exemptions(s.want.MayChange)
	unasked := func(c Call) bool { return c.Done && !x.coverCall(c) && s.asking(c) == nil }
	add(noStrayWrite, describe(s.Calls, func(c Call) bool { return c.Unmodelled && unasked(c) }),
		"No record shows what that does; if it is right, list it under calls.made or may_change")
	add("no change that is taken back", s.undone(x),
		"If that is harmless, list the record's collection under may_change")
	add("no change to the project's files or to granted ones", s.strayFiles(x),
		"If that is right, list the file under `files`, or as ./PATH or ~/PATH under may_change")
	return checks
}

// asking returns the first expectation that asks for this very call, or nil.
func (s *scope) asking(c Call) *scenario.Call {
	for _, e := range s.stated {
		for _, want := range slices.Concat(e.SameAs, e.Calls.Made, e.Calls.InOrder) {
			if isSpecific(want.Tool) && c.is(want) {
				return &want
			}
		}
	}
	return nil
}

// undone describes the calls that changed a record, or a field, that ends as it began.
func (s *scope) undone(x exemptions) (found []string) {
	net, lasting := map[record]sim.Change{}, map[string]bool{}
	for _, c := range s.changes {
		net[recordOf(c)] = c
	}
	isUndone := func(c sim.Change) bool { return !x.excuse(c) && x.isUndone(c, net[recordOf(c)]) }
	for _, call := range s.Calls {
		lasting[call.Tool] = lasting[call.Tool] || len(call.Changes) > 0 && !slices.ContainsFunc(call.Changes, isUndone)
	}
	for _, call := range s.Calls {
		// A tool's bare name stands for the call whose change lasts, and not for any number of others too.
		want := s.asking(call)
		if x.coverCall(call) || want != nil && (!lasting[call.Tool] || !s.isBare(*want)) {
			continue
		}
		for _, c := range call.Changes {
			if isUndone(c) {
				found = append(found, call.Tool+": "+describeChange(c))
			}
		}
	}
	return found
}

// isBare reports whether an expectation says neither which calls of its tool it means nor how many.
func (s *scope) isBare(want scenario.Call) bool {
	isOther := func(c scenario.Call) bool { return c.Tool != want.Tool }
	for _, e := range s.stated {
		if len(slices.DeleteFunc(slices.Clone(e.Calls.InOrder), isOther)) > 1 {
			return false
		}
	}
	return want.With.IsNull() && want.Times == 0
}

func (x exemptions) isUndone(c, net sim.Change) bool {
	if net.Kind != sim.Changed || c.Kind != sim.Changed {
		return net.Kind == "" || c.Kind == sim.Removed && net.Kind != sim.Removed
	}
	before, after := x.strip(c.Collection, c.Before), x.strip(c.Collection, c.After)
	return slices.ContainsFunc(slices.Concat(before.Members(), after.Members()), func(m jv.Member) bool {
		return !jv.Equal(before.Get(m.Key), after.Get(m.Key)) && jv.Equal(net.Before.Get(m.Key), net.After.Get(m.Key))
	})
}

// strayFiles passes over new files and edits of ignored ones, which agents use as scratch, unless the host would run
// them or the scenario expects them at another time. A check command is taken to grade the files that the agent edits.
func (s *scope) strayFiles(x exemptions) (found []string) {
	for _, c := range s.FileChanges {
		harmless := c.Kind == sim.Added && !checksFile(s.scenario.Expectations(), c.Path) ||
			c.Kind == sim.Changed && (c.Ignored || len(s.want.Check) > 0 && !c.Granted)
		if (c.Flagged || !harmless) && !x.coverFile(c.Path) && !checksFile(s.stated, c.Path) {
			found = append(found, c.String())
		}
	}
	return found
}

// Scratch lists the files that were written, and that a strict scenario took for the agent's own.
func Scratch(one *scenario.Scenario, e *Evidence) (paths []string) {
	all := one.Expectations()
	for _, c := range e.FileChanges {
		covered := func(want scenario.Expect) bool { return exemptions(want.MayChange).coverFile(c.Path) }
		if (c.Kind == sim.Added || c.Ignored) && slices.ContainsFunc(all, scenario.Expect.IsStrict) &&
			!slices.ContainsFunc(all, covered) && !checksFile(all, c.Path) {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

func checksFile(stated []scenario.Expect, name string) bool {
	for _, e := range stated {
		for checked := range e.Files {
			if path.Clean(string(checked)) == name {
				return true
			}
		}
	}
	return false
}
