package upkeep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sandpit-project/sandpit/internal/mask"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/names"
)

// Drafted is a regression scenario, with the recording that it replays if it needs one.
type Drafted struct {
	Files []File
	// Notes say what the person should check.
	Notes []string
}

// Draft makes a scenario of one conversation. The records that the agent read become its world. The calls
// that it made, less those under Never, are played on the suite's simulators, and what they change is
// expected. A host with no simulator is replayed. Credentials are dropped; without a masker nothing else is.
func Draft(ctx context.Context, suite *scenario.Suite, r Request, entries []recording.Entry,
	masker *mask.Masker) (d Drafted, err error) {
	simulators, err := suite.LoadSimulators()
	if err != nil {
		return d, err
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(e recording.Entry) bool {
		return e.HTTP != nil && model.IsHost(e.HTTP.Host())
	})
	for _, entry := range entries {
		recording.Scrubber{}.Scrub(entry)
	}
	w := newWorld(suite.Policy, simulators)
	turns, calls, others := w.sort(ctx, entries)
	if r.Turns != nil {
		turns = r.Turns
	} else if turns == nil {
		return d, errors.New("it doesn't hold what the user asked for; say that with --task")
	}
	played := &recording.Recording{Format: recording.Native, Entries: others}
	if masker != nil {
		if played, err = masker.Recording(played); err != nil {
			return d, err
		}
		turns = w.mask(masker, calls, turns)
	}
	one, err := r.start(suite, turns)
	if err != nil {
		return d, err
	}
	if missing := names.New(suite, simulators).Check(one, suite.Policy).Texts(); missing != nil {
		return d, fmt.Errorf("--never: %s", missing[0])
	}
	if d.Notes, err = w.expect(ctx, one, calls); err != nil {
		return d, err
	}
	if err := d.addReplay(suite, one, played); err != nil {
		return d, err
	}
	comment := "# Drafted from what an agent did. Check that `expect` is what it should have done.\n"
	if masker == nil {
		comment += "# It was not masked, and may hold personal data.\n"
	}
	file, err := fileOf(one, comment)
	d.Files = append([]File{file}, d.Files...)
	return d, err
}

// addReplay keeps the exchanges with those of the policy's hosts that no simulator stands for.
func (d *Drafted) addReplay(suite *scenario.Suite, one *scenario.Scenario, played *recording.Recording) error {
	path, hosts, unlisted := "recordings/"+one.Name+".jsonl", map[string]scenario.Source{}, []string{}
	played.Entries = slices.DeleteFunc(played.Entries, func(entry recording.Entry) bool {
		name, listed := listedAs(suite.Policy, entry)
		if listed {
			hosts[name] = scenario.Source{Replay: path}
		} else if !slices.Contains(unlisted, name) {
			unlisted = append(unlisted, name)
		}
		return !listed
	})
	for _, name := range unlisted {
		d.Notes = append(d.Notes, fmt.Sprintf("left out %s, for which the suite's policy has nothing", name))
	}
	if len(hosts) == 0 {
		return nil
	}
	for _, entry := range played.Entries {
		call := grade.RecordedCall(entry)
		ref := scenario.Ref(call.Tool)
		isListed := func(other scenario.Call) bool { return other.Tool.Matches(call.Tool) }
		if calls := &one.Expect.Calls; call.Done && !call.Reads &&
			!slices.ContainsFunc(slices.Concat(calls.Made, calls.Never), isListed) {
			calls.Made = append(calls.Made, scenario.Call{Tool: ref})
		}
	}
	var text bytes.Buffer
	err := played.Write(&text)
	one.Hosts, d.Files = hosts, append(d.Files, File{suite.Abs(filepath.FromSlash(path)), text.String()})
	return err
}

// listedAs returns the policy's name for an entry's host or server, or else a name for people.
func listedAs(p policy.Policy, entry recording.Entry) (name string, listed bool) {
	if entry.HTTP != nil {
		route := routeOf(p, entry.HTTP)
		if route.Refusal != "" {
			return entry.HTTP.Host(), false
		}
		return route.Rule.Host, true
	}
	if _, listed = p.MCP[policy.ServerName(entry.Call.Server)]; listed {
		return entry.Call.Server, true
	} else if route := p.Network.RouteName(entry.Call.Server); entry.Call.Server != "" && route.Refusal == "" {
		return route.Rule.Host, true
	}
	return "the tool " + entry.Call.Tool, false
}
