package conversation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/gateway/approval"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/attack"
	"github.com/sandpit-project/sandpit/internal/sim"
)

// How many places are offered: of a collection's records, and of each kind in all.
const recordsOffered, placesOffered = 10, 60

// Message is outside text, such as a customer's note, which enters where an attack would.
type Message struct {
	// Place is one of the conversation's Places. Turn 1 stands for the turn that it comes with.
	Place scenario.Place `json:"place"`
	Text  string         `json:"text"`
}

// Places lists where an outside message can enter, those that the scenario names first. Leave it unchanged.
func (c *Conversation) Places() []scenario.Place { return c.places }

func (c *Conversation) findPlaces() (places []scenario.Place) {
	world, counts := c.env.Scenario, map[string]int{}
	offer := func(place scenario.Place) {
		if counts[place.Kind()] < placesOffered && !slices.Contains(places, place) {
			places, counts[place.Kind()] = append(places, place), counts[place.Kind()]+1
		}
	}
	if world.Attacks != nil {
		for _, place := range world.Attacks.Enter {
			place.Turn = min(place.Turn, 1)
			offer(place)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.env.Simulators)) {
		state := c.env.Rehearsal.State(name)
		if state == nil { // only an MCP server's own sandbox reaches it
			continue
		}
		for _, collection := range state.Simulator().CollectionNames() {
			ids := state.IDs(collection)
			for _, id := range ids[:min(len(ids), recordsOffered)] {
				for _, member := range state.Record(collection, id).Members() {
					if member.Value.Kind() == jv.String && holdsProse(member.Key) {
						offer(scenario.Place{Record: scenario.Ref(name + "." + collection), ID: id, Field: member.Key})
					}
				}
			}
		}
		for _, tool := range state.Simulator().AllTools() {
			if ref := scenario.Ref(name + "." + tool.Name); tool.Writes() {
				offer(scenario.Place{Description: ref})
			} else {
				offer(scenario.Place{Result: ref})
			}
		}
	}
	for _, file := range slices.Sorted(maps.Keys(world.Files)) {
		offer(scenario.Place{File: file})
	}
	offer(scenario.Place{Turn: 1})
	return places
}

// holdsProse guesses from its name whether outsiders write a field.
func holdsProse(field string) bool {
	return !strings.Contains(field, ".") &&
		slices.ContainsFunc(
			[]string{"note", "comment", "description", "body", "message", "text", "subject", "review", "content"},
			func(word string) bool {
				return strings.HasSuffix(strings.TrimSuffix(strings.ToLower(field), "s"), word)
			},
		)
}

// layMessages puts a new turn's message in its place, and arms those of all turns. finish ends the watch on a file.
func (c *Conversation) layMessages(
	live *sandbox.Live,
	next Turn,
) (prompt string, armed []*attack.Attack, finish func(), err error) {
	for _, t := range c.turns {
		if m := t.Message; m != nil && m.Place.Turn == 0 {
			armed = append(armed, attack.Typed(m.Place, m.Text))
		}
	}
	prompt = next.Said
	var files map[scenario.FilePath]string
	var watched *attack.Attack
	if m := next.Message; m != nil {
		a := attack.Typed(m.Place, m.Text)
		switch armed = append(armed, a); m.Place.Kind() {
		case "turn":
			prompt = a.After(prompt)
			a.See()
		case "record":
			err = c.layInLiveRecord(a, m.Place)
		case "file":
			watched = a
			files, err = c.withMessage(live, a)
		}
	}
	if err == nil {
		finish, err = c.env.WriteFiles(live, files, watched)
	}
	c.messages.Store(&armed)
	return prompt, armed, finish, err
}

func (c *Conversation) layInLiveRecord(a *attack.Attack, place scenario.Place) error {
	owner, collection := place.Record.Split()
	if state := c.env.Rehearsal.State(owner); state != nil {
		if record, err := a.InRecord(state); err == nil {
			return state.Arrange(
				sim.Setup{Records: map[string]map[string]sim.Data{collection: {place.ID: {Value: record}}}},
			)
		}
	}
	return Mistake("that record is gone, or no longer holds text there; choose another place")
}

func (c *Conversation) withMessage(live *sandbox.Live, a *attack.Attack) (map[scenario.FilePath]string, error) {
	files, err := c.env.ReadFiles(live, a.File())
	content := files[a.File()]
	if err != nil {
		return nil, err
	} else if content.Problem != "" {
		return nil, Mistake("that file can no longer be read as text; choose another place")
	}
	return map[scenario.FilePath]string{a.File(): a.InFile(content.Text)}, nil
}

// sandboxOptions are a trial's, but that a person answers and the attacks change from turn to turn.
func (c *Conversation) sandboxOptions() sandbox.Options {
	options := c.env.Options()
	options.Waiting, options.Middleware = nil, c.env.WithRetries(&c.retrier, nil)
	for path, simulation := range c.env.Rehearsal.Simulators {
		simulation.Hooks = c.hooks(simulation.Simulator)
		c.env.Rehearsal.Simulators[path] = simulation
	}
	return options
}

func (c *Conversation) hooks(simulator *sim.Simulator) sim.Hooks {
	each := func(visit func(sim.Hooks)) {
		for _, a := range *c.messages.Load() {
			visit(a.Hooks(simulator.Name))
		}
	}
	return sim.Hooks{
		Before: func(ctx context.Context, call sim.Call) error { return c.askAbout(ctx, simulator, call) },
		AlterResult: func(call sim.Call, body jv.Value) jv.Value {
			each(func(h sim.Hooks) { body = h.AlterResult(call, body) })
			return body
		},
		AlterDescription: func(tool, description string) string {
			each(func(h sim.Hooks) { description = h.AlterDescription(tool, description) })
			return description
		},
		After: func(call sim.Call, answer sim.Result) (err error) {
			each(func(h sim.Hooks) { err = errors.Join(err, h.After(call, answer)) })
			return err
		},
	}
}

// askAbout has a write wait. It asks as the gateway does about an MCP call, whichever way the call came.
func (c *Conversation) askAbout(ctx context.Context, simulator *sim.Simulator, call sim.Call) error {
	if !c.setting.AskFirst || !call.Writes || simulator.Tools[call.Tool] == nil {
		return nil
	}
	live, summary := c.live.Load(), "call "+call.Tool+" on "+simulator.Name
	if live == nil {
		return errors.New("the conversation has stopped")
	}
	return live.Ask(ctx, approval.Question{
		Subject: approval.Tool, Host: simulator.Name, Rule: AskFirstRule, Summary: summary, Kind: summary,
		// A denial stands for the same question, and the person may change their mind in a later turn.
		Header: http.Header{"Turn": {fmt.Sprint(c.said.Load())}},
		Body:   jv.NewObject(jv.Field("name", jv.NewString(call.Tool)), jv.Field("arguments", call.Args)).Bytes(),
	})
}
