package inside

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/isolate/linux/wire"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

const (
	maxTracedArgs = 64
	// Once this many missing paths are remembered, init forgets them and may report one again.
	maxRemembered = 20_000
)

// trace reports a program that is about to start, or a path that isn't there.
func (w *watcher) trace(why purpose, asked callerPath, c caller) {
	var stat unix.Stat_t
	err := unix.Stat(asked.forInit(), &stat)
	missing := errors.Is(err, unix.ENOENT)
	if !missing && (why != executing || err != nil) {
		return
	}
	path := asked.path
	if !strings.HasPrefix(path, "/") {
		start, err := os.Readlink(asked.start)
		if err != nil {
			return
		}
		path = start + "/" + path
	}
	switch {
	case path == spec.SelfPath, missing && (w.reported[path] || strings.HasPrefix(path, "/proc/")):
	case missing:
		if len(w.reported)%maxRemembered == 0 {
			w.reported = map[string]bool{}
		}
		w.reported[path] = true
		send(w.host, wire.Reply{Trace: &spec.Trace{Path: path}}, nil)
	default:
		send(w.host, wire.Reply{Trace: &spec.Trace{Path: path, Args: c.readStrings(c.next(), maxTracedArgs)}}, nil)
	}
}
