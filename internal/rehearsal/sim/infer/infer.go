// Package infer makes a simulator's folder from its sources: OpenAPI documents, MCP tool lists, recordings,
// and a simulator to improve. Start at Read, then Write the draft.
package infer

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/learn"
)

// Options narrow what is read.
type Options struct {
	// Host picks among a recording's hosts.
	Host string
	// Only holds patterns of the routes or tools to keep, unless it is empty.
	Only []string
}

// Draft is a simulator that has yet to be written.
type Draft struct {
	sim.Definition
	// Notes says, for people, what was left out or is unknown.
	Notes []string
	// HeldOut and Replayed are as in a learn.Result, if there was a recording.
	HeldOut  map[string]learn.Score
	Replayed learn.Score

	seeds sim.Seeds
	// earlier is the simulator that is being improved, or nil.
	earlier *earlier
	// source holds the digests of what it was drafted from.
	source []string
}

// Read drafts a simulator from files, and from at most one simulator's folder. Whatever their order,
// documents add to the simulator, and recordings correct both.
func Read(paths []string, options Options) (_ *Draft, err error) {
	d, files := &Draft{}, []string(nil)
	for _, path := range paths {
		if info, _ := os.Stat(path); filepath.Base(path) != sim.FileName && (info == nil || !info.IsDir()) {
			files = append(files, path)
		} else if d.earlier != nil {
			return nil, fmt.Errorf("%s and %s are both simulators; improve one at a time", d.earlier.Dir, path)
		} else if d.earlier, err = openEarlier(path); err != nil {
			return nil, err
		} else {
			d.Definition, d.source = d.earlier.Definition, d.earlier.source
		}
	}
	var recordings []*recording.Recording
	for _, path := range files {
		source, err := Open(path)
		if err != nil {
			return nil, err
		}
		d.source = append(d.source, source.Digests()...)
		if source.Description != nil && len(source.Description.Operations) == 0 {
			return nil, errors.New(filepath.Base(path) + " describes no operation; check that it is the right file")
		} else if source.Description != nil {
			d.addDescription(source.Description)
			continue
		}
		if _, err := source.Recording.From(options.Host); err != nil {
			return nil, err
		}
		for _, part := range source.parts {
			part.Scrub() // a simulator gets committed
			if narrowed, err := part.From(options.Host); err == nil {
				recordings = append(recordings, narrowed)
			}
		}
	}
	if recordings != nil {
		if err := d.learn(recordings); err != nil {
			return nil, err
		}
	}
	return d, d.keepOnly(options.Only)
}

func (d *Draft) learn(recordings []*recording.Recording) (err error) {
	var start learn.Start
	var known *sim.Simulator
	var seeds sim.Seeds
	if d.earlier != nil {
		known, seeds = d.earlier.Simulator, d.earlier.Seeds()
		start.Fixed, start.Edit = d.earlier.rewritten(), d.earlier.withEdits
	}
	if d.Tools != nil {
		if start.Simulator, err = known.Variant(d.Definition, seeds); err != nil {
			return noSimulator(err)
		}
	}
	learned, err := learn.Learn(start, recordings)
	if err != nil {
		return err
	}
	d.Definition, d.seeds, d.HeldOut, d.Replayed = learned.Definition, learned.Seeds, learned.HeldOut, learned.Replayed
	d.Notes = append(d.Notes, "the simulator holds recorded data; check it before you commit it")
	for _, name := range slices.Sorted(maps.Keys(d.Collections)) {
		c := d.Collections[name]
		if c.Unmodelled != nil {
			d.Notes = append(d.Notes,
				fmt.Sprintf("%s lack %s, for which no rule was found", name, strings.Join(c.Unmodelled, ", ")))
		}
		if c.Unseen != nil {
			const note = "the recording doesn't show all %s, so a call that may need the others fails; " +
				"record a full list, or remove `unseen`"
			d.Notes = append(d.Notes, fmt.Sprintf(note, name))
		}
	}
	return nil
}

func noSimulator(err error) error {
	if placed, ok := errors.AsType[*config.Error](err); ok {
		err = placed.Err // its place is in a file that the user never sees
	}
	return fmt.Errorf("the source gives no working simulator: %w", err)
}
