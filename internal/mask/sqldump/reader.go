// Package sqldump reads the dumps of PostgreSQL, MySQL, MariaDB and SQLite, and writes them back with only
// the changed values rewritten. It reads rows and the columns that hold them, and refuses any other
// statement that has values. Start at Sniff, then give a Reader's Cut the text in order.
package sqldump

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/lazy"
)

// Dialect says how a dump quotes.
type Dialect uint8

// The dialects. SQLite's is also standard SQL.
const (
	SQLite Dialect = iota
	PostgreSQL
	MySQL
)

var (
	opening = lazy.Regexp(
		`(?is)\A(\s|--[^\n]*\n|#[^\n]*\n|/\*[^!M].*?\*/)*(/\*M?!\d|\\(restrict|connect|c) |PRAGMA \w+ ` +
			`?=|SELECT pg_catalog\.|` +
			`(BEGIN|START)( TRANSACTION| WORK)?;|SET (NAMES |[\w@.]+ ?(=|TO ))|USE \S+;|LOCK TABLES |COPY [^\n]+ FROM ` +
			`stdin|` +
			`(INSERT|REPLACE)( \w+){0,2} INTO \S[^\n]*(\(|VALUES|\n\s*(\(|VALUES))|(CREATE|DROP|ALTER)( \w+){0,3} ` +
			`(TABLE|DATABASE|SCHEMA|TYPE|EXTENSION) \S[^\n]*[(;\n])`)
	ofPostgreSQL = lazy.Regexp(
		`(?im)^(-- PostgreSQL database|SET standard_conforming_strings|SELECT pg_catalog\.|COPY ` +
			`.+ FROM stdin|\\c|INSERT INTO "?public"?\.)|::\w|ARRAY\[|[(, ]E'|\b(BIG)?SERIAL\b`)
	ofSQLite = lazy.Regexp(`(?im)^(PRAGMA |BEGIN TRANSACTION;|(CREATE TABLE|INSERT INTO) \[)`)
	ofMySQL  = lazy.Regexp("(?im)^(/\\*M?!\\d|-- (MySQL|MariaDB|phpMyAdmin|Adminer)|LOCK TABLES |SET NAMES |\\) " +
		"ENGINE ?=)")
	// Only MySQL could have written these, where nothing names the database.
	likeMySQL = lazy.Regexp("(?i)(INTO|TABLE|EXISTS) `|AUTO_INCREMENT|\\w\\\\'[a-z]")
)

// Sniff reports whether text starts as a dump does, unless its file is named as one, and whose it is.
// The mark that comes first decides, since a value may hold another database's.
func Sniff(start string, named bool) (dialect Dialect, ok bool) {
	start = strings.ToValidUTF8(start[:min(len(start), 256<<10)], "?")
	first := len(start)
	if !named && !opening().MatchString(start[:min(first, 64<<10)]) &&
		!strings.Contains(start[:min(first, 200)], "-- PostgreSQL database dump") {
		return dialect, false
	}
	quotes := strings.IndexByte(start+"'", '\'')
	for candidate, marks := range []*regexp.Regexp{SQLite: ofSQLite(), PostgreSQL: ofPostgreSQL(), MySQL: ofMySQL()} {
		if at := marks.FindStringIndex(start[:first]); at != nil {
			dialect, first = Dialect(candidate), at[0]
		}
	}
	if at := likeMySQL().FindStringIndex(start); at != nil && first > quotes && at[0] < first {
		dialect = MySQL
	}
	return dialect, true
}

// Part says what a piece of a dump is. The zero value is a statement without data.
type Part struct {
	Rows *Rows
	// Comment is set for one that someone wrote, rather than the program that made the dump.
	Comment bool
	// Problem says why the piece can't be masked.
	Problem string
}

// Reader follows a dump from its start, and learns its tables.
type Reader struct {
	schema
	dialect   Dialect
	delimiter string
	copying   *Rows
}

// NewReader returns a Reader for one pass over a dump.
func NewReader(dialect Dialect) *Reader {
	return &Reader{schema: schema{tables: map[string]*table{}, types: map[string]Column{}}, dialect: dialect,
		delimiter: ";"}
}

// Finish reports a dump that ends among the rows of a table.
func (r *Reader) Finish() error {
	if r.copying != nil {
		return errors.New(`the rows of ` + r.copying.Table +
			` don't end with a line \. so the dump was cut short; make it again`)
	}
	return nil
}

