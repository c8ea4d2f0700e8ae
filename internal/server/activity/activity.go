// Package activity adds up what a sandbox's journal tells: commands, actions, denials and cost. Start at Cache.
package activity

import (
	"context"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

// Totals are those of one journal.
type Totals struct {
	Actions, Denied, Failed int
	// Of the ModelCalls, Rehearsed were answered by a script or a recording.
	ModelCalls, Unpriced, Rehearsed int
	// Cost leaves out the Unpriced calls.
	Cost float64
	// Exit is the status of the command that ended last, if one has, and Running counts those that haven't.
	Exit    *int
	Running int

	authorship plain.Authorship
}

// Add counts one more event.
func (t *Totals) Add(event journal.Event) {
	bySandpit, repeats := t.authorship.Next(event)
	if bySandpit {
		return
	} else if repeats > 0 {
		t.Actions--
	}
	action := plain.Event(event)
	if action.Denial {
		t.Denied++
	}
	if action.Verdict == "failed" && event.Kind != journal.KindExit {
		t.Failed++
	}
	if event.Decision == journal.Deny || action.Verdict == "denied" {
		return
	}
	switch event.Kind {
	case journal.KindModel:
		t.ModelCalls++
		call, _ := journal.DetailOf[model.Call](event)
		if call.Rehearsed {
			t.Rehearsed++
		}
		if call.Cost != nil {
			t.Cost += *call.Cost
		} else {
			t.Unpriced++
		}
	case journal.KindStart:
		t.Running = 0
	case journal.KindExec:
		t.Actions, t.Running = t.Actions+1, t.Running+1
	case journal.KindExit:
		command, _ := journal.DetailOf[sandbox.CommandDetail](event)
		t.Exit, t.Running = command.Status, max(t.Running-1, 0)
	case journal.KindSimulated, journal.KindMCPCall, journal.KindMail, journal.KindSQL:
		t.Actions++
	case journal.KindRequest, journal.KindConnect:
		if !action.Routine && event.Decision == journal.Allow {
			t.Actions++
		}
	}
}

// mostCached bounds the memory. Past it the cache starts afresh.
const mostCached = 50_000

// Cache remembers how far each journal has been read, so that only its new events cost anything.
type Cache struct {
	mu      sync.Mutex
	entries map[key]*entry
}

// key tells a sandbox from a later one of the same name.
type key struct {
	dir     string
	created time.Time
}

type entry struct {
	mu     sync.Mutex
	offset int64
	totals Totals
}

// Totals brings a sandbox's totals up to date. With an error they are incomplete.
func (c *Cache) Totals(ctx context.Context, box *sandbox.Sandbox) (Totals, error) {
	e := c.entry(key{box.Dir(), box.Created.UTC()})
	e.mu.Lock()
	defer e.mu.Unlock()
	reader := journal.Reader{Dir: box.Dir(), Offset: e.offset}
	for event, err := range reader.Events() {
		if err != nil {
			return e.totals, err
		}
		e.totals.Add(event)
		if e.offset = reader.Offset; ctx.Err() != nil {
			return e.totals, ctx.Err()
		}
	}
	return e.totals, nil
}

func (c *Cache) entry(k key) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || len(c.entries) > mostCached {
		c.entries = map[key]*entry{}
	}
	if c.entries[k] == nil {
		c.entries[k] = &entry{}
	}
	return c.entries[k]
}
