// Package isolatetest is the contract that every isolate.Backend must keep. A back end's own test calls Run.
package isolatetest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/relay"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// Run tests a back end on the real kernel. It needs only a shell and the usual small programs.
func Run(t *testing.T, backend isolate.Backend) {
	for name, test := range map[string]func(*rig){
		"a command has its arguments, variables, folder, streams and status": runsCommands,
		"a missing program is a StartError":                                  refusesMissingPrograms,
		"only what the spec mounts is there":                                 showsOnlyMounts,
		"an overlay keeps writes from its lower folder":                      stagesWrites,
		"only the listed programs run":                                       limitsExecutables,
		"a listener is the only way out":                                     leadsToListeners,
		"a signal arrives, and a pause stops everything":                     signalsAndPauses,
		"a command can have a terminal":                                      givesTerminals,
		"a file can be covered later":                                        coversLater,
		"Close ends everything":                                              closes,
		"a deadline ends everything":                                         keepsDeadline,
		"no command runs if the walls fail":                                  failsClosed,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, backend))
		})
	}
}

func runsCommands(r *rig) {
	r.raise(spec.Spec{})
	var out, complaint bytes.Buffer
	process := r.start(isolate.Command{
		Args: []string{"sh", "-c", `cat; echo "$1 $V $PWD $(id -u)"; echo oops >&2; exit 7`, "sh", "a \xff"},
		Env:  []string{systemPath, "V=v"}, Dir: "/tmp",
	}, isolate.Streams{Stdin: strings.NewReader("in\n"), Stdout: &out, Stderr: &complaint})
	process.WaitForOutput()
	want := fmt.Sprintf("in\na \xff v /tmp %d\n", r.backend.Facts().User.UID)
	if status := <-process.Exited; status != 7 || out.String() != want || complaint.String() != "oops\n" {
		r.Errorf("status %d, output %q and %q; want 7 and %q", status, &out, &complaint, want)
	}
}

func refusesMissingPrograms(r *rig) {
	r.raise(spec.Spec{})
	_, err := r.try(isolate.Command{Args: []string{"no-such-program"}, Env: []string{systemPath}, Dir: "/"},
		isolate.Streams{})
	if failure, ok := errors.AsType[*isolate.StartError](err); !ok || failure.Status != 127 {
		r.Errorf("got %v, want status 127", err)
	}
}

func showsOnlyMounts(r *rig) {
	decoy, read, write := r.file("decoy/f", "decoy"), r.file("read/f", "read"), r.file("write/f", "old")
	r.grant("read", false)
	r.grant("write", true)
	r.view.AddFile("/etc/made", "made")
	r.view.Blank(r.file("read/blank", "secret"))
	r.raise(spec.Spec{})
	r.prints("cat /etc/made "+read+"; echo new >"+write, "maderead")
	r.fails("cat "+decoy, "No such file")
	r.fails("echo new >"+read, "Read-only", "Permission denied")
	r.fails("echo new >/usr/new", "Read-only", "Permission denied")
	r.prints("cat "+r.path("read/blank")+" 2>/dev/null; true", "")
	r.holds(write, "new\n")
	r.holds(read, "read")
}

func stagesWrites(r *rig) {
	lower := r.file("lower/dir/f", "old")
	for _, dir := range []string{"upper", "work"} {
		r.must(os.Mkdir(r.path(dir), 0o755))
	}
	r.view.Add(spec.Mount{
		Kind: spec.Overlay, Target: "/project", Lowers: []string{r.path("lower")},
		Upper: r.path("upper"), Work: r.path("work"), Writable: true,
	}, spec.Origin{Path: r.dir, Owner: spec.Sandpit})
	r.raise(spec.Spec{})
	r.prints("cd /project; mv dir moved; echo er >>moved/f; cat moved/f", "older\n")
	r.holds(lower, "old")
	r.holds(r.path("upper/moved/f"), "older\n")
	fd, err := r.walls.OpenFolder("/project")
	r.must(err)
	defer ipc.CloseAll(fd)
	r.holds(fmt.Sprintf("/proc/self/fd/%d/moved/f", fd), "older\n")
}

func limitsExecutables(r *rig) {
	loaders, _ := filepath.Glob("/lib*/ld-*")
	r.raise(spec.Spec{Executables: hostpath.RealFiles(append(loaders, "/bin/sh")...)})
	r.prints("echo shell", "shell\n")
	r.fails("cat /dev/null", "Permission denied")
}

