package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/filelock"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/state"
)

// Bundle is what every pod gets: the Order, the project, and what else the suite is made of.
type Bundle struct {
	Files int
	Size  int64
	// Withheld are the project's secret and hidden files, which stay here.
	Withheld []string

	dir    string
	lock   filelock.Lock
	trials int
}

func (l *Bundle) file() string { return filepath.Join(l.dir, "luggage.tar.gz") }

// Remove deletes it, and the shards that came back.
func (l *Bundle) Remove() error { return errors.Join(os.RemoveAll(l.dir), l.lock.Close()) }

// makeRoom makes a locked folder, and removes those that killed clients have left.
func (l *Bundle) makeRoom(home state.Dir) (err error) {
	parent := home.Path("luggage")
	entries, _ := os.ReadDir(parent) // there are none before the first run
	for _, entry := range entries {
		// One that is new may be about to be locked.
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
			if lock, err := filelock.Take(filepath.Join(parent, entry.Name()), filelock.TryExclusive); err == nil {
				_ = (&Bundle{dir: lock.Name(), lock: lock}).Remove() // the next run tries again
			}
		}
	}
	l.dir = filepath.Join(parent, rand.Text())
	if err = os.MkdirAll(l.dir, 0o700); err == nil {
		l.lock, err = filelock.Take(l.dir, filelock.TryExclusive)
	}
	return err
}

// Pack chooses what travels, and packs it in the state folder. Leave names more that must not.
func Pack(ctx context.Context, store sandbox.Store, plan *testplan.Plan, order Order, host plan.Host,
	leave []string) (_ *Bundle, err error) {
	c, err := choose(store, plan, host)
	if err != nil {
		return nil, err
	}
	l := &Bundle{trials: plan.Len(), Withheld: c.withheld}
	c.never.add(slices.Concat(leave, result.Reports(store.State, plan.Suite.Path), []string{string(store.State)})...)
	for part := range plan.Fingerprint {
		name, isFile := strings.CutPrefix(part, "file ")
		if path := plan.Suite.Abs(name); isFile && (c.leaves(path) || c.emptied[path]) {
			return nil,
				fmt.Errorf(
					"%s is a part of the agent's fingerprint, but as a secret, a report, or a hidden or replaced file it doesn't travel; narrow agent.watch", path)
		} else if isFile {
			c.needed.add(path)
		}
	}
	if err := l.makeRoom(store.State); err != nil {
		return nil, err
	}
	order.Suite, order.Selection, order.Plan, order.Fingerprint = plan.Suite.Path, plan.Selection, plan.Hash,
		plan.Fingerprint
	if err := l.write(ctx, order, c); err != nil {
		_ = l.Remove() // the first error says more
		return nil, fmt.Errorf("pack the suite: %w", err)
	}
	return l, nil
}
