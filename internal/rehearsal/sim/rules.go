package sim

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// These limit one call of a rule, and the top level of the rules file. Steps are the same in every run;
// the clock is for those that are slow, such as a search of a long list.
const (
	MaxSteps    = 10_000_000
	MaxRuleTime = 30 * time.Second
)

// ruleRun is what the functions that a rule calls work on.
type ruleRun struct {
	*invocation
	converter
	asked int
}

const runKey = "run"

func (s *Simulator) newThread(spent *budget) (thread *starlark.Thread, clock *time.Timer) {
	thread = &starlark.Thread{Print: func(*starlark.Thread, string) {}}
	thread.SetLocal(budgetKey, spent)
	thread.SetMaxExecutionSteps(MaxSteps)
	thread.OnMaxSteps = func(thread *starlark.Thread) {
		thread.Cancel(fmt.Sprintf("more than %d steps; look for a loop that never ends", MaxSteps))
	}
	thread.Load = func(*starlark.Thread, string) (starlark.StringDict, error) {
		return nil, errors.New("rules read no other file; move the code into this one")
	}
	limit := cmp.Or(s.ruleTime, MaxRuleTime)
	return thread, time.AfterFunc(limit, func() {
		thread.Cancel(fmt.Sprintf("more than %s; look for a loop that searches a long list or text", limit))
	})
}

func (s *Simulator) loadRules(path string, content digest) error {
	text, err := content.read(path, config.MaxSize)
	if err != nil {
		return err
	}
	if before, _, found := bytes.Cut(text, []byte{0}); found { // Starlark would take it for the file's end
		return config.Position{
			File: path, Line: bytes.Count(before, []byte{'\n'}) + 1,
		}.Errorf("this line holds a NUL character; remove it")
	}
	file, err := (&syntax.FileOptions{While: true, Set: true, TopLevelControl: true}).Parse(path, text, 0)
	if err != nil {
		return err
	}
	s.storing = storingRules(file)
	meter(file)
	library := predeclared()
	program, err := starlark.FileProgram(file, library.Has)
	if err != nil {
		return err
	}
	thread, clock := s.newThread(new(budget))
	defer clock.Stop()
	s.rules, err = program.Init(thread, library)
	s.rules.Freeze() // so that no call can leave anything behind in a global
	maps.DeleteFunc(s.rules, func(name string, _ starlark.Value) bool { return strings.HasPrefix(name, hidden) })
	return placeRuleError(err)
}

func (s *Simulator) checkRule(name string) error {
	function, ok := s.rules[name].(*starlark.Function)
	switch {
	case s.Rules == "":
		return errors.New("a rule needs a file to be in; add `rules: rules.star`")
	case !ok:
		return fmt.Errorf("%s has no function %q; %s", s.Rules, name, config.Suggest(name, s.rules.Keys()))
	case function.NumParams() != 1:
		return fmt.Errorf("%s: a rule takes one parameter; write `def %s(args):`", function.Position(), name)
	}
	return nil
}

// placeRuleError gives an error the line of the rule that was running.
func placeRuleError(err error) error {
	failed, ok := errors.AsType[*starlark.EvalError](err)
	if !ok {
		return err
	}
	for i := range failed.CallStack {
		if frame := failed.CallStack.At(i); frame.Pos.Line > 0 {
			at := config.Position{File: frame.Pos.Filename(), Line: int(frame.Pos.Line), Column: int(frame.Pos.Col)}
			return at.Errorf("in %s: %s", frame.Name,
				strings.TrimPrefix(failed.Msg, "Starlark computation cancelled: "))
		}
	}
	return err
}

func (in *invocation) runRule(name string) (jv.Value, error) {
	run := &ruleRun{invocation: in}
	thread, clock := in.state.sim.newThread(&run.spent)
	defer clock.Stop()
	thread.SetLocal(runKey, run)
	function := in.state.sim.rules[name].(*starlark.Function)
	returned, err := starlark.Call(thread, function, starlark.Tuple{run.toStarlark(in.call.Args)}, nil)
	if _, refused := errors.AsType[*apiError](err); refused || errors.Is(err, errAsking) {
		return jv.Value{}, err
	}
	if err != nil {
		return jv.Value{}, placeRuleError(err)
	}
	answer, err := run.toJSON(returned, jv.Value{})
	if err != nil {
		return jv.Value{}, fmt.Errorf("%s: what %s returned: %w", function.Position(), name, err)
	}
	return answer, nil
}
