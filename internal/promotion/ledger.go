// Package promotion moves an agent from simulators to production, a stage at a time.
//
// AgentOf says what a suite's agent is now. Open reads and verifies a suite's ledger of sign-offs. Ledger.Promote and
// Ledger.Back add to it, Ledger.Check and Ledger.Admit say what an Agent may do, and Grant.Apply turns that into a
// policy.
package promotion

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const (
	// FileName is the ledger's name beside a suite.yaml.
	FileName = scenario.LedgerName
	// LockSuffix names a folder that lies beside a ledger while it is being written.
	LockSuffix = ".lock"
	// MaxLedgerSize limits a ledger.
	MaxLedgerSize = 8 << 20

	// From version 2 on, the last entry has a signed end.
	formatVersion = 2
	// These keep a signature from standing for anything but a ledger's entry, or its end.
	signingContext = "sandpit promotion 1\n"
	endContext     = "sandpit promotion end\n"
)

// Entry is one sign-off.
type Entry struct {
	Version int `json:"version"`
	Seq     int `json:"seq"`
	// Prev is the SHA-256 of the entry before, as it was signed.
	Prev string    `json:"prev"`
	Time time.Time `json:"time"`
	Grant
	By   string `json:"by"`
	Note string `json:"note,omitempty"`
	// Agent and Run are the exact agent that was signed off, and its passing run of the gate.
	Agent Identity  `json:"agent"`
	Run   string    `json:"run"`
	Key   PublicKey `json:"key"`

	// from is the grant before this step.
	from Grant
}

// IsStepBack reports whether the step took something away, which approves nothing.
func (e Entry) IsStepBack() bool { return e.from.Stage != "" && e.from.exceeds(e.Grant) }

// Describe says what the step did, as in "taken back from supervised to read-only".
func (e Entry) Describe() string {
	switch {
	case e.IsStepBack():
		return fmt.Sprintf("taken back from %s to %s", e.from.Brief(), e.Brief())
	case e.from == e.Grant:
		return "signed off again for " + e.Brief()
	}
	return "signed off for " + e.Brief()
}

// line is how an entry is stored. The signature covers Entry's very bytes.
type line struct {
	Entry     json.RawMessage `json:"entry"`
	Signature string          `json:"signature"`
	// End is a second signature, which says that the entry is the last. The next step takes it away.
	End string `json:"end,omitempty"`
}

// Ledger is a suite's verified sign-offs, oldest first.
type Ledger struct {
	Entries []Entry

	path string
	text []byte
	// hashes are those of the entries, and last is the line of the latest.
	hashes []string
	last   line
}

// Refusal is a "no" with its reason, as opposed to a failure to find out.
type Refusal struct{ Reason string }

func (r Refusal) Error() string { return r.Reason }

func refuse(format string, args ...any) error { return Refusal{fmt.Sprintf(format, args...)} }

// Open reads the ledger of a suite's file. Every entry must be signed by one of the pinned keys: the
// keys that the ledger names prove nothing by themselves. A missing ledger is an empty one.
func Open(suiteFile string, pinned []PublicKey) (*Ledger, error) {
	path := scenario.LedgerOf(suiteFile)
	text, err := readLedger(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text, pinned)
}

// Parse is Open for a ledger's text, which errors call path.
func Parse(path string, ledger []byte, pinned []PublicKey) (*Ledger, error) {
	l := &Ledger{path: path, text: ledger}
	number := 0
	for text := range bytes.Lines(l.text) {
		if number++; len(bytes.TrimSpace(text)) == 0 {
			continue
		}
		if err := l.verify(text, pinned); err != nil {
			return nil, refuse("%s:%d: %v", l.path, number, err)
		}
	}
	if now := l.Current(); now.Version > 1 && !now.Key.signed(endPart(l.last.Entry), l.last.End) {
		return nil, refuse("%s is cut short: there were steps after step %d; restore the ledger from version control",
			l.path, now.Seq)
	}
	return l, nil
}

