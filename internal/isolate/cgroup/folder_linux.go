package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/filelock"
)

const folderPrefix = "sandpit-"

// folder is a group's part in one hierarchy. Its supervisor keeps it locked, which
// tells it from one that was left behind, whatever pid namespace each runs in.
type folder struct {
	dir, parent string
	v2          bool
	needed      []string
	held        filelock.Lock
}

func makeFolder(p place, name string) (*folder, error) {
	dir := filepath.Join(p.dir, name)
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, fmt.Errorf("make a cgroup: %w", err)
	}
	held, err := lock(dir, 0)
	if err != nil {
		return nil, errors.Join(err, unix.Rmdir(dir))
	}
	return &folder{dir: dir, parent: p.dir, v2: p.v2, needed: p.needed, held: held}, nil
}

func (f *folder) remove(wait time.Duration) error {
	defer f.held.Close()
	var err error
	poll(wait, func() bool {
		err = unix.Rmdir(f.dir)
		return !errors.Is(err, unix.EBUSY)
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("remove the cgroup %s: %w; a later run removes it once it is empty", f.dir, err)
	}
	return nil
}

// Sweep removes the empty groups that killed supervisors left below this process's own.
func Sweep() {
	for _, dir := range groupsOf("self") {
		sweep(strings.TrimSuffix(dir, "/"+callersLeaf))
	}
}

// sweep removes the groups in dir that nobody holds. The kernel refuses for one with processes.
func sweep(dir string) {
	placeLock, err := lockPlace(dir, 100*time.Millisecond)
	if err != nil {
		return
	}
	defer placeLock.Close()
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), folderPrefix) || strings.Contains(entry.Name(), ".") {
			continue
		}
		if held, err := lock(filepath.Join(dir, entry.Name()), 0); err == nil {
			_ = unix.Rmdir(held.Name())
			held.Close()
		}
	}
}

func lockPlace(dir string, wait time.Duration) (filelock.Lock, error) {
	return lock(filepath.Join(dir, "cgroup.procs"), wait)
}

func lock(path string, wait time.Duration) (held filelock.Lock, err error) {
	poll(wait, func() bool {
		held, err = filelock.Take(path, filelock.TryExclusive)
		return !errors.Is(err, filelock.ErrHeld)
	})
	if errors.Is(err, filelock.ErrHeld) {
		err = fmt.Errorf("%w; `lslocks` shows which", err)
	}
	return held, err
}

func move(pid int, dir string) error {
	procs := filepath.Join(dir, "cgroup.procs")
	if err := write(procs, strconv.Itoa(pid)); err != nil {
		return fmt.Errorf("move process %d into its cgroup: %w", pid, err)
	}
	if !slices.Contains(strings.Fields(read(procs)), strconv.Itoa(pid)) {
		return fmt.Errorf("process %d ended before it was in %s", pid, dir)
	}
	return nil
}

func (f *folder) number(file string) int64 {
	n, _ := strconv.ParseInt(read(filepath.Join(f.dir, file)), 10, 64)
	return n
}

// field reads one number from a file of "key value" lines.
func (f *folder) field(file, key string) int64 {
	for line := range strings.Lines(read(filepath.Join(f.dir, file))) {
		if value, ok := strings.CutPrefix(line, key+" "); ok {
			n, _ := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
			return n
		}
	}
	return 0
}

// read gives "" for a file that this kernel lacks.
func read(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}

func write(path, value string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}
