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

// Journal is where a desk writes. An approval is synced before it counts.
type Journal interface {
	journal.Recorder
	Sync() error
}

// Desk is one sandbox's questions.
type Desk struct {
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
func (d *Desk) Ask(ctx context.Context, q Question) (id string, err error) {
	heldUntil := time.Now().Add(cmp.Or(time.Duration(d.Settings.Hold), defaultHold))
	hash, hold := q.hash(), time.After(time.Until(heldUntil))
	d.mu.Lock()
	defer d.mu.Unlock()
	for heldOut := false; ctx.Err() == nil; {
		if id, ok := d.kinds[q.kind()]; ok {
			return id, nil
		}
		t, err := d.ticketFor(q, hash)
		switch {
		case err != nil:
			return "", err
		case t.answer == journal.Allow:
			d.remove(t)
			return t.ID, nil
		case t.answer == journal.Deny:
			return "", t.refusal
		case heldOut:
			return "", WaitingError{t.ID}
		}
		t.waiters, t.HeldUntil = t.waiters+1, heldUntil.UTC()
		d.mu.Unlock()
		select {
		case <-t.answered:
		case <-hold:
			heldOut = true
		case <-ctx.Done():
		}
		d.mu.Lock()
		if t.waiters--; t.refusal != nil {
			return "", t.refusal
		}
	}
	return "", errors.New(reasonGaveUp)
}

func (d *Desk) ticketFor(q Question, hash string) (*ticket, error) {
	open, size := 0, len(q.Body)
	for _, t := range d.tickets {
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
		Since: now, Expires: now.Add(d.timeout()), Held: true,
	}}
	if err := d.Journal.Append(t.event(journal.Ask, "waiting as "+t.ID, Detail{})); err != nil {
		return nil, fmt.Errorf("the journal can't be written: %w", err)
	}
	t.expiry = time.AfterFunc(d.timeout(), func() { d.expire(t) })
	d.tickets = append(d.tickets, t)
	if d.Announce != nil {
		d.Announce(t.Pending)
	}
	return t, nil
}

func (d *Desk) timeout() time.Duration {
	return cmp.Or(time.Duration(d.Settings.Timeout), defaultTimeout)
}

// Pending returns the open questions, oldest first.
func (d *Desk) Pending() []Pending {
	d.mu.Lock()
	defer d.mu.Unlock()
	open := []Pending{}
	for _, t := range d.tickets {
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
func (d *Desk) Approve(id, by string, wholeKind bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	t := d.open(id)
	if t == nil {
		return ErrUnknown
	}
	detail, reason := Detail{By: by}, "approved once by "+by
	if wholeKind = wholeKind || t.Subject == Host; wholeKind {
		detail.Kind, reason = t.Kind, "approved for the rest of the run by "+by
	}
	if err := errors.Join(d.Journal.Append(t.event(journal.Allow, reason, detail)), d.Journal.Sync()); err != nil {
		return fmt.Errorf("not approved, as the journal can't be written: %w", err)
	}
	d.settle(t, journal.Allow, nil)
	if wholeKind {
		d.admit(t.kind(), t.ID)
	}
	return nil
}

// admit approves a kind, and so the open questions of that kind.
func (d *Desk) admit(k kind, id string) {
	if d.kinds == nil {
		d.kinds = map[kind]string{}
	}
	d.kinds[k] = id
	for _, t := range d.tickets {
		if t.answer == "" && t.kind() == k {
			// Its action has an event of its own.
			_ = d.Journal.Append(t.event(journal.Allow, "approved along with "+id, Detail{}))
			d.settle(t, journal.Allow, nil)
		}
	}
}

// Deny refuses a question, and the same content again until the timeout.
func (d *Desk) Deny(id, by, reason string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	t := d.open(id)
	if t == nil {
		return ErrUnknown
	}
	if reason != "" {
		reason = fmt.Sprintf(": %.1000s", reason)
	}
	d.settle(t, journal.Deny, errors.New(reasonDenied+reason))
	return d.Journal.Append(t.event(journal.Deny, "denied by "+by+reason, Detail{By: by}))
}

// Close denies what is still open.
func (d *Desk) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(d.tickets) > 0 {
		d.drop(d.tickets[0], reasonRunEnded)
	}
}

func (d *Desk) expire(t *ticket) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !time.Now().Before(t.Expires) && slices.Contains(d.tickets, t) {
		d.drop(t, reasonExpired)
	}
}

func (d *Desk) drop(t *ticket, reason string) {
	if t.answer == "" {
		d.settle(t, journal.Deny, errors.New(reason))
		_ = d.Journal.Append(t.event(journal.Deny, reason, Detail{})) // a refusal stands regardless
	}
	d.remove(t)
}

func (d *Desk) open(id string) *ticket {
	for _, t := range d.tickets {
		if t.answer == "" && strings.EqualFold(t.ID, id) {
			return t
		}
	}
	return nil
}

// settle gives an answer a whole timeout in which the agent may come back for it.
func (d *Desk) settle(t *ticket, answer journal.Decision, refusal error) {
	t.answer, t.refusal, t.Body, t.Expires = answer, refusal, nil, time.Now().Add(d.timeout())
	t.expiry.Reset(d.timeout())
	close(t.answered)
}

func (d *Desk) remove(t *ticket) {
	t.expiry.Stop()
	d.tickets = slices.DeleteFunc(d.tickets, func(other *ticket) bool { return other == t })
}
