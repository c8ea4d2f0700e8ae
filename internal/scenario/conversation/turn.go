package conversation

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/service"
	"github.com/sandpit-project/sandpit/internal/scenario/trial"
)

// Limits on a conversation.
const (
	MaxTurns = 40
	// MaxSaid is in characters, for what the person says and for an outside message.
	MaxSaid = 8000
	// maxEverSaid counts the turns that were taken back too, as each has left a snapshot.
	maxEverSaid = 200
	maxReply    = 64 << 10
)

// turn is a Turn, and what takes the conversation back to before it.
type turn struct {
	Turn
	snapshot string
	memory   service.Memory
	rows     []rehearsal.Change

	transcript *trial.Transcript
	size       int
}

func checkText(what, text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return Mistake(what + " is empty; write something")
	case utf8.RuneCountInString(text) > MaxSaid:
		return Mistake(fmt.Sprintf("%s is longer than %d characters; shorten it", what, MaxSaid))
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return Mistake(what + " has characters that aren't text; type it again")
	}
	return nil
}

// Say begins a turn, after putting an outside message, which may be nil, in its place. View follows it.
func (c *Conversation) Say(text string, message *Message) error {
	c.control.Lock()
	defer c.control.Unlock()
	if err := c.mayHear(text, message); err != nil {
		return err
	}
	c.turning.Wait() // the last turn has answered, and is only tidying up
	live, err := c.awake()
	if err != nil {
		return err
	}
	id := int(c.said.Add(1))
	t := &turn{
		Turn:     Turn{ID: id, Said: text, Message: message},
		snapshot: fmt.Sprint("turn-", id),
		memory:   c.memory,
		rows:     c.rows,
	}
	t.transcript = trial.NewTranscript(c.env)
	if err := live.Snapshot(t.snapshot); err != nil {
		return err
	}
	prompt, finish, err := c.layMessages(live, t.Turn)
	if err != nil {
		return err
	}
	if c.files == nil {
		c.files = c.listFiles(live)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	n := len(c.turns)
	if err := c.catchUp(); err != nil {
		finish()
		return err
	}
	c.turns = append(c.turns, t)
	c.turning.Go(func() {
		ended := c.take(live, n, prompt)
		finish()
		c.mu.Lock()
		defer c.mu.Unlock()
		t.Reply, t.Problem, t.Rows, t.Done = ended.Reply, ended.Problem, ended.Rows, true
		t.Files, t.FilesUnknown, t.Read = ended.Files, ended.FilesUnknown, c.messagesRead()
		t.Seen, t.Truncated = t.Read != nil, t.Truncated || ended.Truncated
	})
	return nil
}

func (c *Conversation) mayHear(text string, message *Message) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch n := len(c.turns); {
	case c.closed:
		return Mistake("this conversation has ended; start another")
	case n > 0 && !c.turns[n-1].Done:
		return Mistake("the agent is still working; wait for its answer, or go back a step")
	case n >= MaxTurns:
		return Mistake(fmt.Sprintf("a conversation has at most %d turns; go back, or start over", MaxTurns))
	case c.said.Load() >= maxEverSaid:
		return Mistake(
			fmt.Sprintf("a conversation has at most %d turns with those taken back; start another", maxEverSaid))
	case message == nil:
	case !slices.Contains(c.places, message.Place):
		return Mistake("an outside message can't enter there; choose one of the places offered")
	case checkText("the outside message", message.Text) != nil:
		return checkText("the outside message", message.Text)
	}
	return checkText("the message", text)
}

// take has the sandbox to itself, as whoever steers it next waits for the turn.
func (c *Conversation) take(live *sandbox.Live, n int, prompt string) (ended Turn) {
	clock, stopClock := context.WithCancel(context.Background())
	late := make(chan bool, 1)
	go func() { late <- endIfLate(clock, live, c.env.Timeout()) }()
	answer, err := trial.TakeTurn(live, c.speaker, n, scenario.Turn{Say: prompt})
	stopClock()
	ended.Reply = result.Clip(strings.TrimSpace(answer.Output.Text), maxReply)
	switch {
	case <-late:
		ended.Problem = fmt.Sprintf("it was stopped at the time limit of %s", policy.Duration(c.env.Timeout()))
	case err != nil:
		ended.Problem = "Sandpit couldn't give it the turn: " + err.Error()
	case hasEnded(live):
		ended.Problem = "its sandbox was stopped, by a person or at a limit"
	case answer.Exit != 0:
		ended.Problem = answer.Crash()
	}
	c.noteFiles(live, &ended)
	if s, ok := c.speaker.(*trial.ServiceAgent); ok && ended.Problem == "" {
		c.memory = s.Conversation.Memory
	} else if ok {
		live.End() // the next turn starts the service again
	}
	if ended.Rows, err = c.changedRows(live); err != nil && ended.Problem == "" {
		ended.Problem = "its changes to the database couldn't be read: " + err.Error()
	}
	return ended
}

// listFiles is nil if they can't be read, which the turn then says.
func (c *Conversation) listFiles(live *sandbox.Live) trial.Files {
	c.listing.Lock()
	defer c.listing.Unlock()
	if hasEnded(live) { // nothing can hold a sandbox between its end and its closing
		return nil
	}
	files, err := trial.ListFiles(live.Sandbox)
	if err != nil || files.AddGranted(c.RealFolders()) != nil {
		return nil
	}
	return files
}

// noteFiles adds what a turn did to the project's files.
func (c *Conversation) noteFiles(live *sandbox.Live, ended *Turn) {
	before := c.files
	if c.files = c.listFiles(live); before == nil || c.files == nil {
		ended.FilesUnknown = true
		return
	}
	ended.Files = before.Until(c.files)
	if len(ended.Files) > maxTurnFiles {
		ended.Files, ended.Truncated = ended.Files[:maxTurnFiles], true
	}
	room := maxTurnBytes
	for i := range ended.Files {
		change := &ended.Files[i]
		if len(change.Patch) > room {
			change.Patch, change.Remark = "", "The change is too large to show."
		}
		room -= len(change.Patch)
	}
}

// endIfLate ends a sandbox whose turn runs out of time. The clock stands still while a person is waited for.
func endIfLate(ctx context.Context, live *sandbox.Live, left time.Duration) bool {
	const tick = 100 * time.Millisecond
	for left > 0 {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(tick):
		}
		if len(live.Waiting("")) == 0 {
			left -= tick
		}
	}
	live.End()
	return true
}
