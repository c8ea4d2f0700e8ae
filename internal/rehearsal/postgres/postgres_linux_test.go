package postgres

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// dump is in the manner of pg_dump --create, from a newer server with roles of its own.
const dump = `\restrict abc
SET transaction_timeout = 0;
CREATE DATABASE shop WITH LOCALE = 'xx_XX';
\connect shop
SELECT pg_catalog.set_config('search_path', '', false);
CREATE SCHEMA sales AUTHORIZATION seller;
CREATE EXTENSION IF NOT EXISTS dblink WITH SCHEMA public;
COMMENT ON EXTENSION dblink IS 'it''s; here';
CREATE TABLE public.orders (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, note text, twice int GENERATED ALWAYS AS (id * 2) STORED);
ALTER TABLE public.orders OWNER TO postgres;
CREATE TABLE sales."Log; book" (line text, orders int REFERENCES public.orders ON DELETE CASCADE);
CREATE FUNCTION public.one() RETURNS int LANGUAGE plpgsql SECURITY DEFINER AS $f$ BEGIN RETURN 1; /* $$ */ END; $f$;
CREATE FUNCTION public.two() RETURNS int LANGUAGE sql BEGIN ATOMIC SELECT CASE WHEN true THEN 2 END; END;
ALTER TABLE public.orders DISABLE TRIGGER ALL; /* a /* nested; */ comment */
COPY public.orders (id, note) FROM stdin;
1	it's; -- no comment
2	\N
\.
ALTER TABLE public.orders ENABLE TRIGGER ALL;
SELECT pg_catalog.setval('public.orders_id_seq', 2, true);
INSERT INTO sales."Log; book" VALUES (E'a\';', 1), (E'a\';', 1);
CREATE POLICY mine ON public.orders TO clerk USING (true);
CREATE POLICY everyone ON public.orders USING (id <> 99);
ALTER TABLE public.orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
GRANT SELECT ON public.orders TO reporting;
`

type failingJournal struct{ err error }

func (j failingJournal) Append(journal.Event) error { return j.err }

