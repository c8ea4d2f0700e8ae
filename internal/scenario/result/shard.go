package result

import (
	"fmt"
	"strconv"
	"strings"
)

// MaxShards limits how many ways a plan is split.
const MaxShards = 10_000

// Share is one of Of even parts of a plan: every Of-th trial. The zero value is the whole.
type Share struct {
	// Number counts from 1.
	Number int `json:"number"`
	Of     int `json:"of"`
}

// ParseShare reads "2/4".
func ParseShare(text string) (s Share, err error) {
	number, of, _ := strings.Cut(text, "/")
	if s.Number, err = strconv.Atoi(strings.TrimSpace(number)); err == nil {
		s.Of, err = strconv.Atoi(strings.TrimSpace(of))
	}
	if err != nil {
		return s, fmt.Errorf("%q is no shard; write I/N, such as 2/4", text)
	}
	return s, s.Validate()
}

// Validate refuses the zero value too.
func (s Share) Validate() error {
	if s.Of < 1 || s.Of > MaxShards {
		return fmt.Errorf("there is no shard %s; split into 1 to %d shards", s, MaxShards)
	} else if s.Number < 1 || s.Number > s.Of {
		return fmt.Errorf("there is no shard %s; they count from 1 to %d", s, s.Of)
	}
	return nil
}

func (s Share) String() string { return fmt.Sprintf("%d/%d", s.Number, s.Of) }

// Has reports whether the trial of that Index belongs to it.
func (s Share) Has(index int) bool { return s.Of == 0 || index%s.Of == s.Number-1 }

// Len counts its trials in a plan of that length.
func (s Share) Len(planned int) int {
	if s.Of == 0 {
		return planned
	}
	return (planned + s.Of - s.Number) / s.Of
}

// Shard is what a merge needs of a run that had one Share, beside its trials.
type Shard struct {
	Share
	Whole Whole `json:"whole"`
	// SuiteName is the way to the suite's file from where the test was started.
	SuiteName string `json:"suite_name"`
	// MultiStep names the plan's scenarios that count as such.
	MultiStep []string `json:"multi_step,omitempty"`
	// Spent is what it charged to its part of the budget.
	Spent float64 `json:"spent,omitempty"`
	// Causes and Warnings are those that don't follow from the trials.
	Causes   []Cause  `json:"causes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Whole is how a split plan was chosen, and is to be judged. Its shards all have the same.
type Whole struct {
	Only          []string   `json:"only,omitempty"`
	NoAttacks     bool       `json:"no_attacks,omitempty"`
	Partial       bool       `json:"partial,omitempty"`
	Budget        float64    `json:"budget,omitempty"`
	Model         string     `json:"model,omitempty"`
	Mutate        bool       `json:"mutate,omitempty"`
	MaxRegression Tolerances `json:"max_regression,omitzero"`
}
