// Package drift measures how far a simulator is from production, as a recording, a newer
// description or the live service shows it. Start at Compare.
package drift

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/infer"
)

// Report is one comparison. Against a description, each operation counts as one call.
type Report struct {
	Simulator string `json:"simulator"`
	Owner     string `json:"owner,omitempty"`
	Against   string `json:"against"`
	Calls     int    `json:"calls"`
	Matching  int    `json:"matching"`
	Drifted   bool   `json:"drifted"`
	// Version says how the version is out of step, if it is.
	Version string  `json:"version,omitempty"`
	Tools   []*Tool `json:"tools"`
	// Unchecked names the simulator's tools that the comparison never reached.
	Unchecked []string `json:"unchecked,omitempty"`
	// Own counts the calls that the simulator was made from, which are no evidence for it.
	Own int `json:"own,omitempty"`

	check Check
	// made holds the digests of the simulator's source. isOwn is set while a call of it is compared, and isRefused
	// while one is that production answered with an error.
	made             map[string]bool
	isOwn, isRefused bool
}

// Tool is one tool's part of a report.
type Tool struct {
	ID          string       `json:"id"`
	Calls       int          `json:"calls"`
	Matching    int          `json:"matching"`
	Differences []Difference `json:"differences,omitempty"`

	own, refused int
}

// Difference is one way in which a tool departs from production, with its first example.
type Difference struct {
	Kind   string `json:"kind"` // shape, value or tool
	Path   string `json:"path,omitempty"`
	Detail string `json:"detail"`
	Calls  int    `json:"calls"`
	First  string `json:"first,omitempty"` // where it was first seen
}

// Options narrow a comparison.
type Options struct {
	// Host picks among a recording's hosts.
	Host string
	// Header is sent to a live service.
	Header http.Header
}

// Compare compares a simulator with a file, or with the service at an http or https address.
func Compare(ctx context.Context, simulator *sim.Simulator, against string, options Options) (*Report, error) {
	report := &Report{Simulator: simulator.Name, Owner: simulator.Owner, Against: filepath.Base(against)}
	report.check.Tools = map[string]Count{}
	var source infer.Source
	var err error
	if report.made, err = sourceOf(simulator); err != nil {
		return nil, err
	}
	if strings.HasPrefix(against, "http://") || strings.HasPrefix(against, "https://") {
		err = report.compareLive(ctx, simulator, against, options.Header)
		report.check.Kind, report.check.Source = Live, report.Against
	} else if source, err = infer.Open(against); source.Recording != nil {
		report.check.Kind, report.check.Source = Recording, digestOf(source)
		err = report.compareRecording(ctx, simulator, source.Recording, options.Host)
	} else if err == nil {
		report.check.Kind, report.check.Source = Description, digestOf(source)
		report.isOwn = report.made[source.Digests()[0]] ||
			report.made == nil && isCopiedFrom(simulator, source.Description)
		report.compareDescription(simulator, source.Description)
	}
	if err != nil {
		return nil, err
	}
	if report.Calls == 0 {
		return nil, fmt.Errorf("%s has no call to compare with %s; check that it is the right one", report.Against,
			simulator.Name)
	}
	report.Drifted = report.Matching < report.Calls || report.Version != ""
	slices.SortFunc(report.Tools, func(a, b *Tool) int { return cmp.Compare(a.ID, b.ID) })
	report.Unchecked = slices.DeleteFunc(simulator.ToolNames(), func(name string) bool {
		return report.find(name) != nil
	})
	return report, nil
}

// Check is the summary to keep with the simulator.
func (r *Report) Check(simulator *sim.Simulator) Check {
	check := r.check
	check.Against, check.Tools = r.Against, maps.Clone(check.Tools)
	for _, tool := range r.Tools {
		name := tool.ID
		if simulator.Tools[name] == nil { // its path may hold production's data
			name = Unsimulated
		}
		check.Tools[name] = check.Tools[name].plus(Count{tool.Calls, tool.Matching, tool.own, tool.refused})
	}
	return check
}

func (r *Report) find(name string) *Tool {
	if i := slices.IndexFunc(r.Tools, func(tool *Tool) bool { return tool.ID == name }); i >= 0 {
		return r.Tools[i]
	}
	return nil
}

// count notes one call, which matches if it has no differences.
func (r *Report) count(name, where string, differences ...Difference) {
	tool := r.find(name)
	if tool == nil {
		tool = &Tool{ID: name}
		r.Tools = append(r.Tools, tool)
	}
	r.Calls, tool.Calls = r.Calls+1, tool.Calls+1
	if r.isOwn {
		r.Own, tool.own = r.Own+1, tool.own+1
	} else if r.isRefused {
		tool.refused++
	}
	if len(differences) == 0 {
		r.Matching, tool.Matching = r.Matching+1, tool.Matching+1
	}
	counted := map[int]bool{}
	for _, found := range differences {
		i := slices.IndexFunc(tool.Differences, func(known Difference) bool {
			return known.Kind == found.Kind && known.Path == found.Path
		})
		if i < 0 {
			found.First, i = where, len(tool.Differences)
			tool.Differences = append(tool.Differences, found)
		}
		if !counted[i] {
			counted[i] = true
			tool.Differences[i].Calls++
		}
	}
}

func (r *Report) checkVersion(simulator *sim.Simulator, production string) {
	mirrored := simulator.Mirrors.Version
	if production == "" || mirrored == "" || r.Version != "" {
		return
	}
	count := Count{Calls: 1, Matching: 1}
	if production != mirrored {
		count.Matching, r.Version = 0, fmt.Sprintf("the simulator mirrors %s, and production is at %s",
			mirrored, production)
	}
	if r.isOwn {
		count.Own = 1
	}
	r.check.Tools[APIVersion] = count
}
