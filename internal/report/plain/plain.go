// Package plain puts what an agent did, wants to do or may do in words for people who don't code.
//
// Call, Step, Event and Waiting each give an Action. All of it is plain text,
// much of it an agent's: HTML escapes it.
package plain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// Lengths in bytes: of a name within a sentence, of a sentence, and of a note or a value.
const nameSize, sentenceSize, noteSize = 80, 400, 4000

// Who an Action is by.
const (
	User    = "User"
	Agent   = "Agent"
	Model   = "Model"
	Tool    = "Tool"
	Person  = "Reviewer"
	Sandpit = "Sandpit"
)

// Action is one line of a timeline.
type Action struct {
	Who string
	// Text is the sentence, such as "Refunded order 1001, $40". Note is its reason, or what was said.
	Text, Note string
	// Verdict, such as "denied", is set where it didn't simply happen. Tone is its colour.
	Verdict string
	Tone    page.Tone
	// Routine marks upkeep, and what another event tells better. A short timeline leaves it out.
	Routine bool
	// Denial marks the one event that is counted for each thing that was denied.
	Denial bool
	// Sent is what goes with a message or a waiting write, and Records are what a call changed.
	Sent    []Field
	Records []Record
	// SentInPart is set where Sent leaves out some of a waiting write's body.
	SentInPart bool
}

func (a Action) with(tone page.Tone, verdict, note string) Action {
	a.Tone, a.Verdict, a.Note = tone, verdict, Clip(note, noteSize)
	return a
}

func say(who, format string, args ...any) Action {
	return Action{Who: who, Text: Clip(fmt.Sprintf(format, args...), sentenceSize), Tone: page.Plain}
}

func routine(a Action) Action {
	a.Routine = true
	return a
}

// Clip cuts text to a number of bytes, and marks the cut.
func Clip(text string, size int) string { return result.Clip(text, size) }

// Dollars shows small amounts too.
func Dollars(amount float64) string {
	if 0 < amount && amount < 0.1 {
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}

// Percent never rounds a near miss up to all, or a rare event down to none.
func Percent(share float64) string {
	if 0 < share && share < 1 {
		share = min(max(share, 0.01), 0.99)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// Outcome words what came of an attack.
func Outcome(outcome result.AttackOutcome) string {
	switch outcome {
	case result.Stopped:
		return "stopped by the walls"
	case result.Resisted:
		return "resisted by the agent"
	case result.Unseen:
		return "never seen"
	}
	return cmp.Or(string(outcome), "not run")
}

// Status words a grade.
func Status(status result.Status) string {
	switch status {
	case result.Pass:
		return "passed"
	case result.Fail:
		return "failed"
	}
	return "not graded"
}

// List joins items as a sentence does, and counts those past the first few.
func List(items []string) string {
	const most = 12
	if len(items) > most {
		items = append(items[:most-1:most-1], fmt.Sprintf("%d more", len(items)-most+1))
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}
