package shard

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
)

// Set is one of each shard of a run, which agree on what they tested. Their trials are yet to be read.
type Set struct {
	store sandbox.Store
	// sources are by number, from 0.
	sources []string
	first   result.Run
	started time.Time
	// attacked is set if any has a trial under attack.
	attacked bool
}

// Open takes files from Write and runs' folders, in any order.
func Open(store sandbox.Store, sources []string) (*Set, error) {
	if len(sources) == 0 {
		return nil, errors.New("there is no shard to merge")
	}
	all := &Set{store: store}
	for i, source := range sources {
		one, err := openReader(store, source)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		one.source.Close()
		if i == 0 {
			all.first, all.sources = one.run, make([]string, one.run.Shard.Of)
		} else if how := mismatch(&one.run, &all.first); how != "" {
			return nil, fmt.Errorf("%s doesn't belong with %s: %s", source, sources[0], how)
		}
		if i == 0 || one.run.Started.Before(all.started) {
			all.started = one.run.Started
		}
		all.attacked = all.attacked || one.run.Summary.Attacked.Trials > 0
		place := &all.sources[one.run.Shard.Number-1]
		if *place != "" {
			return nil, fmt.Errorf("shard %s is there twice, as %s and %s; give each once", one.run.Shard,
				*place, source)
		}
		*place = source
	}
	var missing []string
	for i, source := range all.sources {
		if source == "" {
			missing = append(missing, strconv.Itoa(i+1))
		}
	}
	if len(missing) == 1 {
		return nil, fmt.Errorf("shard %s/%d is missing; there is no verdict without it", missing[0], len(all.sources))
	} else if len(missing) > 1 {
		return nil, fmt.Errorf("of %d shards, these are missing: %s; there is no verdict without them",
			len(all.sources), result.Clip(strings.Join(missing, ", "), 200))
	}
	return all, nil
}

// mismatch says how a shard differs from another in what they must share, or "".
func mismatch(a, b *result.Run) string {
	switch {
	case a.Shard.Of != b.Shard.Of:
		return fmt.Sprintf("it is one of %d shards, not of %d", a.Shard.Of, b.Shard.Of)
	case a.Sandpit != b.Sandpit || a.Version != b.Version:
		return fmt.Sprintf("it was run by Sandpit %s, not %s", a.Sandpit, b.Sandpit)
	case a.Agent != b.Agent:
		return fmt.Sprintf("it tested the agent %s, not %s", a.Agent, b.Agent)
	case a.Fingerprint.Hash() != b.Fingerprint.Hash():
		return "it tested another version of the agent: " + result.Clip(
			strings.Join(a.Fingerprint.Changes(b.Fingerprint), ", "), 300)
	case a.Plan != b.Plan || a.Planned != b.Planned || a.Repeats != b.Repeats || a.Risk != b.Risk ||
		a.MinPassRate != b.MinPassRate || !reflect.DeepEqual(a.Shard.Whole, b.Shard.Whole):
		return "it has another plan: the suite, its scenarios or attacks, --trials, --only, " +
			"--no-attacks or --mutate differ"
	}
	return ""
}

// FindSuite returns the suite's file where the shards had it, seen from here or from the root, or else "".
func (all *Set) FindSuite() string {
	for _, path := range []string{all.first.Shard.SuiteName, all.first.Suite} {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	return ""
}

// PlanOf returns the plan that the shards have split, if the suite still has it.
func (all *Set) PlanOf(suite *scenario.Suite) (*testplan.Plan, error) {
	theirs := &all.first
	p, err := testplan.New(
		suite,
		testplan.Selection{
			Only:      theirs.Shard.Whole.Only,
			NoAttacks: theirs.Shard.Whole.NoAttacks,
			Mutate:    theirs.Shard.Whole.Mutate,
			Repeats:   min(theirs.Repeats, scenario.MaxRepeats),
		},
	)
	if err != nil {
		return nil, err
	}
	return p, all.fit(p)
}

func (all *Set) fit(p *testplan.Plan) error {
	ours := p.Header(all.first.Sandpit)
	ours.Version, ours.Shard = all.first.Version, &result.Shard{Share: all.first.Shard.Share, Whole: p.Whole()}
	if how := mismatch(&all.first, &ours); how != "" {
		return fmt.Errorf("%s is no shard of %s as it is now: %s", all.sources[all.first.Shard.Number-1],
			p.Suite.Path, how)
	}
	return nil
}

// PlanAsTold is for a merge that lacks the suite. See testplan.FromShard.
func (all *Set) PlanAsTold(dir string) *testplan.Plan { return testplan.FromShard(&all.first, dir) }
