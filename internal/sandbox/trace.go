package sandbox

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// maxTraceEvents keeps a busy loop from filling the journal.
const maxTraceEvents = 200_000

// TraceDetail is the detail of a traced event.
type TraceDetail struct {
	Path string   `json:"path"`
	Args []string `json:"args,omitempty"`
}

// newTracer journals what the back end saw. It is a help in finding faults, not a wall: an agent can mislead it.
func newTracer(record func(journal.Event) error) func(spec.Trace) {
	events := 0
	return func(trace spec.Trace) {
		path := filepath.Clean(trace.Path)
		event := journal.Event{Kind: journal.KindProgram, Summary: termtext.ShellLine(trace.Args)}
		if trace.Args == nil {
			// Programs try many paths that exist nowhere. Only those that the walls hide explain a failure.
			if _, err := os.Lstat(path); err != nil {
				return
			}
			event = journal.Event{
				Kind: journal.KindUnseen, Summary: path, Reason: "the host has it, and the sandbox doesn't",
			}
		}
		switch events++; {
		case events == maxTraceEvents:
			event.Reason = fmt.Sprintf("the trace ends here, at its limit of %d events", maxTraceEvents)
		case events > maxTraceEvents:
			return
		}
		_ = record(journal.WithDetail(event, TraceDetail{path, trace.Args})) // a journal that can't be written fails Close
	}
}
