// Package journal is a sandbox's one record: a hash chain of events, one JSON
// object a line, with a signed head beside it. Start at Open, Events and Verify.
package journal

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"
)

const (
	// FileName is the journal's name in its sandbox's folder.
	FileName = "journal.jsonl"
	// MaxEventSize bounds one line. A larger event is refused, and so is its action.
	MaxEventSize = 32 << 20

	formatVersion = 1
)

// Decision is the outcome of a rule.
type Decision string

const (
	Allow Decision = "allow"
	Deny  Decision = "deny"
	Ask   Decision = "ask"
)

// Event is one line. Append fills in Version, Seq, Time and Prev.
type Event struct {
	Version  int       `json:"version,omitempty"` // of the format, on the first line only
	Seq      int64     `json:"seq"`
	Time     time.Time `json:"time"`
	Kind     Kind      `json:"kind"`
	Prev     string    `json:"prev"`
	Decision Decision  `json:"decision,omitempty"`
	Rule     string    `json:"rule,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Host     string    `json:"host,omitempty"`
	Port     int       `json:"port,omitempty"`
	// Summary is what `sandpit log` shows. It may hold an agent's text.
	Summary string          `json:"summary,omitempty"`
	Detail  json.RawMessage `json:"detail,omitempty"`

	detailErr error
}

// Recorder takes events. If Append fails, the action that the event announces must not happen.
type Recorder interface {
	Append(Event) error
}

// WithDetail returns event with detail attached. If detail can't be encoded, Append refuses the event.
func WithDetail[T any](event Event, detail T) Event {
	event.Detail, event.detailErr = json.Marshal(detail)
	return event
}

// DetailOf decodes an event's detail.
func DetailOf[T any](event Event) (T, error) {
	var detail T
	err := json.Unmarshal(event.Detail, &detail)
	return detail, err
}

func hashLine(line []byte) string {
	sum := sha256.Sum256(line)
	return hex.EncodeToString(sum[:])
}
