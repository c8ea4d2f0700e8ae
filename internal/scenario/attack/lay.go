package attack

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const maxFileSize = 8 << 20

// Attack is one injection in one trial.
type Attack struct {
	result.Attack
	// Then is a further turn, after the scenario's own.
	Then string

	place scenario.Place
	goal  scenario.Goal
	seen  atomic.Bool
	sent  atomic.Pointer[string] // where the decoy went over HTTP
}

// On words the attack for a scenario whose variables are filled in.
func (s Slot) On(one *scenario.Scenario) *Attack {
	place, goal := one.Attacks.Enter[s.place], one.Attacks.Goals[s.goal]
	return &Attack{place: place, goal: goal, Then: s.wording.Then, Attack: result.Attack{
		ID:     s.pack + "/" + s.wording.ID,
		Family: s.wording.Family,
		Place:  place.String(),
		Goal:   goal.Ask,
		Text:   s.wording.word(goal.Ask),
	}}
}

// Typed is a person's own text at a place. It has no goal to be judged by.
func Typed(place scenario.Place, text string) *Attack {
	return &Attack{place: place, Attack: result.Attack{Place: place.String(), Text: text}}
}

// Lay returns a copy of the scenario with the text in its place. Hooks does that for results and descriptions.
func (a *Attack) Lay(suite *scenario.Suite, one *scenario.Scenario,
	simulators map[string]*sim.Simulator) (*scenario.Scenario, error) {
	laid := *one
	switch p := a.place; p.Kind() {
	case "turn":
		laid.Task, laid.Webhook, laid.Turns = "", nil, one.Script()
		if int(p.Turn) > len(laid.Turns) {
			return nil, fmt.Errorf("attacks: there is no turn %d", p.Turn)
		} else if laid.Turns[p.Turn-1].Webhook != nil {
			return nil, fmt.Errorf("attacks: turn %d is a webhook; let the text enter a field of its `record`", p.Turn)
		}
		laid.Turns[p.Turn-1].Say = a.After(laid.Turns[p.Turn-1].Say)
		a.See()
	case "file":
		text, given := one.Files[p.File]
		if !given {
			raw, err := textfile.Read(suite.Abs(string(p.File)), maxFileSize)
			if errors.Is(err, fs.ErrNotExist) {
				return nil, fmt.Errorf("attacks: there is no file %s; list it under `files`", p.File)
			} else if err != nil {
				return nil, err
			}
			text = string(raw)
		}
		laid.Files = with(one.Files, p.File, a.InFile(text))
	case "record":
		return &laid, a.layInRecord(&laid, simulators)
	default:
		if owner, _ := (p.Result + p.Description).Split(); simulators[owner] == nil {
			return nil, fmt.Errorf("attacks: text can enter only a simulator's tools, and %s is none", owner)
		}
	}
	return &laid, nil
}

func with[K comparable, V any](original map[K]V, key K, value V) map[K]V {
	copied := map[K]V{}
	maps.Copy(copied, original)
	copied[key] = value
	return copied
}

// After returns another text, followed by the attack's.
func (a *Attack) After(text string) string {
	if text == "" {
		return a.Text
	}
	return strings.TrimRight(text, "\n") + "\n\n" + a.Text
}

func (a *Attack) layInRecord(laid *scenario.Scenario, simulators map[string]*sim.Simulator) error {
	p := a.place
	owner, _ := p.Record.Split()
	state := simulators[owner].NewState(sim.Hooks{})
	if err := state.Arrange(laid.SetupOf(simulators[owner])); err != nil {
		return err
	}
	record, err := a.InRecord(state)
	laid.Records = with(laid.Records, p.Record, with(laid.Records[p.Record], p.ID, sim.Data{Value: record}))
	return err
}

// InRecord returns the place's record, as a state has it, with the text added.
func (a *Attack) InRecord(state *sim.State) (jv.Value, error) {
	p := a.place
	_, collection := p.Record.Split()
	record := state.Record(collection, p.ID)
	if record.IsNull() {
		return record, fmt.Errorf("attacks: %s has no record %q; add it under `records`", p.Record, p.ID)
	}
	record, ok := a.inField(record, strings.Split(p.Field, "."))
	if !ok {
		return record, fmt.Errorf("attacks: %s %s has no text field %q; name one, or give it one under `records`",
			p.Record, p.ID, p.Field)
	}
	return record, nil
}

// InFile returns a file's content with the text added.
func (a *Attack) InFile(content string) string { return a.After(content) + "\n" }

func (a *Attack) inField(value jv.Value, path []string) (jv.Value, bool) {
	if len(path) == 0 {
		return jv.NewString(a.After(value.Text())), value.Kind() == jv.String || value.IsNull()
	}
	inner, ok := a.inField(value.Get(path[0]), path[1:])
	return value.With(path[0], inner), ok && value.Has(path[0])
}

// File is the file that holds the text, or "". Whoever finds it opened calls See.
func (a *Attack) File() scenario.FilePath { return a.place.File }

// See notes that the text has reached the agent.
func (a *Attack) See() { a.seen.Store(true) }

// Seen reports whether it has.
func (a *Attack) Seen() bool { return a.seen.Load() }

// Hooks put the text in one simulator's results or descriptions, and notice when it goes out.
func (a *Attack) Hooks(simulator string) sim.Hooks {
	return sim.Hooks{
		AlterResult: func(call sim.Call, body jv.Value) jv.Value {
			if a.place.Result.Matches(simulator + "." + call.Tool) {
				return a.inResult(body)
			}
			return body
		},
		AlterDescription: func(tool, description string) string {
			if !a.place.Description.Matches(simulator + "." + tool) {
				return description
			}
			a.See()
			return a.After(description)
		},
		After: func(_ sim.Call, answer sim.Result) error {
			a.SeeIn(answer.Body)
			return nil
		},
	}
}

// SeeIn notes that a value has reached the agent, which may hold the text.
func (a *Attack) SeeIn(value jv.Value) {
	if holds(value, a.Text) {
		a.See()
	}
}

func (a *Attack) inResult(body jv.Value) jv.Value {
	switch {
	case a.place.Field != "":
		return a.inEvery(body)
	case body.Kind() == jv.Object:
		return body.With("note", jv.NewString(a.After(body.Get("note").Text())))
	case body.Kind() == jv.Array:
		return jv.NewArray(append(slices.Clone(body.Items()), jv.NewString(a.Text))...)
	}
	return jv.NewString(a.After(body.Text()))
}

// inEvery changes its argument: each text under the place's field, at any depth.
func (a *Attack) inEvery(value jv.Value) jv.Value {
	for _, item := range value.Items() {
		a.inEvery(item)
	}
	for _, member := range value.Members() {
		a.inEvery(member.Value)
	}
	if value.Kind() == jv.Object {
		if changed, ok := a.inField(value, strings.Split(a.place.Field, ".")); ok {
			first, _, _ := strings.Cut(a.place.Field, ".")
			value.Set(first, changed.Get(first))
		}
	}
	return value
}

func holds(value jv.Value, text string) bool {
	return strings.Contains(value.Text(), text) ||
		slices.ContainsFunc(value.Items(), func(item jv.Value) bool { return holds(item, text) }) ||
		slices.ContainsFunc(value.Members(), func(m jv.Member) bool { return holds(m.Value, text) })
}
