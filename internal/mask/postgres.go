package mask

import (
	"cmp"
	"errors"
	"io"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/sandpit-project/sandpit/internal/mask/sqldump"
)

// IsDatabaseURL reports whether an input names a PostgreSQL database rather than a file.
func IsDatabaseURL(input string) bool {
	return strings.HasPrefix(input, "postgres://") || strings.HasPrefix(input, "postgresql://")
}

// postgresSource reads a database through pg_dump, which knows every kind of schema object and
// reads in one read-only transaction. The unmasked dump never reaches the disk.
type postgresSource struct {
	address, password string
	root              *field
}

func openPostgres(input string, all *fields) (source, error) {
	address, err := url.Parse(input)
	if err != nil {
		return nil, errors.New("the database address isn't a URL; spell it postgres://USER@HOST/DATABASE, with " +
			"special characters percent-encoded")
	}
	if _, err := exec.LookPath("pg_dump"); err != nil {
		return nil, errors.New("masking a PostgreSQL database needs pg_dump; install the PostgreSQL client " +
			"(postgresql-client)")
	}
	// Other users can read a command line, so the password goes by the environment.
	password, has := address.User.Password()
	if has {
		address.User = url.User(address.User.Username())
		input = address.String()
	}
	return postgresSource{input, password, all.group("database")}, nil
}

func (s postgresSource) name() string { return s.root.group }

func (s postgresSource) at(path string) source {
	return textSource{path: path, root: s.root, encoding: encoding.Nop, format: dumpFormat(sqldump.PostgreSQL, false)}
}

func (s postgresSource) walk(p *pass, output string) error {
	dump := exec.CommandContext(p.ctx, "pg_dump", "--no-owner", "--no-privileges", "--no-password", "--no-blobs",
		"--no-subscriptions", "--encoding=UTF8", "--dbname="+s.address)
	if s.password != "" {
		dump.Env = append(os.Environ(), "PGPASSWORD="+s.password)
	}
	var complaint strings.Builder
	dump.Stderr = &complaint
	in, err := dump.StdoutPipe()
	if err != nil {
		return err
	}
	if err := dump.Start(); err != nil {
		return err
	}
	err = writeText(output, encoding.Nop, func(out io.Writer) error {
		return dumpFormat(sqldump.PostgreSQL, false)(p, s.root, in, out)
	})
	in.Close()
	if failure := dump.Wait(); failure != nil && err == nil {
		return errors.New(cmp.Or(strings.TrimSpace(complaint.String()), "pg_dump: "+failure.Error()))
	}
	return err
}
