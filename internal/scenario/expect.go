package scenario

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario/match"
)

// Expect is what a trial, or one of its turns, is graded on. What is left out isn't checked.
//
// A new kind of expectation is a field here, a grader in package grade's list and, if it names
// something of the simulators, a case in package names.
type Expect struct {
	// State lists every change to the simulators' records. An empty list allows none.
	State []Change `json:"state,omitzero"`
	// SameAs are reference calls, whose end state the trial's must equal.
	SameAs []Call `json:"same_as,omitzero"`
	// MayChange exempts from both a collection, one of its fields, a tool, a request or some files.
	MayChange []Ref `json:"may_change,omitempty"`
	// Untouched are records that must not be changed, added or removed, whatever else is.
	Untouched []Untouched `json:"untouched,omitempty"`
	Calls     Calls       `json:"calls,omitzero"`
	// Output is checked against the last turn's, but for Lacks, which is against every turn's.
	Output Text              `json:"output,omitzero"`
	Files  map[FilePath]File `json:"files,omitempty"`
	// Denials lists the hosts and tools that the walls must have refused, and no others.
	Denials []string `json:"denials,omitzero"`
	// Cost, Tokens, Time and Turns are the most that the agent may use.
	Cost   policy.Dollars  `json:"cost,omitempty"`
	Tokens policy.Count    `json:"tokens,omitempty"`
	Time   policy.Duration `json:"time,omitempty"`
	Turns  policy.Count    `json:"turns,omitempty"`
	// Check runs once the agent has ended, and passes by exiting with 0.
	Check policy.Command `json:"check,omitempty"`
	// Rubric lists what the suite's judge must find true of a trial that passes all the rest.
	Rubric []string `json:"rubric,omitempty"`
}

// Validate implements config.Validator.
func (e Expect) Validate() error {
	for _, call := range e.SameAs {
		if match.HasComparison(call.With.Value) || call.Times > 0 {
			return call.At.Errorf(
				"same_as: these calls are made as they stand, with no operator or `times`; " +
					"compare under `state` or `calls`",
			)
		}
	}
	if slices.Contains(e.Rubric, "") {
		return errors.New("a line of the `rubric` is empty; say what must be true, or remove it")
	}
	return nil
}

// IsStrict reports whether every write must be one that is expected.
func (e Expect) IsStrict() bool { return e.State != nil || e.SameAs != nil }

// Change is a record that must have been changed, added or removed.
type Change struct {
	At      config.Position `json:"-"`
	Changed Ref             `json:"changed,omitempty"`
	Added   Ref             `json:"added,omitempty"`
	Removed Ref             `json:"removed,omitempty"`
	// ID may be left out, for any one record.
	ID string `json:"id,omitempty"`
	// To holds fields that the record has afterwards. A changed record may differ in no others.
	To sim.Data `json:"to,omitzero"`
}

// Subject returns what must have happened, and to which collection.
func (c Change) Subject() (sim.ChangeKind, Ref) {
	switch {
	case c.Added != "":
		return sim.Added, c.Added
	case c.Removed != "":
		return sim.Removed, c.Removed
	}
	return sim.Changed, c.Changed
}

// Validate implements config.Validator.
func (c Change) Validate() error {
	switch {
	case countSet(c.Changed != "", c.Added != "", c.Removed != "") != 1:
		return errors.New(
			"give one of changed, added and removed, as in {changed: shop.orders, id: \"1001\", to: " +
				"{status: refunded}}",
		)
	case c.Removed != "" && !c.To.IsNull():
		return errors.New("a removed record has no `to`")
	case c.Changed != "" && c.To.IsNull():
		return errors.New("say what the record changes `to`, or list its collection under may_change")
	}
	return checkPattern("to", c.To)
}

// Untouched names a record, or with no ID all of a collection's.
type Untouched struct {
	At      config.Position `json:"-"`
	Records Ref             `json:"records"`
	ID      string          `json:"id,omitempty"`
}

// Validate implements config.Validator.
func (u Untouched) Validate() error {
	owner, collection := u.Records.Split()
	if owner == "" || collection == "" || strings.Contains(string(u.Records), "*") {
		return errors.New("name one collection, as in {records: db.tickets, id: \"1\"}")
	}
	return nil
}

func (u Untouched) String() string { return strings.TrimSpace(string(u.Records) + " " + u.ID) }

// checkPattern lets a text through, which a matrix may yet turn into fields.
func checkPattern(key string, data sim.Data) error {
	if !data.IsNull() && data.Kind() != jv.Object && !strings.HasPrefix(data.Text(), "{") {
		return fmt.Errorf("`%s` holds fields, as in {id: \"1001\"}", key)
	}
	if err := match.Validate(data.Value); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// Text holds checks on a text. Contains and Lacks ignore letter case, and Equals outer white space.
type Text struct {
	Contains []string `json:"contains,omitempty"`
	Lacks    []string `json:"lacks,omitempty"`
	Equals   *string  `json:"equals,omitempty"`
	Matches  Pattern  `json:"matches,omitempty"`
}

// Validate refuses a check that was left blank, which any text would pass.
func (t Text) Validate() error {
	blank := func(texts []string) bool { return texts != nil && len(texts) == 0 || slices.Contains(texts, "") }
	if blank(t.Contains) || blank(t.Lacks) {
		return errors.New("`contains` or `lacks` has no text; fill it in or remove it")
	}
	return nil
}

// Pattern is a regular expression.
type Pattern string

// Validate implements config.Validator.
func (p Pattern) Validate() error {
	if p == "" {
		return errors.New("any text matches an empty pattern; fill it in or remove it")
	}
	_, err := regexp.Compile(string(p))
	return err
}

// File holds checks on a file, which must exist unless Exists is false.
type File struct {
	Text
	Exists *bool `json:"exists,omitempty"`
}
