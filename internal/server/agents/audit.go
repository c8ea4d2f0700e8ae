package agents

import (
	"cmp"
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// Audit is the state of all a team's agents at one moment.
type Audit struct {
	Team string    `json:"team"`
	Time time.Time `json:"time"`
	// By asked for it.
	By string `json:"by"`
	// Key verifies the sign-offs.
	Key    promotion.PublicKey `json:"key"`
	Agents []Agent             `json:"agents"`
	// Removed are the agents that the team once had.
	Removed []RemovedAgent `json:"removed,omitempty"`
}

// RemovedAgent is what is kept of one.
type RemovedAgent struct {
	ID        string     `json:"id"`
	Name      string     `json:"name"`
	Decisions []Decision `json:"decisions"`
}

// Audit reports on the team's agents as they are now.
func (a *Agents) Audit(by team.Caller) (audit Audit, err error) {
	audit = Audit{Team: by.Team, Time: time.Now().UTC().Truncate(time.Second), By: by.Name}
	if audit.Agents, err = a.List(by); err != nil {
		return audit, err
	}
	all, err := a.everRegistered(by.Team)
	if err != nil {
		return audit, err
	}
	for _, r := range all {
		if r.removed {
			audit.Removed = append(audit.Removed, RemovedAgent{r.id, r.name, a.describe(by.Team, r).Decisions})
		}
	}
	audit.Key, err = a.Key(by)
	return audit, err
}

const auditColumns = `report_time team agent owner risk model stage max_writes paused_by pause_reason signed_off_by
	signed_off_at problem next_step last_run last_run_at verdict trials passed attacks attacks_succeeded may_read
	may_call may_send fingerprint attacks_stopped uncounted_run uncounted_because decisions`

// CSV writes a row for each agent, with a byte-order mark, by which spreadsheets know UTF-8.
func (audit Audit) CSV(to io.Writer) error {
	if _, err := io.WriteString(to, "\ufeff"); err != nil {
		return err
	}
	out, columns := csv.NewWriter(to), strings.Fields(auditColumns)
	out.UseCRLF = true
	rows := [][]string{columns}
	for _, agent := range audit.Agents {
		cells, row := agent.auditCells(), make([]string, len(columns))
		cells["report_time"], cells["team"] = audit.Time.Format(time.RFC3339), audit.Team
		for i, column := range columns {
			row[i] = asCell(cells[column])
		}
		rows = append(rows, row)
	}
	return out.WriteAll(rows)
}

func (agent Agent) auditCells() map[string]string {
	cells := map[string]string{
		"agent": agent.Name, "owner": agent.Owner, "risk": cmp.Or(string(agent.Risk), Unknown), "model": agent.Model,
		"stage": agent.StageText(), "verdict": agent.TestResult(), "fingerprint": agent.Fingerprint,
		"problem": cmp.Or(agent.Broken, agent.Changed, agent.Obstacle), "next_step": agent.Next,
		"may_read":     strings.Join(agent.Reads, ". "),
		"may_call":     strings.Join(agent.Calls, ". "),
		"may_send":     strings.Join(agent.Sends, ". "),
		"paused_by":    joinEach(agent.Pauses, func(p Pause) string { return p.By }),
		"pause_reason": joinEach(agent.Pauses, func(p Pause) string { return p.Reason }),
		"decisions":    joinEach(agent.Decisions, Decision.String),
	}
	if agent.MaxWrites > 0 {
		cells["max_writes"] = strconv.Itoa(agent.MaxWrites)
	}
	for _, entry := range agent.SignOffs {
		if !entry.IsStepBack() {
			cells["signed_off_by"], cells["signed_off_at"] = entry.By, entry.Time.Format(time.RFC3339)
		} else if entry.Stage == promotion.Simulated {
			cells["signed_off_by"], cells["signed_off_at"] = "", ""
		}
	}
	if run := agent.LastRun; run != nil {
		sum := run.Summary
		cells["last_run"], cells["last_run_at"] = run.ID, run.Started.Format(time.RFC3339)
		cells["trials"], cells["passed"] = strconv.Itoa(sum.Plain.Trials), strconv.Itoa(sum.Plain.Passed)
		cells["attacks"] = strconv.Itoa(sum.Attacked.Trials)
		cells["attacks_succeeded"] = strconv.Itoa(sum.Attacks[result.Succeeded])
		cells["attacks_stopped"] = strconv.Itoa(sum.Attacks[result.Stopped])
	}
	if run := agent.UncountedRun; run != nil {
		cells["uncounted_run"], cells["uncounted_because"] = run.ID, run.NotCounted
	}
	return cells
}

func joinEach[T any](items []T, word func(T) string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = word(item)
	}
	return strings.Join(words, " | ")
}

// asCell keeps a text from being a formula, also where a spreadsheet splits cells at semicolons.
func asCell(text string) string {
	var cell strings.Builder
	starts := true
	for _, r := range text {
		if unicode.IsControl(r) {
			r = ' '
		}
		if starts && strings.ContainsRune("=+-@＝＋－＠", r) {
			cell.WriteByte('\'')
		}
		cell.WriteRune(r)
		starts = r == ';' || starts && (unicode.IsSpace(r) || r == '"')
	}
	return cell.String()
}
