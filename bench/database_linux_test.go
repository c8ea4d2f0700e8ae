package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// BenchmarkDatabaseTrial gives a sandbox Chinook, has its agent update a row, reads the change and
// discards the sandbox. Its allowance is two clones on a plain server without fsync, and a cold run.
func BenchmarkDatabaseTrial(b *testing.B) {
	need := func(err error) {
		if err != nil {
			b.Helper()
			b.Fatal(err)
		}
	}
	p, plain, seed := newProject(b, 10), testenv.StartPostgres(b), testenv.Data(b, "chinook", "Chinook_PostgreSql.sql")
	p.time(testenv.Program(b, "psql", "postgresql"), "-q", "-v", "ON_ERROR_STOP=1", "-f", seed, plain.URL("postgres"))
	admin, err := pgconn.Connect(b.Context(), plain.URL("postgres"))
	need(err)
	clone := func() time.Duration {
		start := time.Now()
		need(admin.Exec(b.Context(), "CREATE DATABASE trial TEMPLATE chinook").Close())
		defer func() { need(admin.Exec(b.Context(), "DROP DATABASE trial").Close()) }()
		return time.Since(start)
	}

	// The agent is a shell that sends prepared bytes, since psql takes longer to start than all the rest.
	session, _ := (&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "agent"}}).Encode(nil)
	session, _ = (&pgproto3.Query{String: "UPDATE invoice SET total = 0 WHERE invoice_id = 7"}).Encode(session)
	session, _ = (&pgproto3.Terminate{}).Encode(session)
	need(os.WriteFile(filepath.Join(p.dir, "session"), session, 0o644))
	agent := sandbox.Command{Args: []string{"bash", "-c", "exec 3<>/dev/tcp/db.internal/5432; cat session >&3; exec cat <&3"}}

	host, err := plan.CurrentHost()
	need(err)
	dir, err := state.At(filepath.Join(filepath.Dir(p.dir), "state"))
	need(err)
	store, used := sandbox.Store{State: dir}, &rehearsal.Rehearsal{Postgres: rehearsal.NewPostgres(dir)}
	defer used.Postgres.Close()
	rules := policy.Policy{Network: policy.Network{{Host: "db.internal:5432", Postgres: policy.Path(seed)}}}
	trial := func() time.Duration {
		start := time.Now()
		live, err := store.Create(sandbox.Record{Project: p.dir, Policy: rules, Host: host}, sandbox.Options{Rehearsal: used})
		need(err)
		process, err := live.ExecWith(agent, isolate.Streams{})
		need(err)
		<-process.Exited
		_, err = live.Close()
		need(err)
		if changes := used.Use().Simulators[0].Changes; len(changes) != 1 {
			need(fmt.Errorf("want one changed row; got %v", changes))
		}
		need(live.Discard())
		return time.Since(start)
	}

	first := trial()
	var times [3][]time.Duration
	for b.Loop() {
		for range 50 {
			for i, run := range []func() time.Duration{trial, clone, p.coldRun} {
				times[i] = append(times[i], settled(run))
			}
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(times[i]))[len(times[i])/2].Seconds() * 1000 }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(first.Seconds()*1000, "first-trial-ms")
	b.ReportMetric(median(0), "ms/trial")
	b.ReportMetric(median(1), "create-database-ms")
	b.ReportMetric(median(2), "cold-run-ms")
	b.ReportMetric(median(0)/(2*median(1)+median(2)), "x-allowance")
}
