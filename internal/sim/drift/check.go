package drift

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/sim"
)

// CheckFileName is where a simulator's folder keeps its last drift check.
const CheckFileName = "drift.json"

// Check sums up one comparison with production. It holds none of production's data, so it can be committed.
type Check struct {
	Version config.Version `json:"version"`
	// Hash is the Simulator.Hash that was checked.
	Hash     string   `json:"hash"`
	Time     sim.Time `json:"time"`
	Against  string   `json:"against"`
	Calls    int      `json:"calls"`
	Matching int      `json:"matching"`
	Drifted  bool     `json:"drifted"`
	// Current reports whether the simulator is still what was checked.
	Current bool `json:"-"`
}

// LastCheck returns the stored drift check, or nil if there has been none.
func LastCheck(s *sim.Simulator) (*Check, error) {
	var check Check
	if err := config.Load(filepath.Join(s.Dir, CheckFileName), &check); err != nil {
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		return nil, err
	}
	check.Current = check.Hash == s.Hash
	return &check, nil
}

// SaveCheck stores a drift check, bound to this content and, unless it has a time, to this moment.
func SaveCheck(s *sim.Simulator, check Check) error {
	if check.Version, check.Hash = 1, s.Hash; check.Time.IsZero() {
		check.Time.Time = time.Now().UTC().Truncate(time.Second)
	}
	text, err := json.MarshalIndent(check, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(s.Dir, CheckFileName), append(text, '\n'), 0o644)
}
