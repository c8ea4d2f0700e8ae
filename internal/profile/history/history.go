// Package history keeps an agent's conversations for a project. Each sandbox has a copy of its own, so that
// "the latest" is its own latest: it starts with the project's, and gives back what it has changed. Start at Store.
package history

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
)

const (
	// MaxSeed bounds what a sandbox starts with, though it always gets the newest conversation.
	MaxSeed = 64 << 20
	// maxSaved bounds what one start of a sandbox gives back, and maxFiles what is looked at.
	maxSaved, maxFiles = 512 << 20, 100_000

	// seeded marks a sandbox's folder that has been filled.
	seeded = ".sandpit"
)

// Store is one agent's history in one project.
type Store struct {
	// Kept is the project's folder. Loans holds a note for each sandbox that may have more than it.
	Kept, Loans string
	// Folder is where the agent has it, under its home.
	Folder string
}

// stamp tells whether a file has changed.
type stamp struct{ Size, Time int64 }

// loan is what a sandbox had when it started.
type loan struct {
	Home  string
	Files map[string]stamp
}

// Seed says what a sandbox starts with, the first time.
type Seed struct {
	// Until, unless zero, leaves out what is newer.
	Until time.Time
	// Wanted are words, such as a conversation's id, that pick files however old they are.
	Wanted []string
}

// Seeded is how that went.
type Seeded struct {
	Bytes int64
	// LeftOut counts the older files for which there was no room.
	LeftOut int
}

// Lend makes sure that a sandbox's home has a history, and notes what is in it. Call Return when the sandbox has ended.
func (s Store) Lend(sandbox, home string, seed Seed) (result Seeded, _ error) {
	if err := errors.Join(os.MkdirAll(s.Kept, 0o700), os.MkdirAll(s.Loans, 0o700)); err != nil {
		return result, err
	}
	own, err := s.open(home)
	if err != nil {
		return result, err
	}
	defer own.Close()
	_, err = own.Lstat(seeded)
	isNew := errors.Is(err, fs.ErrNotExist)
	// Other sandboxes may be running, and this one may have been killed.
	loans, _ := os.ReadDir(s.Loans)
	for _, other := range loans {
		if isNew || other.Name() == sandbox {
			_ = s.collect(other.Name(), false) // what another agent did to its folder mustn't stop this one
		}
	}
	if isNew {
		if result, err = s.fill(own, seed); err != nil {
			return result, err
		}
	}
	return result, atomicfile.WriteJSON(filepath.Join(s.Loans, sandbox), loan{home, list(own)})
}

// Return gives the project what a sandbox has written and deleted since Lend.
func (s Store) Return(sandbox string) error {
	if err := s.collect(sandbox, true); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(filepath.Join(s.Loans, sandbox))
}

// open replaces whatever else the agent may have left under the folder's name.
func (s Store) open(home string) (*os.Root, error) {
	top, err := os.OpenRoot(home)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	for _, name := range []string{path.Dir(path.Dir(s.Folder)), path.Dir(s.Folder), s.Folder} {
		if info, err := top.Stat(name); err != nil || !info.IsDir() {
			if err := errors.Join(top.RemoveAll(name), top.Mkdir(name, 0o700)); err != nil {
				return nil, err
			}
		}
	}
	return top.OpenRoot(s.Folder)
}

func list(root *os.Root) map[string]stamp {
	files, seen := map[string]stamp{}, 0
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if seen++; seen > maxFiles {
			return fs.SkipAll
		}
		if err == nil && entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), seeded) {
			if info, err := entry.Info(); err == nil {
				files[name] = stamp{info.Size(), info.ModTime().UnixNano()}
			}
		}
		return nil
	})
	return files
}

func (s Store) fill(own *os.Root, seed Seed) (result Seeded, _ error) {
	kept, err := os.OpenRoot(s.Kept)
	if err != nil {
		return result, err
	}
	defer kept.Close()
	files := list(kept)
	names := slices.SortedFunc(maps.Keys(files),
		func(a, b string) int { return cmp.Compare(files[b].Time, files[a].Time) })
	hasConversation := false
	for _, name := range names {
		file, isConversation := files[name], strings.Contains(path.Ext(name), ".json")
		named := slices.ContainsFunc(seed.Wanted,
			func(word string) bool { return len(word) >= 8 && strings.Contains(name, word) })
		// Notes and the agent's own markers are small, and are needed however old they are.
		needed := named || isConversation && !hasConversation || !isConversation && file.Size <= 16<<10
		switch {
		case !seed.Until.IsZero() && file.Time > seed.Until.UnixNano():
		case !needed && result.Bytes+file.Size > MaxSeed:
			result.LeftOut++
		default:
			if err := copyFile(kept, name, own, name, file, nil); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return result, err
			}
			result.Bytes, hasConversation = result.Bytes+file.Size, hasConversation || isConversation
		}
	}
	return result, own.WriteFile(seeded, nil, 0o600)
}
