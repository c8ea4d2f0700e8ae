package sandbox

import (
	"time"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
)

// writeDetail is the journal's account of an apply or undo.
type writeDetail struct {
	Digest string   `json:"digest,omitempty"`
	Count  int      `json:"count"`
	Paths  []string `json:"paths"`
}

// Announce puts an event on disk before the project is touched.
func (h Held) Announce(kind journal.Kind, digest string) workspace.Announce {
	const mostPaths = 1000
	return func(paths []string) error {
		event := journal.Event{Kind: kind, Summary: termtext.Count(len(paths), "path")}
		return h.record(journal.WithDetail(event, writeDetail{digest, len(paths), paths[:min(len(paths), mostPaths)]}))
	}
}

func (h Held) record(event journal.Event) error {
	if err := h.Journal.Append(event); err != nil {
		return err
	}
	return h.Journal.Sync()
}

const verdictFile, verdictVersion = "verdict.json", 1

// ReviewDecision is a person's word on the staged changes. It holds only while they have its Digest.
type ReviewDecision struct {
	Version  int       `json:"version"`
	Digest   string    `json:"digest"`
	Approved bool      `json:"approved"`
	By       string    `json:"by"`
	Reason   string    `json:"reason,omitempty"`
	Time     time.Time `json:"time"`
}

// RecordDecision journals a verdict, and keeps a copy so that finding the latest takes no search.
func (s *Sandbox) RecordDecision(held Held, v ReviewDecision) error {
	v.Version, v.Time = verdictVersion, time.Now().UTC()
	event := journal.Event{Kind: journal.KindVerdict, Summary: "denied by " + v.By, Reason: v.Reason}
	if v.Approved {
		event.Summary = "approved by " + v.By
	}
	if err := held.record(journal.WithDetail(event, v)); err != nil {
		return err
	}
	return atomicfile.WriteJSON(s.path(verdictFile), v)
}

// DecisionOn returns the latest verdict if it is on exactly these changes, and else nil.
func (s *Sandbox) DecisionOn(changes *review.Review) *ReviewDecision {
	var v ReviewDecision
	if atomicfile.ReadJSON(s.path(verdictFile), &v) != nil || v.Version != verdictVersion {
		return nil
	}
	if digest, err := changes.Digest(); err != nil || digest != v.Digest {
		return nil
	}
	return &v
}
