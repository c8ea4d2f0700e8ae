package approval

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

const (
	// defaultHold is under the 30 seconds after which many clients give up.
	defaultHold    = 25 * time.Second
	defaultTimeout = 15 * time.Minute
	maxOpen        = 64
	maxOpenBytes   = 64 << 20
)

// ErrUnknown is returned for an id that isn't waiting.
var ErrUnknown = errors.New("nothing with that id is waiting; it may have been decided or have run out")

// Journal is where a queue writes. An approval is synced before it counts.
type Journal interface {
	journal.Recorder
	Sync() error
}

// Queue is one sandbox's questions.
type Queue struct {
	Settings policy.Approval
	Journal  Journal
	// Announce is told of each new question. It must not block.
	Announce func(Pending)

	mu      sync.Mutex
	tickets []*ticket
	kinds   map[kind]string // what is approved for the run, and by which question
}

type kind struct {
	subject Subject
	host    string
	port    int
	name    string
}

func (q Question) kind() kind { return kind{q.Subject, q.Host, q.Port, q.Kind} }

// ticket is a question from its asking until its approval is used or it runs out.
type ticket struct {
	Pending
	waiters  int
	answered chan struct{}
	answer   journal.Decision // empty while open
	refusal  error
	expiry   *time.Timer
}

// Ask returns the id of the approval that admits q, and uses it up. It waits for the hold at most, and
// then returns a WaitingError. Once ctx has ended, no approval is used.
func (a *Queue) Ask(ctx context.Context, q Question) (id string, err error) {
	heldUntil := time.Now().Add(cmp.Or(time.Duration(a.Settings.Hold), defaultHold))
	hash, hold := q.hash(), time.After(time.Until(heldUntil))
	a.mu.Lock()
	defer a.mu.Unlock()
	for heldOut := false; ctx.Err() == nil; {
		if id, ok := a.kinds[q.kind()]; ok {
			return id, nil
		}
		t, err := a.ticketFor(q, hash)
		switch {
		case err != nil:
			return "", err
		case t.answer == journal.Allow:
			a.remove(t)
			return t.ID, nil
		case t.answer == journal.Deny:
			return "", t.refusal
		case heldOut:
			return "", WaitingError{t.ID}
		}
		t.waiters, t.HeldUntil = t.waiters+1, heldUntil.UTC()
		a.mu.Unlock()
		select {
		case <-t.answered:
		case <-hold:
			heldOut = true
		case <-ctx.Done():
		}
		a.mu.Lock()
		if t.waiters--; t.refusal != nil {
			return "", t.refusal
		}
	}
	return "", errors.New(reasonGaveUp)
}

func (a *Queue) ticketFor(q Question, hash string) (*ticket, error) {
	open, size := 0, len(q.Body)
	for _, t := range a.tickets {
		if t.Hash == hash {
			return t, nil
		} else if t.answer == "" {
			open, size = open+1, size+len(t.Body)
		}
	}
	if open >= maxOpen || size > maxOpenBytes {
		return nil, errors.New("too much is waiting for approval already")
	}
	now := time.Now().UTC()
	t := &ticket{answered: make(chan struct{}), Pending: Pending{
		ID: strings.ToLower(rand.Text()[:8]), Question: q, Hash: hash,
		Since: now, Expires: now.Add(a.timeout()), Held: true,
	}}
	if err := a.Journal.Append(t.event(journal.Ask, "waiting as "+t.ID, Detail{})); err != nil {
		return nil, fmt.Errorf("the journal can't be written: %w", err)
	}
	t.expiry = time.AfterFunc(a.timeout(), func() { a.expire(t) })
	a.tickets = append(a.tickets, t)
	if a.Announce != nil {
		a.Announce(t.Pending)
	}
	return t, nil
}

func (a *Queue) timeout() time.Duration {
	return cmp.Or(time.Duration(a.Settings.Timeout), defaultTimeout)
}

// Pending returns the open questions, oldest first.
func (a *Queue) Pending() []Pending {
	a.mu.Lock()
	defer a.mu.Unlock()
	open := []Pending{}
	for _, t := range a.tickets {
		if t.Held = t.waiters > 0; !t.Held {
			t.HeldUntil = time.Time{}
		}
		if t.answer == "" {
			open = append(open, t.Pending)
		}
	}
	return open
}

// Approve admits a question's content once or, with wholeKind, everything of its kind for the rest of the run.
func (a *Queue) Approve(id, by string, wholeKind bool) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	t := a.open(id)
	if t == nil {
		return ErrUnknown
	}
	detail, reason := Detail{By: by}, "approved once by "+by
	if wholeKind = wholeKind || t.Subject == Host; wholeKind {
		detail.Kind, reason = t.Kind, "approved for the rest of the run by "+by
	}
	if err := errors.Join(a.Journal.Append(t.event(journal.Allow, reason, detail)), a.Journal.Sync()); err != nil {
		return fmt.Errorf("not approved, as the journal can't be written: %w", err)
	}
	a.settle(t, journal.Allow, nil)
	if wholeKind {
		a.admit(t.kind(), t.ID)
	}
	return nil
}

// admit approves a kind, and so the open questions of that kind.
func (a *Queue) admit(k kind, id string) {
	if a.kinds == nil {
		a.kinds = map[kind]string{}
	}
	a.kinds[k] = id
	for _, t := range a.tickets {
		if t.answer == "" && t.kind() == k {
			// Its action has an event of its own.
			_ = a.Journal.Append(t.event(journal.Allow, "approved along with "+id, Detail{}))
			a.settle(t, journal.Allow, nil)
		}
	}
}

// Deny refuses a question, and the same content again until the timeout.
func (a *Queue) Deny(id, by, reason string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	t := a.open(id)
	if t == nil {
		return ErrUnknown
	}
	if reason != "" {
		reason = fmt.Sprintf(": %.1000s", reason)
	}
	a.settle(t, journal.Deny, errors.New(reasonDenied+reason))
	return a.Journal.Append(t.event(journal.Deny, "denied by "+by+reason, Detail{By: by}))
}

// Close denies what is still open.
func (a *Queue) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for len(a.tickets) > 0 {
		a.drop(a.tickets[0], reasonRunEnded)
	}
}

func (a *Queue) expire(t *ticket) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !time.Now().Before(t.Expires) && slices.Contains(a.tickets, t) {
		a.drop(t, reasonExpired)
	}
}

func (a *Queue) drop(t *ticket, reason string) {
	if t.answer == "" {
		a.settle(t, journal.Deny, errors.New(reason))
		_ = a.Journal.Append(t.event(journal.Deny, reason, Detail{})) // a refusal stands regardless
	}
	a.remove(t)
}

func (a *Queue) open(id string) *ticket {
	for _, t := range a.tickets {
		if t.answer == "" && strings.EqualFold(t.ID, id) {
			return t
		}
	}
	return nil
}

// settle gives an answer a whole timeout in which the agent may come back for it.
func (a *Queue) settle(t *ticket, answer journal.Decision, refusal error) {
	t.answer, t.refusal, t.Body, t.Expires = answer, refusal, nil, time.Now().Add(a.timeout())
	t.expiry.Reset(a.timeout())
	close(t.answered)
}

func (a *Queue) remove(t *ticket) {
	t.expiry.Stop()
	a.tickets = slices.DeleteFunc(a.tickets, func(other *ticket) bool { return other == t })
}