var runsChanges = lazy.Regexp(`(?i)^/\*M?!\d*\s*(INSERT|REPLACE|UPDATE|(CREATE|ALTER) USER)\b`)

var ownComment = lazy.Regexp(`^(--\s*$|/\*M?!|-- (Name|Data for Name|TOC entry|Dependencies|Dump|PostgreSQL|MySQL|` +
	`MariaDB|Server version|` +
	`Table structure|Temporary|Final view|Current Database|Started on|Completed on|Sequence structure|-+\s*$))`)

// Cut returns the length of the piece that text starts with, or 0 if it takes more text to tell.
func (r *Reader) Cut(text string, last bool) (int, Part) {
	if r.copying != nil {
		return r.cutCopy(text, last)
	}
	l := lexer{dialect: r.dialect, text: text}
	switch first := l.scan(); {
	case first.kind == end && last:
		return len(text), Part{}
	case first.kind == comment && runsChanges().MatchString(first.text):
		return l.at, Part{Problem: "MySQL runs this comment, whose values can't be masked by column; " + reload}
	case first.kind == comment && (last || l.at < len(text)):
		return l.at, Part{Comment: !ownComment().MatchString(first.text)}
	case first.is(`\`) || first.is("DELIMITER"):
		return r.cutCommand(text, first.start, last)
	}
	size := r.statementSize(text, last)
	if size < 0 {
		return len(text), Part{Problem: "a quote or a comment opens and never closes; check that the dump is whole"}
	} else if size == 0 {
		return 0, Part{}
	}
	if rows, header, problem := r.insertInto(text[:size]); problem != "" {
		return size, Part{Problem: problem}
	} else if rows != nil {
		return r.sameRows(text, size, header, last), Part{Rows: rows}
	}
	return r.other(text, size, last)
}

// cutCommand cuts a line that is for the database's client.
func (r *Reader) cutCommand(text string, start int, last bool) (int, Part) {
	line, _, ended := strings.Cut(text[start:], "\n")
	if !ended && !last {
		return 0, Part{}
	}
	fields := strings.Fields(line)
	if strings.EqualFold(fields[0], "DELIMITER") && len(fields) == 2 {
		r.delimiter = fields[1]
	} else if !slices.Contains([]string{`\c`, `\connect`, `\restrict`, `\unrestrict`, `\encoding`, `\set`},
		fields[0]) || strings.Contains(line, "'") && fields[0] == `\set` {
		return start + len(line), Part{Problem: "this command for the client may bring in rows; " + reload}
	}
	return start + len(line), Part{}
}

func (r *Reader) cutCopy(text string, last bool) (int, Part) {
	rows := r.copying
	if strings.HasPrefix(text, `\.`) {
		r.copying = nil
		return len(`\.`), Part{}
	} else if size := strings.Index(text, "\n\\."); size >= 0 {
		return size + 1, Part{Rows: rows}
	} else if last {
		return len(text), Part{Rows: rows}
	}
	return strings.LastIndexByte(text, '\n') + 1, Part{Rows: rows}
}

// statementSize returns 0 if the statement may go on, and -1 if it can't end.
func (r *Reader) statementSize(text string, last bool) int {
	l := lexer{dialect: r.dialect, text: text}
	depth, inBody, routine := 0, false, false
	var previous token
	for count, t := 0, l.next(); t.kind != end; count, previous, t = count+1, t, l.next() {
		switch {
		case t.kind == unclosed && last:
			return -1
		case t.kind == unclosed:
			return 0
		case t.kind == word && r.delimiter == ";" && (count < 8 || routine):
			routine = routine || t.among("TRIGGER FUNCTION PROCEDURE") &&
				previous.among("CREATE TEMP TEMPORARY REPLACE")
			inBody = routine && (inBody || t.is("BEGIN")) && (!t.is("END") || !previous.is(";"))
		case t.kind != literal && t.kind != quotedName && depth <= 0 && !inBody &&
			strings.HasSuffix(text[:min(len(text), t.start+max(len(t.text), len(r.delimiter)))], r.delimiter):
			return t.start + max(len(t.text), len(r.delimiter))
		}
		depth += t.nesting()
	}
	if last {
		return len(text)
	}
	return 0
}

// sameRows extends a statement over those after it that start alike.
func (r *Reader) sameRows(text string, size int, header string, last bool) int {
	for strings.HasPrefix(strings.TrimLeft(text[size:], " \t\r\n"), header) {
		next := r.statementSize(text[size:], last)
		if next <= 0 {
			break
		}
		size += next
	}
	return size
}
