// Package approval holds what waits for a person. Start at Queue.
package approval

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/journal"
)

// Detail ties an event to a question and its content.
type Detail struct {
	ID   string `json:"id"`
	Hash string `json:"hash"`
	By   string `json:"by,omitempty"`
	// Kind is set where everything of that kind was approved.
	Kind string `json:"kind,omitempty"`
}

// Subject is what a question is about.
type Subject string

const (
	Request Subject = "request"
	Tool    Subject = "tool"
	Host    Subject = "host" // approving one lasts for the run
)

// Question is something that the agent wants to do. Summary, Kind, Header and Body hold the agent's text.
type Question struct {
	Subject Subject `json:"subject"`
	Host    string  `json:"host"`
	Port    int     `json:"port,omitempty"`
	Rule    string  `json:"rule,omitempty"`
	// Summary is a request's method and whole URL, or a tool and its server.
	Summary string `json:"summary"`
	// Kind is what approving "that kind" admits: the same method and path, or the same tool.
	Kind   string      `json:"kind"`
	Header http.Header `json:"header,omitempty"`
	// Body is a request's body, or a call's parameters.
	Body []byte `json:"body,omitempty"`
}

// Pending is a question that has no answer yet.
type Pending struct {
	ID string `json:"id"`
	Question
	// Hash covers the question's content. An approval admits only what has the same.
	Hash    string    `json:"hash"`
	Since   time.Time `json:"since"`
	Expires time.Time `json:"expires"`
	// Held is set while a client is still waiting. If not, an approval admits its retry.
	Held bool `json:"held"`
	// HeldUntil is when that client will be told to come back later.
	HeldUntil time.Time `json:"held_until,omitzero"`
}

func (q Question) hash() string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q %d %q\n", q.Subject, q.Host, q.Port, q.Summary)
	for _, name := range slices.Sorted(maps.Keys(q.Header)) {
		if !differsOnRetry(name) {
			fmt.Fprintf(sum, "%q %q\n", name, q.Header[name])
		}
	}
	fmt.Fprintln(sum)
	sum.Write(q.Body)
	return hex.EncodeToString(sum.Sum(nil))
}

// differsOnRetry lists the headers that clients make afresh for each attempt, and that don't say what to do.
func differsOnRetry(header string) bool {
	switch header {
	case "Connection", "Content-Length", "Expect", "Date", "Idempotency-Key", "Traceparent", "Tracestate",
		"Sentry-Trace", "Baggage", "X-Request-Id", "X-Stainless-Retry-Count", "Npm-Session":
		return true
	}
	return false
}

func (p Pending) event(decision journal.Decision, reason string, detail Detail) journal.Event {
	detail.ID, detail.Hash = p.ID, p.Hash
	return journal.WithDetail(journal.Event{
		Kind: journal.KindApproval, Decision: decision, Reason: reason, Rule: p.Rule,
		Host: p.Host, Port: p.Port, Summary: p.Summary,
	}, detail)
}

// Why a question is refused, as the agent and the event of its action are told.
const (
	reasonDenied   = "a person denied it"
	reasonExpired  = "nobody answered in time"
	reasonRunEnded = "the run ended with no answer"
	reasonGaveUp   = "the client gave up before there was an answer"
)

// Explains reports whether an action's reason for failing only repeats what became of its question.
func Explains(reason string) bool {
	return slices.ContainsFunc([]string{reasonDenied, reasonExpired, reasonRunEnded, reasonGaveUp},
		func(own string) bool { return strings.HasPrefix(reason, own) })
}

// WaitingError says that a question is still open after its hold.
type WaitingError struct{ ID string }

func (e WaitingError) Error() string {
	return fmt.Sprintf("approval is pending, and nothing was sent; "+
		"once a person has run `sandpit approve %s`, send exactly the same again", e.ID)
}
