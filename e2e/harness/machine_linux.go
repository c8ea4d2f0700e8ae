package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/testenv"
	"github.com/sandpit-project/sandpit/internal/workspace"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Timeout bounds every wait. It is generous, for emulated and loaded machines.
const Timeout = 90 * time.Second

// Machine is one user's machine: a home with a project in it, and a state folder.
type Machine struct {
	T                   *testing.T
	Top, Home, Dir, Bin string
	Env                 []string
}

func NewMachine(t *testing.T) *Machine {
	t.Helper()
	top, err := os.MkdirTemp("", "desk")
	if err == nil {
		top, err = filepath.EvalSymlinks(top)
	}
	d := &Machine{
		T: t, Top: top, Home: filepath.Join(top, "home"), Dir: filepath.Join(top, "home", "project"),
		Bin: filepath.Join(top, "bin"),
	}
	d.Must(err)
	d.Must(os.Chmod(top, 0o755))
	d.Must(os.MkdirAll(d.Dir, 0o755))
	d.Must(os.Mkdir(d.Bin, 0o755))
	self, err := os.Executable()
	d.Must(err)
	d.Must(os.Symlink(self, filepath.Join(d.Bin, ProbeName)))
	d.Env = []string{
		"HOME=" + d.Home, "SANDPIT_HOME=" + filepath.Join(top, "state"), "LANG=C.UTF-8",
		"PATH=" + d.Bin + ":" + os.Getenv("PATH"),
	}
	t.Cleanup(func() {
		var list []struct{ ID, State string }
		if json.Unmarshal([]byte(d.Sandpit("ls", "--all", "--json").Stdout), &list) == nil {
			for _, s := range list {
				if s.State == "running" {
					d.Sandpit("stop", s.ID)
				}
			}
		}
		d.Eventually("the files to go", func() bool { return workspace.RemoveAll(top) == nil })
	})
	return d
}

func (d *Machine) Must(err error) {
	d.T.Helper()
	if err != nil {
		d.T.Fatal(err)
	}
}

// Path starts at the project, or with ~/ at the home.
func (d *Machine) Path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(d.Home, rest)
	} else if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(d.Dir, name)
}

// Write makes a file, executable if it starts with #!.
func (d *Machine) Write(name, content string) string {
	d.T.Helper()
	mode := os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	d.Must(os.MkdirAll(filepath.Dir(d.Path(name)), 0o755))
	d.Must(os.WriteFile(d.Path(name), []byte(content), mode))
	return d.Path(name)
}

func (d *Machine) Exists(name string) bool {
	_, err := os.Lstat(d.Path(name))
	return err == nil
}

// Policy writes and trusts the project's policy.
func (d *Machine) Policy(lines ...string) {
	d.T.Helper()
	d.Write("sandpit.yaml", "version: 1\n"+strings.Join(lines, "\n")+"\n")
	d.Sandpit("policy", "trust").OK()
}

func (d *Machine) PrependPath(dirs ...string) {
	for _, variable := range d.Env {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok {
			d.Env = append(d.Env, "PATH="+strings.Join(append(dirs, path), ":"))
		}
	}
}

func (d *Machine) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = d.Dir, d.Env
	return cmd
}

// Unshared runs a script of mounts in a mount namespace of its own, and then a command, which may start with setpriv's
// flags.
func (d *Machine) Unshared(mounts string, command ...string) *exec.Cmd {
	args := []string{"--mount", "sh", "-ec", mounts + "\nexec setpriv --ambient-caps=-all --inh-caps=-all \"$@\"", "sh"}
	if os.Geteuid() != 0 {
		args = append([]string{"--map-current-user", "--keep-caps"}, args...)
	}
	return d.Command("unshare", append(args, command...)...)
}

// Result is how a command went. Its methods are assertions, and chain.
type Result struct {
	T              *testing.T
	Line           string
	Stdout, Stderr string
	Code           int
}