// rig is one server, and the test that is using it.
type rig struct {
	*testing.T
	server *Server
	seed   string
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) write(content string) string {
	path := filepath.Join(r.TempDir(), "seed.sql")
	r.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (r rig) newFile() File {
	dir := r.TempDir()
	return File{filepath.Join(dir, "db.sql"), filepath.Join(dir, "draft")}
}

// agent is a database with one session through the relay.
type agent struct {
	rig
	*client
	database *Database
	far      net.Conn
	served   chan struct{}
}

func (r rig) open(file File) agent {
	r.Helper()
	database, err := r.server.Open(r.seed, file)
	r.must(err)
	near, far := net.Pipe()
	a := agent{rig: r, database: database, far: far, served: make(chan struct{})}
	go func() {
		defer close(a.served)
		database.Serve(far, "db.internal", port, &tls.Config{}, failingJournal{})
	}()
	a.client, err = connect(near, superuser, "postgres", nil)
	r.must(err)
	return a
}

func (a agent) gets(sql, want string) {
	a.Helper()
	results, err := a.query(sql)
	got := fmt.Sprint(err)
	if err == nil {
		got = fmt.Sprint(results[len(results)-1].rows)
	}
	if !strings.Contains(got, want) {
		a.Errorf("%s: got %s, want %s", sql, got, want)
	}
}

func (a agent) endsWith(want ...string) {
	a.Helper()
	a.far.Close()
	<-a.served
	use, err := a.database.Close(true)
	var got []string
	for _, c := range use.Changes {
		got = append(got, fmt.Sprint(c.Kind, " ", c.Collection, " ", c.ID))
	}
	if err != nil || !slices.EqualFunc(got, want, strings.HasPrefix) {
		a.Errorf("changes %q, %v; want %q", got, err, want)
	}
}

func TestSharedServer(t *testing.T) {
	if _, err := findPrograms(versionedFolders); err != nil {
		testenv.Missing(t, err.Error())
	}
	server := NewServer(filepath.Join(t.TempDir(), "cache"))
	defer server.Close()
	seed := rig{T: t}.write(dump)
	for name, test := range map[string]func(rig){
		"eight at once": eightAtOnce, "walls": walls, "saving": saving, "bad seeds": badSeeds, "busy session": busySession, "refusals": refusals,
		"late commit": lateCommit, "lifted guards": liftedGuards, "denied writes": deniedWrites,
	} {
		t.Run(name, func(t *testing.T) { test(rig{t, server, seed}) })
	}
}

func eightAtOnce(r rig) {
	var agents []agent
	for range 8 {
		agents = append(agents, r.open(r.newFile()))
	}
	var work sync.WaitGroup
	for n, a := range agents {
		if a.database.template != agents[0].database.template {
			r.Error("the seed was loaded again")
		}
		work.Go(func() {
			a.gets(fmt.Sprintf("INSERT INTO orders (note) VALUES ('%d'); SELECT note FROM orders WHERE id > 2", n), fmt.Sprintf("[[%d]]", n))
			a.endsWith("added orders 3")
		})
	}
	work.Wait()
}

func walls(r rig) {
	a, b := r.open(r.newFile()), r.open(r.newFile())
	other, decoy := b.database.name, r.write("decoy")
	b.gets("SELECT 'private words', one() + two(), note FROM orders WHERE id = 1", "3 it's; -- no comment")
	for sql, want := range map[string]string{
		"SELECT rolsuper FROM pg_roles WHERE rolname = current_user":         "[[f]]",
		"SELECT pg_read_file('" + decoy + "')":                               "permission denied for function",
		"SELECT lo_import('/etc/passwd')":                                    "permission denied for function",
		"COPY orders TO PROGRAM 'true'":                                      "pg_execute_server_program",
		"COPY orders TO '/tmp/out'":                                          "pg_write_server_files",
		"CREATE EXTENSION file_fdw":                                          "permission denied to create extension",
		"CREATE EXTENSION citext":                                            "[]",
		"SET ROLE " + other:                                                  "permission denied to set role",
		"SET ROLE " + loaders:                                                "permission denied to set role",
		"DROP DATABASE " + other:                                             "must be owner",
		"DROP DATABASE " + a.database.template.name:                          "must be owner",
		"SELECT query FROM pg_stat_activity WHERE datname = '" + other + "'": "insufficient privilege",
		"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '" + other + "'": "terminate",
		"SELECT dblink_connect('host=127.0.0.1 user=" + other + "')":                             "password",
	} {
		a.gets(sql, want)
	}
	b.gets("SELECT count(*) FROM orders", "[[2]]")

	// Behind the role stand the walls.
	c := a.database.template.cluster
	if _, err := c.admin("SELECT pg_read_file('" + decoy + "')"); !strings.Contains(fmt.Sprint(err), "No such file") {
		r.Errorf("the superuser reads the host's file: %v", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	defer listener.Close()
	for port, want := range map[int]string{listener.Addr().(*net.TCPAddr).Port: "status 2", port: "<nil>"} {
		if err := c.run(nil, io.Discard, "pg_isready", "-h", "127.0.0.1", "-p", fmt.Sprint(port)); !strings.Contains(fmt.Sprint(err), want) {
			r.Errorf("port %d: got %v, want %s", port, err, want)
		}
	}
	r.must(listener.(*net.TCPListener).SetDeadline(time.Now().Add(50 * time.Millisecond)))
	if _, err := listener.Accept(); err == nil {
		r.Error("the server's walls reach the host's loopback")
	}
	a.endsWith()
	b.endsWith()
}

func saving(r rig) {
	file := r.newFile()
	a := r.open(file)
	a.gets("UPDATE orders SET note = E'two\\n\\\\.\\nlines' WHERE id = 2", "[]")
	a.endsWith("changed orders 2")

	a = r.open(file)
	a.gets(`SELECT length(note), twice, (SELECT count(*) FROM sales."Log; book") FROM orders WHERE id = 2`, "[[12 4 2]]")
	a.gets("DELETE FROM orders WHERE id = 1; CREATE TABLE notes (a int, b text, PRIMARY KEY (b, a)); INSERT INTO notes VALUES (1, 'x'); DROP FUNCTION two", "[]")
	changes := []string{"added notes x,1", "removed orders 1", "changed orders 2", "removed pg_proc two()", "added pg_tables notes", "removed sales/Log; book ", "removed sales/Log; book "}
	a.endsWith(changes...)

	a = r.open(file)
	a.gets("TABLE notes", "[[1 x]]")
	a.gets("BEGIN; LOCK notes", "[]")
	if err := a.database.Save(); !strings.Contains(fmt.Sprint(err), "has a table locked") {
		r.Errorf("a save past a lock: %v", err)
	}
	a.endsWith(changes...)
}

// lateCommit overwrites two rows in a transaction whose number lies midway between theirs.
func lateCommit(r rig) {
	a := r.open(r.newFile())
	late, err := a.database.template.cluster.connect(a.database.name, a.database.name, nil)
	r.must(err)
	defer late.close()
	r.server.dropping.Wait() // which takes numbers too
	a.gets("UPDATE orders SET note = note WHERE id = 1", "[]")
	_, err = late.query("BEGIN; SELECT txid_current()")
	r.must(err)
	a.gets("UPDATE orders SET note = note WHERE id = 2", "[]")
	r.must(a.database.Save())
	_, err = late.query("UPDATE orders SET note = 'late'; COMMIT")
	r.must(err)
	a.endsWith("changed orders 1", "changed orders 2")
}

func liftedGuards(r rig) {
	r.seed = r.write(`CREATE TABLE t (n int); ALTER TABLE t ENABLE ROW LEVEL SECURITY;
		CREATE TRIGGER audit BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();`)
	for _, sql := range []string{"ALTER TABLE t DISABLE TRIGGER audit", "ALTER TABLE t DISABLE ROW LEVEL SECURITY", "CREATE RULE mute AS ON INSERT TO t DO INSTEAD NOTHING"} {
		a := r.open(r.newFile())
		a.gets(sql, "[]")
		a.endsWith("changed pg_tables t")
	}
	a := r.open(r.newFile())
	a.gets(`CREATE EXTENSION citext; CREATE TABLE stash AS SELECT 1; CREATE FUNCTION f() RETURNS int RETURN 1;
		ALTER EXTENSION citext ADD TABLE stash; ALTER EXTENSION citext ADD FUNCTION f`, "[]")
	a.endsWith("added pg_proc f()", "added pg_tables stash", "added stash ")
}

type summaries []string

func (s *summaries) Append(event journal.Event) error {
	*s = append(*s, event.Summary)
	return nil
}

// After the failed Describe, a server skips the second Parse, and so runs the DELETE.
func TestReplacedUnnamedStatementIsJournaled(t *testing.T) {
	var sent []byte
	for _, message := range []pgproto3.FrontendMessage{
		&pgproto3.Parse{Query: "DELETE FROM orders"}, &pgproto3.Describe{ObjectType: 'S', Name: "missing"},
		&pgproto3.Parse{Query: "SELECT 1"}, &pgproto3.Sync{}, &pgproto3.Bind{}, &pgproto3.Execute{},
		&pgproto3.Parse{Query: "SELECT 2"}, &pgproto3.Bind{}, &pgproto3.Terminate{},
	} {
		sent, _ = message.Encode(sent)
	}
	var got summaries
	w := &watcher{events: &got, count: new(atomic.Int64), approve: new(Database).approve, prepared: map[string]string{}}
	if err := w.pass(io.Discard, bytes.NewReader(sent)); err != nil || !slices.Equal(got, summaries{"prepare DELETE FROM orders", "SELECT 1", "SELECT 2"}) {
		t.Errorf("journaled %q, %v", got, err)
	}
}

func badSeeds(r rig) {
	const table = "-- a comment\nCREATE TABLE t (n int);\n"
	for seed, want := range map[string]string{
		table + "COPY t FROM stdin;\n1\nmany\n\\.\n":                  `seed.sql:5: invalid input syntax for type integer: "many"`,
		"\ufeff" + strings.ReplaceAll(table, "\n", "\r\n") + "SELEC;": "seed.sql:3: syntax error",
		table + "INSERT INTO t VALUES ('1);\n":                        "seed.sql:3: unterminated quoted string",
		table + "BEGIN;\n":                                            "ends inside a transaction",
		table + "\\! true\n":                                          `seed.sql:3: psql's \! can't be used`,
		table + "COPY t FROM PROGRAM 'true';\n":                       "seed.sql:3: must be superuser",
		"\\c one\n\\c two\n":                                          "seed.sql:2: the seed moves on to a second database",
		"PGDMP\x01":                                                   "pg_restore",
	} {
		_, err := r.server.Open(r.write(seed), r.newFile())
		// Later versions word one refusal differently.
		if got := strings.Replace(fmt.Sprint(err), "permission denied to COPY", "must be superuser", 1); !strings.Contains(got, want) {
			r.Errorf("%q: got %v, want %s", seed, err, want)
		}
	}
}

// busySession ends a sandbox whose server has stopped reading.
func busySession(r rig) {
	a := r.open(r.newFile())
	query := func(sql string) []byte {
		message, _ := (&pgproto3.Query{String: sql}).Encode(nil)
		return message
	}
	_, err := a.conn.Write(query("DELETE FROM orders; SELECT pg_sleep(600)"))
	r.must(err)
	_, err = a.conn.Write(query(strings.Repeat(" ", 15<<20)))
	r.must(err)
	a.endsWith()
}

func refusals(r rig) {
	a := r.open(r.newFile())
	near, far := net.Pipe()
	go a.database.Serve(far, "db.internal", port, &tls.Config{}, failingJournal{errors.New("full")})
	if _, err := connect(near, "anyone", "any", nil); !strings.Contains(fmt.Sprint(err), "the journal can't be written") {
		r.Errorf("without a journal: %v", err)
	}
	_, err := a.conn.Write([]byte("Q\x7f\x00\x00\x00"))
	r.must(err)
	if reply, _ := io.ReadAll(a.conn); !strings.Contains(string(reply), "may have 16 MiB") {
		r.Errorf("a huge statement got %q", reply)
	}
	a.endsWith()
}

func TestMissingServerSaysHowToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := findPrograms(t.TempDir()); !strings.Contains(fmt.Sprint(err), "apt install postgresql") {
		t.Errorf("got %v", err)
	}
}
