package sqldump

import (
	"slices"
	"strings"
)

const reload = "load the file into a database, and mask a dump of that"

// insertInto reads the start of an INSERT statement, up to its first row.
func (r *Reader) insertInto(statement string) (rows *Rows, header, problem string) {
	l := lexer{dialect: r.dialect, text: statement}
	var head tokens
	for t := l.next(); len(head) == 0 || !head[len(head)-1].among("VALUES VALUE") || !t.is("("); t = l.next() {
		if len(head) == 0 && !t.among("INSERT REPLACE") || t.kind == end {
			return nil, "", ""
		}
		head = append(head, t)
	}
	name, rest := head[1:].skip("OR IGNORE REPLACE ABORT FAIL ROLLBACK LOW_PRIORITY DELAYED HIGH_PRIORITY INTO").name()
	columns, rest := rest.names()
	switch strings.ToLower(name) {
	case "sqlite_sequence", "sqlite_stat1":
		return nil, "", ""
	case "sqlite_schema", "sqlite_master":
		return nil, "", "this makes a virtual table, which can't be masked; drop it from a copy, and dump that"
	}
	if len(rest.skip("OVERRIDING SYSTEM USER VALUE VALUES")) > 0 {
		return nil, "", "this INSERT isn't a list of rows; " + reload
	}
	return r.rowsOf(name, columns, r.dialect), statement[head[0].start:head[len(head)-1].end], ""
}

// other learns from a statement that isn't an INSERT of rows, and makes sure that it has no values.
func (r *Reader) other(text string, size int, last bool) (int, Part) {
	l := lexer{dialect: r.dialect, text: text[:size]}
	statement := l.tokens()
	verb := statement.at(0)
	valued := slices.ContainsFunc(statement, func(t token) bool {
		return t.kind == literal || t.kind == number && len(t.text) > 6 ||
			r.dialect != PostgreSQL && strings.HasPrefix(t.text, `"`) && verb.among(changes)
	})
	switch {
	case verb.is("COPY"):
		return r.startCopy(text, size, statement, last)
	case verb.among("CREATE ALTER") && statement.at(1).among("USER ROLE SUBSCRIPTION") && valued,
		verb.is("CREATE") && statement[1:].skip("TEMP TEMPORARY UNLOGGED").at(0).is("TABLE") &&
			statement.find("AS") != nil && valued,
		verb.is("SET") && statement.at(1).is("@") && statement.at(2).kind == word && valued &&
			!strings.Contains(text[:size], "@@"):
	case verb.among("CREATE ALTER"):
		r.learn(statement)
		return size, Part{}
	case verb.among("SET DROP COMMENT PRAGMA GRANT REVOKE SECURITY"), statement.at(2).text == "sqlite_sequence",
		statement.at(2).text == "sqlite_stat1",
		verb.among("SELECT DO") && statement[1:].skip("pg_catalog .").at(0).among("setval set_config"):
		return size, Part{}
	case !valued && (len(statement.skip(";")) == 0 || strings.TrimSpace(text[:size]) == r.delimiter ||
		verb.among(verbs)):
		return size, Part{}
	case !verb.among(verbs):
		return size, Part{Problem: "this isn't a statement of PostgreSQL, MySQL or SQLite; remove it, or " + reload}
	}
	return size, Part{Problem: "this " + strings.ToUpper(verb.text) + " has values that can't be masked by column; " +
		reload}
}

const (
	changes = "INSERT REPLACE UPDATE SELECT WITH DO CALL LOAD MERGE"
	verbs   = changes + " DELETE BEGIN START COMMIT END ROLLBACK SAVEPOINT RELEASE USE LOCK UNLOCK ANALYZE VACUUM " +
		"TRUNCATE REFRESH " +
		"REINDEX CLUSTER RESET FLUSH"
)

func (r *Reader) startCopy(text string, size int, statement tokens, last bool) (int, Part) {
	name, rest := statement[1:].name()
	columns, rest := rest.names()
	if !rest.at(0).is("FROM") || !rest.at(1).is("stdin") || len(rest.skip("FROM stdin ;")) > 0 {
		return size, Part{Problem: "this COPY isn't in the form that pg_dump writes; " + reload}
	}
	line := strings.IndexByte(text[size:], '\n')
	if line < 0 && !last {
		return 0, Part{}
	} else if strings.TrimSpace(text[size:size+max(line, 0)]) != "" {
		return size, Part{Problem: "something follows this COPY on its line; " + reload}
	}
	r.copying = r.rowsOf(name, columns, PostgreSQL)
	r.copying.copied = true
	return size + line + 1, Part{}
}
