package drift

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/api"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/infer"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const maxSourceList = 256 << 20

// sourceOf returns the digests of what a simulator was drafted from. It is nil for one that doesn't say.
func sourceOf(simulator *sim.Simulator) (map[string]bool, error) {
	text, err := textfile.Read(filepath.Join(simulator.Dir, infer.SourceFileName), maxSourceList)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	digests := map[string]bool{}
	for digest := range strings.FieldsSeq(string(text)) {
		digests[digest] = true
	}
	return digests, err
}

func digestOf(source infer.Source) string {
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.Join(source.Digests(), " "))))
}

// isCopiedFrom is for a simulator that doesn't list its source. Two people never word an API alike, so a
// description can't be told from the source if it has the simulator's tools under the same names and words.
func isCopiedFrom(simulator *sim.Simulator, described *api.Description) bool {
	worded := simulator.Description != "" && simulator.Description == described.Title
	for _, theirs := range described.Operations {
		ours := simulator.Tools[theirs.Name]
		if ours == nil || strings.TrimSpace(ours.Description) != strings.TrimSpace(theirs.Description) {
			return false
		}
		worded = worded || ours.Description != ""
	}
	return worded
}
