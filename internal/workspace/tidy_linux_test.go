package workspace

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTidyTakesBackARenameThatWasCutShort(t *testing.T) {
	w := create(t, Options{}, "d/a", "d/b", "d/sub/c", "d/sub/gone", "d/deep/e", "d/deep/f")
	upper := start(w)
	// As overlayfs leaves it: a and sub have moved, and so has e within deep.
	for _, name := range []string{".sandpit-rename-1/a", ".sandpit-rename-1/sub/c", "d/.sandpit-rename-2/e"} {
		put(upper, name, "host")
	}
	check(errors.Join(os.Mkdir(upper+"/d/deep", 0o755), os.Symlink("d", upper+"/.sandpit-rename-1.from"), os.Symlink("deep", upper+"/d/.sandpit-rename-2.from")))
	for _, name := range []string{"d/a", "d/sub", "d/deep/e"} {
		check(unix.Mknod(upper+"/"+name, unix.S_IFCHR, 0))
	}
	put(upper, ".sandpit-decoy-3/full", "")
	check(w.Tidy())
	expectChanges(t, w, "d/sub/gone")
}
