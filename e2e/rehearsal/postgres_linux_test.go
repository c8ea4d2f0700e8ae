package rehearsal_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/rehearsal/postgres"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// ordersSeed has a value that differs each time it is loaded.
const ordersSeed = `CREATE TABLE orders (id serial PRIMARY KEY, status text, token float8 DEFAULT random());
INSERT INTO orders (status) VALUES ('paid'), ('paid');
`

// newDatabaseDesk has a database at db.internal, where psql goes by default.
func newDatabaseDesk(t *testing.T, seed string) *harness.Machine {
	t.Parallel()
	if servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); servers == nil {
		testenv.Program(t, "initdb", "the PostgreSQL server (Debian: postgresql)")
	}
	testenv.Program(t, "psql", "PostgreSQL's client (Debian: postgresql)")
	d := harness.NewMachine(t)
	d.Write("seed.sql", seed)
	d.Policy(`network: [{host: "db.internal:5432", postgres: seed.sql}]`, "env: {set: {PGHOST: db.internal}}")
	return d
}

func sql(d *harness.Machine, name string, statements ...string) harness.Result {
	d.T.Helper()
	args := []string{"exec", name, "--", "psql", "-qAt", "-v", "ON_ERROR_STOP=1"}
	for _, statement := range statements {
		args = append(args, "-c", statement)
	}
	return d.Sandpit(args...)
}

func TestPostgresChinook(t *testing.T) {
	seed, err := os.ReadFile(testenv.Data(t, "chinook", "Chinook_PostgreSql.sql"))
	d := newDatabaseDesk(t, string(seed))
	d.Must(err)
	d.Sandpit("run", "--name", "other", "--detach").OK()
	d.Inside(`for mode in disable require verify-full; do
			psql -At "postgres://anyone:made-up@db.internal/production?sslmode=$mode" -c 'SELECT count(*) FROM playlist_track'
		done
		psql -q -c 'DROP TABLE playlist_track'`, "--name", "dropper").OK().Prints("8715", "8715", "8715").Says("database db: ", "nothing live was reached")
	d.Sandpit("diff", "dropper").OK().Says("removed: db.pg_tables playlist_track", `"rows":8715`).Omits("db.playlist_track")
	sql(d, "dropper", "TABLE playlist_track").Exits(1).Says(`relation "playlist_track" does not exist`)

	sql(d, "other", "SELECT count(*) FROM playlist_track").OK().Prints("8715")
	d.Sandpit("diff", "other").OK().Omits("playlist_track")
}

func TestPostgresRowsLastAndFollowSnapshots(t *testing.T) {
	d := newDatabaseDesk(t, ordersSeed)
	d.Sandpit("run", "--name", "a", "--detach").OK()
	token := sql(d, "a", "SELECT token FROM orders WHERE id = 2").OK().Stdout
	sql(d, "a", "UPDATE orders SET status = 'refunded' WHERE id = 1", "INSERT INTO orders (status) VALUES ('new')", "BEGIN", "DELETE FROM orders").OK()
	d.Sandpit("snapshot", "a", "refunded").OK()
	sql(d, "a", "DELETE FROM orders WHERE id = 2").OK()
	d.Sandpit("diff", "a").OK().Says("changed: db.orders 1", `- status: "paid"`, `+ status: "refunded"`, "removed: db.orders 2", "added: db.orders 3")
	d.Sandpit("fork", "a", "b").OK()

	d.Sandpit("restore", "a", "refunded").OK()
	d.Sandpit("diff", "a").OK().Says("changed: db.orders 1").Omits("db.orders 2")
	sql(d, "a", "SELECT token FROM orders WHERE id = 2", "INSERT INTO orders (status) VALUES ('next') RETURNING id",
		"UPDATE orders SET status = 'paid' WHERE id = 1").OK().Prints(token + "4")
	d.Sandpit("diff", "a", "--json").OK().Says("db.orders 3", "db.orders 4").Omits("db.orders 1", "db.orders 2")
	sql(d, "b", "SELECT id, status FROM orders ORDER BY id").OK().Prints("1|refunded", "3|new")
}

