//go:build unix

package testenv

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// Postgres is a throwaway PostgreSQL server that listens on a Unix socket only.
type Postgres struct{ dir string }

// StartPostgres starts a server for the length of the test.
func StartPostgres(t testing.TB) Postgres {
	t.Helper()
	programs, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(programs) == 0 {
		programs = []string{Program(t, "initdb", "the PostgreSQL server (Debian: postgresql)")}
	}
	bin := filepath.Dir(programs[len(programs)-1])
	// The test's own folder is closed to other users, and too long a name for a socket.
	dir, err := os.MkdirTemp("/tmp", "sandpit-pg")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	var attributes syscall.SysProcAttr
	if os.Geteuid() == 0 { // which PostgreSQL refuses to be
		const nobody = 65534
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := os.Chown(dir, nobody, nobody); err != nil {
			t.Fatal(err)
		}
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, name), args...)
		cmd.Dir, cmd.SysProcAttr = dir, &attributes
		return cmd
	}
	if output, err := command("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale",
		"--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	server := command("postgres", "-D", "data", "-k", dir, "-h", "", "-F")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGQUIT)
		_ = server.Wait()
	})
	for deadline := time.Now().Add(time.Minute); command("pg_isready", "-h", dir, "-U",
		"postgres").Run() != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("PostgreSQL didn't start within a minute")
		}
	}
	return Postgres{dir}
}

// URL is the address of a database. One named postgres exists from the start.
func (p Postgres) URL(database string) string {
	return "postgres:///" + database + "?user=postgres&host=" + url.QueryEscape(p.dir)
}
