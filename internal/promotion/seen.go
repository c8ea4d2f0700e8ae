package promotion

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/state"
)

// seen is what a machine remembers of a ledger. A whole earlier copy of one has a true signed end, so only
// a memory of the later steps can show that it undoes a step back.
type seen struct {
	Version int        `json:"version"`
	Steps   []seenStep `json:"steps"`
}

type seenStep struct {
	Hash string `json:"hash"`
	Grant
}

// seenPath goes by the first entry, which is the same in every checkout.
func (l *Ledger) seenPath(home state.Dir) string { return home.Path("ledgers", l.hashes[0]+".json") }

// Remember notes the ledger's steps in the state folder. It refuses a ledger that lacks the last steps of
// one that was noted, if one of those took something back. Any other earlier copy grants only what it did then.
func (l *Ledger) Remember(home state.Dir) error {
	if len(l.Entries) == 0 {
		return nil
	}
	var earlier seen
	if text, err := os.ReadFile(l.seenPath(home)); err == nil && json.Unmarshal(text, &earlier) != nil {
		return fmt.Errorf("%s is damaged; remove it", l.seenPath(home))
	}
	if n := len(l.Entries); n <= len(earlier.Steps) && earlier.Steps[n-1].Hash == l.head() {
		at := slices.IndexFunc(earlier.Steps[n:], func(s seenStep) bool { return l.Current().exceeds(s.Grant) })
		if at >= 0 {
			return refuse(
				"%s is cut short: it ends at step %d, and this machine has seen step %d take the agent back to %s; "+
					"restore the ledger from version control",
				l.path,
				n,
				n+at+1,
				earlier.Steps[n+at].Stage,
			)
		}
		return nil
	}
	now := seen{Version: 1}
	for i, entry := range l.Entries {
		now.Steps = append(now.Steps, seenStep{l.hashes[i], entry.Grant})
	}
	err := os.MkdirAll(filepath.Dir(l.seenPath(home)), 0o700)
	if err == nil {
		err = atomicfile.WriteJSON(l.seenPath(home), now)
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return nil // a check needs only the checkout and the key
	}
	return err
}
