package history

import (
	"os"
	"path"
	"slices"
	"strings"
	"time"
)

// Latest returns when a conversation was last written in a folder below top, or the zero time. If wanted isn't empty,
// only a conversation whose file has one of those words in its name counts.
func Latest(top, folder string, wanted []string) (latest time.Time) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return latest
	}
	defer root.Close()
	own, err := root.OpenRoot(folder + "/.")
	if err != nil {
		return latest
	}
	defer own.Close()
	for name, file := range list(own) {
		named := len(wanted) == 0 ||
			slices.ContainsFunc(wanted, func(id string) bool { return strings.Contains(name, id) })
		written := time.Unix(0, file.Time)
		if named && strings.Contains(path.Ext(name), ".json") && written.After(latest) {
			latest = written
		}
	}
	return latest
}
