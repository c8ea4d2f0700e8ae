package agents

import (
	"time"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

const monthLayout = "2006-01"

// UsageReport is what a team used on this server in one calendar month, in UTC.
type UsageReport struct {
	Team  string `json:"id"`
	Month string `json:"month"`
	// Agents has a row for each, and one without a name for the sandboxes that named none.
	Agents []team.Usage `json:"agents"`
	Total  team.Usage   `json:"total"`
	Quotas team.Quotas  `json:"quotas"`
}

// Usage reports on a month such as 2027-06, or for "" on this one.
func (a *Agents) Usage(by team.Caller, month string) (UsageReport, error) {
	if err := by.Need(team.Reviewer); err != nil {
		return UsageReport{}, err
	}
	since, err := time.Parse("2006-1", month)
	if month == "" {
		since = team.Month(time.Now())
	} else if err != nil {
		return UsageReport{}, refusal.Invalid.Errorf("%.40q is no month; write it as in 2027-06", month)
	}
	t, err := a.db.Team(by.Team)
	if err != nil {
		return UsageReport{}, err
	}
	r := UsageReport{Team: t.Name, Month: since.Format(monthLayout), Total: team.Usage{Team: t.Name}, Quotas: t.Quotas}
	r.Agents, err = a.db.Usage(by.Team, since, since.AddDate(0, 1, 0))
	for _, u := range r.Agents {
		r.Total.Add(u)
	}
	return r, err
}
