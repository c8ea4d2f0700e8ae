package postgres

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

const (
	maxConnections = 100
	// saveInterval is about how much work a killed supervisor loses.
	saveInterval = 5 * time.Second
)

// Database is one sandbox's clone of a seed. Its agent's role has the same name, and may enter no other.
type Database struct {
	// Approve, if set before the first client, is asked before each statement that may write. An error refuses it.
	Approve func(Statement) error
	writes  writeFinder

	server   *Server
	template *template
	name     string
	file     File
	// resumed is set if its template is its own saved file, and earlier are the changes in that.
	resumed bool
	earlier []edit

	cloned      func() error
	closing     chan struct{}
	connections atomic.Int64
	visited     atomic.Bool
	abandoned   atomic.Bool // a session may have outlived its client
	statements  atomic.Int64
	cancelKeys  sync.Map // of its own sessions

	mu    sync.Mutex
	warm  *client
	saved *survey
	edits []edit
}

// begin clones beside the sandbox's start. The first connection waits for it.
func (d *Database) begin() {
	t := d.template
	d.name, d.saved, d.edits, d.closing = t.cluster.newName("sandbox"), t.start, d.earlier, make(chan struct{})
	d.writes.learn(t.start)
	d.cloned = sync.OnceValue(func() error {
		t.entered.RLock()
		defer t.entered.RUnlock()
		return t.cluster.create(d.name, t.name, "IN ROLE "+t.name)
	})
	go func() {
		if d.cloned() == nil {
			d.warmUp()
			d.keepSaving()
		}
	}()
}

// warmUp readies a connection for the first save while the agent works, since a new session's caches
// cost more than the survey itself.
func (d *Database) warmUp() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.isClosed() {
		return
	}
	conn, err := d.template.cluster.inspect(d.name)
	if err != nil {
		return // the save makes its own
	}
	if _, err := conn.query(catalogStamp()); err != nil {
		conn.close()
		return
	}
	d.warm = conn
}

func (d *Database) isClosed() bool {
	select {
	case <-d.closing:
		return true
	default:
		return false
	}
}

// keepSaving rests for long enough that a large database spends a tenth of its time being saved.
func (d *Database) keepSaving() {
	for rest, seen := saveInterval, int64(0); ; {
		select {
		case <-d.closing:
			return
		case <-time.After(rest):
		}
		if count, began := d.statements.Load(), time.Now(); count != seen {
			if d.Save() == nil { // a failure is reported by the next save that someone waits for
				seen = count
			}
			rest = max(saveInterval, 10*time.Since(began))
		}
	}
}

// Save brings the file up to date with what is committed.
func (d *Database) Save() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.isClosed() {
		return nil
	}
	return d.update(true)
}

func (d *Database) update(write bool) (err error) {
	if !d.visited.Load() {
		return nil
	}
	conn := d.warm
	if d.warm = nil; conn == nil {
		if conn, err = d.template.cluster.inspect(d.name); err != nil {
			return err
		}
	}
	defer conn.close()
	now, err := takeSurvey(conn, d.saved)
	if isLocked(err) {
		return errors.New("an open transaction has a table locked; try again when it has ended")
	} else if err != nil || now.equals(d.saved) {
		return err
	}
	edits := editsAfter(d.earlier, d.template.start, now)
	if d.edits = edits; write {
		script, err := d.script(conn, now)
		if err == nil {
			err = d.file.write(edits, script...)
		}
		if err != nil {
			return err
		}
	}
	d.saved = now
	return nil
}

// script makes the database as a survey saw it. While only rows have changed, that is the template's
// script and the tables that were written, which spares each sandbox a pg_dump.
func (d *Database) script(conn *client, now *survey) ([][]byte, error) {
	if now.catalog != d.template.start.catalog {
		results, err := conn.query("SELECT pg_export_snapshot()")
		if err != nil {
			return nil, err
		}
		whole, err := d.template.cluster.dump(d.name, "--snapshot="+results[0].rows[0][0])
		return [][]byte{whole}, err
	}
	base, err := d.template.script()
	if err != nil {
		return nil, err
	}
	parts := [][]byte{base, []byte("SET session_replication_role = replica;\n")}
	for _, t := range now.writtenSince(d.template.start) {
		results, err := conn.query("COPY " + t.quoted + " TO STDOUT")
		if err != nil {
			return nil, err
		}
		// Row security that is forced on its owner would refuse both statements.
		const unforce, force = "ALTER TABLE %[1]s NO FORCE ROW LEVEL SECURITY;\n", "ALTER TABLE %[1]s FORCE ROW LEVEL SECURITY;\n"
		before, after := "DELETE FROM ONLY %[1]s;\nCOPY %[1]s FROM stdin;\n", []byte("\\.\n")
		if t.forcesSecurity {
			before, after = unforce+before, fmt.Appendf(after, force, t.quoted)
		}
		parts = append(parts, fmt.Appendf(nil, before, t.quoted), results[0].copied, after)
	}
	return append(parts, []byte(now.positions)), nil
}

// Use is what became of a database.
type Use struct {
	// Statements counts those since Open. Changes are all since the seed.
	Statements int
	Changes    []sim.Change
}

// Close drops the database, after saving it if it is to be kept. No client may be left.
func (d *Database) Close(keep bool) (Use, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	close(d.closing)
	c, err := d.template.cluster, d.cloned()
	if err == nil && d.abandoned.Load() {
		// A statement goes on without its client, and may hold locks or yet commit.
		_, err = c.admin("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = " + quoteText(d.name))
	}
	if err == nil {
		err = d.update(keep)
	}
	if d.warm != nil {
		d.warm.close()
	}
	d.server.dropping.Go(func() {
		if c.drop(d.name); d.resumed {
			c.drop(d.template.name)
		}
	})
	return Use{int(d.statements.Load()), changesOf(d.edits)}, err
}
