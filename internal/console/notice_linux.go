package console

import (
	"io"
	"sync"
)

// Interject sends the user's terminal a control sequence of Sandpit's own. It never lands inside one of
// the command's sequences or characters, and so may wait for the command's next output.
func (c *Console) Interject(sequence string) {
	if c.terminal == nil {
		return
	}
	s := &c.terminal.screen
	s.mu.Lock()
	defer s.mu.Unlock()
	const mostHeld = 16 << 10
	if len(s.held) < mostHeld {
		s.held = append(s.held, sequence...)
	}
	s.release(c.terminal.output)
}

// screen holds Sandpit's own sequences until the command's output has room for them.
type screen struct {
	Boundary
	mu   sync.Mutex
	held []byte
}

func (s *screen) release(to io.Writer) {
	if s.Reached() && len(s.held) > 0 {
		_, _ = to.Write(s.held) // a terminal that is gone needs no notice
		s.held = nil
	}
}

// Write passes on the command's output.
func (t *terminal) Write(p []byte) (int, error) {
	t.screen.mu.Lock()
	defer t.screen.mu.Unlock()
	n, err := t.output.Write(p)
	for _, b := range p[:n] {
		t.screen.Follow(b)
	}
	t.screen.release(t.output)
	return n, err
}
