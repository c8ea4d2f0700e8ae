package infer

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// addSeeds writes each collection's recorded records after those that it had, which stay as they are.
func (d *Draft) addSeeds(files map[string][]byte) {
	var before sim.Seeds
	if d.earlier != nil {
		before = d.earlier.Seeds()
	}
	d.Seed = cmp.Or(d.Seed, "data/")
	for _, name := range slices.Sorted(maps.Keys(d.Collections)) {
		known := map[string]bool{}
		for _, record := range before[name] {
			known[record.Key] = true
		}
		added := slices.DeleteFunc(slices.Clone(d.seeds[name]), func(record jv.Member) bool {
			return known[record.Key]
		})
		path := filepath.Join(d.Seed, name+".json")
		switch {
		case len(added) == 0 && (d.earlier != nil && d.earlier.Seed != "" || len(d.Collections) > maxEmptySeeds):
		case d.earlier != nil && !d.earlier.takesSeed(path, len(known) > 0):
			d.Notes = append(d.Notes, fmt.Sprintf("%s are left out: their seed isn't %s within the simulator",
				termtext.Count(len(added), "recorded record"), path))
		default:
			files[path] = append(seedFile(slices.Concat(before[name], added),
				d.Collections[name].IDField()).Indented("  "), '\n')
		}
	}
	if d.earlier == nil || d.earlier.Seed == "" {
		files[filepath.Join(d.Seed, ".keep")] = nil // git keeps no empty folder
	}
}

// maxEmptySeeds is the most collections for which each gets a file to fill in.
const maxEmptySeeds = 20

// takesSeed reports whether a collection's records can be written to a path without doubling or leaving the folder.
func (e *earlier) takesSeed(path string, hasRecords bool) bool {
	others, _ := filepath.Glob(filepath.Join(e.Dir, strings.TrimSuffix(path, "json")+"*"))
	folder, err := os.Lstat(filepath.Join(e.Dir, filepath.Dir(path)))
	return filepath.IsLocal(path) && (err != nil || folder.IsDir()) &&
		(len(others) == 0 && !hasRecords || len(others) == 1 && others[0] == filepath.Join(e.Dir, path))
}

// seedFile is a list, unless some record doesn't hold its own id.
func seedFile(records []jv.Member, idField string) jv.Value {
	list := jv.NewArray()
	for _, record := range records {
		if list.Append(record.Value); record.Value.Get(idField).Text() != record.Key {
			return jv.NewObject(records...)
		}
	}
	return list
}
