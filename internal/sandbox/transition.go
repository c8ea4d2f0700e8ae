package sandbox

import (
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/model/usage"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/profile"
	"github.com/sandpit-project/sandpit/internal/sim"
)

// Old names, kept while their users move.

type (
	Host     = plan.Host
	Agents   = profile.Agents
	ModelUse = usage.Model
	Streams  = isolate.Streams
	Piped    = isolate.Piped
)

var CurrentHost = plan.CurrentHost

const (
	KindStart, KindExec, KindExit, KindLimit, KindStop          = journal.KindStart, journal.KindExec, journal.KindExit, journal.KindLimit, journal.KindStop
	KindPublish, KindProgram, KindUnseen, KindSnapshot          = journal.KindPublish, journal.KindProgram, journal.KindUnseen, journal.KindSnapshot
	KindRestore, KindFork, KindApply, KindUndo, KindPull        = journal.KindRestore, journal.KindFork, journal.KindApply, journal.KindUndo, journal.KindPull
	KindVerdict, KindModel, KindServer, KindSimulated, KindMiss = journal.KindVerdict, journal.KindModel, journal.KindServer, journal.KindSimulated, journal.KindMiss
)

type RecordChange struct {
	Simulator string `json:"simulator"`
	sim.Change
}

var RecordChangesOf func(*Sandbox) ([]RecordChange, error)

func (s *Sandbox) RecordChanges() ([]RecordChange, error) { return RecordChangesOf(s) }

func (st Store) Sharing() (Store, func()) { return st, func() {} }
