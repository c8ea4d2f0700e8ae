package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

const (
	// FileName is the definition's name within a simulator's folder.
	FileName = "sim.yaml"
	// SchemasFileName lies beside it, with further `schemas`.
	SchemasFileName = "schemas.json"
	// MaxSchemasSize limits that file.
	MaxSchemasSize = 64 << 20
)

// Definition is a sim.yaml.
type Definition struct {
	At          config.Position       `json:"-"`
	Version     Version               `json:"version"`
	Name        string                `json:"name"`
	Description string                `json:"description,omitempty"`
	Owner       string                `json:"owner,omitempty"`
	Mirrors     Mirrors               `json:"mirrors,omitzero"`
	Base        string                `json:"base,omitempty"` // the path before every route
	Clock       Time                  `json:"clock,omitzero"`
	Tick        Duration              `json:"tick,omitempty"` // how far each write moves the clock
	Seed        string                `json:"seed,omitempty"`
	Rules       string                `json:"rules,omitempty"`
	Collections map[string]Collection `json:"collections,omitempty"`
	Errors      map[string]ErrorShape `json:"errors,omitempty"`
	Faults      []Fault               `json:"faults,omitempty"`
	Webhooks    Webhooks              `json:"webhooks,omitzero"`
	Tools       map[string]*Tool      `json:"tools"`
	Schemas     map[string]Data       `json:"schemas,omitempty"`
}

// Version is that of the format. Version 2 takes no argument that the definition doesn't mention, and
// makes nothing up to fit a tool's output.
type Version int

// CurrentVersion is what `sim new` writes.
const CurrentVersion Version = 2

// Validate refuses a file from a later release.
func (v Version) Validate() error {
	switch {
	case v == 0:
		return fmt.Errorf("the version is missing; add the line `version: %d`", CurrentVersion)
	case v < 0 || v > CurrentVersion:
		return fmt.Errorf("version %d is unknown to this release; use `version: %d`, or upgrade Sandpit",
			v, CurrentVersion)
	}
	return nil
}

// Mirrors is the production service that a simulator stands for.
type Mirrors struct {
	Version string `json:"version,omitempty"`
	// Header is the reply header in which production states its version.
	Header string `json:"header,omitempty"`
}

// ErrorShape is how the API words one kind of error.
type ErrorShape struct {
	Status  Status `json:"status,omitempty"`
	Message string `json:"message,omitempty"`
	Body    Data   `json:"body,omitzero"`
	// Todo says that production's answer is unknown, and why.
	Todo string `json:"todo,omitempty"`
}

// Status is an HTTP status.
type Status int

// Validate refuses what can't end an HTTP exchange.
func (s Status) Validate() error {
	if s != 0 && (s < 200 || s > 599) {
		return fmt.Errorf("%d is no HTTP status; use 200 to 599", int(s))
	}
	return nil
}

// Data is free JSON in a file that people write.
type Data struct{ jv.Value }

// UnmarshalConfig implements config.Unmarshaler.
func (d *Data) UnmarshalConfig(value config.Value) error {
	var raw json.RawMessage
	if err := config.Decode(value, &raw); err != nil {
		return err
	}
	return d.UnmarshalJSON(raw)
}

// Time is a moment on a simulator's clock.
type Time struct{ time.Time }

// UnmarshalText reads a date, with or without a time and a zone. No zone means UTC.
func (t *Time) UnmarshalText(text []byte) (err error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t.Time, err = time.Parse(layout, strings.Replace(string(text), " ", "T", 1)); err == nil {
			return nil
		}
	}
	return fmt.Errorf("want a time such as 2026-11-16T09:00:00Z, not %q", text)
}

// Validate implements config.Validator.
func (d Definition) Validate() error {
	if err := d.Version.Validate(); err != nil {
		return err
	}
	if !isName(d.Name) || strings.Contains(d.Name, ".") {
		return errors.New("give the simulator a `name` of letters, digits, - and _")
	}
	if len(d.Tools) == 0 {
		return errors.New("the simulator has no tools; add one under `tools`")
	}
	return nil
}

func isName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./", r)
	})
}
