package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/workspace/base"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
	"github.com/sandpit-project/sandpit/internal/workspace/transaction"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func put(dir, name, text string) {
	check(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
}

func create(t testing.TB, o Options, files ...string) *Workspace {
	o.Project = t.TempDir()
	for _, name := range files {
		put(o.Project, name, "host")
	}
	state := t.TempDir()
	t.Cleanup(func() { check(RemoveAll(state)) })
	return must(Create(filepath.Join(state, "w"), o, Env{Sandbox: "box", Bases: base.Store(filepath.Join(state, "bases"))}))
}

// start returns the folder in which the agent's writes would land.
func start(w *Workspace) string {
	root := must(w.Prepare()).Roots[0]
	return root.Upper + root.Bind
}

// seen returns a file as a sandbox that starts now has it.
func seen(w *Workspace, name string) string {
	root := must(w.Prepare()).Roots[0]
	stack := must(layer.Open(slices.DeleteFunc(append([]string{root.Upper, root.Bind}, root.Layers...), func(dir string) bool { return dir == "" })...))
	defer stack.Close()
	return stack.Text(name, 1<<20)
}

func unannounced([]string) error { return nil }

func paths(w *Workspace, wanted func(*review.Change) bool) (names []string) {
	r := must(w.Review())
	defer r.Close()
	for _, c := range r.Changes {
		if wanted(c) {
			names = append(names, c.Path)
		}
	}
	return names
}

func conflicts(w *Workspace) []string {
	return paths(w, func(c *review.Change) bool { return c.Conflict != nil })
}

func expectChanges(t *testing.T, w *Workspace, want ...string) {
	t.Helper()
	if got := paths(w, func(*review.Change) bool { return true }); !slices.Equal(got, want) {
		t.Fatalf("changes are %q, want %q", got, want)
	}
}

func TestHiding(t *testing.T) {
	files := []string{".env", ".env.example", "cert.pem", "shown.key", "a/id_rsa", "a/b/c/x.db", "private/x"}
	layout := must(create(t, Options{Hide: []string{"private/**", "*.db"}, Show: []string{"shown.key"}}, files...).Prepare())
	if want := []string{".env", "a/b/c/x.db", "a/id_rsa", "private/x"}; !slices.Equal(layout.Hidden, want) || len(layout.Notes) > 0 {
		t.Errorf("got %+v, want %q hidden", layout, want)
	}
}

func TestReplacementIsShownAndNeverApplied(t *testing.T) {
	masked := t.TempDir()
	put(masked, "db", "fake")
	for _, mode := range []Mode{Staged, Copy} {
		w := create(t, Options{Mode: mode, Replace: map[string]string{"db": masked + "/db"}}, "db")
		if got := seen(w, "db"); got != "fake" {
			t.Errorf("%s shows %q", mode, got)
		}
		inside := start(w)
		put(inside, "db", "edited")
		put(inside, "other", "edited")
		expectChanges(t, w, "other")
		if put(w.Project(), "new", "host"); seen(w, "db") != "edited" {
			t.Errorf("%s loses its edit of a replacement in a pull", mode)
		}
	}
}

func TestSnapshotRestoreFork(t *testing.T) {
	for _, mode := range []Mode{Staged, Copy} {
		for _, live := range []bool{false, true} {
			w := create(t, Options{Mode: mode}, "kept")
			put(start(w), "a", "1")
			check(w.Snapshot("one", live))
			put(start(w), "b", "2")
			fork := must(w.Fork(filepath.Join(filepath.Dir(w.dir), "fork"), live))
			check(w.Restore("one"))
			expectChanges(t, w, "a")
			check(RemoveAll(w.dir))
			put(start(fork), "c", "3")
			expectChanges(t, fork, "a", "b", "c")
		}
	}
}

func TestManySnapshotsAreMerged(t *testing.T) {
	w := create(t, Options{})
	for i := range maxFrozen + 1 {
		put(start(w), "a", fmt.Sprint(i))
		check(w.Snapshot(fmt.Sprint(i), false))
	}
	if layers := must(w.Prepare()).Roots[0].Layers; len(layers) != 2 || seen(w, "a") != fmt.Sprint(maxFrozen) {
		t.Fatalf("layers are %q", layers)
	}
}

func TestOnlyWhatWasShownIsApplied(t *testing.T) {
	// With the host's edit, what is written is a merge, and only the base would take in the swapped file.
	for _, onHost := range []string{"1\n2\n3\n", "host\n2\n3\n"} {
		w := create(t, Options{})
		put(w.Project(), "a", "1\n2\n3\n")
		upper := start(w)
		put(w.Project(), "a", onHost)
		put(upper, "a", "1\n2\nshown\n")
		r := must(w.Review())
		defer r.Close()
		plan := must(r.Plan(review.Selection{}))
		put(upper, "a", "1\n2\nswapped\n")
		if _, err := w.Apply(plan, unannounced); !errors.Is(err, transaction.ErrMoved) || textAt(w.Project(), "a") != onHost {
			t.Fatalf("a swapped file gave %v", err)
		}
		put(upper, "a", "1\n2\nshown\n")
		if applyAll(w); textAt(w.Project(), "a") != strings.Replace(onHost, "3", "shown", 1) {
			t.Fatalf("got %q", textAt(w.Project(), "a"))
		}
	}
}

func TestUnsyncedLayerIsSuspectAfterReboot(t *testing.T) {
	w := create(t, Options{})
	start(w)
	check(w.locked(func(s *state) error { s.Unsynced = "an earlier boot"; return w.save(s) }))
	r := must(w.Review())
	defer r.Close()
	if _, err := r.Plan(review.Selection{}); !errors.Is(err, review.ErrSuspect) {
		t.Fatalf("got %v", err)
	}
	must(r.Plan(review.Selection{Suspect: true}))
}

func TestHostileTree(t *testing.T) {
	w, outside := create(t, Options{}), t.TempDir()
	upper := start(w)
	put(outside, "decoy", "x")
	put(upper, "shut/f", "x")
	check(errors.Join(os.Symlink(outside, upper+"/link"), unix.Mkfifo(upper+"/pipe", 0o600), os.Truncate(upper+"/shut/f", 1<<40), os.Chmod(upper+"/shut", 0)))
	expectChanges(t, w, "link", "shut", "shut/f")
	copied := filepath.Join(t.TempDir(), "copy")
	check(CopyTree(upper, copied))
	if size := must(DiskUse(copied)); size == 0 || size > 1<<20 {
		t.Errorf("the copy takes %d bytes", size)
	}
	dir := must(unix.Open(upper, unix.O_PATH, 0))
	for range 2500 {
		check(unix.Mkdirat(dir, "d", 0o700))
		next := must(unix.Openat(dir, "d", unix.O_PATH, 0))
		unix.Close(dir)
		dir = next
	}
	unix.Close(dir)
	if summary := must(w.Summary()); summary.Unread != 1 {
		t.Errorf("got %+v", summary)
	}
	check(errors.Join(RemoveAll(copied), RemoveAll(w.dir)))
	must(os.Stat(outside + "/decoy"))
}

func TestSyncOnlyRemovesItsMarker(t *testing.T) {
	w := create(t, Options{})
	put(start(w), "a", "1")
	before := must(os.Stat(w.path(stateFile)))
	if must(w.load()).Unsynced != base.BootID() {
		t.Fatal("a start left no marker")
	}
	check(w.Sync())
	if must(w.load()).Unsynced != "" || !os.SameFile(before, must(os.Stat(w.path(stateFile)))) {
		t.Error("Sync kept the marker, or wrote the state")
	}
}

func TestRebootTaintsOnlyWhatWasWritten(t *testing.T) {
	for _, written := range []bool{false, true} {
		w := create(t, Options{})
		if upper := start(w); written {
			put(upper, "a", "1")
		}
		check(errors.Join(w.markUnsynced("an earlier boot"), w.Sync()))
		start(w)
		if got := must(w.load()).suspect(); got != written {
			t.Errorf("written %t, but suspect %t", written, got)
		}
	}
}
