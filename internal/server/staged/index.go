package staged

import (
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/workspace"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
)

// Overview is a sandbox's changes in brief.
type Overview struct {
	// Undecided is set if a person has yet to look at them, or they can't be read.
	Undecided bool
	Summary   review.Summary
	Risky     []string
	// Denied counts the files among them that were denied before.
	Denied int
	Err    error
}

const (
	// overviewLife bounds how long an edit of the project goes unnoticed. All else is in the sandbox's journal.
	overviewLife  = 5 * time.Minute
	mostOverviews = 50_000
)

// Index remembers the overviews of stopped sandboxes, so that a list of hundreds stays quick.
type Index struct {
	mu    sync.Mutex
	known map[string]indexed
}

type indexed struct {
	Overview
	journalTime, made time.Time
	journalSize       int64
}

// Overview describes a sandbox's changes. applies says that approving them takes them out of the sandbox.
func (x *Index) Overview(box *sandbox.Sandbox, live, applies bool) Overview {
	info, err := os.Stat(filepath.Join(box.Dir(), journal.FileName))
	if live || err != nil {
		return overview(box, applies)
	}
	x.mu.Lock()
	last := x.known[box.Dir()]
	x.mu.Unlock()
	if last.journalSize == info.Size() && last.journalTime.Equal(info.ModTime()) &&
		time.Since(last.made) < overviewLife {
		return last.Overview
	}
	now := indexed{overview(box, applies), info.ModTime(), time.Now(), info.Size()}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.known == nil || len(x.known) > mostOverviews {
		x.known = map[string]indexed{}
	}
	// A journal's event comes before the work that it announces, so one that is this fresh proves nothing yet.
	if now.Err == nil && time.Since(info.ModTime()) > 10*time.Second {
		x.known[box.Dir()] = now
	}
	return now.Overview
}

func overview(box *sandbox.Sandbox, applies bool) (o Overview) {
	if space, err := box.Workspace(); err == nil && space.Mode() == workspace.Direct {
		return o
	}
	err := Peek(box, func(c *Changes) error {
		if c.Empty() || c.LandedAs != "" || c.AllDenied() {
			return nil
		} else if last := c.Decision(); last != nil && (!last.Approved || !applies) {
			return nil
		}
		o = Overview{Undecided: true, Summary: review.Summarize(c.Files, c.Repos), Risky: c.Risky()}
		for _, file := range c.Files {
			if c.DeniedBy(file) != "" {
				o.Denied++
			}
		}
		return nil
	})
	if err != nil {
		return Overview{Undecided: true, Err: err}
	}
	return o
}
