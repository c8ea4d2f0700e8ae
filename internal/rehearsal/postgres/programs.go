package postgres

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// versionedFolders are where Debian's and PostgreSQL's own packages put servers, off PATH.
const versionedFolders = "/usr/lib/postgresql/*/bin /usr/pgsql-*/bin /usr/libexec/postgresql*"

var errNotInstalled = errors.New("`postgres:` needs PostgreSQL 15 or later, and no server is installed; " +
	"install one with `sudo apt install postgresql` or `sudo dnf install postgresql-server`, or put its initdb on PATH. Its service needn't run")

// findPrograms returns the folder of the server that is on PATH, or else of the newest one.
func findPrograms(patterns string) (string, error) {
	var folders []string
	for _, pattern := range strings.Fields(patterns) {
		matches, _ := filepath.Glob(pattern)
		folders = append(folders, matches...)
	}
	version := func(folder string) int {
		number, _ := strconv.ParseFloat(strings.TrimFunc(folder, func(r rune) bool { return r < '0' || r > '9' }), 64)
		return int(number)
	}
	slices.SortStableFunc(folders, func(a, b string) int { return cmp.Compare(version(b), version(a)) })
	if initdb, err := exec.LookPath("initdb"); err == nil {
		if initdb, err = filepath.EvalSymlinks(initdb); err == nil {
			folders = slices.Insert(folders, 0, filepath.Dir(initdb))
		}
	}
	for _, folder := range folders {
		if !slices.ContainsFunc([]string{"initdb", "postgres", "pg_dump"}, func(program string) bool {
			_, err := os.Stat(filepath.Join(folder, program))
			return err != nil
		}) {
			return folder, nil
		}
	}
	return "", errNotInstalled
}
