package agents_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestAttachRedrawsDetachesAndEnds(t *testing.T) {
	s := harness.NewScreen(t)
	s.Write("agent", `echo before anyone
while read line; do case $line in size) stty size;; end) echo x >file; exit 3;; *) echo "got $line.";; esac; done`)
	s.Sandpit("run", "--name", "dev", "--detach", "--tty", "--", "sh", "agent").OK().Prints("dev").Says("sandpit attach dev")
	s.Sandpit("attach", "dev").Exits(125).Says("needs a terminal")
	s.Enter("stty rows 30 cols 90; sandpit attach dev")
	s.Expect("before anyone")
	s.Press("size\r")
	s.Expect("30 90")
	s.Press("\x1a") // Ctrl-Z has no shell to go back to
	s.Press("one\r")
	s.Expect("got one.")
	s.Press("\x1b[92;5u")
	s.Expect("dev goes on", "host> ")
	s.Enter("sandpit attach; echo status $?")
	s.Expect("before anyone", "got one.")
	s.Press("end\r")
	s.Expect("staged: 1 file changed", "status 3")
	s.Sandpit("attach", "dev").Exits(125).Says("has stopped")
	s.Sandpit("log", "dev", "--printed").Says("got one.", "1 file changed")

	s.Enter("sandpit exec dev --tty -- cat file; echo status $?")
	s.Expect("x", "status 0")
}

// tmux is a server of the test's own, where there is only loopback. All that starts there ends with it.
type tmux struct {
	*harness.Machine
	socket string
}

func startTmux(d *harness.Machine) tmux {
	program := testenv.Program(d.T, "tmux", "tmux")
	m := tmux{d, filepath.Join(d.Top, "tmux")}
	const loopbackUp = `python3 -c 'import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))'`
	server := d.Unshared(loopbackUp, program, "-u", "-f", "/dev/null", "-S", m.socket, "-D")
	server.Args = append([]string{server.Args[0], "--net", "--pid", "--mount-proc", "--kill-child"}, server.Args[1:]...)
	d.Must(server.Start())
	d.T.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	d.Eventually("tmux", func() bool { return m.do("-N", "set", "-g", "default-command", "bash --norc").Code == 0 })
	return m
}

func (m tmux) do(args ...string) harness.Result {
	return m.Finish(m.Command("tmux", append([]string{"-u", "-S", m.socket}, args...)...))
}

func (m tmux) open(session string, cols int) {
	m.do("new-session", "-d", "-s", session, "-x", fmt.Sprint(cols), "-y", "40").OK()
}

func (m tmux) shows(session string, texts ...string) {
	m.T.Helper()
	var shown string
	defer func() {
		if m.T.Failed() {
			m.T.Log(shown)
		}
	}()
	for _, text := range texts {
		m.Eventually(text, func() bool {
			shown = m.do("capture-pane", "-p", "-J", "-t", session).Stdout
			return strings.Contains(shown, text)
		})
	}
}

// enter waits for the echo, since an agent takes a line that comes at once for a paste.
func (m tmux) enter(session, line string) {
	m.T.Helper()
	m.do("send-keys", "-t", session, "-l", line).OK()
	m.shows(session, line)
	m.do("send-keys", "-t", session, "Enter").OK()
}

func TestAgentOutlastsItsTerminalAndADenial(t *testing.T) {
	const fetch = `run: "curl -sS --max-time 20 http://localhost:8123/release.txt -o fetched.txt"`
	d := harness.NewAgentMachine(t, "api.anthropic.com", fetch, "say: The server is out of reach.", fetch, "say: The task is done.")
	d.Env = append(d.Env, "ANTHROPIC_API_KEY="+harness.MadeUpKey, "LANG=C.UTF-8")
	d.Write("~/site/release.txt", "release 7\n")
	m := startTmux(d)
	m.open("site", 80)
	m.enter("site", "python3 -m http.server -b 127.0.0.1 -d ~/site 8123")

	m.open("first", 100)
	m.enter("first", "sandpit run --name task --tty --skip-prompts -- claude")
	m.shows("first", "bypass permissions")
	m.enter("first", "Fetch the release.")
	m.shows("first", "The server is out of reach.")
	m.do("kill-session", "-t", "first").OK()

	m.shows("site", "Serving HTTP")
	m.open("second", 100)
	d.Sandpit("log", "task", "--denied").Says("8123")
	m.enter("second", "sandpit allow task localhost:8123 && sandpit attach task; echo status $?")
	m.shows("second", "Fetch the release.", "The server is out of reach.")
	m.enter("second", "Try again now.")
	m.shows("second", "The task is done.")
	m.do("send-keys", "-t", "second", `C-\`).OK()
	m.shows("second", "task goes on", "status 0")
	m.enter("second", "sandpit attach task; echo ended $?")
	m.Eventually("the redraw", func() bool {
		return !strings.Contains(m.do("capture-pane", "-p", "-t", "second").Stdout, "task goes on")
	})
	m.enter("second", "/exit")
	m.shows("second", "staged: 1 file changed", "ended 0")
	d.Sandpit("diff", "task").OK().Says("+release 7")
}