func readLedger(path string) ([]byte, error) {
	text, err := textfile.Read(path, MaxLedgerSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return text, err
}

func (l *Ledger) verify(text []byte, pinned []PublicKey) error {
	const restore = "; restore the ledger from version control"
	var stored line
	var entry Entry
	var header struct{ Version int }
	if json.Unmarshal(text, &stored) == nil && json.Unmarshal(stored.Entry, &header) == nil &&
		header.Version > formatVersion {
		return fmt.Errorf("the entry has version %d; update Sandpit to read it", header.Version)
	}
	switch {
	case json.Unmarshal(text, &stored) != nil || json.Unmarshal(stored.Entry, &entry) != nil:
		return errors.New("this is not a ledger entry" + restore)
	case !entry.Key.signed(signedPart(stored.Entry), stored.Signature):
		return errors.New("the entry was altered after it was signed" + restore)
	case !slices.Contains(pinned, entry.Key):
		return fmt.Errorf(
			"the entry is signed with a key that isn't pinned here; ask its signer for `sandpit promote --show-key`, "+
				"and put that in %s",
			KeysVariable,
		)
	case entry.Seq != len(l.Entries)+1 || entry.Prev != l.head():
		return errors.New(
			"the entry doesn't follow the one before it: one was removed or moved, " +
				"or two branches were merged" + restore,
		)
	}
	l.accept(entry, stored)
	return nil
}

func signedPart(entry []byte) []byte { return append([]byte(signingContext), entry...) }

func endPart(entry []byte) []byte { return append([]byte(endContext), entry...) }

func (l *Ledger) accept(entry Entry, stored line) {
	sum := sha256.Sum256(stored.Entry)
	entry.from = l.Current().Grant
	l.Entries, l.hashes, l.last = append(l.Entries, entry), append(l.hashes, hex.EncodeToString(sum[:])), stored
}

func (l *Ledger) head() string {
	if len(l.hashes) == 0 {
		return ""
	}
	return l.hashes[len(l.hashes)-1]
}

// Path is the ledger's file.
func (l *Ledger) Path() string { return l.path }

// Text is the ledger as it is stored. Leave it unchanged.
func (l *Ledger) Text() []byte { return l.text }

// Current is the latest entry. Without one, the agent is simulated.
func (l *Ledger) Current() Entry {
	if len(l.Entries) == 0 {
		return Entry{Grant: Grant{Stage: Simulated}}
	}
	return l.Entries[len(l.Entries)-1]
}

func (l *Ledger) add(entry Entry, signer Signer) (Entry, error) {
	entry.Version, entry.Seq, entry.Prev = formatVersion, len(l.Entries)+1, l.head()
	entry.Time, entry.Key = time.Now().UTC().Truncate(time.Second), signer.Public()
	encoded, err := json.Marshal(entry)
	if err != nil {
		return Entry{}, err
	}
	added := line{encoded, signer.sign(signedPart(encoded)), signer.sign(endPart(encoded))}
	stored, err := json.Marshal(added)
	if err != nil {
		return Entry{}, err
	}
	text := bytes.Replace(l.text, []byte(`,"end":"`+l.last.End+`"`), nil, 1)
	if len(text) > 0 && text[len(text)-1] != '\n' {
		text = append(text, '\n')
	}
	text = append(append(text, stored...), '\n')
	if err := l.replace(text); err != nil {
		return Entry{}, fmt.Errorf("write the ledger: %w", err)
	}
	l.text = text
	l.accept(entry, added)
	return l.Current(), nil
}

// replace writes the ledger unless someone else has since it was read, whose step would be lost.
func (l *Ledger) replace(text []byte) error {
	lock := l.path + LockSuffix
	if err := os.Mkdir(lock, 0o755); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("another sign-off is under way; if none is, remove %s", lock)
	} else if err != nil {
		return err
	}
	defer os.Remove(lock)
	if now, err := readLedger(l.path); err != nil {
		return err
	} else if !bytes.Equal(now, l.text) {
		return errors.New("another sign-off came first; look at it with `sandpit promote --status`")
	}
	return atomicfile.Write(l.path, text, 0o644)
}
