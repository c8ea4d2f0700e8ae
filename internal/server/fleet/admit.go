package fleet

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/textfile"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// usageMeter is what a team is using now.
type usageMeter struct {
	mu       sync.Mutex
	live     int
	memory   policy.Bytes
	disk     int64 // when it was last measured
	requests int
	commands int
	// budget is for month, and noted is what the database has of it.
	budget       *model.Budget
	month        time.Time
	limit, noted float64
}

// Load is what a team is using now.
type Load struct {
	Live int `json:"live"`
	// Memory sums up the live sandboxes' limits. Disk is as last measured, which is done only under a disk quota.
	Memory int64   `json:"memory"`
	Disk   int64   `json:"disk"`
	Spent  float64 `json:"spent"`
}

// Load says what the team is using now.
func (t *Team) Load() (Load, error) {
	spent, err := t.fleet.DB.Spent(t.Name, team.Month(time.Now()))
	l := &t.usageMeter
	l.mu.Lock()
	defer l.mu.Unlock()
	return Load{l.live, int64(l.memory), l.disk, spent}, err
}

// maxRequests leaves connections for the other teams.
const maxRequests = 1024

// Enter admits one of the team's requests, for as long as ctx lasts.
func (t *Team) Enter(ctx context.Context) error {
	l := &t.usageMeter
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.requests >= maxRequests {
		return refusal.OverQuota.Errorf("a team has at most %d requests under way; close some streams", maxRequests)
	}
	l.requests++
	context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.requests--
	})
	return nil
}

// Admission is room for one live sandbox within its team's quotas. Call Done once it has stopped, or failed to start.
type Admission struct {
	// Options hold the team's secrets and its budget.
	Options sandbox.Options

	team          *Team
	member, agent string
	memory        policy.Bytes
	done          sync.Once
}

// Admit makes room for a sandbox with these limits, which Confine or WithQuotas has completed, or
// refuses with refusal.OverQuota. Its usage will stand under the names of a member and an agent.
func (terms *Terms) Admit(member, agent string, limits policy.Limits) (*Admission, error) {
	t, quotas, l := terms.team, terms.Quotas, &terms.team.usageMeter
	if err := t.fleet.checkOpen(); err != nil {
		return nil, err
	}
	if _, err := terms.DiskLeft(); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case quotas.Sandboxes > 0 && l.live >= quotas.Sandboxes:
		return nil, refusal.OverQuota.Errorf("the team is at its quota of %d live sandboxes; stop or discard one",
			quotas.Sandboxes)
	case quotas.Memory > 0 && (limits.Memory == 0 || l.memory+limits.Memory > quotas.Memory):
		return nil, refusal.OverQuota.Errorf(
			"the team's live sandboxes have %s of its memory quota of %s, and this one wants %s; "+
				"stop one, or lower limits.memory",
			textfile.Size(int64(l.memory)),
			quotas.Memory,
			textfile.Size(int64(limits.Memory)),
		)
	}
	if err := terms.reviseBudget(); err != nil {
		return nil, err
	}
	a := &Admission{
		team: t, member: member, agent: agent, memory: limits.Memory,
		Options: sandbox.Options{Lookup: terms.Lookup, Rehearsal: &rehearsal.Rehearsal{}},
	}
	if quotas.Spend > 0 {
		a.Options.Budget = l.budget
	}
	l.live, l.memory = l.live+1, l.memory+limits.Memory
	return a, nil
}

// Done gives the room back, and records what was used. For a start that failed, the outcome is empty.
func (a *Admission) Done(outcome sandbox.Outcome) (err error) {
	a.done.Do(func() {
		l := &a.team.usageMeter
		for _, use := range outcome.Models {
			if use.Rehearsed { // nobody is billed for these
				a.addSpent(-use.Cost)
			}
		}
		if used := a.usageOf(outcome); used.Seconds > 0 {
			err = a.team.fleet.DB.RecordUsage(a.member, used)
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.live, l.memory = l.live-1, l.memory-a.memory
		err = errors.Join(err, a.team.noteSpent())
	})
	return err
}

// Charge records a sandbox that another process ran in this room, and so without the team's budget.
func (a *Admission) Charge(outcome sandbox.Outcome) error {
	used := a.usageOf(outcome)
	a.addSpent(used.Cost)
	return a.team.fleet.DB.RecordUsage(a.member, used)
}

func (a *Admission) addSpent(dollars float64) {
	if a.Options.Budget != nil {
		a.Options.Budget.Revise(func(_, spent *float64) { *spent = max(*spent+dollars, 0) })
	}
}

func (a *Admission) usageOf(outcome sandbox.Outcome) team.Usage {
	used := team.Usage{
		Team: a.team.Name, Agent: a.agent, Starts: 1, Seconds: outcome.Usage.Seconds,
		CPUSeconds: outcome.Usage.CPUSeconds,
	}
	for _, use := range outcome.Models {
		if !use.Rehearsed {
			used.Add(team.Usage{ModelCalls: use.Calls, Cost: use.Cost, TokensIn: use.Input, TokensOut: use.Output})
		}
	}
	return used
}

// reviseBudget brings the budget that live sandboxes share up to date. It needs the usageMeter's lock.
func (terms *Terms) reviseBudget() error {
	t, l := terms.team, &terms.team.usageMeter
	limit, month := float64(terms.Quotas.Spend), team.Month(time.Now())
	if limit == 0 {
		limit = math.Inf(1)
	}
	if l.budget == nil && terms.Quotas.Spend == 0 {
		return nil
	} else if l.budget == nil {
		l.budget = model.NewBudget(limit, 0)
	}
	if err := t.noteSpent(); err != nil || limit == l.limit && month.Equal(l.month) {
		return err
	}
	stored, err := t.fleet.DB.Spent(t.Name, month)
	if err != nil {
		return err
	}
	l.budget.Revise(func(old, spent *float64) {
		if !month.Equal(l.month) {
			*spent, l.month, l.noted = 0, month, 0
		}
		*old, *spent, l.limit = limit, max(*spent, stored), limit
	})
	return nil
}

// noteSpent needs the usageMeter's lock.
func (t *Team) noteSpent() error {
	l := &t.usageMeter
	if l.budget == nil || l.budget.Spent() == l.noted {
		return nil
	}
	l.noted = l.budget.Spent()
	return t.fleet.DB.NoteSpent(t.Name, l.month, l.noted)
}

// DiskLeft is how much more the team may store. With none, it refuses.
func (terms *Terms) DiskLeft() (int64, error) {
	t, quota := terms.team, int64(terms.Quotas.Disk)
	if quota == 0 {
		return math.MaxInt64, nil
	}
	t.usageMeter.mu.Lock()
	used := t.usageMeter.disk
	t.usageMeter.mu.Unlock()
	if used == 0 || used >= quota { // something may have been discarded since
		used = t.measureDisk()
	}
	if used >= quota {
		return 0, refusal.OverQuota.Errorf("the team stores %s, and its disk quota is %s; discard a sandbox",
			textfile.Size(used), terms.Quotas.Disk)
	}
	return quota - used, nil
}

func (t *Team) measureDisk() int64 {
	used, _ := workspace.DiskUse(string(t.Dir)) // it changes under the walk
	t.usageMeter.mu.Lock()
	defer t.usageMeter.mu.Unlock()
	t.usageMeter.disk = used
	return used
}
