package sandbox

import (
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/outputlog"
)

// OutputPath is the log of a detached command's latest output. It counts towards the sandbox's disk use.
func (s *Sandbox) OutputPath() string { return s.path("output.log") }

// ExecToLog starts a command with no input and its output in OutputPath, and yields its exit status.
func (l *Live) ExecToLog(c Command) (<-chan int, error) {
	log, err := outputlog.Append(l.OutputPath(), outputlog.MaxPart)
	if err != nil {
		return nil, err
	}
	process, err := l.ExecWith(c, isolate.Streams{Stdout: log})
	if err != nil {
		log.Close()
		return nil, err
	}
	l.onRelease(func() error {
		process.WaitForOutput()
		return log.Close()
	})
	return process.Exited, nil
}

// Starter starts a command in a live sandbox: Live.Exec for its supervisor, and Sandbox.Join for others.
type Starter func(Command) (*isolate.Process, error)

// ExecWith starts a command on pipes that lead to streams.
func (l *Live) ExecWith(c Command, streams isolate.Streams) (isolate.Piped, error) {
	return Starter(l.Exec).With(c, streams)
}

// With starts a command on pipes that lead to streams.
func (start Starter) With(c Command, streams isolate.Streams) (isolate.Piped, error) {
	return streams.Connect(func(stdio []int) (*isolate.Process, error) {
		c.Stdio = stdio
		return start(c)
	})
}
