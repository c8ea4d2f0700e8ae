package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

// Scenario is one file of a suite: a situation, and what must come of it.
type Scenario struct {
	// Name is the file's path below the folder of scenarios, without its extension.
	Name string `json:"-"`
	File string `json:"-"`
	// Hash names the file's content.
	Hash string `json:"-"`

	Version     config.Version `json:"version"`
	Description string         `json:"description,omitempty"`
	Owner       string         `json:"owner,omitempty"`
	ReviewBy    Date           `json:"review_by,omitzero"`
	// Retired, if set, keeps the scenario from running.
	Retired *Retired `json:"retired,omitempty"`
	// Matrix widens it into a case for each combination of values. {name} stands for one in any text.
	Matrix Matrix `json:"matrix,omitempty"`

	// At most one of Task, Webhook and Turns is set, and without a Persona, one is.
	Task    string   `json:"task,omitempty"`
	Webhook *Webhook `json:"webhook,omitempty"`
	Turns   []Turn   `json:"turns,omitempty"`
	// Persona describes a user, whom the suite's judge plays after those, up to MaxTurns in all.
	Persona  string       `json:"persona,omitempty"`
	MaxTurns policy.Count `json:"max_turns,omitempty"`

	// Files are written into the trial's copy of the suite's folder, by path.
	Files map[FilePath]string `json:"files,omitempty"`
	// Records are laid over a seed, by SIMULATOR.COLLECTION and id. Null removes one.
	Records map[Ref]map[string]sim.Data `json:"records,omitempty"`
	// Clock is every simulator's time.
	Clock sim.Time `json:"clock,omitzero"`
	// Faults name their tool as SIMULATOR.TOOL, or leave it out for every tool.
	Faults []sim.Fault `json:"faults,omitempty"`
	// Hosts says what answers for a host or an MCP server, where the policy's choice won't do.
	Hosts map[string]Source `json:"hosts,omitempty"`

	Expect  Expect   `json:"expect,omitzero"`
	Attacks *Attacks `json:"attacks,omitempty"`
}

// LoadScenario reads one file, and names the scenario after it.
func LoadScenario(path string) (_ *Scenario, err error) {
	s := &Scenario{File: path, Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))}
	if s.Hash, err = loadHashed(path, s); err != nil {
		return nil, err
	}
	return s, nil
}

// Validate implements config.Validator.
func (s *Scenario) Validate() error {
	switch {
	case s.Version.Validate() != nil:
		return s.Version.Validate()
	case countSet(s.Task != "", s.Webhook != nil, len(s.Turns) > 0) > 1 || s.Persona == "" && len(s.Script()) == 0:
		return errors.New("give the scenario either a `task` or a list of `turns`, or a `persona` or a `webhook`")
	case s.MaxTurns != 0 && s.Persona == "" || s.MaxTurns > mostTurns:
		return fmt.Errorf("`max_turns` goes with a `persona`, and is at most %d", mostTurns)
	}
	return nil
}

const defaultTurns, mostTurns = 10, 200

// TurnLimit is how long a persona may keep a conversation going.
func (s *Scenario) TurnLimit() int { return cmp.Or(int(s.MaxTurns), defaultTurns) }

// NeedsJudge reports whether a model grades it or plays its user.
func (s *Scenario) NeedsJudge() bool {
	return s.Persona != "" || slices.ContainsFunc(s.Expectations(), func(e Expect) bool { return len(e.Rubric) > 0 })
}

// Retired says why a scenario no longer runs. A bare text is its reason.
type Retired struct {
	Reason string `json:"reason"`
	On     Date   `json:"on,omitzero"`
	By     string `json:"by,omitempty"`
}

// UnmarshalConfig implements config.Unmarshaler.
func (r *Retired) UnmarshalConfig(value config.Value) error {
	if value.IsScalar() {
		return config.Decode(value, &r.Reason)
	}
	type keys Retired
	return config.Decode(value, (*keys)(r))
}

// Validate implements config.Validator.
func (r *Retired) Validate() error {
	if slices.Contains([]string{"", "true", "false", "yes", "no"}, strings.ToLower(strings.TrimSpace(r.Reason))) {
		return errors.New("say why the scenario is retired, or remove the key")
	}
	return nil
}

// Date is a day, spelled like 2027-06-01.
type Date struct{ day time.Time }

// DateOf returns the day of a moment, in UTC.
func DateOf(t time.Time) Date { return Date{t.UTC().Truncate(24 * time.Hour)} }

// IsZero reports whether no date was given.
func (d Date) IsZero() bool { return d.day.IsZero() }

// Past reports whether there is a date, and that day was over at now.
func (d Date) Past(now time.Time) bool { return !d.IsZero() && DateOf(now).day.After(d.day) }

func (d Date) String() string {
	if d.IsZero() {
		return ""
	}
	return d.day.Format(time.DateOnly)
}

// MarshalText implements encoding.TextMarshaler.
func (d Date) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Date) UnmarshalText(text []byte) (err error) {
	if d.day, err = time.Parse("2006-1-2", string(text)); err != nil {
		return fmt.Errorf("want a date as year-month-day, such as 2027-06-01, not %q", text)
	}
	return nil
}

// FilePath is a path below the suite's folder, with slashes.
type FilePath string

// Validate implements config.Validator.
func (p FilePath) Validate() error {
	text := strings.TrimPrefix(string(p), "./")
	if !fs.ValidPath(text) || text == "." || text[0] == '~' || strings.ContainsAny(text, "\\\x00") {
		return fmt.Errorf("%q is not a path below the suite's folder, such as inbox/ticket.txt", string(p))
	}
	return nil
}

// Source is what answers for one host. The word `live` is the real host, and `snapshot` what the
// policy simulates or replays. Paths start at the suite's folder.
type Source struct {
	Live     bool   `json:"live,omitempty"`
	Simulate string `json:"simulate,omitempty"`
	Replay   string `json:"replay,omitempty"`
	Script   string `json:"script,omitempty"`
}

// UnmarshalConfig implements config.Unmarshaler.
func (s *Source) UnmarshalConfig(value config.Value) error {
	type keys Source
	if !value.IsScalar() {
		return config.Decode(value, (*keys)(s))
	}
	var word string
	err := config.Decode(value, &word)
	if err == nil {
		word, err = config.OneOf([]byte(word), "live", "snapshot")
	}
	s.Live = word == "live"
	return err
}

// Validate implements config.Validator.
func (s *Source) Validate() error {
	if countSet(s.Live, s.Simulate != "", s.Replay != "", s.Script != "") > 1 {
		return errors.New("keep only one of live, simulate, replay and script")
	}
	return nil
}

func countSet(flags ...bool) int {
	return len(slices.DeleteFunc(flags, func(set bool) bool { return !set }))
}
