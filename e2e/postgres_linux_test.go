package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/rehearsal/postgres"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// ordersSeed has a value that differs each time it is loaded.
const ordersSeed = `CREATE TABLE orders (id serial PRIMARY KEY, status text, token float8 DEFAULT random());
INSERT INTO orders (status) VALUES ('paid'), ('paid');
`

// newDatabaseDesk has a database at db.internal, where psql goes by default.
func newDatabaseDesk(t *testing.T, seed string) *desk {
	t.Parallel()
	if servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); servers == nil {
		testenv.Program(t, "initdb", "the PostgreSQL server (Debian: postgresql)")
	}
	testenv.Program(t, "psql", "PostgreSQL's client (Debian: postgresql)")
	d := newDesk(t)
	d.write("seed.sql", seed)
	d.policy(`network: [{host: "db.internal:5432", postgres: seed.sql}]`, "env: {set: {PGHOST: db.internal}}")
	return d
}

func (d *desk) sql(name string, statements ...string) ran {
	d.t.Helper()
	args := []string{"exec", name, "--", "psql", "-qAt", "-v", "ON_ERROR_STOP=1"}
	for _, statement := range statements {
		args = append(args, "-c", statement)
	}
	return d.sandpit(args...)
}

func TestPostgresChinook(t *testing.T) {
	seed, err := os.ReadFile(testenv.Data(t, "chinook", "Chinook_PostgreSql.sql"))
	d := newDatabaseDesk(t, string(seed))
	d.must(err)
	d.sandpit("run", "--name", "other", "--detach").ok()
	d.inside(`for mode in disable require verify-full; do
			psql -At "postgres://anyone:made-up@db.internal/production?sslmode=$mode" -c 'SELECT count(*) FROM playlist_track'
		done
		psql -q -c 'DROP TABLE playlist_track'`, "--name", "dropper").ok().prints("8715", "8715", "8715").says("database db: ", "nothing live was reached")
	d.sandpit("diff", "dropper").ok().says("removed: db.pg_tables playlist_track", `"rows":8715`).omits("db.playlist_track")
	d.sql("dropper", "TABLE playlist_track").exits(1).says(`relation "playlist_track" does not exist`)

	d.sql("other", "SELECT count(*) FROM playlist_track").ok().prints("8715")
	d.sandpit("diff", "other").ok().omits("playlist_track")
}

func TestPostgresRowsLastAndFollowSnapshots(t *testing.T) {
	d := newDatabaseDesk(t, ordersSeed)
	d.sandpit("run", "--name", "a", "--detach").ok()
	token := d.sql("a", "SELECT token FROM orders WHERE id = 2").ok().stdout
	d.sql("a", "UPDATE orders SET status = 'refunded' WHERE id = 1", "INSERT INTO orders (status) VALUES ('new')", "BEGIN", "DELETE FROM orders").ok()
	d.sandpit("snapshot", "a", "refunded").ok()
	d.sql("a", "DELETE FROM orders WHERE id = 2").ok()
	d.sandpit("diff", "a").ok().says("changed: db.orders 1", `- status: "paid"`, `+ status: "refunded"`, "removed: db.orders 2", "added: db.orders 3")
	d.sandpit("fork", "a", "b").ok()

	d.sandpit("restore", "a", "refunded").ok()
	d.sandpit("diff", "a").ok().says("changed: db.orders 1").omits("db.orders 2")
	d.sql("a", "SELECT token FROM orders WHERE id = 2", "INSERT INTO orders (status) VALUES ('next') RETURNING id",
		"UPDATE orders SET status = 'paid' WHERE id = 1").ok().prints(token + "4")
	d.sandpit("diff", "a", "--json").ok().says("db.orders 3", "db.orders 4").omits("db.orders 1", "db.orders 2")
	d.sql("b", "SELECT id, status FROM orders ORDER BY id").ok().prints("1|refunded", "3|new")
}

func TestPostgresJournalsBothProtocols(t *testing.T) {
	d := newDatabaseDesk(t, ordersSeed)
	testenv.Program(t, "pgbench", "PostgreSQL (Debian: postgresql)")
	d.write("one.sql", "\\set id 2\nUPDATE orders SET status = 'sent' WHERE id = :id;\n")
	d.inside("for mode in simple extended prepared; do pgbench -n -t 1 -M $mode -f one.sql 'password=made-up-word'; done").ok()
	var updates []string
	for _, event := range d.events("--kind", "sql") {
		if statement, _ := journal.DetailOf[postgres.Statement](event); strings.HasPrefix(statement.SQL, "UPDATE") && statement.Prepared == "" {
			parameters, _ := json.Marshal(statement.Parameters)
			updates = append(updates, event.Host+" "+statement.SQL[strings.Index(statement.SQL, "id ="):]+" "+string(parameters))
		}
	}
	if want := []string{"db.internal id = 2; null", `db.internal id = $1; ["2"]`, `db.internal id = $1; ["2"]`}; !slices.Equal(updates, want) {
		t.Errorf("journaled %q, want %q", updates, want)
	}
	d.sandpit("log", "--kind", "sql", "--json").ok().omits("made-up-word")
}

func TestPostgresEndsWithItsSupervisor(t *testing.T) {
	d := newDatabaseDesk(t, ordersSeed)
	supervisor, _ := d.background("run", "--name", "a", "--", "sh", "-c", "psql -c 'DELETE FROM orders WHERE id = 1'; sleep 600")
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
	d.eventually("a save that nobody asked for", func() bool { return d.exists(filepath.Join(d.top, "state", "sandboxes", "a", "state", "db.sql")) })
	d.must(supervisor.Process.Kill())
	d.eventually("PostgreSQL to end", func() bool {
		return !slices.ContainsFunc(servers, func(pid string) bool { return d.exists("/proc/" + pid) })
	})
	d.sandpit("diff", "a").ok().says("removed: db.orders 1")
}

func TestPostgresRefusals(t *testing.T) {
	d := newDatabaseDesk(t, ordersSeed+"\nINSERT INTO\n  ordres VALUES (1);\n")
	d.inside("echo started").exits(125).says(`seed.sql:5: relation "ordres" does not exist`).omits("started")

	d.write("seed.sql", ordersSeed)
	const rule = `  - {host: "db.internal:5432", postgres: seed.sql}`
	d.policy("network:", rule, `  - {host: "db.internal:5432", mode: read-only}`)
	d.inside("psql -h db.internal -c 'TABLE orders'").exits(2).says("can be enforced only on HTTP")
	// A second rule for the host doesn't lead to the real one.
	d.policy("network:", rule)
	d.inside("psql -h db.internal -Atc 'SELECT count(*) FROM orders'", "--allow", "db.internal:5432").ok().prints("2")

	for rules, cause := range map[string]string{
		`{host: db.internal, postgres: seed.sql}`:                                          "give the database's port too",
		`{host: "db.internal:5432", postgres: seed.sql, mode: ask}`:                        "work only on HTTP",
		`{host: "db.internal:5432", postgres: "postgres://db.internal/shop"}`:              "names an SQL file",
		`{host: "a.internal:1", postgres: a.sql}, {host: "b.internal:1", postgres: b.sql}`: "both called db",
		`{host: "db.internal:5432", postgres: missing.sql}`:                                "missing.sql: no such file",
		`{host: "smtp.example.test:25", mail: send}`:                                       "capture",
	} {
		d.inside("true", "--policy", d.write("~/bad.yaml", "version: 1\nnetwork: ["+rules+"]\n")).exits(125).says(cause)
	}
}
