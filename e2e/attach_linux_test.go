package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestAttachRedrawsDetachesAndEnds(t *testing.T) {
	s := newScreen(t)
	s.write("agent", `echo before anyone
while read line; do case $line in size) stty size;; end) echo x >file; exit 3;; *) echo "got $line.";; esac; done`)
	s.sandpit("run", "--name", "dev", "--detach", "--tty", "--", "sh", "agent").ok().prints("dev").says("sandpit attach dev")
	s.sandpit("attach", "dev").exits(125).says("needs a terminal")
	s.enter("stty rows 30 cols 90; sandpit attach dev")
	s.expect("before anyone")
	s.press("size\r")
	s.expect("30 90")
	s.press("\x1a") // Ctrl-Z has no shell to go back to
	s.press("one\r")
	s.expect("got one.")
	s.press("\x1b[92;5u")
	s.expect("dev goes on", "host> ")
	s.enter("sandpit attach; echo status $?")
	s.expect("before anyone", "got one.")
	s.press("end\r")
	s.expect("staged: 1 file changed", "status 3")
	s.sandpit("attach", "dev").exits(125).says("has stopped")
	s.sandpit("log", "dev", "--printed").says("got one.", "1 file changed")

	s.enter("sandpit exec dev --tty -- cat file; echo status $?")
	s.expect("x", "status 0")
}

// tmux is a server of the test's own, where there is only loopback. All that starts there ends with it.
type tmux struct {
	*desk
	socket string
}

func (d *desk) startTmux() tmux {
	program := testenv.Program(d.t, "tmux", "tmux")
	m := tmux{d, filepath.Join(d.top, "tmux")}
	server := d.unshared("true", program, "-u", "-f", "/dev/null", "-S", m.socket, "-D")
	server.Args = append([]string{server.Args[0], "--net", "--pid", "--mount-proc", "--kill-child"}, server.Args[1:]...)
	d.must(server.Start())
	d.t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	d.eventually("tmux", func() bool { return m.do("-N", "set", "-g", "default-command", "bash --norc").code == 0 })
	return m
}

func (m tmux) do(args ...string) ran {
	return m.finish(m.command("tmux", append([]string{"-u", "-S", m.socket}, args...)...))
}

func (m tmux) open(session string, cols int) {
	m.do("new-session", "-d", "-s", session, "-x", fmt.Sprint(cols), "-y", "40").ok()
}

func (m tmux) shows(session string, texts ...string) {
	m.t.Helper()
	var shown string
	defer func() {
		if m.t.Failed() {
			m.t.Log(shown)
		}
	}()
	for _, text := range texts {
		m.eventually(text, func() bool {
			shown = m.do("capture-pane", "-p", "-J", "-t", session).stdout
			return strings.Contains(shown, text)
		})
	}
}

// enter waits for the echo, since an agent takes a line that comes at once for a paste.
func (m tmux) enter(session, line string) {
	m.t.Helper()
	m.do("send-keys", "-t", session, "-l", line).ok()
	m.shows(session, line)
	m.do("send-keys", "-t", session, "Enter").ok()
}

func TestAgentOutlastsItsTerminalAndADenial(t *testing.T) {
	const fetch = `run: "curl -sS --max-time 20 http://localhost:8123/release.txt -o fetched.txt"`
	d := newAgentDesk(t, "api.anthropic.com", fetch, "say: The server is out of reach.", fetch, "say: The task is done.")
	d.env = append(d.env, "ANTHROPIC_API_KEY="+madeUpKey, "LANG=C.UTF-8")
	d.write("~/site/release.txt", "release 7\n")
	m := d.startTmux()
	m.open("site", 80)
	m.enter("site", `python3 -c 'import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))'`)
	m.enter("site", "python3 -m http.server -b 127.0.0.1 -d ~/site 8123")

	m.open("first", 100)
	m.enter("first", "sandpit run --name task --tty --skip-prompts -- claude")
	m.shows("first", "bypass permissions")
	m.enter("first", "Fetch the release.")
	m.shows("first", "The server is out of reach.")
	m.do("kill-session", "-t", "first").ok()

	m.shows("site", "Serving HTTP")
	m.open("second", 100)
	d.sandpit("log", "task", "--denied").says("8123")
	m.enter("second", "sandpit allow task localhost:8123 && sandpit attach task; echo status $?")
	m.shows("second", "Fetch the release.", "The server is out of reach.")
	m.enter("second", "Try again now.")
	m.shows("second", "The task is done.")
	m.do("send-keys", "-t", "second", `C-\`).ok()
	m.shows("second", "task goes on", "status 0")
	m.enter("second", "sandpit attach task; echo ended $?")
	m.eventually("the redraw", func() bool {
		return !strings.Contains(m.do("capture-pane", "-p", "-t", "second").stdout, "task goes on")
	})
	m.enter("second", "/exit")
	m.shows("second", "staged: 1 file changed", "ended 0")
	d.sandpit("diff", "task").ok().says("+release 7")
}
