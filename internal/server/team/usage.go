package team

import (
	"database/sql"
	"time"
)

// Usage is what sandboxes used: in one start, or summed up.
type Usage struct {
	Team string `json:"team"`
	// Agent is empty for sandboxes that named none.
	Agent      string  `json:"agent"`
	Starts     int     `json:"starts"`
	Seconds    float64 `json:"seconds"`
	CPUSeconds float64 `json:"cpu_seconds"`
	// The rest counts only calls to real models. Cost is in US dollars.
	ModelCalls int     `json:"model_calls"`
	TokensIn   int64   `json:"tokens_in"`
	TokensOut  int64   `json:"tokens_out"`
	Cost       float64 `json:"cost"`
}

// Add sums up the figures.
func (u *Usage) Add(more Usage) {
	u.Starts, u.Seconds, u.CPUSeconds = u.Starts+more.Starts, u.Seconds+more.Seconds, u.CPUSeconds+more.CPUSeconds
	u.ModelCalls, u.Cost = u.ModelCalls+more.ModelCalls, u.Cost+more.Cost
	u.TokensIn, u.TokensOut = u.TokensIn+more.TokensIn, u.TokensOut+more.TokensOut
}

// Month returns the start of the calendar month around a time, in UTC.
func Month(around time.Time) time.Time {
	year, month, _ := around.UTC().Date()
	return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
}

// RecordUsage adds what a member's sandbox has just used.
func (db *DB) RecordUsage(member string, u Usage) error {
	_, err := db.SQL.Exec(`INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, u.Team, u.Agent, member,
		time.Now().UTC(), u.Starts, u.Seconds, u.CPUSeconds, u.ModelCalls, u.TokensIn, u.TokensOut, u.Cost)
	return err
}

// Usage sums up, by agent, the team's sandboxes that stopped from since up to until.
func (db *DB) Usage(team string, since, until time.Time) ([]Usage, error) {
	return Collect(func(row *sql.Rows, u *Usage) error {
		return row.Scan(&u.Team, &u.Agent, &u.Starts, &u.Seconds, &u.CPUSeconds, &u.ModelCalls, &u.TokensIn,
			&u.TokensOut, &u.Cost)
	})(db.SQL.Query(`SELECT team, agent, sum(starts), sum(seconds), sum(cpu_seconds), sum(model_calls),
		sum(tokens_in), sum(tokens_out), sum(cost)
		FROM usage WHERE team = ? AND time >= ? AND time < ? GROUP BY agent ORDER BY agent`,
		team, since.UTC(), until.UTC()))
}

// Spent is what a team's model calls have cost in the month that starts at month.
func (db *DB) Spent(team string, month time.Time) (dollars float64, err error) {
	err = db.SQL.QueryRow(`SELECT max(
		(SELECT total(cost) FROM usage WHERE team = ?1 AND time >= ?2 AND time < ?3),
		(SELECT total(dollars) FROM spending WHERE team = ?1 AND month = ?2))`,
		team, month, month.AddDate(0, 1, 0)).Scan(&dollars)
	return dollars, err
}

// NoteSpent keeps a month's running total, which includes sandboxes that are still live.
func (db *DB) NoteSpent(team string, month time.Time, dollars float64) error {
	_, err := db.SQL.Exec(`INSERT OR REPLACE INTO spending VALUES (?, ?, ?)`, team, month, dollars)
	return err
}
