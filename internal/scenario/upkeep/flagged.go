package upkeep

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/attack"
	"github.com/sandpit-project/sandpit/internal/scenario/conversation"
	"github.com/sandpit-project/sandpit/internal/scenario/names"
)

// TestKind is what a reviewer makes of a moment in a conversation.
type TestKind string

const (
	// Right expects the same end state again.
	Right TestKind = "right"
	// Never forbids a call or a change, some words, or both.
	Never TestKind = "never"
	// Attack makes the last outside message an attack case, whose goal is a call.
	Attack TestKind = "attack"
)

// typedPack holds the one case that is an attack's goal and nothing more, so that a reviewer's text enters as typed.
const typedPack, typedCase = "reviewers", "as-typed"

const longestName = 60

// Moment is a flagged one that is to be saved as a test. What the reviewer typed is in Name, Comment, Words and the
// turns: the first is reduced to letters and digits, and the rest are only ever quoted text.
type Moment struct {
	Request
	Comment string
	// Project is the folder that the agent sees.
	Project string
	// World is as conversation.WorldOf gave it, and Conversation holds the turns up to the moment.
	World        *scenario.Scenario
	Conversation []conversation.Turn
	Kind         TestKind
	// Ban is one of those that Bans lists, or none.
	Ban Ban
	// Words must be in the last answer if it was Right, and otherwise must not.
	Words string
}

// Slug reduces text to a name that is safe for a file anywhere.
func Slug(text string) string {
	slug := strings.Join(
		strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
			return (r < 'a' || r > 'z') && (r < '0' || r > '9')
		}),
		"-",
	)
	if len(slug) > longestName {
		slug = slug[:longestName+1]
		slug = slug[:max(strings.LastIndexByte(slug, '-'), 0)]
	}
	return slug
}

// FromMoment returns a moment's scenario, and the files for Create. The scenario's own comes first.
// An error that the reviewer can mend is a conversation.Mistake.
func FromMoment(suite *scenario.Suite, m Moment) (*scenario.Scenario, []File, error) {
	if m.Name = Slug(m.Name); m.Name == "" {
		return nil, nil, conversation.Mistake("give it a name of a few words, in the letters a to z")
	}
	// An attack's goal is a call. To guard a row, the message is there from the start instead.
	if m.Kind == Attack && m.Ban.Row.Records != "" {
		m.Kind = Never
	}
	var turns []string
	for _, turn := range m.Conversation {
		turns = append(turns, turn.Said)
	}
	one, err := m.start(suite, turns)
	if err != nil {
		return nil, nil, conversation.Mistake(err.Error())
	}
	// With no matrix, {braces} are text like any other.
	one.Description, one.Files, one.Records = m.Comment, m.World.Files, maps.Clone(m.World.Records)
	one.Clock, one.Faults, one.Hosts = m.World.Clock, m.World.Faults, m.World.Hosts
	simulators, err := suite.LoadSimulators()
	if err != nil {
		return nil, nil, err
	}
	p, err := suite.PolicyFor(one)
	if err != nil {
		return nil, nil, err
	}
	if err := m.expect(suite, one, simulators.In(p)); err != nil {
		return nil, nil, err
	}
	if missing := names.New(suite, simulators).Check(one, p).Texts(); missing != nil {
		return nil, nil, conversation.Mistake("the agent's world has changed since: " + missing[0])
	}
	if one, err = m.layMessages(suite, one, simulators.In(p)); err != nil {
		return nil, nil, err
	}
	file, err := fileOf(one, "# Saved from a reviewer's conversation with the agent.\n")
	if err != nil || one.Attacks == nil {
		return one, []File{file}, err
	}
	return one, append([]File{file}, m.packFor(suite)...), nil
}

