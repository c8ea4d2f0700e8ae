package rehearsal_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func maskOutput(t *testing.T, input, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	var complaint strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaint
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, &complaint)
	}
	return string(out)
}

// maskCopy masks an input with a fixed key, and returns the copy's path.
func maskCopy(t *testing.T, input string) string {
	t.Helper()
	dir := t.TempDir()
	key, output := filepath.Join(dir, "key"), filepath.Join(dir, "masked")
	if err := os.WriteFile(key, []byte("the same key for every input"), 0o600); err != nil {
		t.Fatal(err)
	}
	maskOutput(t, "", harness.Binary, "mask", input, "-o", output, "--key-file", key)
	return output
}

func maskChinookScript(t *testing.T, name string) string {
	script, err := os.ReadFile(testenv.Data(t, "chinook", name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimPrefix(string(script), "\ufeff")
}

// A personal value as a unique key, which another table refers to under a name that says nothing.
const maskKeyedTables = `
CREATE TABLE account (username TEXT PRIMARY KEY, secret_note TEXT);
CREATE TABLE visit (who TEXT NOT NULL REFERENCES account (username));
INSERT INTO account VALUES ('bo', 'tab	and \ stay'), ('al', NULL), ('jq', '');
INSERT INTO visit VALUES ('bo'), ('bo'), ('jq');
`

// checkMaskedChinook compares two databases. Its queries are in PostgreSQL's spelling.
func checkMaskedChinook(t *testing.T, original, masked func(sql string) string, everything string) {
	people := original(`SELECT first_name || ' ' || last_name, email, phone, address FROM customer
		UNION ALL SELECT first_name || ' ' || last_name, email, phone, address FROM employee;`)
	everything += masked(`SELECT first_name || ' ' || last_name FROM customer UNION ALL SELECT first_name || ' ' || ` +
		`last_name FROM employee;`)
	values := strings.FieldsFunc(people, func(r rune) bool { return r == '|' || r == '\n' })
	if len(values) < 260 {
		t.Fatalf("only %d values to look for", len(values))
	}
	for _, value := range values {
		if strings.Contains(everything, value) {
			t.Errorf("%q is left", value)
		}
	}
	for _, sql := range []string{
		`SELECT country, round(sum(total), 2) FROM invoice JOIN customer USING (customer_id) GROUP BY 1 ORDER BY 1;`,
		`SELECT billing_country, round(sum(total), 2) FROM invoice GROUP BY 1 ORDER BY 1;`,
		`SELECT count(*) FROM invoice JOIN customer USING (customer_id) WHERE billing_address = address;`,
		`SELECT count(DISTINCT email), count(phone), count(fax) FROM customer;`,
		`SELECT employee_id FROM employee WHERE birth_date < hire_date ORDER BY birth_date;`,
		`SELECT name, milliseconds, bytes FROM track ORDER BY track_id;`,
		`SELECT secret_note FROM visit JOIN account ON who = username ORDER BY 1;`,
	} {
		if want, got := original(sql), masked(sql); got != want || want == "" {
			t.Errorf("%s\n got %.300s\nwant %.300s", sql, got, want)
		}
	}
	if got := masked(`SELECT count(*) FROM visit WHERE who = 'bo';`); got != "0\n" {
		t.Errorf("the foreign key wasn't masked: %s", got)
	}
}

func TestMaskChinookInSQLite(t *testing.T) {
	t.Parallel()
	sqlite := testenv.Program(t, "sqlite3", "sqlite3")
	path := filepath.Join(t.TempDir(), "chinook.db")
	maskOutput(t, "BEGIN;\n"+maskChinookScript(t,
		"Chinook_Sqlite.sql")+maskKeyedTables+"COMMIT; PRAGMA journal_mode=WAL;", sqlite, "-bail", path)
	copied := maskCopy(t, path)
	if beside, _ := filepath.Glob(path + "?*"); beside != nil {
		t.Errorf("reading left %v", beside)
	}
	in := func(path string) func(string) string {
		return func(sql string) string {
			return maskOutput(t, strings.NewReplacer("secret_note", "secret_note", "_", "").Replace(sql), sqlite,
				"-bail", path)
		}
	}
	raw, err := os.ReadFile(copied)
	if err != nil {
		t.Fatal(err)
	}
	checkMaskedChinook(t, in(path), in(copied), string(raw))
	if got := maskOutput(t, "PRAGMA integrity_check; PRAGMA foreign_key_check;", sqlite, copied); got != "ok\n" {
		t.Error(got)
	}
	const schema = "SELECT sql FROM sqlite_schema ORDER BY name;"
	if maskOutput(t, schema, sqlite, path) != maskOutput(t, schema, sqlite, copied) {
		t.Error("the schema changed")
	}
}

func TestMaskChinookInPostgreSQL(t *testing.T) {
	t.Parallel()
	psql := testenv.Program(t, "psql", "postgresql-client")
	_, script, _ := strings.Cut(maskChinookScript(t, "Chinook_PostgreSql.sql"), `\c chinook;`)
	server := testenv.StartPostgres(t)
	in := func(database string) func(string) string {
		return func(sql string) string {
			return maskOutput(t, sql, psql, "-XqAt", "-v", "ON_ERROR_STOP=1", "-d", server.URL(database))
		}
	}
	in("postgres")("CREATE DATABASE masked;\n" + script + maskKeyedTables)
	dump, err := os.ReadFile(maskCopy(t, server.URL("postgres")))
	if err != nil {
		t.Fatal(err)
	}
	in("masked")(string(dump)) // which adds and checks every constraint
	checkMaskedChinook(t, in("postgres"), in("masked"), string(dump))
	const constraints = "SELECT conname FROM pg_constraint WHERE convalidated ORDER BY 1;"
	if in("postgres")(constraints) != in("masked")(constraints) {
		t.Error("the constraints differ")
	}
}

func TestMaskedAirlineStillMatches(t *testing.T) {
	t.Parallel()
	airline, seed, runs := testenv.Repo(t, "examples", "airline"), testenv.Data(t, "airline", "seed"),
		testenv.Data(t, "airline", "runs.jsonl")
	both := t.TempDir()
	if err := errors.Join(os.CopyFS(filepath.Join(both, "seed"), os.DirFS(seed)),
		os.Symlink(runs, filepath.Join(both, "runs.jsonl"))); err != nil {
		t.Fatal(err)
	}
	together := maskCopy(t, both)
	maskedSeed, maskedRuns := filepath.Join(together, "seed"), filepath.Join(together, "runs.jsonl")
	calls, before, _ := simDrift(t, airline, "--seed", seed, "--against", runs)
	_, after, _ := simDrift(t, airline, "--seed", maskedSeed, "--against", maskedRuns)
	_, apart, _ := simDrift(t, airline, "--seed", maskCopy(t, seed), "--against", maskCopy(t, runs))
	_, mixed, _ := simDrift(t, airline, "--seed", seed, "--against", maskedRuns)
	t.Logf("of %d calls, %d match as they were, %d masked together, %d masked apart, and %d against the unmasked seed",
		calls, before, after, apart, mixed)
	if after != before || (before-apart)*100 > calls || mixed*2 > calls {
		t.Error("want all to match when masked together, nearly all when masked apart, and the mixed pair far off")
	}
}
