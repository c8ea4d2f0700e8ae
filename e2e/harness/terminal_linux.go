package harness

import (
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

// Screen is a user's interactive shell on a real terminal.
type Screen struct {
	*Machine
	Master *os.File
	mu     sync.Mutex
	unread string
}

func NewScreen(t *testing.T) *Screen {
	t.Parallel()
	testenv.Program(t, "bash", "bash")
	s := &Screen{Machine: NewMachine(t)}
	shell := s.Command("bash", "--norc", "--noediting", "-i")
	shell.Env = append(shell.Env, "PS1=host> ", "TERM=xterm", "NO_COLOR=1")
	var err error
	s.Master, err = pty.StartWithSize(shell, &pty.Winsize{Rows: 24, Cols: 80})
	s.Must(err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("left on the screen: %q", s.unread)
		}
		s.Master.Close()
		_ = shell.Process.Kill()
		_ = shell.Wait()
	})
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := s.Master.Read(buffer)
			if err != nil {
				return
			}
			s.mu.Lock()
			s.unread += string(buffer[:n])
			s.mu.Unlock()
		}
	}()
	s.Expect("host> ")
	return s
}

func (s *Screen) Press(keys string) {
	s.T.Helper()
	_, err := s.Master.WriteString(keys)
	s.Must(err)
}

// Expect waits for each text in turn.
func (s *Screen) Expect(texts ...string) {
	s.T.Helper()
	for _, text := range texts {
		s.Eventually(text, func() (found bool) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if _, rest, ok := strings.Cut(s.unread, text); ok {
				s.unread, found = rest, true
			}
			return found
		})
	}
}

// Enter types a command and passes over its echo.
func (s *Screen) Enter(line string) {
	s.T.Helper()
	s.Press(line + "\r")
	s.Expect(line + "\r\n")
}
