package files

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/helper"
)

const (
	// maxWatchedFolders leaves some of the host user's inotify watches to others.
	maxWatchedFolders = 4096

	watchedEvents = unix.IN_CREATE | unix.IN_MODIFY | unix.IN_DELETE | unix.IN_MOVE | unix.IN_ATTRIB | unix.IN_EXCL_UNLINK | unix.IN_ONLYDIR
)

type watcher struct {
	top       string
	recursive bool
	out       io.Writer
	fd        int
	folders   map[int]string // from top, by watch descriptor
	owners    names
	// draft is the one that was last moved away, and cookie ties that to its arrival.
	draft  string
	cookie uint32
}

func watch(top string, recursive bool, out io.Writer) error {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return helper.Fail(unix.EMFILE,
			"this machine has no room for another watch (fs.inotify.max_user_instances): %v", err)
	}
	w := watcher{top: top, recursive: recursive, out: out, fd: fd, folders: map[int]string{}, owners: names{}}
	if err = w.add(".", false); err == nil {
		err = sendFolder(top, out)
	}
	events := os.NewFile(uintptr(fd), "inotify")
	go func() {
		<-helper.Abandoned()
		events.Close()
	}()
	for buffer := make([]byte, 64<<10); err == nil && len(w.folders) > 0; {
		var n int
		n, err = events.Read(buffer)
		for rest := buffer[:n]; err == nil && len(rest) > 0; {
			var event unix.InotifyEvent
			size, _ := binary.Decode(rest, binary.NativeEndian, &event) // the kernel writes whole events
			end := size + int(event.Len)
			err, rest = w.handle(event, string(bytes.TrimRight(rest[size:end], "\x00"))), rest[end:]
		}
	}
	return err
}

// add watches a folder. What a new one holds already was made too soon to be heard of, so it is announced.
func (w *watcher) add(name string, isNew bool) error {
	path := filepath.Join(w.top, name)
	if len(w.folders) == maxWatchedFolders {
		return helper.Fail(unix.EFBIG, "%s has more than the limit of %d folders; watch a part of it", w.top,
			maxWatchedFolders)
	}
	descriptor, err := unix.InotifyAddWatch(w.fd, path, watchedEvents)
	if err != nil && (name == "." || errors.Is(err, unix.ENOSPC)) {
		return &fs.PathError{Op: "watch", Path: path, Err: err}
	} else if err != nil {
		return nil //nolint:nilerr // it has gone again, or is closed to the agent
	}
	if w.folders[descriptor] = name; !w.recursive {
		return nil
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		child := filepath.Join(name, entry.Name())
		if strings.HasPrefix(entry.Name(), ownPrefix) {
			continue
		}
		if isNew {
			err = w.report(child, Created)
		}
		if err == nil && entry.IsDir() {
			err = w.add(child, isNew)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// forget stops watching a folder that has moved, and those in it.
func (w *watcher) forget(name string) {
	for descriptor, folder := range w.folders {
		if strings.HasPrefix(folder+"/", name+"/") {
			_, _ = unix.InotifyRmWatch(w.fd, uint32(descriptor)) // it may be gone already
			delete(w.folders, descriptor)
		}
	}
}

func (w *watcher) handle(event unix.InotifyEvent, base string) error {
	has := func(mask uint32) bool { return event.Mask&mask != 0 }
	folder, known := w.folders[int(event.Wd)]
	name := filepath.Join(folder, base)
	switch {
	case has(unix.IN_Q_OVERFLOW):
		return helper.Fail(unix.EOVERFLOW,
			"changes in %s came faster than they were read, and some were lost; list it and watch again", w.top)
	case has(unix.IN_IGNORED):
		delete(w.folders, int(event.Wd))
	case !known || base == "", has(unix.IN_ATTRIB|unix.IN_MODIFY) && isNamelessDraft(filepath.Join(w.top, name)):
	case strings.HasPrefix(base, ownPrefix):
		if has(unix.IN_MOVED_FROM) {
			w.draft, w.cookie = base, event.Cookie
		}
	case has(unix.IN_MOVED_TO) && !has(unix.IN_ISDIR) && event.Cookie == w.cookie:
		if strings.HasPrefix(w.draft, draftOfNew) {
			return errors.Join(w.report(name, Created), w.report(name, Written))
		}
		return w.report(name, Written)
	case has(unix.IN_CREATE | unix.IN_MOVED_TO):
		if has(unix.IN_ISDIR) && w.recursive {
			return errors.Join(w.report(name, Created), w.add(name, true))
		}
		return w.report(name, Created)
	case has(unix.IN_MOVED_FROM):
		w.forget(name)
		return w.report(name, Renamed)
	case has(unix.IN_MODIFY):
		return w.report(name, Written)
	case has(unix.IN_DELETE):
		return w.report(name, Removed)
	case has(unix.IN_ATTRIB):
		return w.report(name, Chmod)
	}
	return nil
}

// isNamelessDraft knows the name that the kernel makes up for one.
func isNamelessDraft(path string) bool {
	return strings.HasPrefix(filepath.Base(path), "#") && unix.Access(path, unix.F_OK) != nil
}

func (w *watcher) report(name string, change Change) error {
	event, path := Event{Name: name, Change: change}, filepath.Join(w.top, name)
	if info, err := os.Lstat(path); err == nil && change != Removed && change != Renamed {
		event.Entry = new(w.owners.describe(path, info))
	}
	return helper.Send(w.out, event)
}
