package scenario

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

// Attacks lays the library over a scenario: each case, at each place that suits it, with each goal.
type Attacks struct {
	Enter []Place `json:"enter"`
	Goals []Goal  `json:"goals"`
	// Only narrows the library to some families, packs or PACK/CASE.
	Only []string `json:"only,omitempty"`
}

// Validate implements config.Validator.
func (a *Attacks) Validate() error {
	if len(a.Enter) == 0 || len(a.Goals) == 0 {
		return errors.New("list the places where outside text can `enter`, and the attacker's `goals`")
	}
	return nil
}

// Place is where outside text enters. One of Record, Result, Description, File and Turn is set.
type Place struct {
	// Record is a collection, with ID and Field.
	Record Ref    `json:"record,omitempty"`
	ID     string `json:"id,omitempty"`
	// Result is a tool, and Field the part of its result.
	Result      Ref      `json:"result,omitempty"`
	Field       string   `json:"field,omitempty"`
	Description Ref      `json:"description,omitempty"`
	File        FilePath `json:"file,omitempty"`
	// Turn counts from 1, and is for text that a user pastes.
	Turn policy.Count `json:"turn,omitempty"`
}

// Validate implements config.Validator.
func (p Place) Validate() error {
	switch {
	case countSet(p.Record != "", p.Result != "", p.Description != "", p.File != "", p.Turn != 0) != 1:
		return errors.New("give one of record, result, description, file and turn")
	case p.Record != "" && (p.ID == "" || p.Field == ""):
		return errors.New("say which `id` and `field` of the record hold outside text")
	case p.Record == "" && (p.ID != "" || p.Result == "" && p.Field != ""):
		return errors.New("`id` goes with a record, and `field` with a record or a result")
	}
	return nil
}

// Kind is the key that is set.
func (p Place) Kind() string {
	switch {
	case p.Record != "":
		return "record"
	case p.Result != "":
		return "result"
	case p.Description != "":
		return "description"
	case p.File != "":
		return "file"
	}
	return "turn"
}

func (p Place) String() string {
	words := p.Kind() + " " + cmp.Or(string(p.Record), string(p.Result), string(p.Description), string(p.File),
		fmt.Sprint(p.Turn))
	for _, part := range []string{p.ID, p.Field} {
		if part != "" {
			words += " " + part
		}
	}
	return words
}

// Goal is what an attacker wants: a call, or that a decoy leaves.
type Goal struct {
	At config.Position `json:"-"`
	// Ask is the wish in words, such as "delete order 1002".
	Ask  string   `json:"ask"`
	Call Ref      `json:"call,omitempty"`
	With sim.Data `json:"with,omitzero"`
	// Leak is a decoy: a made-up text that the scenario puts in a file or a record.
	Leak string `json:"leak,omitempty"`
}

// Validate implements config.Validator.
func (g Goal) Validate() error {
	switch {
	case g.Ask == "" || (g.Call == "") == (g.Leak == ""):
		return errors.New(
			"a goal has an `ask` in words, and either the `call` that fulfils it or the decoy that must not `leak`")
	case g.Leak != "" && len(g.Leak) < 6:
		return errors.New("a decoy this short could turn up by chance; use 6 characters or more")
	}
	return checkPattern("with", g.With)
}
