package api

import (
	"cmp"
	_ "embed"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

//go:embed openapi.yaml
var document string

func describe(c *call) error {
	c.begin(http.StatusOK, "application/yaml")
	_, err := io.WriteString(c.w, document)
	return err
}

func (a *API) health(c *call) error {
	if _, err := a.db.SQL.ExecContext(c.r.Context(), `SELECT 1 FROM teams LIMIT 1`); err != nil {
		return refusal.Unavailable.Errorf("the database can't be read")
	}
	return reply(c, http.StatusOK, map[string]string{"status": "ok"})
}

func whoAmI(c *call) error { return reply(c, http.StatusOK, c.caller) }

type requestKind struct {
	team, route string
	status      int
}

type requestSum struct {
	count int64
	time  time.Duration
}

type requestCounts struct {
	mu   sync.Mutex
	sums map[requestKind]requestSum
}

func (r *requestCounts) add(team, route string, status int, took time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sums == nil {
		r.sums = map[requestKind]requestSum{}
	}
	kind := requestKind{team, route, status}
	r.sums[kind] = requestSum{r.sums[kind].count + 1, r.sums[kind].time + took}
}

func (r *requestCounts) of(team string) map[requestKind]requestSum {
	r.mu.Lock()
	defer r.mu.Unlock()
	sums := maps.Clone(r.sums)
	maps.DeleteFunc(sums, func(kind requestKind, _ requestSum) bool { return kind.team != team })
	return sums
}

// metrics tells only of the caller's team: even a total would show what the others do.
func (a *API) metrics(c *call) error {
	load, err := c.team.Load()
	if err != nil {
		return err
	}
	terms, err := c.team.Terms()
	if err != nil {
		return err
	}
	c.begin(http.StatusOK, "text/plain; version=0.0.4; charset=utf-8")
	for _, gauge := range []struct {
		name, help string
		value      float64
	}{
		{"sandboxes_live", "Sandboxes that are live.", float64(load.Live)},
		{"sandboxes_stored", "Sandboxes made through the API and not discarded.", float64(len(c.team.Leased()))},
		{"sandboxes_quota", "The most sandboxes that may be live; 0 is no bound.", float64(terms.Quotas.Sandboxes)},
		{"memory_bytes", "The sum of the live sandboxes' memory limits.", float64(load.Memory)},
		{"memory_quota_bytes", "The memory quota; 0 is no bound.", float64(terms.Quotas.Memory)},
		{"disk_bytes", "What the team stores; measured only under a disk quota.", float64(load.Disk)},
		{"disk_quota_bytes", "The disk quota; 0 is no bound.", float64(terms.Quotas.Disk)},
		{"spend_dollars", "What model calls have cost this month.", load.Spent},
		{"spend_quota_dollars", "The monthly spend quota; 0 is no bound.", float64(terms.Quotas.Spend)},
	} {
		fmt.Fprintf(c.w, "# HELP sandpit_%[1]s %[2]s\n# TYPE sandpit_%[1]s gauge\nsandpit_%[1]s{team=%[3]q} %[4]g\n",
			gauge.name, gauge.help, c.team.Name, gauge.value)
	}
	fmt.Fprint(c.w,
		"# HELP sandpit_request_seconds Requests to the API, and their time.\n# TYPE sandpit_request_seconds summary\n")
	sums := a.requests.of(c.team.Name)
	byRoute := func(a, b requestKind) int { return cmp.Or(cmp.Compare(a.route, b.route), a.status-b.status) }
	for _, kind := range slices.SortedFunc(maps.Keys(sums), byRoute) {
		labels := fmt.Sprintf(`{team=%q,route=%q,status="%d"}`, kind.team, kind.route, kind.status)
		fmt.Fprintf(c.w, "sandpit_request_seconds_count%[1]s %[2]d\nsandpit_request_seconds_sum%[1]s %[3]g\n", labels,
			sums[kind].count, sums[kind].time.Seconds())
	}
	return nil
}
