package postgres

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sandpit-project/sandpit/internal/lazy"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const maxSeedBytes = 256 << 20

func readSeed(path string) (string, error) {
	text, err := textfile.Read(path, maxSeedBytes)
	script := string(text)
	switch {
	case err != nil:
		return "", err
	case strings.HasPrefix(script, "PGDMP") || strings.HasPrefix(script, "toc.dat"):
		return "", fmt.Errorf("%s is an archive of pg_dump's; turn it into SQL with `pg_restore -f seed.sql %[1]s`",
			path)
	case strings.Contains(script, "\x00"):
		return "", fmt.Errorf("%s isn't text; a seed is plain SQL, so unpack it if it is compressed", path)
	case !strings.Contains(script, "\n"):
		return strings.ReplaceAll(script, "\r", "\n"), nil
	case strings.Count(script, "\r\n") == strings.Count(script, "\n"):
		return strings.ReplaceAll(script, "\r\n", "\n"), nil
	}
	return script, nil
}

// loader runs a script in a template, as its owner.
type loader struct {
	template *template
	conn     *client
	database string // that the script has connected to
}

func (t *template) fill(path, script string) (err error) {
	l := &loader{template: t}
	if l.conn, err = t.cluster.connect(t.name, t.name, nil); err != nil {
		return err
	}
	defer l.conn.leave()
	// This schema belongs to whoever owns the database, which in a clone isn't the agent.
	if _, err := l.conn.query("ALTER SCHEMA public OWNER TO " + t.name); err != nil {
		return err
	}
	for s := range statements(script) {
		if err := l.load(s); err != nil {
			return fmt.Errorf("%s:%d: %w", path, s.lineOf(err), err)
		}
	}
	if !l.conn.idle {
		return fmt.Errorf("%s ends inside a transaction; add COMMIT", path)
	}
	return nil
}

var (
	plainExtension = lazy.Regexp(`(?i)^CREATE\s+EXTENSION(\s+([\w-]+|"[\w-]+"|'[\w.]+'))+\s*;?$`)
	copyLine       = lazy.Regexp(`(?m)^COPY .*?, line (\d+)`)
)

func (l *loader) load(s statement) (err error) {
	switch {
	case s.text[0] == '\\':
		return l.backslash(s.text)
	case s.concernsItsServer():
		return nil
	case s.startsWith("CREATE EXTENSION") && l.conn.idle && plainExtension().MatchString(s.text):
		return l.createExtension(s)
	case s.startsWith("ALTER TABLE") && strings.HasSuffix(s.words, " DISABLE TRIGGER ALL "):
		s.text = "SET session_replication_role = replica"
	case s.startsWith("ALTER TABLE") && strings.HasSuffix(s.words, " ENABLE TRIGGER ALL "):
		s.text = "RESET session_replication_role"
	}
	for {
		if _, err = l.conn.run(s); !l.madeMissingRole(err) {
			return err
		}
	}
}

// concernsItsServer reports whether a statement is about databases, roles and rights, of which a clone has its own.
func (s statement) concernsItsServer() bool {
	for _, verb := range []string{"CREATE", "ALTER", "DROP"} {
		if s.startsWith(verb+" DATABASE", verb+" ROLE", verb+" USER", verb+" PUBLICATION", verb+" SUBSCRIPTION") {
			return true
		}
	}
	// An ALTER TABLE may do more in the same breath.
	changesOwner := s.startsWith("ALTER") && strings.Contains(s.words, " OWNER TO ") &&
		!strings.Contains(s.words, " RENAME ") &&
		(!s.startsWith("ALTER TABLE") || !strings.Contains(s.text, ","))
	return changesOwner ||
		s.startsWith("GRANT", "REVOKE", "ALTER DEFAULT PRIVILEGES", "COMMENT ON DATABASE", "COMMENT ON EXTENSION",
			"SET ROLE", "SET SESSION AUTHORIZATION", "SET TRANSACTION_TIMEOUT")
}

func (l *loader) backslash(command string) error {
	words := strings.Fields(strings.TrimSuffix(command, ";"))
	switch name := words[0]; {
	case name == `\c` || name == `\connect`:
		if database := strings.Join(words[1:], " "); l.database == "" || l.database == database {
			l.database = database
			return nil
		}
		return errors.New("the seed moves on to a second database; give each its own file and rule")
	case name == `\set` && len(words) > 1 && words[1] == strings.ToUpper(words[1]), // psql's own settings
		slices.Contains([]string{`\restrict`, `\unrestrict`, `\echo`, `\timing`, `\pset`}, name):
		return nil
	}
	return fmt.Errorf("psql's %.40s can't be used in a seed; load the file with psql, and use what pg_dump makes of it",
		words[0])
}

// createExtension is the superuser's work, as many extensions insist.
func (l *loader) createExtension(s statement) error {
	conn, err := l.template.cluster.connect(superuser, l.template.name, nil)
	if err == nil {
		defer conn.leave()
		_, err = conn.run(s)
	}
	return err
}

// madeMissingRole makes a role that a policy or schema names, which in production was there already.
func (l *loader) madeMissingRole(err error) bool {
	failure, ok := errors.AsType[*serverError](err)
	if !ok || !l.conn.idle {
		return false
	}
	role, named := strings.CutPrefix(failure.Message, `role "`)
	role, missing := strings.CutSuffix(role, `" does not exist`)
	if !named || !missing || failure.Where != "" || strings.HasPrefix(role, "seed_") ||
		strings.HasPrefix(role, "sandbox_") {
		return false
	}
	_, err = l.template.cluster.admin("CREATE ROLE " + quoteName(role) + " ROLE " + l.template.name)
	return err == nil
}

// lineOf finds the script's line that an error is about.
func (s statement) lineOf(err error) int {
	failure, ok := errors.AsType[*serverError](err)
	if !ok {
		return s.line
	}
	if found := copyLine().FindStringSubmatch(failure.Where); found != nil {
		row, _ := strconv.Atoi(found[1])
		return s.line + strings.Count(s.text, "\n") + row
	}
	characters := []rune(s.text)
	return s.line + strings.Count(string(characters[:min(max(int(failure.Position)-1, 0), len(characters))]), "\n")
}
