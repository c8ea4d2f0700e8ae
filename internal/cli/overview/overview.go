// Package overview sums up each sandbox for a person who has several at work: what it does, and what it needs of them.
package overview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/console/attach"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/profile"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

const (
	// quietAfter is how long an agent's screen stands still before that is worth a mention.
	quietAfter = 10 * time.Second
	// askTimeout is for a supervisor, which its user may have suspended.
	askTimeout = 3 * time.Second
	maxHosts   = 20
)

// Row is one sandbox, as `ls --json` prints it.
type Row struct {
	ID        string    `json:"id"`
	State     string    `json:"state"`
	Created   time.Time `json:"created"`
	Project   string    `json:"project"`
	Command   []string  `json:"command"`
	Disk      int64     `json:"disk"`
	Unapplied bool      `json:"unapplied"`
	Changes   string    `json:"changes,omitempty"`
	// Task is the prompt that its agent was started with, or else its window's title, or else its first command.
	Task   string `json:"task,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Waiting says in words what waits for the user, and Pending counts the approvals among that.
	Waiting string `json:"waiting,omitempty"`
	Pending int    `json:"pending"`
	Totals
}

// Totals are over all of a sandbox's starts.
type Totals struct {
	Denials     int      `json:"denials"`
	DeniedHosts []string `json:"denied_hosts,omitempty"`
	// Cost is in US dollars, and leaves out the calls to models that UnpricedCalls counts.
	Cost          float64 `json:"cost"`
	UnpricedCalls int     `json:"unpriced_calls,omitempty"`
	// Unread is why the journal couldn't be read, in which case these numbers are too low.
	Unread string `json:"unread,omitempty"`
}

// Watcher describes sandboxes again and again, and reads only what has changed. The zero value is ready.
type Watcher struct{ known map[string]*known }

type known struct {
	row    Row
	reader journal.Reader
}

// Describe returns a row for each sandbox.
func (w *Watcher) Describe(list []*sandbox.Sandbox) (rows []Row) {
	now := map[string]*known{}
	for _, s := range list {
		key := s.Dir() + s.Created.String()
		now[key] = cmp.Or(w.known[key], &known{reader: journal.Reader{Dir: s.Dir()}})
		rows = append(rows, now[key].describe(s))
	}
	w.known = now
	return rows
}

func (k *known) describe(s *sandbox.Sandbox) Row {
	live, read := s.IsLive(), k.reader.Offset
	totals := k.row.Totals
	totals.read(&k.reader)
	if !live && k.row.State == "stopped" && k.reader.Offset == read {
		return k.row
	}
	row := Row{
		ID: s.Name, State: "stopped", Created: s.Created, Project: s.Project, Command: append([]string{}, s.Command...),
		Disk: s.DiskUse(), Task: promptOf(s.Command), Totals: totals,
	}
	var err error
	if row.Changes, row.Unapplied, err = s.Changes(); err != nil {
		row.Changes = "unknown: " + err.Error()
	}
	if staged, err := s.Workspace(); err == nil {
		row.Branch = staged.CheckedOut()
	}
	if live {
		row = askSupervisor(s, row)
	} else if row.Unapplied {
		row.Waiting = "review"
	}
	row.Task = cmp.Or(row.Task, termtext.ShellLine(s.Command))
	k.row = row
	return row
}

// promptOf returns the last argument of a known agent, if that is several words.
func promptOf(command []string) string {
	if _, isAgent := profile.ForCommand(command); isAgent && len(command) > 1 {
		if words := strings.Fields(command[len(command)-1]); len(words) > 1 {
			return strings.Join(words, " ")
		}
	}
	return ""
}

func askSupervisor(s *sandbox.Sandbox, row Row) Row {
	row.State = "running"
	answer := make(chan Row, 1)
	go func(row Row) {
		pending, err := s.Pending("")
		screen, noScreen := attach.StatusOf(s.Dir())
		row.Pending, row.Task = len(pending), cmp.Or(row.Task, strings.TrimSpace(screen.Title))
		switch {
		case err != nil:
			row.Waiting = "unknown"
		case len(pending) > 0:
			row.Waiting = termtext.Count(len(pending), "approval")
		case noScreen != nil || screen.Attached:
		case screen.Rang:
			row.Waiting = "bell"
		case screen.Quiet > quietAfter:
			row.Waiting = "quiet"
		}
		answer <- row
	}(row)
	select {
	case row = <-answer:
	case <-time.After(askTimeout):
		row.Waiting = "unknown"
	}
	return row
}

func (t *Totals) read(reader *journal.Reader) {
	t.Unread = ""
	for event, err := range reader.Events() {
		if err != nil {
			t.Unread = err.Error()
		}
		// A person's refusal is followed by the denial of what they refused.
		if event.Decision == journal.Deny && event.Kind != journal.KindApproval {
			t.Denials++
			host := policy.JoinHostPort(event.Host, uint16(event.Port))
			if event.Host != "" && len(t.DeniedHosts) < maxHosts && !slices.Contains(t.DeniedHosts, host) {
				t.DeniedHosts = append(t.DeniedHosts, host)
			}
		}
		if event.Kind == journal.KindModel {
			t.addCall(journal.DetailOf[model.Call](event))
		}
	}
}

func (t *Totals) addCall(call model.Call, unreadable error) {
	switch {
	case call.Rehearsed || call.Refused != "":
	case unreadable != nil || call.Cost == nil:
		t.UnpricedCalls++
	default:
		t.Cost += *call.Cost
	}
}

// DeniedText gives the number of denials, and the first host among them.
func (t Totals) DeniedText() string {
	switch {
	case t.Unread != "":
		return "unknown"
	case t.Denials == 0:
		return "-"
	case len(t.DeniedHosts) == 0:
		return fmt.Sprint(t.Denials)
	case len(t.DeniedHosts) == 1:
		return fmt.Sprintf("%d (%s)", t.Denials, termtext.Clip(t.DeniedHosts[0], 24))
	}
	return fmt.Sprintf("%d (%s, …)", t.Denials, termtext.Clip(t.DeniedHosts[0], 24))
}

// CostText never passes off a part of the cost as the whole.
func (t Totals) CostText() string {
	switch {
	case t.Unread != "" || t.UnpricedCalls > 0 && t.Cost == 0:
		return "unknown"
	case t.UnpricedCalls > 0:
		return fmt.Sprintf("over $%.2f", t.Cost)
	case t.Cost == 0:
		return "-"
	case t.Cost < 0.01:
		return "<$0.01"
	}
	return fmt.Sprintf("$%.2f", t.Cost)
}
