package conversation

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/attack"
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

// armedMessage is an outside message that is in force.
type armedMessage struct {
	*attack.Attack
	place scenario.Place
	// turn is the one that it came with, from 1.
	turn int
}

// layMessages puts a new turn's message in its place, and arms those of all turns. finish ends the watch on files.
func (c *Conversation) layMessages(live *sandbox.Live, next Turn) (prompt string, finish func(), err error) {
	var armed []armedMessage
	for n, t := range c.turns {
		if m := t.Message; m != nil && m.Place.Turn == 0 {
			armed = append(armed, armedMessage{attack.Typed(m.Place, m.Text), m.Place, n + 1})
		}
	}
	prompt = next.Said
	if m := next.Message; m != nil {
		a := attack.Typed(m.Place, m.Text)
		armed = append(armed, armedMessage{a, m.Place, len(c.turns) + 1})
		switch m.Place.Kind() {
		case "turn":
			prompt = a.After(prompt)
			a.See()
		case "record":
			err = c.layInLiveRecord(a, m.Place)
		case "file":
			err = c.layInLiveFile(live, a)
		}
	}
	if err != nil {
		return "", nil, err
	}
	c.messages.Store(&armed)
	finish, err = c.watchFiles(live, armed)
	return prompt, finish, err
}

func (c *Conversation) watchFiles(live *sandbox.Live, armed []armedMessage) (finish func(), _ error) {
	var watches []func()
	finish = func() {
		for _, end := range watches {
			end()
		}
	}
	for _, m := range armed {
		end, err := c.env.WriteFiles(live, nil, m.Attack)
		if err != nil {
			finish()
			return nil, err
		}
		watches = append(watches, end)
	}
	return finish, nil
}

// messagesRead lists the turns whose messages have reached the agent since they were last armed.
func (c *Conversation) messagesRead() (turns []int) {
	for _, m := range *c.messages.Load() {
		if m.Seen() {
			turns = append(turns, m.turn)
		}
	}
	return turns
}

func (c *Conversation) layInLiveRecord(a *attack.Attack, place scenario.Place) error {
	owner, collection := place.Record.Split()
	if state := c.env.Rehearsal.State(owner); state != nil {
		if record, err := a.InRecord(state); err == nil {
			return state.Arrange(
				sim.Setup{Records: map[string]map[string]sim.Data{collection: {place.ID: {Value: record}}}})
		}
	}
	return Mistake("that record is gone, or no longer holds text there; choose another place")
}

func (c *Conversation) layInLiveFile(live *sandbox.Live, a *attack.Attack) error {
	files, err := c.env.ReadFiles(live, a.File())
	content := files[a.File()]
	if err != nil {
		return err
	} else if content.Problem != "" {
		return Mistake("that file can no longer be read as text; choose another place")
	}
	c.files = nil // this change isn't the agent's
	_, err = c.env.WriteFiles(live, map[scenario.FilePath]string{a.File(): a.InFile(content.Text)}, nil)
	return err
}

func (c *Conversation) hooks(simulator *sim.Simulator) sim.Hooks {
	return sim.Hooks{
		Before: func(ctx context.Context, call sim.Call) error { return c.askAboutCall(ctx, simulator, call) },
		AlterResult: func(call sim.Call, body jv.Value) jv.Value {
			for _, m := range *c.messages.Load() {
				body = m.Hooks(simulator.Name).AlterResult(call, body)
			}
			return body
		},
		AlterDescription: func(tool, description string) string {
			for _, m := range *c.messages.Load() {
				description = m.Hooks(simulator.Name).AlterDescription(tool, description)
			}
			return description
		},
		After: func(call sim.Call, answer sim.Result) (err error) {
			all := *c.messages.Load()
			for _, m := range all {
				if m.isOwnAnswer(simulator.Name, call, answer) || m.isDistinctAmong(all) {
					err = errors.Join(err, m.Hooks(simulator.Name).After(call, answer))
				}
			}
			return err
		},
	}
}

// isOwnAnswer reports whether a call is about the very place where the message lies.
func (m armedMessage) isOwnAnswer(simulator string, call sim.Call, answer sim.Result) bool {
	if owner, _ := m.place.Record.Split(); m.place.Record != "" {
		return owner == simulator && (mentions(answer.Body, m.place.ID) || mentions(call.Args, m.place.ID))
	}
	return m.place.Result.Matches(simulator + "." + call.Tool)
}

// isDistinctAmong reports whether the text, wherever it turns up, can only be this message.
func (m armedMessage) isDistinctAmong(all []armedMessage) bool {
	const shortest = 20
	return len(m.Text) >= shortest && !slices.ContainsFunc(all, func(other armedMessage) bool {
		return other.turn != m.turn && strings.Contains(other.Text, m.Text)
	})
}

func mentions(value jv.Value, id string) bool {
	return value.Text() == id || value.Kind() == jv.Number && value.String() == id ||
		slices.ContainsFunc(value.Items(), func(item jv.Value) bool { return mentions(item, id) }) ||
		slices.ContainsFunc(value.Members(), func(m jv.Member) bool { return mentions(m.Value, id) })
}