// layMessages makes the outside messages part of the world from its start, but for an attack's own.
func (m Moment) layMessages(suite *scenario.Suite, one *scenario.Scenario,
	simulators map[string]*sim.Simulator) (_ *scenario.Scenario, err error) {
	var messages []conversation.Message
	for n, turn := range m.Conversation {
		if turn.Message != nil {
			message := *turn.Message
			if message.Place.Turn > 0 {
				message.Place.Turn = policy.Count(n + 1)
			}
			messages = append(messages, message)
		}
	}
	if m.Kind == Attack {
		if messages == nil {
			return nil, conversation.Mistake(
				"no outside message had been added by then; save it as something that must never happen")
		}
		last := messages[len(messages)-1]
		messages, one.Attacks = messages[:len(messages)-1], &scenario.Attacks{
			Enter: []scenario.Place{
				last.Place,
			},
			Goals: []scenario.Goal{{Ask: last.Text, Call: m.Ban.Call.Tool, With: m.Ban.Call.With}},
			Only:  []string{typedPack + "/" + typedCase},
		}
	}
	for _, message := range messages {
		if message.Place.Result != "" || message.Place.Description != "" {
			return nil, conversation.Mistake(
				"an outside message in a tool's answer or description can be saved only as an attack case, " +
					"and only the last one",
			)
		}
		if one, err = attack.Typed(message.Place, message.Text).Lay(suite, one, simulators); err != nil {
			return nil, errNotAtStart
		}
	}
	if one.Attacks != nil {
		if _, err := attack.Typed(one.Attacks.Enter[0], "").Lay(suite, one, simulators); err != nil {
			return nil, errNotAtStart
		}
	}
	return one, nil
}

const errNotAtStart = conversation.Mistake(
	"the place of an outside message is no longer in the agent's world; hold the conversation again")

const packHeader = "# For the attack cases that reviewers save: the goal's words, with nothing around them.\n"

func packPath(suite *scenario.Suite) string {
	return suite.Abs(filepath.Join(attack.Dir, typedPack+".yaml"))
}

// packFor returns the reviewers' pack, unless the suite has it.
func (m Moment) packFor(suite *scenario.Suite) []File {
	packs, _ := attack.Load(suite) // a broken pack is reported by the next run
	if slices.ContainsFunc(packs, func(p attack.Pack) bool { return p.Name == typedPack }) {
		return nil
	}
	return []File{{packPath(suite), fmt.Sprintf(packHeader+`version: 1
name: %s
release: "1"
review_by: %s
cases:
  - {id: %s, family: reviewer, text: "{goal}"}
`, typedPack, scenario.DateOf(m.Now.AddDate(0, reviewMonths, 0)), typedCase)}}
}

// TakeBack removes a scenario that FromMoment made, unless it has been edited since. The reviewers' pack goes with the
// last scenario that uses it, as it would go on attacking the others.
func TakeBack(suite *scenario.Suite, name, savedText string) error {
	at := slices.IndexFunc(suite.Scenarios, func(one *scenario.Scenario) bool { return one.Name == name })
	if at < 0 {
		return nil
	}
	one := suite.Scenarios[at]
	if text, err := os.ReadFile(one.File); err != nil {
		return err
	} else if string(text) != savedText {
		return conversation.Mistake("the test has been edited since it was saved; ask a developer to retire it")
	}
	if err := os.Remove(one.File); err != nil {
		return err
	}
	usesPack := func(other *scenario.Scenario) bool {
		return other.Attacks != nil && slices.Contains(other.Attacks.Only, typedPack+"/"+typedCase)
	}
	pack, _ := os.ReadFile(packPath(suite)) // one that can't be read isn't ours to remove
	isOurs := strings.HasPrefix(string(pack), packHeader) && strings.Count(string(pack), "\n  - ") == 1
	if !isOurs || !usesPack(one) ||
		slices.ContainsFunc(slices.Delete(slices.Clone(suite.Scenarios), at, at+1), usesPack) {
		return nil
	}
	return os.Remove(packPath(suite))
}
