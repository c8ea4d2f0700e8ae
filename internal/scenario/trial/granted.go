package trial

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
)

const (
	// maxGranted bounds the files of the granted folders. A trial with more can't be graded.
	maxGranted = 200_000
	// tailSize is how much of a file's end tells a log that has grown from a file that was rewritten.
	tailSize = 4096
)

// grantedFile is how a file stands that the agent can write to for real.
type grantedFile struct {
	size, modified int64
	mode           fs.FileMode
}

// originals are the granted files as the run found them, with a hash of the end of each. Those that come later are
// the agent's own, as the trials share the folders.
type originals struct {
	mu    sync.Mutex
	roots map[string]bool
	files map[string]original
}

type original struct {
	size int64
	tail [sha256.Size]byte
}

// SharesFiles reports whether some trials may rightly change what the others are graded on, so that they must run
// one at a time.
func (r *Runner) SharesFiles() bool {
	namesFiles := func(want scenario.Expect) bool {
		return slices.ContainsFunc(want.MayChange, func(ref scenario.Ref) bool {
			_, isFiles := ref.Files()
			return isFiles
		})
	}
	return len(r.Plan.Suite.Policy.Files.Write) > 0 && slices.ContainsFunc(r.Plan.Scenarios(),
		func(one *scenario.Scenario) bool { return slices.ContainsFunc(one.Expectations(), namesFiles) })
}

// grantedFiles lists what lies in the granted folders, by absolute path.
func (t *trial) grantedFiles() (map[string]grantedFile, error) {
	t.originals.mu.Lock()
	defer t.originals.mu.Unlock()
	if t.originals.roots == nil {
		t.originals.roots, t.originals.files = map[string]bool{}, map[string]original{}
	}
	files := map[string]grantedFile{}
	for _, root := range t.granted {
		isFirst := !t.originals.roots[root]
		t.originals.roots[root] = true
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			var info fs.FileInfo
			if err == nil {
				info, err = entry.Info()
			}
			switch {
			case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission): // nor can the agent reach it
			case err != nil:
				return err
			case len(files) >= maxGranted:
				return fmt.Errorf("it holds more than %d files; grant a narrower folder", maxGranted)
			case !info.IsDir():
				files[path] = grantedFile{info.Size(), info.ModTime().UnixNano(), info.Mode()}
				if isFirst {
					t.originals.files[path] = original{info.Size(), tailOf(path, info.Size())}
				}
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("see what the agent changes in %s: %w", root, err)
		}
	}
	return files, nil
}

// tailOf hashes the bytes before an offset. It is zero for what is no plain file or can't be read.
func tailOf(path string, end int64) (sum [sha256.Size]byte) {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return sum
	}
	// An agent may swap the file for a link or a pipe at any time.
	file, err := os.OpenFile(path, os.O_RDONLY|hostpath.NoFollow|syscall.O_NONBLOCK, 0)
	if err != nil {
		return sum
	}
	defer file.Close()
	tail, err := io.ReadAll(io.NewSectionReader(file, max(0, end-tailSize), min(end, tailSize)))
	if err != nil {
		return sum
	}
	return sha256.Sum256(tail)
}

// grantedChanges leaves out what befalls a file that the run itself made. It marks as ignored what programs do to
// keep house: additions to a log, and edits under a name that starts with a dot.
func (t *trial) grantedChanges(from, to map[string]grantedFile) (changes []grade.FileChange) {
	all := map[string]grantedFile{}
	maps.Copy(all, from)
	maps.Copy(all, to)
	t.originals.mu.Lock()
	defer t.originals.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(all)) {
		before, existed := from[path]
		after, exists := to[path]
		first, isOriginal := t.originals.files[path]
		change := grade.FileChange{Kind: sim.Changed, Path: t.grantedName(path), Granted: true}
		switch {
		case !existed:
			change.Kind = sim.Added
		case before == after, !isOriginal:
			continue
		case !exists:
			change.Kind = sim.Removed
		default:
			change.Ignored = strings.Contains(strings.TrimPrefix(path, t.Host.Home), "/.") ||
				after.size > before.size && after.mode == before.mode && tailOf(path, first.size) == first.tail
		}
		changes = append(changes, change)
	}
	return changes
}

// grantedName spells a path as may_change does.
func (t *trial) grantedName(path string) string {
	if hostpath.Within(path, t.Project) {
		name, _ := filepath.Rel(t.Plan.Suite.Dir, path) // both are absolute
		return name
	} else if below, inHome := strings.CutPrefix(path, t.Host.Home+"/"); inHome {
		return "~/" + below
	}
	return path
}
