package result

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/state"
)

const reportPrefix = "report-"

// writtenReport is a file outside the state folder that tells what a suite expects.
type writtenReport struct {
	Version  int       `json:"version"`
	Path     string    `json:"path"`
	Modified time.Time `json:"modified"`
}

// NoteReport remembers that a file was just filled from a run of a suite. It passes over a pipe or a device.
func NoteReport(home state.Dir, suite, path string) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	if path, err = filepath.Abs(path); err != nil {
		return err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	if err := os.MkdirAll(suiteDir(home, suite), 0o700); err != nil {
		return err
	}
	note := filepath.Join(suiteDir(home, suite), reportPrefix+strings.TrimPrefix(Hash(path), "sha256:")[:24])
	return atomicfile.WriteJSON(note, writtenReport{Version, path, info.ModTime()})
}

// Reports returns the real paths of the noted files that are still as they were written.
func Reports(home state.Dir, suite string) (paths []string) {
	entries, _ := os.ReadDir(suiteDir(home, suite)) // there are none before the first run
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), reportPrefix) {
			continue
		}
		var noted writtenReport
		if atomicfile.ReadJSON(filepath.Join(suiteDir(home, suite), entry.Name()), &noted) != nil {
			continue
		}
		if info, err := os.Stat(noted.Path); err == nil && info.ModTime().Equal(noted.Modified) {
			paths = append(paths, noted.Path)
		}
	}
	return paths
}
