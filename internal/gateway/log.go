package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

const (
	maxDenials       = 1000 // distinct ones that are kept
	denialBurst      = 2000 // events, refilled at denialsPerSecond
	denialsPerSecond = 10
	maxPortSearches  = 100
	maxJournalBytes  = 4 << 30 // past it, everything is refused
)

// Denial is something that was refused, once or many times.
type Denial struct {
	Host   string `json:"host"`
	Port   int    `json:"port,omitempty"` // 0 if only the name is known
	Count  int    `json:"count"`
	Reason string `json:"reason"`
	Flag   string `json:"flag,omitempty"` // what would allow it; empty if no flag would
}

// refusal is why something may not pass.
type refusal struct {
	reason   string
	rule     string
	unlisted bool // --allow would cure it
}

func (r refusal) Error() string { return r.reason }

func refusalOf(route policy.Route) refusal {
	return refusal{route.Refusal, route.Rule.String(), route.Unlisted}
}

// asRefusal makes any error a reason to refuse under a rule.
func asRefusal(err error, rule policy.Rule) refusal {
	refused, ok := errors.AsType[refusal](err)
	if !ok {
		refused.reason = err.Error()
	}
	refused.rule = cmp.Or(refused.rule, rule.String())
	return refused
}

// log writes the journal and keeps the list of denials.
type log struct {
	journal journal.Recorder
	secrets *secrets
	portOf  func(name string) uint16
	// searches counts the uses of portOf, which a flood of names mustn't keep busy.
	searches atomic.Int64

	mu        sync.Mutex
	closed    bool
	written   int64
	list      []Denial
	index     map[Denial]int // keyed with a Count of 0
	spent     float64        // of denialBurst
	spentAt   time.Time
	unwritten int
}

// Append implements journal.Recorder. A denial is counted too, unless it is an answer, whose action has its own.
func (l *log) Append(event journal.Event) error {
	if event.Decision == journal.Deny && event.Kind != journal.KindApproval {
		l.deny(event, refusal{reason: event.Reason, rule: event.Rule})
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.append(event)
}

func (l *log) append(event journal.Event) error {
	const envelope = 200
	if l.closed {
		return errors.New("the gateway is closed")
	}
	if l.written += int64(envelope + len(event.Summary) + len(event.Detail)); l.written > maxJournalBytes {
		return errors.New("this run has journaled 4 GiB")
	}
	vault := l.secrets.vault()
	event.Host, event.Summary = vault.ScrubString(event.Host), vault.ScrubString(event.Summary)
	event.Reason = vault.ScrubString(event.Reason)
	vault.Scrub(event.Detail)
	return l.journal.Append(event)
}

// Sync puts the journal on disk, if it is one that can be.
func (l *log) Sync() error {
	if file, ok := l.journal.(interface{ Sync() error }); ok {
		return file.Sync()
	}
	return nil
}

// allow journals an action that is about to happen. On an error, which is a refusal, it must not.
func (l *log) allow(event journal.Event) error {
	event.Decision = journal.Allow
	if err := l.Append(event); err != nil {
		return refusal{reason: "the journal can't be written: " + err.Error()}
	}
	return nil
}

// deny records a refusal, which stands whether or not it can be written.
func (l *log) deny(event journal.Event, why refusal) {
	event.Decision, event.Reason, event.Rule = journal.Deny, why.reason, why.rule
	denial := Denial{Host: event.Host, Port: event.Port, Reason: why.reason}
	if why.unlisted && denial.Port == 0 && l.portOf != nil && l.searches.Add(1) <= maxPortSearches {
		if port := l.portOf(event.Host); port != 80 && port != 443 {
			denial.Port = int(port)
		}
	}
	if why.unlisted {
		denial.Flag = policy.AllowFlag(event.Host, uint16(denial.Port))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if isNew := l.count(denial); !l.afford() && !isNew {
		l.unwritten++
		return
	}
	_ = l.flush()
	_ = l.append(event)
}

func (l *log) count(denial Denial) (isNew bool) {
	at, known := l.index[denial]
	if !known && len(l.list) >= maxDenials {
		return false
	}
	if !known {
		if l.index == nil {
			l.index = map[Denial]int{}
		}
		at = len(l.list)
		l.index[denial], l.list = at, append(l.list, denial)
	}
	l.list[at].Count++
	return !known
}

func (l *log) afford() bool {
	now := time.Now()
	l.spent, l.spentAt = max(0, l.spent-now.Sub(l.spentAt).Seconds()*denialsPerSecond), now
	if l.spent+1 > denialBurst {
		return false
	}
	l.spent++
	return true
}

func (l *log) flush() error {
	if l.unwritten == 0 {
		return nil
	}
	summary := fmt.Sprintf("%d more denials", l.unwritten)
	l.unwritten = 0
	return l.append(journal.Event{
		Kind: journal.KindFlood, Decision: journal.Deny, Summary: summary, Reason: "they came too fast to be listed",
	})
}

func (l *log) denials() []Denial {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.list)
}

func (l *log) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.flush()
	l.closed = true
	return err
}
