package rehearsal_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

// The dumps are read without the comments that say what they are.
func TestMaskChinookDumpsOfPostgreSQL(t *testing.T) {
	t.Parallel()
	psql, dump := testenv.Program(t, "psql", "postgresql-client"), testenv.Program(t, "pg_dump", "postgresql-client")
	_, script, _ := strings.Cut(maskChinookScript(t, "Chinook_PostgreSql.sql"), `\c chinook;`)
	server := testenv.StartPostgres(t)
	in := func(database string) func(string) string {
		return func(sql string) string {
			return maskOutput(t, sql, psql, "-XqAt1", "-v", "ON_ERROR_STOP=1", "-d", server.URL(database), "-f", "-")
		}
	}
	in("postgres")(script + maskKeyedTables + maskFile(t, "postgres.sql"))
	for i, options := range [][]string{{}, {"--rows-per-insert=500"}, {"--column-inserts", "--rows-per-insert=500"}} {
		original := maskOutput(t, "", dump, append(options, "-d", server.URL("postgres"))...)
		masked, name := maskDump(t, regexp.MustCompile(`(?m)^--.*\n`).ReplaceAllString(original, "")),
			fmt.Sprint("masked", i)
		maskOutput(t, "CREATE DATABASE "+name, psql, "-X", "-d", server.URL("postgres"))
		in(name)(masked)
		checkMaskedChinook(t, in("postgres"), in(name), masked)
		checkMaskedTypes(t, in(name), masked)
	}
}

func TestMaskChinookDumpsOfMariaDB(t *testing.T) {
	t.Parallel()
	server := testenv.StartMariaDB(t)
	in := func(database string) func(string) string {
		return func(sql string) string {
			return maskOutput(t, "SET sql_mode = CONCAT(@@sql_mode, ',PIPES_AS_CONCAT');\n"+sql, "mariadb",
				server.Args("-N", "--binary-mode", database)...)
		}
	}
	columns := func(run func(string) string) func(string) string {
		return func(sql string) string {
			return strings.ReplaceAll(strings.ReplaceAll(run(sql), "NULL", ""), "\t", "|")
		}
	}
	_, script, _ := strings.Cut(maskChinookScript(t, "Chinook_PostgreSql.sql"), `\c chinook;`)
	script = strings.NewReplacer("TIMESTAMP", "DATETIME", "TEXT", "VARCHAR(20)", `\`, `\\`, "N'",
		"'").Replace(script + maskKeyedTables)
	in("mysql")("CREATE DATABASE shop CHARACTER SET utf8mb4; USE shop;\n" + script + maskFile(t, "mariadb.sql"))
	for i, options := range [][]string{{}, {"--hex-blob", "--complete-insert", "--routines", "--skip-comments"}} {
		masked, name := maskDump(t, maskOutput(t, "", "mariadb-dump", server.Args(append(options, "shop")...)...)),
			fmt.Sprint("masked", i)
		in("mysql")("CREATE DATABASE " + name)
		in(name)(masked)
		checkMaskedChinook(t, columns(in("shop")), columns(in(name)), masked)
		checkMaskedTypes(t, in(name), masked)
	}
}

func TestMaskChinookDumpOfSQLite(t *testing.T) {
	t.Parallel()
	sqlite, dir := testenv.Program(t, "sqlite3", "sqlite3"), t.TempDir()
	in := func(name string) func(string) string {
		return func(sql string) string {
			return maskOutput(t, strings.NewReplacer("secret_note", "secret_note", "_", "").Replace(sql), sqlite,
				"-bail", filepath.Join(dir, name))
		}
	}
	const broken = "UPDATE Customer SET Address = Address || char(13, 10) || 'Suite 4' WHERE CustomerId = 1;"
	in("original")("BEGIN;\n" + maskChinookScript(t, "Chinook_Sqlite.sql") + maskKeyedTables + broken + "COMMIT;")
	masked := maskDump(t, in("original")(".dump"))
	maskOutput(t, masked, sqlite, "-bail", filepath.Join(dir, "masked"))
	checkMaskedChinook(t, in("original"), in("masked"), masked)
}

func maskFile(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", "mask", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func maskDump(t *testing.T, dump string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "dump")
	if err := os.WriteFile(path, []byte(dump), 0o600); err != nil {
		t.Fatal(err)
	}
	masked, err := os.ReadFile(maskCopy(t, path))
	if err != nil {
		t.Fatal(err)
	}
	return string(masked)
}

// checkMaskedTypes looks at the tables of narrow and unusual types, which the database has just accepted.
func checkMaskedTypes(t *testing.T, masked func(sql string) string, dump string) {
	for _, original := range strings.Fields("maria.obrien 536-22-8145 1985-03-12 2147480134 Oduya Zebby 6f1c2a34 " +
		"39.7392 PNG 89504e47 89504E47") {
		if strings.Contains(dump, original) {
			t.Errorf("%s is left", original)
		}
	}
	if got := masked("SELECT count(*) FROM purchases JOIN people ON buyer = email;"); got != "2\n" {
		t.Errorf("%s purchases have their buyer", got)
	}
}

func TestMaskedWorkbookOpens(t *testing.T) {
	t.Parallel()
	const python = "/usr/bin/python3"
	if exec.Command(python, "-c", "import openpyxl").Run() != nil {
		testenv.Missing(t, "needs openpyxl: install python3-openpyxl")
	}
	script, path := filepath.Join("testdata", "mask", "workbook.py"), filepath.Join(t.TempDir(), "people.xlsx")
	maskOutput(t, "", python, script, "write", path)
	got := maskOutput(t, "", python, script, "read", maskCopy(t, path))
	if left := regexp.MustCompile(`(?i)quibbler|oduya|kowalczyk|miller|shop\.vn|maple|5550134|1985-03-12`).FindAllString(got, -1); left != nil {
		t.Errorf("%q are left", left)
	}
	for _, kept := range []string{"Customers A3 30", "int str str int datetime datetime float str bool",
		"2024-05-01 10:30:00 12.5 =G3*2 True", "Zorblax Kettle sold to"} {
		if !strings.Contains(got, kept) {
			t.Errorf("%q is lost from %.1000s", kept, got)
		}
	}
}
