package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// Terminals keep a stack of titles.
const saveTitle, restoreTitle = "\x1b[22;2t", "\x1b[23;2t"

// waitingNotice tells the user that something waits. A terminal's screen is the agent's, so there it
// draws nothing: it rings, asks for a desktop notification and borrows the title.
type waitingNotice struct {
	// user is the terminal on which the agent runs, if it has one.
	user interface{ Interject(sequence string) }

	mu     sync.Mutex
	titled bool
}

func (n *waitingNotice) tell(live *sandbox.Live, p gateway.Pending) {
	what := termtext.Line(fmt.Sprintf("%.120s", p.Kind))
	if n.user == nil {
		fmt.Fprintf(os.Stderr, "sandpit: %s waits for approval: sandpit pending, then sandpit approve %s\n", what, p.ID)
		return
	}
	// A semicolon would start another field of the sequence.
	text := "Sandpit: " + strings.ReplaceAll(what, ";", ",") + " waits for approval (sandpit pending)"
	n.mu.Lock()
	defer n.mu.Unlock()
	signal := "\x1b]2;" + text + "\a\x1b]9;" + text + "\a\a"
	if !n.titled {
		n.titled, signal = true, saveTitle+signal
		go n.endOnceAnswered(live)
	}
	n.user.Interject(signal)
}

func (n *waitingNotice) endOnceAnswered(live *sandbox.Live) {
	for len(live.Waiting("")) > 0 {
		time.Sleep(250 * time.Millisecond)
	}
	n.end()
}

// end gives the title back.
func (n *waitingNotice) end() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.titled {
		n.titled = false
		n.user.Interject("\x1b]2;\a" + restoreTitle)
	}
}