func (d *Machine) Finish(cmd *exec.Cmd) Result {
	d.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	d.Must(cmd.Start())
	defer time.AfterFunc(4*Timeout, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); !errors.As(err, new(*exec.ExitError)) {
		d.Must(err)
	}
	return Result{d.T, strings.Join(cmd.Args, " "), stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (d *Machine) Sandpit(args ...string) Result {
	d.T.Helper()
	return d.Finish(d.Command(Binary, args...))
}

// Inside runs a shell script in a new sandbox.
func (d *Machine) Inside(script string, flags ...string) Result {
	d.T.Helper()
	return d.Sandpit(append(append([]string{"run"}, flags...), "--", "sh", "-ec", script)...)
}

// Again runs a shell script in an existing sandbox.
func (d *Machine) Again(name, script string) Result {
	d.T.Helper()
	return d.Sandpit("exec", name, "--", "sh", "-ec", script)
}

func (d *Machine) Outside(script string) Result {
	d.T.Helper()
	return d.Finish(d.Command("sh", "-ec", script))
}

func (d *Machine) GitInit() {
	d.T.Helper()
	testenv.Program(d.T, "git", "git")
	d.Write("~/.gitconfig", "[user]\n\tname = Test User\n\temail = user@example.test\n")
	d.Outside("git init -q -b main && git add . && git commit -q --allow-empty -m first").OK()
}

func (r Result) Fail(format string, args ...any) {
	r.T.Helper()
	r.T.Fatalf("%s\n$ %s\nexit %d\nstdout: %s\nstderr: %s", fmt.Sprintf(format, args...), r.Line, r.Code,
		r.Stdout, r.Stderr)
}

func (r Result) OK() Result { r.T.Helper(); return r.Exits(0) }

func (r Result) Exits(code int) Result {
	r.T.Helper()
	if r.Code != code {
		r.Fail("want exit status %d", code)
	}
	return r
}

// Prints wants exactly these lines on standard output.
func (r Result) Prints(lines ...string) Result {
	r.T.Helper()
	if want := strings.Join(lines, "\n"); strings.TrimSuffix(r.Stdout, "\n") != want {
		r.Fail("want this output:\n%s", want)
	}
	return r
}

// Says wants each text on either stream.
func (r Result) Says(texts ...string) Result {
	r.T.Helper()
	for _, text := range texts {
		if !strings.Contains(r.Stdout+r.Stderr, text) {
			r.Fail("want %q", text)
		}
	}
	return r
}

func (r Result) Omits(texts ...string) Result {
	r.T.Helper()
	for _, text := range texts {
		if strings.Contains(r.Stdout+r.Stderr, text) {
			r.Fail("want no %q", text)
		}
	}
	return r
}

// Events returns the journal of the project's latest sandbox, filtered by flags of `log`.
func (d *Machine) Events(flags ...string) (events []journal.Event) {
	d.T.Helper()
	for line := range strings.Lines(d.Sandpit(append([]string{"log", "--json"}, flags...)...).OK().Stdout) {
		var event journal.Event
		d.Must(json.Unmarshal([]byte(line), &event))
		events = append(events, event)
	}
	return events
}

func (d *Machine) Eventually(what string, holds func() bool) {
	d.T.Helper()
	for deadline := time.Now().Add(Timeout); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.T.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Background starts sandpit, and returns once its command has printed a first line.
func (d *Machine) Background(args ...string) (cmd *exec.Cmd, stdout io.Reader) {
	d.T.Helper()
	cmd = d.Command(Binary, args...)
	stdout, err := cmd.StdoutPipe()
	d.Must(err)
	d.Must(cmd.Start())
	d.T.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	for one := []byte{0}; one[0] != '\n'; {
		_, err := stdout.Read(one)
		d.Must(err)
	}
	return cmd, stdout
}

// Greeter listens as a decoy of the host's, and says hello to whoever gets through.
func (d *Machine) Greeter(network, address string) string {
	d.T.Helper()
	listener, err := net.Listen(network, address)
	d.Must(err)
	d.T.Cleanup(func() { listener.Close() })
	if network == "unix" && address[0] != '@' {
		d.Must(os.Chmod(address, 0o777))
	}
	go greet(listener)
	return listener.Addr().String()
}

func greet(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		fmt.Fprintln(conn, "hello")
		conn.Close()
	}
}

func PortOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }
