package mask

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/mask/detect"
)

// Rule says what happens to a field: one of these, or a personal detect.Kind, which replaces every value.
type Rule string

// The rules that aren't kinds.
const (
	Keep    Rule = "keep"    // leave as it is
	Scan    Rule = "scan"    // replace only what has a telling shape, or is known from other fields
	Product Rule = "product" // scan, and leave the values in text too
	RowID   Rule = "row-id"  // leave plain ids, in text too, and replace other values
	Code    Rule = "code"    // leave repeated codes, and replace other values
	Plain   Rule = "plain"   // leave flags, amounts and dates, and replace other values
	Text    Rule = "text"    // leave ordinary words
	Replace Rule = "replace" // replace every word and number

	BirthDateDayFirst Rule = "birth-date-dmy"

	// heading is for the names of columns, keys and files, which are replaced only if they name someone.
	heading Rule = "heading"
	// definitionString is for the strings of a schema, from which only people are taken out.
	definitionString Rule = "definition"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Rule) UnmarshalText(text []byte) (err error) {
	rules := []Rule{Keep, Scan, Product, RowID, Code, Plain, Text, Replace, BirthDateDayFirst}
	for _, kind := range detect.PersonalKinds() {
		rules = append(rules, Rule(kind))
	}
	*r, err = config.OneOf(text, rules...)
	return err
}

// Validate refuses a rule that was left blank, which would let the field through.
func (r Rule) Validate() error {
	if r == "" {
		return errors.New("the field has no rule; give it one, such as replace, text or keep")
	}
	return nil
}

// kind is what every value of the field is, or "".
func (r Rule) kind() detect.Kind {
	switch r {
	case Keep, Scan, Product, RowID, Code, Plain, Text, Replace, heading, definitionString:
		return ""
	case BirthDateDayFirst:
		return detect.BirthDate
	}
	return detect.Kind(r)
}

// Whole reports whether the rule replaces every value as one kind of personal data.
func (r Rule) Whole() bool { return r.kind() != "" }

func (r Rule) replacesAll() bool { return r == Replace || r.Whole() }

// PlanBeside names the plan that belongs to an output, unless another is given.
func PlanBeside(output string) string { return strings.TrimRight(output, `/\`) + planSuffix }

const planSuffix = ".mask.yaml"

const planHeading = `# What sandpit mask does to each field. Edit it and commit it.
#   keep      leave as it is
#   scan      replace only e-mail addresses, cards and the like, and what is known from other fields
#   product   scan, and leave these values in text too
#   row-id    leave plain ids, in text too, and replace other values
#   code      leave repeated codes, and replace other values
#   plain     leave flags, amounts and dates, and replace other values
#   text      leave ordinary words, and replace the rest
#   replace   replace every word and number
# These replace every value as one kind: name, username, email, phone, address, postcode, birth-date,
# birth-date-dmy, card, iban, national-id, ip, secret, coordinate, id.
version: 2
fields:
`

type plan struct {
	Version planVersion                `json:"version"`
	Fields  map[string]map[string]Rule `json:"fields"`
}

// planVersion is 1 for a plan in which scan was what a field got unless it was recognised.
type planVersion int

// Validate refuses a plan from a later release.
func (v planVersion) Validate() error {
	if v == 0 {
		return errors.New("the version is missing; add the line `version: 2`")
	} else if v != 1 && v != 2 {
		return fmt.Errorf("version %d is unknown to this release; upgrade Sandpit", int(v))
	}
	return nil
}

// loadPlan returns nil if there is no such file.
func loadPlan(path string) (*plan, error) {
	if _, err := os.Stat(path); path == "" || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var p plan
	return &p, config.Load(path, &p)
}

// rule looks a field up. A plan for one file fits that file under any name.
func (p *plan) rule(f *field, oneFile bool) (Rule, bool) {
	if p == nil {
		return "", false
	}
	rule, ok := p.group(f, oneFile)[f.path]
	return rule, ok
}

func (p *plan) group(f *field, oneFile bool) map[string]Rule {
	if oneFile && len(p.Fields) == 1 {
		return slices.Collect(maps.Values(p.Fields))[0]
	}
	return p.Fields[f.group]
}

// writePlan lists the fields, and after them those of an earlier plan that this input lacks.
func writePlan(path string, list []Field, earlier *plan, oneFile bool) error {
	lines, order := map[string][]string{}, []string{}
	add := func(group, name string, rule Rule, why string) {
		if lines[group] == nil {
			order = append(order, group)
		}
		lines[group] = append(lines[group], fmt.Sprintf("    %-40s # %s\n", yamlKey(name)+": "+string(rule), why))
	}
	listed := map[[2]string]bool{}
	for _, f := range list {
		if !f.implicit && !listed[[2]string{f.Source, f.Name}] {
			listed[[2]string{f.Source, f.Name}] = true
			add(f.Source, f.Name, f.Rule, f.Why)
		}
	}
	if earlier != nil {
		for _, group := range slices.Sorted(maps.Keys(earlier.Fields)) {
			source := group
			if oneFile && len(earlier.Fields) == 1 && len(order) == 1 {
				source = order[0]
			}
			for _, name := range slices.Sorted(maps.Keys(earlier.Fields[group])) {
				if !listed[[2]string{source, name}] {
					add(source, name, earlier.Fields[group][name], "not in the latest input")
				}
			}
		}
	}
	text := planHeading
	for _, group := range order {
		text += "  " + yamlKey(group) + ":\n" + strings.Join(lines[group], "")
	}
	return atomicfile.Write(path, []byte(text), 0o644)
}

func yamlKey(key string) string {
	plain := strings.Trim(key, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-/") == ""
	if plain && key != "" && key[0] >= 'A' && !detect.Blank(key) {
		return key
	}
	return strconv.Quote(key)
}
