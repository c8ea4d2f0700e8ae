//go:build !linux

package console

import (
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

// Console can't be opened here, as there are no sandboxes to connect it to.
type Console struct {
	Terminal spec.Terminal
	Stdio    []int
}

func Open() (*Console, error) { return nil, isolate.ErrNoBackend }

func (*Console) Attend(*isolate.Process, func() (resume func())) int { return 0 }
func (*Console) CatchSignals()                                       {}
func (*Console) Close()                                              {}
func (*Console) Err() error                                          { return nil }
func (*Console) Interject(string)                                    {}
func (*Console) Interrupted() <-chan struct{}                        { return nil }
func (*Console) PassOnInterrupt()                                    {}
