package drift

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// Load returns a simulator's evidence, which is empty if it was never checked.
func Load(simulator *sim.Simulator) (e Evidence, _ error) {
	path := filepath.Join(simulator.Dir, CheckFileName)
	text, err := textfile.Read(path, config.MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return e, nil
	} else if err != nil {
		return e, err
	}
	if err = json.Unmarshal(text, &e); err == nil && e.Version == 1 {
		e, err = fromVersion1(text)
	}
	switch {
	case e.Version > formatVersion:
		return e, fmt.Errorf("%s has format version %d; upgrade Sandpit", path, e.Version)
	case err != nil || e.Version < 1 || !e.addsUp():
		return e, fmt.Errorf("%s is damaged; restore it from version control", path)
	}
	return e, nil
}

// addsUp is false for what Save can't have written, such as a bad merge that lost a failure's counts.
func (e Evidence) addsUp() bool {
	for _, c := range e.Checks {
		if !slices.Contains([]Kind{Recording, Description, Live}, c.Kind) {
			return false
		}
		for _, count := range c.Tools {
			if min(count.Matching, count.Own, count.Refused) < 0 ||
				max(count.Matching, count.Own+count.Refused) > count.Calls {
				return false
			}
		}
	}
	return !e.Drifted || e.Failure() != nil
}

// fromVersion1 reads a file that held only the totals of the last check. Its failure stands. Its pass
// vouches for nothing, as it names no tool and may have been against the simulator's own source.
func fromVersion1(text []byte) (Evidence, error) {
	var old struct {
		Check
		Count
		Drifted bool `json:"drifted"`
	}
	err := json.Unmarshal(text, &old)
	switch extension := strings.ToLower(filepath.Ext(old.Against)); {
	case strings.Contains(old.Against, "://"):
		old.Kind = Live
	case extension == ".yaml" || extension == ".yml":
		old.Kind = Description
	default:
		old.Kind = Recording
	}
	old.Tools = map[string]Count{Unnamed: {Calls: old.Calls, Matching: old.Matching, Own: old.Calls}}
	if old.Drifted && old.Matching == old.Calls {
		old.Tools[APIVersion] = Count{Calls: 1}
	}
	return Evidence{Version: 1, Drifted: old.Drifted, Checks: []Check{old.Check}}, err
}

// Save adds a check to a simulator's evidence, bound to its content and, unless it has a time, to this moment.
func Save(simulator *sim.Simulator, check Check) (Evidence, error) {
	e, err := Load(simulator)
	if err != nil {
		return e, err
	}
	if check.Hash = simulator.Hash; check.Time.IsZero() {
		check.Time.Time = time.Now().UTC().Truncate(time.Second)
	}
	e.Version = formatVersion
	e.add(simulator, check)
	e.Drifted = e.Failure() != nil
	text, err := json.MarshalIndent(e, "", "  ")
	if err != nil {
		return e, err
	}
	return e, atomicfile.Write(filepath.Join(simulator.Dir, CheckFileName), append(text, '\n'), 0o644)
}
