package isolatetest

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

const systemPath = "PATH=/usr/bin:/bin"

// rig is one instance, and a host folder for its files.
type rig struct {
	*testing.T
	backend isolate.Backend
	dir     string
	view    *plan.View
	walls   isolate.Instance
	close   func() (isolate.Usage, error)
}

func newRig(t *testing.T, backend isolate.Backend) *rig {
	t.Helper()
	r := &rig{
		T: t, backend: backend, dir: hostpath.Real(t.TempDir()), walls: backend.Launch(isolate.Options{Name: "test"}),
	}
	r.view = plan.NewView(backend.Facts(), plan.Account{Name: "agent", Home: "/tmp", Shell: "/bin/sh"})
	r.close = sync.OnceValues(r.walls.Close)
	t.Cleanup(func() {
		_, err := r.close()
		r.must(errors.Join(err, workspace.RemoveAll(r.dir)))
	})
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) file(name, content string) (path string) {
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	r.must(os.WriteFile(r.path(name), []byte(content), 0o644))
	return r.path(name)
}

func (r *rig) grant(name string, writable bool) {
	r.view.Grant(hostpath.Resolved{Real: r.path(name), IsDir: true}, writable)
}

func (r *rig) beginRaise(walls spec.Spec) (func() (isolate.Sockets, error), error) {
	r.walls.Begin(r.view.System)
	walls.Mounts, walls.Limits.DefaultProcesses = r.view.Mounts(), 1024
	return r.walls.Raise(walls)
}

func (r *rig) raise(walls spec.Spec) isolate.Sockets {
	r.Helper()
	raised, err := r.beginRaise(walls)
	r.must(err)
	sockets, err := raised()
	r.must(err)
	r.Cleanup(sockets.Close)
	return sockets
}

func shell(script string) isolate.Command {
	return isolate.Command{Args: []string{"sh", "-c", script}, Env: []string{systemPath}, Dir: "/"}
}

func (r *rig) try(c isolate.Command, streams isolate.Streams) (isolate.Piped, error) {
	return streams.Connect(func(stdio []int) (*isolate.Process, error) {
		c.Stdio = stdio
		return r.walls.Start(c)
	})
}

func (r *rig) start(c isolate.Command, streams isolate.Streams) isolate.Piped {
	r.Helper()
	process, err := r.try(c, streams)
	r.must(err)
	return process
}

// background returns once the script has printed a line.
func (r *rig) background(script string) isolate.Piped {
	r.Helper()
	said, output := io.Pipe()
	process := r.start(shell(script), isolate.Streams{Stdout: output})
	_, err := bufio.NewReader(said).ReadString('\n')
	r.must(err)
	go func() { _, _ = io.Copy(io.Discard, said) }()
	r.Cleanup(func() { said.Close() })
	return process
}

func (r *rig) run(script string) (output string, status int) {
	r.Helper()
	var out bytes.Buffer
	process := r.start(shell(script), isolate.Streams{Stdout: &out})
	process.WaitForOutput()
	return out.String(), <-process.Exited
}

func (r *rig) prints(script, want string) {
	r.Helper()
	if got, status := r.run(script); got != want || status != 0 {
		r.Errorf("%s: status %d, output %q; want %q", script, status, got, want)
	}
}

// fails wants one of the reasons, so that no other failure passes for a wall.
func (r *rig) fails(script string, reasons ...string) {
	r.Helper()
	got, status := r.run(script)
	if status == 0 || !slices.ContainsFunc(reasons, func(reason string) bool { return strings.Contains(got, reason) }) {
		r.Errorf("%s: status %d, output %q; want one of %q", script, status, got, reasons)
	}
}

func (r *rig) holds(path, want string) {
	r.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		r.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}
