package history

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
)

// collect copies what a sandbox has changed into the project's folder. One that has ended passes on its deletions too.
func (s Store) collect(sandbox string, ended bool) error {
	note := filepath.Join(s.Loans, sandbox)
	var lent loan
	if err := atomicfile.ReadJSON(note, &lent); err != nil {
		return err
	}
	home, err := os.OpenRoot(lent.Home)
	if errors.Is(err, fs.ErrNotExist) {
		return os.Remove(note)
	} else if err != nil {
		return err
	}
	defer home.Close()
	own, err := home.OpenRoot(s.Folder + "/.")
	if err != nil {
		return nil //nolint:nilerr // the agent has removed it, which deletes nothing of the project's
	}
	defer own.Close()
	kept, err := os.OpenRoot(s.Kept)
	if err != nil {
		return err
	}
	defer kept.Close()

	now, room := list(own), int64(maxSaved)
	for name, file := range now {
		if file != lent.Files[name] && file.Size <= room {
			room -= file.Size
			// A name that the agent made unreadable, or that is a folder in the project's, is passed over.
			if err := keep(own, kept, name, file, sandbox); errors.Is(err, syscall.ENOSPC) {
				return fmt.Errorf("keep the conversation: %w", err)
			}
		}
	}
	for name, file := range lent.Files {
		if _, there := now[name]; ended && !there && stampOf(kept, name) == file {
			_ = kept.Remove(name) // another sandbox may have been first
		}
	}
	return nil
}

func stampOf(root *os.Root, name string) stamp {
	info, err := root.Lstat(name)
	if err != nil {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}
}

// keep saves one file. Where two sandboxes have gone on with one conversation, the later to end gives its
// branch a new id, so that both can be resumed. Of any other file, the newer version is kept.
func keep(own, kept *os.Root, name string, file stamp, sandbox string) error {
	there := stampOf(kept, name)
	id := regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`).FindString(path.Base(name))
	if id == "" || path.Ext(name) != ".jsonl" || there == file ||
		startAlike(own, kept, name, min(there.Size, file.Size)) {
		if there == file || there.Time > file.Time && there.Size >= file.Size {
			return nil
		}
		return copyFile(own, name, kept, name, file, nil)
	}
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(id+sandbox)))
	branch := id[:len(id)-12] + sum[:12]
	return copyFile(own, name, kept, strings.Replace(name, id, branch, 1), file, func(text []byte) []byte {
		return bytes.ReplaceAll(text, []byte(id), []byte(branch))
	})
}

func startAlike(a, b *os.Root, name string, size int64) bool {
	sum := func(root *os.Root) string {
		hash := sha256.New()
		if file, err := openRegular(root, name); err == nil {
			_, _ = io.CopyN(hash, file, size) // a failure gives another sum
			file.Close()
		}
		return string(hash.Sum(nil))
	}
	return size == 0 || sum(a) == sum(b)
}

// openRegular doesn't wait for a pipe that a running agent has put in a file's place.
func openRegular(root *os.Root, name string) (*os.File, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, fs.ErrNotExist
	}
	return file, nil
}

// copyFile replaces a file at once, and keeps its time, by which agents find the latest conversation.
func copyFile(from *os.Root, name string, to *os.Root, target string, file stamp, edit func([]byte) []byte) error {
	source, err := openRegular(from, name)
	if err != nil {
		return err
	}
	defer source.Close()
	content := io.LimitReader(source, file.Size)
	if edit != nil {
		text, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		content = bytes.NewReader(edit(text))
	}
	temporary := seeded + rand.Text()
	copied, err := to.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = to.Remove(temporary) }() // it is gone after a success
	_, err = io.Copy(copied, content)
	when := time.Unix(0, file.Time)
	err = errors.Join(err, copied.Close(), to.Chtimes(temporary, when, when), to.MkdirAll(path.Dir(target), 0o700))
	if err != nil {
		return err
	}
	return to.Rename(temporary, target)
}
