package mask

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/sandpit-project/sandpit/internal/mask/sqldump"
)

// sqliteSource builds its output as a new database, so that no free page or index holds an original.
type sqliteSource struct {
	path string
	root *field
}

func (s sqliteSource) name() string { return s.root.group }

func (s sqliteSource) file() string { return s.path }

func (s sqliteSource) at(path string) source { return sqliteSource{path, s.root} }

func (s sqliteSource) open() (*sqlite3.Conn, error) {
	path, err := filepath.Abs(s.path)
	if err != nil {
		return nil, err
	}
	// Even a reader leaves files beside a database in WAL mode, unless it is opened as immutable.
	mode := "immutable=1"
	for _, log := range []string{"-wal", "-journal"} {
		if _, err := os.Stat(path + log); err == nil {
			mode = "mode=ro"
		}
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: mode}
	return sqlite3.OpenFlags(address.String(), sqlite3.OPEN_READONLY|sqlite3.OPEN_URI)
}

// query returns a small result as text.
func query(db *sqlite3.Conn, sql string) (rows [][]string, err error) {
	statement, _, err := db.Prepare(sql)
	if err != nil {
		return nil, err
	}
	defer statement.Close()
	for statement.Step() {
		row := make([]string, statement.ColumnCount())
		for i := range row {
			row[i] = statement.ColumnText(i)
		}
		rows = append(rows, row)
	}
	return rows, statement.Err()
}

func (s sqliteSource) walk(p *pass, output string) error {
	in, err := s.open()
	if err != nil {
		return err
	}
	defer in.Close()
	if err := in.Exec("BEGIN"); err != nil {
		return err
	}
	// Tables come first, so that triggers don't fire while they fill.
	objects, err := query(in, `SELECT type, name, sql FROM sqlite_schema WHERE sql NOT NULL AND name NOT LIKE 'sqlite\_stat%' ESCAPE '\'
		ORDER BY type != 'table', name = 'sqlite_sequence', rowid`)
	if err != nil {
		return err
	}
	var out *sqlite3.Conn
	if output != "" {
		if out, err = sqlite3.OpenFlags(output, sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE); err != nil {
			return err
		}
		defer out.Close()
		settings, err := query(in, "SELECT * FROM pragma_user_version, pragma_application_id")
		if err != nil {
			return err
		}
		if err := out.Exec(fmt.Sprintf("PRAGMA foreign_keys=OFF; PRAGMA user_version=%s; PRAGMA application_id=%s; "+
			"BEGIN", settings[0][0], settings[0][1])); err != nil {
			return err
		}
	}
	visit := p.visitor()
	for _, object := range objects {
		kind, name, definition := object[0], object[1], object[2]
		if strings.HasPrefix(definition, "CREATE VIRTUAL") {
			return fmt.Errorf("%s is a virtual table, which can't be masked; drop it from a copy, mask that, and "+
				"rebuild it", name)
		}
		definition = maskSchema(s.root, sqldump.SQLite, definition, visit)
		if name == "sqlite_sequence" {
			definition = "DELETE FROM sqlite_sequence"
		}
		if out != nil {
			err = execOne(out, definition)
		}
		if err == nil && kind == "table" {
			err = s.copyTable(p, visit, in, out, name)
		}
		if errors.Is(err, sqlite3.CONSTRAINT) {
			return fmt.Errorf("%s: a pseudonym breaks a constraint (%w); give that column another rule in the plan",
				name, err)
		} else if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if out == nil {
		return nil
	}
	return out.Exec("COMMIT")
}

// execOne runs the first statement only. A crafted schema could hold more.
func execOne(db *sqlite3.Conn, sql string) error {
	statement, _, err := db.Prepare(sql)
	if err != nil {
		return err
	}
	return errors.Join(statement.Exec(), statement.Close())
}

func (s sqliteSource) table(name string) *field {
	if len(s.root.all.sources) > 1 {
		name = s.root.group + "/" + name
	}
	return s.root.all.group(name)
}

func (s sqliteSource) copyTable(p *pass, visit visitor, in, out *sqlite3.Conn, name string) error {
	columns, err := query(in, "SELECT name FROM pragma_table_xinfo("+sqlite3.Quote(name)+") WHERE hidden = 0")
	if err != nil {
		return err
	}
	keys, err := query(in, `SELECT k."from", t.name, c.name FROM pragma_foreign_key_list(`+sqlite3.Quote(name)+`) k, sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.name = k."table" COLLATE NOCASE AND (c.name = k."to" COLLATE NOCASE OR k."to" IS NULL AND c.pk = k.seq + 1)`)
	if err != nil {
		return err
	}
	record, names := make([]cell, len(columns)), make([]string, len(columns))
	for i, column := range columns {
		record[i].field, names[i] = s.table(name).child(column[0]), sqlite3.QuoteIdentifier(column[0])
	}
	for _, key := range keys {
		if from, to := s.table(name).child(key[0]), s.table(key[1]).child(key[2]); p.surveying {
			from.refers = to
		}
	}
	list, quoted := strings.Join(names, ","), sqlite3.QuoteIdentifier(name)
	rows, _, err := in.Prepare("SELECT " + list + " FROM " + quoted)
	if err != nil {
		return err
	}
	defer rows.Close()
	var insert *sqlite3.Stmt
	if out != nil {
		if insert, _, err = out.Prepare("INSERT OR ABORT INTO " + quoted + "(" + list + ") VALUES (?" +
			strings.Repeat(",?", len(names)-1) + ")"); err != nil {
			return err
		}
		defer insert.Close()
	}
	types := make([]sqlite3.Datatype, len(record))
	for err == nil && rows.Step() {
		for i := range record {
			if types[i] = rows.ColumnType(i); types[i] != sqlite3.BLOB {
				record[i].value = rows.ColumnText(i)
			} else {
				record[i].value = string(rows.ColumnRawBlob(i))
			}
			record[i].binary = types[i] == sqlite3.BLOB && sqldump.IsBinary(record[i].value)
			p.advanced(len(record[i].value))
		}
		visit(record)
		if err = p.ctx.Err(); err == nil && insert != nil {
			err = insertRow(insert, rows, types, record)
		}
	}
	return errors.Join(err, rows.Err())
}

// insertRow stores each value with the type that its original had.
func insertRow(insert, original *sqlite3.Stmt, types []sqlite3.Datatype, record []cell) (err error) {
	for i, c := range record {
		whole, wholeErr := strconv.ParseInt(c.value, 10, 64)
		fraction, fractionErr := strconv.ParseFloat(c.value, 64)
		switch kind := types[i]; {
		case kind == sqlite3.NULL:
			err = insert.BindNull(i + 1)
		case kind == sqlite3.BLOB && c.value != "":
			err = insert.BindBlob(i+1, []byte(c.value))
		case kind == sqlite3.BLOB:
			err = insert.BindBlob(i+1, original.ColumnBlob(i, []byte{}))
		case kind == sqlite3.INTEGER && wholeErr == nil:
			err = insert.BindInt64(i+1, whole)
		case kind == sqlite3.FLOAT && c.value == original.ColumnText(i):
			err = insert.BindFloat(i+1, original.ColumnFloat(i))
		case kind == sqlite3.FLOAT && fractionErr == nil:
			err = insert.BindFloat(i+1, fraction)
		default:
			err = insert.BindText(i+1, c.value)
		}
		if err != nil {
			return err
		}
	}
	return insert.Exec()
}
