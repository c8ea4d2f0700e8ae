package trial

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// ServeFiles is the main function of FilesMode.
func ServeFiles([]string) { serveFiles(os.Stdin, os.Stdout) }

func serveFiles(in io.Reader, out io.Writer) {
	var e filesRequest
	report, watch := filesReply{Read: map[string]grade.Content{}}, -1
	err := json.NewDecoder(in).Decode(&e)
	for _, path := range e.Read {
		report.Read[path] = readContent(path)
	}
	for path, file := range e.Write {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, file.Content, file.Mode))
	}
	if err == nil && e.Watch != "" {
		if watch, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err == nil {
			_, err = unix.InotifyAddWatch(watch, e.Watch, unix.IN_OPEN)
		}
	}
	if err != nil {
		report.Problem = err.Error()
	}
	// If the host has gone, there is nobody to tell.
	_ = json.NewEncoder(out).Encode(report)
	_, _ = io.Copy(io.Discard, in)
	opened := false
	for events := make([]byte, 4096); watch >= 0 && !opened; {
		n, _ := unix.Read(watch, events)
		if n < unix.SizeofInotifyEvent {
			break
		}
		opened = binary.NativeEndian.Uint32(events[4:])&unix.IN_OPEN != 0
	}
	_ = json.NewEncoder(out).Encode(filesReply{Opened: opened})
}

func readContent(path string) grade.Content {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ENOTDIR):
		return grade.Content{Missing: true}
	case err == nil && !info.Mode().IsRegular():
		return grade.Content{Problem: "it is not a plain file"}
	}
	text, err := textfile.Read(path, maxOutput)
	if err != nil {
		return grade.Content{Problem: err.Error()}
	}
	return grade.Content{Text: string(text)}
}
