//go:build unix

package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// MariaDB is a throwaway MariaDB server that listens on a Unix socket only.
type MariaDB struct{ socket string }

// StartMariaDB starts a server for the length of the test.
func StartMariaDB(t testing.TB) MariaDB {
	t.Helper()
	install, program := Program(t, "mariadb-install-db", "mariadb-server"), "/usr/sbin/mariadbd"
	if found, err := exec.LookPath("mariadbd"); err == nil {
		program = found
	}
	// The test's own folder is too long a name for a socket.
	dir, err := os.MkdirTemp("/tmp", "sandpit-maria")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	common := []string{"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--innodb-log-file-size=8M",
		"--innodb-flush-method=nosync"}
	if output, err := exec.Command(install, append(common, "--skip-test-db",
		"--auth-root-authentication-method=normal")...).CombinedOutput(); err != nil {
		t.Fatalf("mariadb-install-db: %v\n%s", err, output)
	}
	m := MariaDB{filepath.Join(dir, "socket")}
	if common = append(common, "--socket="+m.socket, "--skip-networking"); os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	server := exec.Command(program, common...)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	for deadline := time.Now().Add(time.Minute); exec.Command("mariadb",
		m.Args("-e", "SELECT 1")...).Run() != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("MariaDB didn't start within a minute")
		}
	}
	return m
}

// Args are those of a client that connects to the server, followed by more.
func (m MariaDB) Args(more ...string) []string {
	return append([]string{"--no-defaults", "--socket=" + m.socket, "--user=root", "--default-character-set=utf8mb4"},
		more...)
}
