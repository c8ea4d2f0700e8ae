// Package mail accepts SMTP, delivers nothing, and keeps each message as a record. Start at Open and Mailbox.Serve.
package mail

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sandpit-project/sandpit/internal/journal"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const (
	// Collection holds the messages, whose ids count from 1.
	Collection = "messages"

	formatVersion   = 1
	maxMessages     = 10_000
	maxMailboxBytes = 256 << 20
)

// line is one line of a mailbox's file.
type line struct {
	Version int      `json:"version"`
	Message jv.Value `json:"message"`
}

// Mailbox is one sandbox's captured mail. A copy of its file is a copy of it.
type Mailbox struct {
	// Approve, if set before the first client, is asked before each message is taken. An error refuses it.
	Approve func(Message) error

	path     string
	sessions atomic.Int64

	mu            sync.Mutex
	size          int64
	count, recent int
}

// Open continues the mailbox at path, whose file is made by the first message.
func Open(path string) (*Mailbox, error) {
	text, err := readWholeLines(path)
	return &Mailbox{path: path, size: int64(len(text)), count: bytes.Count(text, []byte("\n"))}, err
}

// readWholeLines leaves out a last line that was cut short. Its sender was never told that it had been accepted.
func readWholeLines(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return text[:bytes.LastIndexByte(text, '\n')+1], err
}

// Changes lists the messages of the mailbox at path, as added records.
func Changes(path string) (changes []sim.Change, _ error) {
	text, err := readWholeLines(path)
	for raw := range bytes.Lines(text) {
		var stored line
		if json.Unmarshal(raw, &stored) != nil || stored.Version != formatVersion {
			return changes, fmt.Errorf("%s:%d is damaged, or from a newer Sandpit", path, len(changes)+1)
		}
		changes = append(changes, sim.Change{
			Kind: sim.Added, Collection: Collection, ID: stored.Message.Get("id").Text(), After: stored.Message,
		})
	}
	return changes, err
}

// Captured counts the messages since Open.
func (m *Mailbox) Captured() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.recent
}

// approve returns why a message must not be taken, or nil.
func (m *Mailbox) approve(message Message, events journal.Recorder) error {
	if m.Approve == nil {
		return nil
	}
	why := m.Approve(message)
	if why != nil {
		_ = events.Append(journal.WithDetail(refusal(why.Error()), message)) // the refusal stands either way
	}
	return why
}

func (m *Mailbox) keep(message Message, events journal.Recorder) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	message.ID = strconv.Itoa(m.count + 1)
	summary := fmt.Sprintf("from %.200s to %.200s: %.200s", message.From, strings.Join(message.To, ", "),
		message.Subject)
	event := journal.WithDetail(journal.Event{Kind: journal.KindMail, Decision: journal.Allow, Summary: summary},
		message)
	text := fmt.Appendf(nil, `{"version":%d,"message":%s}`+"\n", formatVersion, []byte(event.Detail))
	if m.count >= maxMessages || m.size+int64(len(text)) > maxMailboxBytes {
		return fmt.Errorf("a sandbox keeps at most %d messages and %s of their text", maxMessages,
			textfile.Size(maxMailboxBytes))
	}
	if err := events.Append(event); err != nil {
		return fmt.Errorf("the journal can't be written: %w", err)
	}
	file, err := os.OpenFile(m.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		if err = file.Truncate(m.size); err == nil {
			_, err = file.Write(text)
		}
		err = errors.Join(err, file.Close())
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok { // the sender isn't told the host's paths
		return fmt.Errorf("the message can't be stored: %w", failure.Err)
	}
	m.size, m.count, m.recent = m.size+int64(len(text)), m.count+1, m.recent+1
	return nil
}
