package sim

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/config"
)

// Fault makes some calls go wrong. It counts calls, not time, so that a run can be repeated.
type Fault struct {
	At    config.Position `json:"-"`
	Tool  string          `json:"tool,omitempty"`  // a name or a pattern such as get_*; empty is every tool
	After int             `json:"after,omitempty"` // calls that pass first
	Every int             `json:"every,omitempty"` // then strike only each nth call
	Times int             `json:"times,omitempty"` // strikes in all; 0 is no end

	Error      string   `json:"error,omitempty"` // a kind of error, such as rate_limited
	Status     Status   `json:"status,omitempty"`
	Message    string   `json:"message,omitempty"`
	RetryAfter Duration `json:"retry_after,omitempty"`
	Delay      Duration `json:"delay,omitempty"`
	// Drop cuts the connection: at the "request", so that nothing happens, or at the "reply", after it has.
	Drop string `json:"drop,omitempty"`
}

// Duration is a span of time, spelled like 1.5s.
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	span, err := time.ParseDuration(string(text))
	if *d = Duration(span); err != nil || span < 0 {
		return fmt.Errorf("want a time such as 500ms or 2s, not %q", text)
	}
	return nil
}

// Validate implements config.Validator.
func (f Fault) Validate() error {
	switch {
	case f.Drop != "" && f.Drop != "request" && f.Drop != "reply":
		return fmt.Errorf("drop is `request` or `reply`, not %q", f.Drop)
	case f.Error == "" && f.Status == 0 && f.Delay == 0 && f.Drop == "":
		return errors.New("the fault does nothing; give it an error, a status, a delay or a drop")
	case min(f.After, f.Every, f.Times) < 0:
		return errors.New("after, every and times can't be negative")
	}
	return f.Status.Validate()
}

func (f Fault) covers(tool string) bool {
	matched, _ := path.Match(f.Tool, tool) // a bad pattern covers nothing, which checkFaults refuses
	return matched || f.Tool == ""
}

// strikes reports whether the nth call that the fault covers goes wrong.
func (f Fault) strikes(n int) bool {
	n -= f.After
	every := max(f.Every, 1)
	return n > 0 && n%every == 0 && (f.Times == 0 || n/every <= f.Times)
}

func (s *Simulator) checkFaults(faults []Fault) error {
	for _, fault := range faults {
		if err := fault.Validate(); err != nil {
			return placed(fault.At, err)
		}
		if names := s.ToolNames(); !slices.ContainsFunc(names, fault.covers) {
			return placed(fault.At, fmt.Errorf("the fault's tool %q is not in %s; %s",
				fault.Tool, s.Name, config.Suggest(fault.Tool, names)))
		}
	}
	return nil
}

// runWithFaults adds up the delays of the faults that strike, and suffers the first one's other effect.
func (in *invocation) runWithFaults() (result Result, delay time.Duration) {
	var struck *Fault
	for i, fault := range in.state.faults {
		if !fault.covers(in.tool.Name) {
			continue
		}
		if in.Seen == nil {
			in.Seen = make([]int, len(in.state.faults))
			copy(in.Seen, in.state.seen)
		}
		if in.Seen[i]++; fault.strikes(in.Seen[i]) {
			delay += time.Duration(fault.Delay)
			if struck == nil && (fault.Error != "" || fault.Status != 0 || fault.Drop != "") {
				struck = &fault
			}
		}
	}
	switch {
	case struck == nil:
		return in.run(), delay
	case struck.Drop == "reply":
		if result = in.run(); result.Outcome == Broken {
			return result, delay
		}
		result = Result{
			Outcome: Dropped, Changes: result.Changes, Says: result.Says, Problem: "a fault dropped the reply",
		}
	case struck.Drop == "request":
		result = Result{Outcome: Dropped, Problem: "a fault dropped the request"}
	default:
		result = in.failure(struck.apiError())
		result.RetryAfter = time.Duration(struck.RetryAfter)
	}
	result.Injected = true
	return result, delay
}

func (f Fault) apiError() *apiError {
	kind := cmp.Or(f.Error, "server_error")
	for _, known := range []string{
		KindInvalid, "unauthorized", "forbidden", KindNotFound, KindConflict, "rate_limited", "unavailable",
	} {
		if f.Error == "" && statusOf(known) == f.Status {
			kind = known
		}
	}
	message := cmp.Or(f.Message, http.StatusText(int(cmp.Or(f.Status, statusOf(kind)))))
	return &apiError{kind: kind, status: f.Status, message: message, worded: f.Message != ""}
}
