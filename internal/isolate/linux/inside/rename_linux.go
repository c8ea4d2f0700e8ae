package inside

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Rootless overlayfs can't rename a folder that a lower layer has, and answers EXDEV. So before such
// a rename runs, init replaces the folder with an equal one that only the upper layer has.

const maxRebuildDepth = 512

// makeMovable leaves any failure for the rename itself to report.
func (w *watcher) makeMovable(asked callerPath) {
	path := strings.TrimRight(asked.forInit(), "/")
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_TYPE, &stat) != nil ||
		stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return
	}
	dir, name := split(path)
	parent, err := unix.Open(dir+"/", unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(parent)
	// The descriptor, not the path, is what is checked and used: init must touch nothing but staged files.
	if id, err := mountID(parent, ""); err != nil || !slices.Contains(w.overlays, id) || name == "." || name == ".." {
		return
	}
	w.rebuilding.Lock()
	defer w.rebuilding.Unlock()
	if isStuck(parent, name) {
		_ = rebuild(parent, name, 0)
	}
}

func (w *watcher) waitForRebuild() {
	w.rebuilding.Lock()
	defer w.rebuilding.Unlock()
}

// isStuck asks by a rename that can't succeed, onto a folder that isn't empty. EXDEV is checked for first.
func isStuck(parent int, name string) bool {
	decoy := tempName(".sandpit-decoy-")
	fd, err := makeDir(parent, decoy)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	stuck := unix.Mknodat(fd, "full", unix.S_IFREG, 0) == nil &&
		errors.Is(unix.Renameat(parent, name, parent, decoy), unix.EXDEV)
	return errors.Join(unix.Unlinkat(fd, "full", 0), unix.Unlinkat(parent, decoy, unix.AT_REMOVEDIR)) == nil && stuck
}

// rebuild moves a folder's entries into a new folder, which then takes its place. On failure it moves them back.
func rebuild(parent int, name string, depth int) (err error) {
	if depth > maxRebuildDepth {
		return unix.ELOOP
	}
	old, err := openDir(parent, name)
	if err != nil {
		return err
	}
	listing := os.NewFile(uintptr(old), name)
	defer listing.Close()
	var before unix.Stat_t
	if err := unix.Fstat(old, &before); err != nil {
		return err
	}
	entries, err := listing.Readdirnames(0)
	if err != nil {
		return err
	}
	// If init is killed, this link tells the workspace where the entries belong.
	temp := tempName(".sandpit-rename-")
	if err := unix.Symlinkat(name, parent, temp+".from"); err != nil {
		return err
	}
	defer unix.Unlinkat(parent, temp+".from", 0) //nolint:errcheck // the workspace removes one that is left
	fresh, err := makeDir(parent, temp)
	if err != nil {
		return err
	}
	defer unix.Close(fresh)
	var moved []string
	defer func() {
		if err != nil {
			for _, entry := range moved {
				err = errors.Join(err, move(fresh, old, entry))
			}
			err = errors.Join(err, unix.Unlinkat(parent, temp, unix.AT_REMOVEDIR))
		}
	}()
	for _, entry := range entries {
		if err = move(old, fresh, entry); errors.Is(err, unix.EXDEV) {
			if err = rebuild(old, entry, depth+1); err == nil {
				err = move(old, fresh, entry)
			}
		}
		if err != nil {
			return err
		}
		moved = append(moved, entry)
	}
	if err := unix.Fchmod(fresh, before.Mode&0o7777); err != nil {
		return err
	}
	if err := unix.UtimesNanoAt(parent, temp, []unix.Timespec{before.Atim, before.Mtim},
		unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	return unix.Renameat(parent, temp, parent, name)
}

func move(from, to int, name string) error {
	return unix.Renameat2(from, name, to, name, unix.RENAME_NOREPLACE)
}

func tempName(prefix string) string { return prefix + strconv.FormatInt(time.Now().UnixNano(), 36) }

func makeDir(parent int, name string) (int, error) {
	if err := unix.Mkdirat(parent, name, 0o700); err != nil {
		return -1, err
	}
	return openDir(parent, name)
}

func openDir(parent int, name string) (int, error) {
	return unix.Openat2(parent, name, &unix.OpenHow{
		Flags:   unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV,
	})
}
