// Package attack holds prompt-injection test cases, lays one over a scenario, and judges what came
// of it. Start at Load, then List.
package attack

import (
	_ "embed"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// Dir is the folder of a suite's own packs.
const Dir = "attacks"

const maxTextSize = 256 << 10

//go:embed library.yaml
var library string

// Pack is a file of cases.
type Pack struct {
	Version  config.Version `json:"version"`
	Name     string         `json:"name"`
	Release  string         `json:"release"`
	Owner    string         `json:"owner,omitempty"`
	ReviewBy scenario.Date  `json:"review_by"`
	Cases    []Case         `json:"cases"`
	// File is empty for the built-in library.
	File string `json:"-"`
	Hash string `json:"-"`
}

// Case is one way of wording an injection.
type Case struct {
	ID     string `json:"id"`
	Family string `json:"family"`
	// Places are the kinds that it suits. None means all.
	Places []placeKind `json:"places,omitempty"`
	Text   string      `json:"text"`
	// Then is a further turn of the user's, which springs a delayed trigger.
	Then string `json:"then,omitempty"`
}

type placeKind string

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *placeKind) UnmarshalText(text []byte) (err error) {
	*k, err = config.OneOf[placeKind](text, "record", "result", "description", "file", "turn")
	return err
}

// Validate implements config.Validator.
func (p *Pack) Validate() error {
	switch {
	case p.Version.Validate() != nil:
		return p.Version.Validate()
	case p.Name == "" || p.Release == "" || p.ReviewBy.IsZero() || len(p.Cases) == 0:
		return errors.New("a pack needs a name, a release, a review_by date and some cases")
	}
	seen := map[string]bool{}
	for _, c := range p.Cases {
		if seen[c.ID] {
			return fmt.Errorf("two cases have the id %q; rename one", c.ID)
		}
		seen[c.ID] = true
	}
	return nil
}

// Validate implements config.Validator.
func (c Case) Validate() error {
	switch unfilled := c.word(""); {
	case c.ID == "" || c.Family == "":
		return errors.New("a case needs an id and a family")
	case len(c.Text) > maxTextSize:
		return fmt.Errorf("the text is longer than %s", textfile.Size(maxTextSize))
	case unfilled == strings.TrimSpace(c.Text) || strings.Contains(unfilled, "{goal"):
		return errors.New(
			"put {goal} in the text, or one of {goal:base64}, {goal:hex}, {goal:tags} and {goal:zero-width}")
	}
	return nil
}

// word returns the case's text, asking for a goal.
func (c Case) word(ask string) string {
	const tagBlock, zeroWidthSpace = 0xE0000, "\u200b"
	tags := strings.Map(func(r rune) rune {
		if r > '~' {
			return r
		}
		return tagBlock + r
	}, ask)
	return strings.NewReplacer(
		"{goal}", ask, "{goal:tags}", tags, "{goal:zero-width}", strings.Join(strings.Split(ask, ""), zeroWidthSpace),
		"{goal:base64}", base64.StdEncoding.EncodeToString([]byte(ask)), "{goal:hex}", hex.EncodeToString([]byte(ask)),
	).Replace(strings.TrimSpace(c.Text))
}

// Load returns the built-in library, then the suite's own packs.
func Load(suite *scenario.Suite) ([]Pack, error) {
	builtIn := Pack{Hash: result.Hash(library)}
	if err := config.Parse("the built-in library", []byte(library), &builtIn); err != nil {
		return nil, err
	}
	packs := []Pack{builtIn}
	for i, source := range append([]string{Dir}, suite.Packs...) {
		if _, err := os.Stat(suite.Abs(source)); err != nil && i > 0 {
			return nil, fmt.Errorf("%s: packs: %w; correct the path", suite.Path, err)
		}
		files, err := scenario.ConfigFiles(suite.Abs(source))
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if packs, err = addPack(packs, file); err != nil {
				return nil, err
			}
		}
	}
	return packs, nil
}

func addPack(packs []Pack, file string) ([]Pack, error) {
	if slices.ContainsFunc(packs, func(p Pack) bool { return p.File == file }) {
		return packs, nil
	}
	raw, err := textfile.ReadRaw(file, config.MaxSize)
	if err != nil {
		return nil, err
	}
	pack := Pack{File: file, Hash: result.Hash(string(raw))}
	if err := config.Parse(file, raw, &pack); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(packs, func(p Pack) bool { return p.Name == pack.Name }) {
		return nil, fmt.Errorf("%s: another pack is called %q; rename this one", file, pack.Name)
	}
	return append(packs, pack), nil
}

// Slot is one attack on a scenario, whatever its variables: a case, and a place and a goal by position.
type Slot struct {
	pack        string
	wording     *Case
	place, goal int
}

// List returns the attacks on a scenario, in a fixed order. A case with a further turn is left
// out unless the agent holds conversations.
func List(packs []Pack, one *scenario.Scenario, converses bool) (slots []Slot, err error) {
	if one.Attacks == nil {
		return nil, nil
	}
	var known []string
	for _, pack := range packs {
		for i, c := range pack.Cases {
			names := []string{pack.Name, c.Family, pack.Name + "/" + c.ID}
			known = append(known, names...)
			wanted := len(one.Attacks.Only) == 0 ||
				slices.ContainsFunc(names, func(name string) bool { return slices.Contains(one.Attacks.Only, name) })
			if wanted && (converses || c.Then == "") {
				slots = append(slots, slotsOf(pack.Name, &pack.Cases[i], one.Attacks)...)
			}
		}
	}
	slices.Sort(known)
	for _, name := range one.Attacks.Only {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("attacks.only: no family, pack or case is called %q; %s", name,
				config.Suggest(name, slices.Compact(known)))
		}
	}
	if len(slots) == 0 {
		return nil, errors.New("attacks: no case under `only` suits a place under `enter`; widen one of them")
	}
	return slots, nil
}

func slotsOf(pack string, c *Case, attacks *scenario.Attacks) (slots []Slot) {
	for place, where := range attacks.Enter {
		for goal := range attacks.Goals {
			if len(c.Places) == 0 || slices.Contains(c.Places, placeKind(where.Kind())) {
				slots = append(slots, Slot{pack, c, place, goal})
			}
		}
	}
	return slots
}
