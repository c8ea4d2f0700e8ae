package postgres

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
)

// template is a loaded seed. Its role has its name, can't log in once it is loaded, and owns all that is in it.
type template struct {
	cluster *cluster
	name    string
	start   *survey
	// script makes the same rows again, which a seed that calls now() or random() wouldn't.
	script func() ([]byte, error)
	// entered is held while someone is connected, as PostgreSQL can't clone it then.
	entered sync.RWMutex
}

func (c *cluster) newTemplate(path, script string) (*template, error) {
	t := &template{cluster: c, name: c.newName("seed")}
	t.script = sync.OnceValues(func() ([]byte, error) {
		t.entered.Lock()
		defer t.entered.Unlock()
		return c.dump(t.name)
	})
	err := c.create(t.name, "template0", "")
	if err == nil {
		_, err = c.admin(fmt.Sprintf("ALTER DATABASE %s OWNER TO %[1]s; GRANT %s TO %[1]s", t.name, loaders))
	}
	if err == nil {
		err = t.fill(path, script)
	}
	if err == nil {
		// An owner could drop or rename it, and each agent is a member of this role.
		_, err = c.admin(fmt.Sprintf("ALTER DATABASE %s OWNER TO %s; REVOKE %s FROM %[1]s; ALTER ROLE %[1]s NOLOGIN",
			t.name, superuser, loaders))
	}
	if err == nil {
		err = t.takeStock()
	}
	if err != nil {
		c.drop(t.name)
		return nil, err
	}
	return t, nil
}

func (t *template) takeStock() error {
	conn, err := t.cluster.inspect(t.name)
	if err != nil {
		return err
	}
	defer conn.leave()
	t.start, err = takeSurvey(conn, &survey{})
	return err
}

// inspector is the role that reads a database for Sandpit. Reading may run the agent's functions, so it is
// no superuser and can't write.
func inspector(database string) string { return database + "_reader" }

// create makes a database, the role that may enter it, and its inspector.
func (c *cluster) create(name, from, roleOptions string) error {
	if _, err := c.admin(fmt.Sprintf("CREATE DATABASE %s TEMPLATE %s STRATEGY file_copy", name, from)); err != nil {
		return err
	}
	_, err := c.admin(fmt.Sprintf(`CREATE ROLE %s LOGIN %s; GRANT ALL ON DATABASE %[1]s TO %[1]s;
		CREATE ROLE %[3]s LOGIN BYPASSRLS IN ROLE %[1]s, pg_read_all_data`, name, roleOptions, inspector(name)))
	return err
}

// drop only frees memory, which the server's end does too.
func (c *cluster) drop(name string) {
	if _, err := c.admin("DROP DATABASE IF EXISTS " + name + " (FORCE)"); err == nil {
		_, _ = c.admin("DROP ROLE IF EXISTS " + inspector(name) + ", " + name)
	}
}

// inspect connects as a database's inspector, whose transactions each see one moment.
func (c *cluster) inspect(database string) (*client, error) {
	return c.connect(inspector(database), database, map[string]string{
		"search_path": "pg_catalog", "lock_timeout": "3s", "statement_timeout": "5min",
		"max_parallel_workers_per_gather": "0",
		"default_transaction_read_only":   "on", "default_transaction_isolation": "repeatable read",
	})
}

// dump returns a script that makes the database again.
func (c *cluster) dump(database string, options ...string) ([]byte, error) {
	var script cappedBuffer
	err := c.run(nil, &script, "pg_dump", append(options, "--host=127.0.0.1", "--username="+inspector(database),
		"--no-owner", "--no-acl", "--no-publications", "--no-subscriptions", "--lock-wait-timeout=3s", database)...)
	return script.text.Bytes(), err
}

type cappedBuffer struct{ text bytes.Buffer }

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxResultBytes {
		return 0, errors.New("the database holds more than 1 GiB, which is too much to save")
	}
	return b.text.Write(p)
}