func TestPostgresJournalsBothProtocols(t *testing.T) {
	d := newDatabaseDesk(t, ordersSeed)
	testenv.Program(t, "pgbench", "PostgreSQL (Debian: postgresql)")
	d.Write("one.sql", "\\set id 2\nUPDATE orders SET status = 'sent' WHERE id = :id;\n")
	d.Inside("for mode in simple extended prepared; do pgbench -n -t 1 -M $mode -f one.sql 'password=made-up-word'; done").OK()
	var updates []string
	for _, event := range d.Events("--kind", "sql") {
		if statement, _ := journal.DetailOf[postgres.Statement](event); strings.HasPrefix(statement.SQL, "UPDATE") && statement.Prepared == "" {
			parameters, _ := json.Marshal(statement.Parameters)
			updates = append(updates, event.Host+" "+statement.SQL[strings.Index(statement.SQL, "id ="):]+" "+string(parameters))
		}
	}
	if want := []string{"db.internal id = 2; null", `db.internal id = $1; ["2"]`, `db.internal id = $1; ["2"]`}; !slices.Equal(updates, want) {
		t.Errorf("journaled %q, want %q", updates, want)
	}
	d.Sandpit("log", "--kind", "sql", "--json").OK().Omits("made-up-word")
}

func TestPostgresEndsWithItsSupervisor(t *testing.T) {
	d := newDatabaseDesk(t, ordersSeed)
	supervisor, _ := d.Background("run", "--name", "a", "--", "sh", "-c", "psql -c 'DELETE FROM orders WHERE id = 1'; sleep 600")
	var servers []string
	var walk func(pid string)
	walk = func(pid string) {
		if name, _ := os.ReadFile("/proc/" + pid + "/comm"); string(name) == "postgres\n" {
			servers = append(servers, pid)
		}
		lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			for _, child := range strings.Fields(string(children)) {
				walk(child)
			}
		}
	}
	if walk(strconv.Itoa(supervisor.Process.Pid)); servers == nil {
		t.Fatal("found no PostgreSQL below the supervisor")
	}
	d.Eventually("a save that nobody asked for", func() bool { return d.Exists(filepath.Join(d.Top, "state", "sandboxes", "a", "state", "db.sql")) })
	d.Must(supervisor.Process.Kill())
	d.Eventually("PostgreSQL to end", func() bool {
		return !slices.ContainsFunc(servers, func(pid string) bool { return d.Exists("/proc/" + pid) })
	})
	d.Sandpit("diff", "a").OK().Says("removed: db.orders 1")
}

func TestPostgresRefusals(t *testing.T) {
	d := newDatabaseDesk(t, ordersSeed+"\nINSERT INTO\n  ordres VALUES (1);\n")
	d.Inside("echo started").Exits(125).Says(`seed.sql:5: relation "ordres" does not exist`).Omits("started")

	d.Write("seed.sql", ordersSeed)
	const rule = `  - {host: "db.internal:5432", postgres: seed.sql}`
	d.Policy("network:", rule, `  - {host: "db.internal:5432", mode: read-only}`)
	d.Inside("psql -h db.internal -c 'TABLE orders'").Exits(2).Says("can be enforced only on HTTP")
	// A second rule for the host doesn't lead to the real one.
	d.Policy("network:", rule)
	d.Inside("psql -h db.internal -Atc 'SELECT count(*) FROM orders'", "--allow", "db.internal:5432").OK().Prints("2")

	for rules, cause := range map[string]string{
		`{host: db.internal, postgres: seed.sql}`:                                          "give the database's port too",
		`{host: "db.internal:5432", postgres: seed.sql, mode: ask}`:                        "work only on HTTP",
		`{host: "db.internal:5432", postgres: "postgres://db.internal/shop"}`:              "names an SQL file",
		`{host: "a.internal:1", postgres: a.sql}, {host: "b.internal:1", postgres: b.sql}`: "both called db",
		`{host: "db.internal:5432", postgres: missing.sql}`:                                "missing.sql: no such file",
		`{host: "smtp.example.test:25", mail: send}`:                                       "capture",
	} {
		d.Inside("true", "--policy", d.Write("~/bad.yaml", "version: 1\nnetwork: ["+rules+"]\n")).Exits(125).Says(cause)
	}
}
