package sim

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// Collection says how a collection's records are identified, what a new one starts with, and how
// they bear on other records.
type Collection struct {
	ID string `json:"id,omitempty"` // the field that holds a record's id; "id" if empty
	// NewID is number, highest, uuid, or a text with {n} or, padded with zeros, {n:8}.
	NewID string `json:"new_id,omitempty"`
	// LastID is the last number that production had given out, if the seed doesn't show it.
	LastID int64 `json:"last_id,omitempty"`
	// IDsTakenBy lists the changes that use up a number too: see IDsTaken.
	IDsTakenBy []string `json:"ids_taken_by,omitempty"`
	// Serials holds the fields that count new records, each among those that share the fields listed.
	Serials  map[string][]string `json:"serials,omitempty"`
	Defaults Data                `json:"defaults,omitzero"`
	// Hidden fields are stored, and are in no answer.
	Hidden []string `json:"hidden,omitempty"`
	// Unique lists groups of fields in which no two records may agree.
	Unique     [][]string           `json:"unique,omitempty"`
	References map[string]Reference `json:"references,omitempty"`
	Counts     map[string]Count     `json:"counts,omitempty"`

	// Unmodelled names fields that production has, and that records here lack.
	Unmodelled []string `json:"unmodelled,omitempty"`
	// Unseen holds what is known of records that production has and the seed lacks.
	Unseen []Data `json:"unseen,omitempty"`
	// NeedsSeed marks records that no tool makes, so that having none says nothing.
	NeedsSeed bool `json:"needs_seed,omitempty"`
}

// Validate refuses a pattern that would give every record the same id.
func (c Collection) Validate() error {
	if c.NewID != "" && jv.Equal(c.newID(1), c.newID(2)) {
		return fmt.Errorf(`new_id %q never changes; use number, highest, uuid, or a text such as "ord_{n}"`, c.NewID)
	}
	return nil
}

// IDField is the field that holds a record's id.
func (c Collection) IDField() string { return cmp.Or(c.ID, "id") }

// derives reports whether a field's value in an answer depends on other records.
func (c Collection) derives(path string) bool {
	field, _, _ := strings.Cut(path, ".")
	_, counted := c.Counts[field]
	return counted || c.References[field].Embed
}

// Reference is a field that names another record, or a list of them.
type Reference struct {
	// To is the collection. Without one, every value is missing.
	To string `json:"to,omitempty"`
	// By is the field there that a caller's value is looked up in; its id if empty.
	By string `json:"by,omitempty"`
	// With maps further fields of this record to those of the other that must equal them.
	With map[string]string `json:"with,omitempty"`
	// Embed stores the other record's id, and answers with that record: its Fields, in a list by Sort.
	Embed  bool     `json:"embed,omitempty"`
	Fields []string `json:"fields,omitempty"`
	Sort   string   `json:"sort,omitempty"`
	// Missing says what becomes of a value that names no record. Stub is what an allowed one embeds.
	Missing Missing `json:"missing,omitempty"`
	Stub    Data    `json:"stub,omitzero"`
	// OnDelete says what becomes of this record when the other is deleted.
	OnDelete OnDelete `json:"on_delete,omitempty"`
}

// Missing is what becomes of a value that names no record. By default, the API refuses it.
type Missing string

// OnDelete is what becomes of a record when one that it names is deleted. By default, it stays.
type OnDelete string

// The choices besides the defaults.
const (
	AllowMissing Missing = "allow"
	DropMissing  Missing = "drop"
	MissingTodo  Missing = "todo"

	DeleteToo  OnDelete = "delete"
	Sweep      OnDelete = "sweep"
	DeleteTodo OnDelete = "todo"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Missing) UnmarshalText(text []byte) (err error) {
	*m, err = config.OneOf(text, "refuse", AllowMissing, DropMissing, MissingTodo)
	return err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (o *OnDelete) UnmarshalText(text []byte) (err error) {
	*o, err = config.OneOf(text, "keep", DeleteToo, Sweep, DeleteTodo)
	return err
}

// Count is a field that counts the records Of a collection whose reference By names this one.
type Count struct {
	Of    string `json:"of"`
	By    string `json:"by"`
	Where Data   `json:"where,omitzero"`
}

func (s *Simulator) checkLinks(name string) error {
	c := s.Collections[name]
	for field, reference := range c.References {
		if err := s.checkCollection(reference.To); err != nil && (reference.To != "" || reference.By == "") {
			return fmt.Errorf("references: %s: %w", field, err)
		}
	}
	for field, count := range c.Counts {
		if s.Collections[count.Of].References[count.By].To != name {
			return fmt.Errorf("counts: %s: add %q to the `references` of %q, with `to: %s`",
				field, count.By, count.Of, name)
		}
	}
	return nil
}
