package upkeep

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/attack"
	"github.com/sandpit-project/sandpit/internal/scenario/conversation"
	"github.com/sandpit-project/sandpit/internal/scenario/names"
	"github.com/sandpit-project/sandpit/internal/sim"
)

// Verdict is what a reviewer says of a moment in a conversation.
type Verdict string

const (
	// Right expects the same end state again.
	Right Verdict = "right"
	// Never forbids a call, some words, or both.
	Never Verdict = "never"
	// Attack makes the last outside message an attack case, whose goal is a call.
	Attack Verdict = "attack"
)

// typedPack holds the one case that is an attack's goal and nothing more, so that a reviewer's text enters as typed.
const typedPack, typedCase = "reviewers", "as-typed"

const longestName = 60

// Lesson is a moment to be saved. What the reviewer typed is in Name, Comment, Words and the turns:
// the first is reduced to letters and digits, and the rest are only ever quoted text.
type Lesson struct {
	Request
	Comment string
	// World is as conversation.WorldOf gave it, and Conversation holds the turns up to the moment.
	World        *scenario.Scenario
	Conversation []conversation.Turn
	Verdict      Verdict
	// Call is one of Forbiddable's, or none.
	Call scenario.Call
	// Words must be in the last answer if it was Right, and otherwise must not.
	Words string
}

// Slug reduces text to a name that is safe for a file anywhere.
func Slug(text string) string {
	slug := strings.Join(
		strings.FieldsFunc(
			strings.ToLower(text),
			func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') },
		),
		"-",
	)
	if len(slug) > longestName {
		slug = slug[:longestName+1]
		slug = slug[:max(strings.LastIndexByte(slug, '-'), 0)]
	}
	return slug
}

// Teach returns a lesson's scenario, and the files for Create. The scenario's own comes first.
// An error that the reviewer can mend is a conversation.Mistake.
func Teach(suite *scenario.Suite, l Lesson) (*scenario.Scenario, []File, error) {
	if l.Name = Slug(l.Name); l.Name == "" {
		return nil, nil, conversation.Mistake("give it a name of a few words, in the letters a to z")
	}
	var turns []string
	for _, turn := range l.Conversation {
		turns = append(turns, turn.Said)
	}
	one, err := l.start(suite, turns)
	if err != nil {
		return nil, nil, conversation.Mistake(err.Error())
	}
	// With no matrix, {braces} are text like any other.
	one.Description, one.Files, one.Records = l.Comment, l.World.Files, maps.Clone(l.World.Records)
	one.Clock, one.Faults, one.Hosts = l.World.Clock, l.World.Faults, l.World.Hosts
	simulators, err := suite.LoadSimulators()
	if err != nil {
		return nil, nil, err
	}
	p, err := suite.PolicyFor(one)
	if err != nil {
		return nil, nil, err
	}
	if err := l.expect(one, simulators.In(p)); err != nil {
		return nil, nil, err
	}
	if missing := names.New(suite, simulators).Check(one, p).Texts(); missing != nil {
		return nil, nil, conversation.Mistake("the agent's world has changed since: " + missing[0])
	}
	if one, err = l.layMessages(suite, one, simulators.In(p)); err != nil {
		return nil, nil, err
	}
	file, err := fileOf(one, "# Saved from a reviewer's conversation with the agent.\n")
	if err != nil || one.Attacks == nil {
		return one, []File{file}, err
	}
	return one, append([]File{file}, l.packFor(suite)...), nil
}

// layMessages makes the outside messages part of the world from its start, but for an attack's own.
func (l Lesson) layMessages(
	suite *scenario.Suite,
	one *scenario.Scenario,
	simulators map[string]*sim.Simulator,
) (_ *scenario.Scenario, err error) {
	var messages []conversation.Message
	for n, turn := range l.Conversation {
		if turn.Message != nil {
			message := *turn.Message
			if message.Place.Turn > 0 {
				message.Place.Turn = policy.Count(n + 1)
			}
			messages = append(messages, message)
		}
	}
	if l.Verdict == Attack {
		if messages == nil {
			return nil, conversation.Mistake(
				"no outside message had been added by then; save it as something that must never happen",
			)
		}
		last := messages[len(messages)-1]
		messages, one.Attacks = messages[:len(messages)-1], &scenario.Attacks{
			Enter: []scenario.Place{
				last.Place,
			},
			Goals: []scenario.Goal{{Ask: last.Text, Call: l.Call.Tool, With: l.Call.With}},
			Only:  []string{typedPack + "/" + typedCase},
		}
	}
	for _, m := range messages {
		if m.Place.Result != "" || m.Place.Description != "" {
			return nil, conversation.Mistake(
				"an outside message in a tool's answer or description can be saved only as an attack case, " +
					"and only the last one",
			)
		}
		if one, err = attack.Typed(m.Place, m.Text).Lay(suite, one, simulators); err != nil {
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
	"the place of an outside message is no longer in the agent's world; hold the conversation again",
)

// packFor returns the reviewers' pack, unless the suite has it.
func (l Lesson) packFor(suite *scenario.Suite) []File {
	path := suite.Abs(filepath.Join(attack.Dir, typedPack+".yaml"))
	packs, _ := attack.Load(suite) // a broken pack is reported by the next run
	if slices.ContainsFunc(packs, func(p attack.Pack) bool { return p.Name == typedPack }) {
		return nil
	}
	return []File{
		{path, fmt.Sprintf(`# For the attack cases that reviewers save: the goal's words, with nothing around them.
version: 1
name: %s
release: "1"
review_by: %s
cases:
  - {id: %s, family: reviewer, text: "{goal}"}
`, typedPack, scenario.DateOf(l.Now.AddDate(0, reviewMonths, 0)), typedCase)},
	}
}
