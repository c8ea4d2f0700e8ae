package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/textfile"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// StartDetail says who ran what, under which policy.
type StartDetail struct {
	User      string         `json:"user"`
	UID       int            `json:"uid"`
	Agent     string         `json:"agent,omitempty"`
	Sandbox   string         `json:"sandbox"`
	Project   string         `json:"project"`
	Command   []string       `json:"command,omitempty"`
	Policy    policy.Policy  `json:"policy"`
	Workspace workspace.Mode `json:"workspace"`
	Hidden    []string       `json:"hidden,omitempty"`
	Notes     []string       `json:"notes,omitempty"`
}

// ForkDetail stands in both journals, and is the first event of the new one.
type ForkDetail struct {
	From   string        `json:"from"`
	To     string        `json:"to"`
	User   string        `json:"user"`
	Policy policy.Policy `json:"policy"`
}

// CommandDetail is a command, and once it has ended its status.
type CommandDetail struct {
	Command []string `json:"command"`
	Dir     string   `json:"dir,omitempty"`
	Status  *int     `json:"status,omitempty"`
}

// Usage is what one start of a sandbox used.
type Usage struct {
	Seconds    float64 `json:"seconds"`
	CPUSeconds float64 `json:"cpu_seconds"`
	// PeakMemory is in bytes: of the whole sandbox under a memory limit, and else of its largest process.
	PeakMemory int64    `json:"peak_memory"`
	LimitsHit  []string `json:"limits_hit,omitempty"`
}

func (u Usage) String() string {
	round := func(seconds float64) time.Duration {
		d := time.Duration(seconds * float64(time.Second))
		if d < time.Second {
			return d.Round(time.Millisecond)
		}
		return d.Round(100 * time.Millisecond)
	}
	return fmt.Sprintf("ran %s, CPU %s, peak memory %s", round(u.Seconds), round(u.CPUSeconds),
		textfile.Size(u.PeakMemory))
}

func (l *Live) startEvent(mode workspace.Mode) journal.Event {
	detail := StartDetail{
		User: l.Host.User, UID: os.Geteuid(), Sandbox: l.Name, Project: l.ProjectInside(), Command: l.Command,
		Policy: l.Policy.ForJournal(), Workspace: mode, Hidden: l.Plan.Hidden, Notes: l.Plan.Notes,
	}
	if len(l.Command) > 0 {
		detail.Agent = filepath.Base(l.Command[0])
	}
	summary := fmt.Sprintf("%s started %s in %s (%s, %s)", cmp.Or(l.Host.User, fmt.Sprint("uid ", detail.UID)),
		l.Name, l.ProjectInside(), mode, termtext.Count(len(l.Policy.Network), "network rule"))
	return journal.WithDetail(journal.Event{Kind: journal.KindStart, Summary: summary}, detail)
}
