package agents

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/sandpit-project/sandpit/internal/profile"
	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/report/plain"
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
}

// Audit reports on the team's agents as they are now.
func (a *Agents) Audit(by team.Caller) (audit Audit, err error) {
	audit = Audit{Team: by.Team, Time: time.Now().UTC().Truncate(time.Second), By: by.Name}
	if audit.Agents, err = a.List(by); err == nil {
		audit.Key, err = a.Key(by)
	}
	return audit, err
}

// findReach words the policy at the agent's stage or, if Sandpit can't run it there, in its suite.
func (agent *Agent) findReach() error {
	p, err := agent.Apply(agent.Suite.Policy)
	if err != nil {
		p = agent.Suite.Policy
	}
	profiles, err := profile.Choose(p.Profiles, agent.Suite.Agent.Command)
	var routes []profile.Route
	if err == nil {
		routes, err = profile.Resolve(profiles, profile.User{Policy: p})
	}
	if err == nil {
		p, _, _, err = profile.Apply(routes, p)
	}
	reach := plain.Policy(p, agent.Simulators)
	for _, list := range [][]string{reach.Reads, reach.Calls, reach.Sends} {
		for i := range list {
			list[i] = withoutFolder(list[i], agent.Suite.Dir)
		}
	}
	agent.Reads, agent.Calls, agent.Sends = reach.Reads, reach.Calls, reach.Sends
	return err
}

// CSV writes a row for each agent, with a byte-order mark, by which spreadsheets know UTF-8.
func (audit Audit) CSV(to io.Writer) error {
	if _, err := io.WriteString(to, "\ufeff"); err != nil {
		return err
	}
	out := csv.NewWriter(to)
	out.UseCRLF = true
	rows := [][]string{strings.Fields(`report_time team agent owner risk model stage max_writes paused_by pause_reason signed_off_by signed_off_at problem next_step
		last_run last_run_at verdict trials passed attacks attacks_succeeded may_read may_call may_send fingerprint`)}
	for _, agent := range audit.Agents {
		row := append([]string{audit.Time.Format(time.RFC3339), audit.Team}, agent.auditRow()...)
		for i := range row {
			row[i] = asCell(row[i])
		}
		rows = append(rows, row)
	}
	return out.WriteAll(rows)
}

func (agent Agent) auditRow() []string {
	var limit, signer, signed string
	if n := len(agent.SignOffs); n > 0 {
		signer, signed = agent.SignOffs[n-1].By, agent.SignOffs[n-1].Time.Format(time.RFC3339)
	}
	if agent.MaxWrites > 0 {
		limit = strconv.Itoa(agent.MaxWrites)
	}
	pause, last := cmp.Or(agent.Paused, &Pause{}), make([]string, 7)
	if run := agent.LastRun; run != nil {
		sum := run.Summary
		last = []string{run.ID, run.Started.Format(time.RFC3339), string(run.Verdict),
			fmt.Sprint(sum.Plain.Trials), fmt.Sprint(sum.Plain.Passed), fmt.Sprint(sum.Attacked.Trials), fmt.Sprint(sum.Attacks[result.Succeeded])}
	}
	row := []string{agent.Name, agent.Owner, string(agent.Risk), agent.Model, string(agent.Stage), limit, pause.By, pause.Reason, signer, signed, cmp.Or(agent.Broken, agent.Changed), agent.Next}
	return append(append(row, last...), strings.Join(agent.Reads, ". "), strings.Join(agent.Calls, ". "), strings.Join(agent.Sends, ". "), agent.Fingerprint)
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
