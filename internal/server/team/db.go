// Package team is the server's database: teams, their members, tokens, settings, secrets and usage,
// and who did what. Several processes may have it open. Start at Open and Caller.
package team

import (
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/ncruces/go-sqlite3/driver"

	"github.com/sandpit-project/sandpit/internal/state"
)

// schemaVersion N is reached by running the files schema/N-*.sql, in order of name.
const schemaVersion = 2

//go:embed schema/*.sql
var schema embed.FS

// DB is the database. A commit is on disk when it returns. Times are stored as text that sorts, in
// columns of type DATETIME; pass them in UTC.
type DB struct {
	SQL *sql.DB
	// State is the server's own folder, below the user's.
	State state.Dir
}

// Open opens the database below a state folder, and creates or upgrades it as needed.
func Open(home state.Dir) (*DB, error) {
	dir, err := state.At(home.Path("server"))
	if err != nil {
		return nil, err
	}
	path := dir.Path("server.db")
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			file.Close()
		}
	}
	address := url.URL{
		Scheme:   "file",
		OmitHost: true,
		Path:     filepath.ToSlash(path),
		RawQuery: "_txlock=immediate&_timefmt=2006-01-02T15:04:05.000000Z" +
			"&_pragma=busy_timeout(30000)&_pragma=journal_mode(wal)&_pragma=synchronous(full)&_pragma=foreign_keys(on)",
	}
	pool, err := driver.Open(address.String())
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	const connections = 8
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	db := &DB{pool, dir}
	if err := db.Write(migrate); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return db, nil
}

// Close closes the database.
func (db *DB) Close() error { return db.SQL.Close() }

func migrate(tx *sql.Tx) error {
	var version int
	if err := tx.QueryRow(`PRAGMA user_version`).Scan(&version); err != nil || version == schemaVersion {
		return err
	} else if version > schemaVersion {
		return fmt.Errorf("it has format version %d; upgrade Sandpit", version)
	}
	for version++; version <= schemaVersion; version++ {
		names, _ := fs.Glob(schema, fmt.Sprintf("schema/%d-*.sql", version))
		for _, name := range names {
			text, _ := schema.ReadFile(name)
			if _, err := tx.Exec(string(text)); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	_, err := tx.Exec(fmt.Sprint(`PRAGMA user_version = `, schemaVersion))
	return err
}

// Write runs work in a transaction, which is committed unless it fails. Work must use only tx.
func (db *DB) Write(work func(tx *sql.Tx) error) error {
	tx, err := db.SQL.Begin()
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // the first error is the cause
		return err
	}
	return tx.Commit()
}

// Collect returns a function that reads all rows of a query, as in Collect(scan)(db.SQL.Query(…)).
// Its list is never nil.
func Collect[T any](scan func(*sql.Rows, *T) error) func(*sql.Rows, error) ([]T, error) {
	return func(rows *sql.Rows, err error) ([]T, error) {
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		list := []T{}
		for rows.Next() {
			var item T
			if err := scan(rows, &item); err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		return list, rows.Err()
	}
}

// changedAny returns missing if a statement changed no row.
func changedAny(result sql.Result, err, missing error) error {
	if err != nil {
		return err
	}
	if count, err := result.RowsAffected(); err != nil || count > 0 {
		return err
	}
	return missing
}