func leadsToListeners(r *rig) {
	testenv.Program(r, "bash", "bash")
	decoy, err := net.Listen("tcp4", "127.0.0.1:0")
	r.must(err)
	defer decoy.Close()
	sockets := r.raise(spec.Spec{Listeners: spec.Listeners{LoopbackPorts: []uint16{4001}}})
	later, err := r.walls.Listen(spec.Listeners{LoopbackPorts: []uint16{4002}})
	r.must(err)
	for _, listener := range append(sockets.TCP, later...) {
		defer listener.Close()
		go relay.AcceptAll(listener, func(conn net.Conn) { fmt.Fprintln(conn, conn.LocalAddr()) })
	}
	read := func(port int) string { return fmt.Sprintf("bash -c 'cat </dev/tcp/127.0.0.1/%d'", port) }
	r.prints(read(4001)+";"+read(4002), "127.0.0.1:4001\n127.0.0.1:4002\n")
	r.fails(read(decoy.Addr().(*net.TCPAddr).Port), "refused")
	conn, err := r.walls.Dial(4002)
	r.must(err)
	defer conn.Close()
	if got, _ := io.ReadAll(conn); string(got) != "127.0.0.1:4002\n" {
		r.Errorf("a connection from outside got %q", got)
	}
}

func signalsAndPauses(r *rig) {
	ticks := r.file("write/ticks", "")
	r.grant("write", true)
	r.raise(spec.Spec{})
	process := r.background("trap 'exit 9' TERM; echo ready; for i in $(seq 3000); do echo >>" + ticks +
		"; sleep 0.01; done")
	resume, err := r.walls.Pause()
	r.must(err)
	before, _ := os.ReadFile(ticks)
	time.Sleep(100 * time.Millisecond) // time for ten more
	r.holds(ticks, string(before))
	resume()
	if process.Signal(syscall.SIGTERM); <-process.Exited != 9 {
		r.Error("the signal wasn't handled")
	}
}

func givesTerminals(r *rig) {
	r.raise(spec.Spec{})
	process, err := r.walls.Start(isolate.Command{
		Args: []string{"stty", "size"}, Env: []string{systemPath}, Dir: "/",
		Terminal: spec.Terminal{OnTerminal: [3]bool{true, true, true}, Rows: 30, Cols: 100},
	})
	r.must(err)
	defer process.Terminal.Close()
	if got, _ := bufio.NewReader(process.Terminal).ReadString('\n'); got != "30 100\r\n" {
		r.Errorf("its size is %q", got)
	}
}

func coversLater(r *rig) {
	secret := r.file("write/secret", "secret")
	r.grant("write", true)
	r.view.AddFile("/etc/cover", "cover")
	r.raise(spec.Spec{})
	for path, want := range map[string]bool{secret: true, r.path("write/missing"): false} {
		if done, err := r.walls.Cover(path, "/etc/cover"); done != want || err != nil {
			r.Errorf("cover %s: %t, %v", path, done, err)
		}
	}
	r.prints("cat "+secret, "cover")
}

func closes(r *rig) {
	r.raise(spec.Spec{})
	process := r.background("setsid sleep 60 & echo ready; sleep 60")
	_, err := r.close()
	r.must(err)
	// The output ends only when the process that left the session has too.
	if process.WaitForOutput(); <-process.Exited != isolate.StatusKilled {
		r.Error("the command wasn't killed")
	}
	if _, err := r.try(shell("true"), isolate.Streams{}); !errors.Is(err, isolate.ErrEnded) {
		r.Errorf("a start after Close gave %v", err)
	}
}

func keepsDeadline(r *rig) {
	r.raise(spec.Spec{Deadline: 3 * time.Second})
	if status := <-r.start(shell("sleep 60"), isolate.Streams{}).Exited; status != isolate.StatusKilled {
		r.Errorf("status %d", status)
	}
}

func failsClosed(r *rig) {
	mark := r.file("write/mark", "")
	r.grant("write", true)
	r.view.Add(spec.Mount{Kind: spec.Bind, Target: "/missing", Source: r.path("missing")}, spec.Origin{Path: r.dir})
	raised, err := r.beginRaise(spec.Spec{})
	if err == nil {
		if _, err := r.try(shell("echo ran >"+mark), isolate.Streams{}); err == nil {
			r.Error("a command was started")
		}
		_, err = raised()
	}
	if err == nil {
		r.Error("the walls went up without one of their mounts")
	}
	r.holds(mark, "")
}
