package workspace

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/testenv"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
	"github.com/sandpit-project/sandpit/internal/workspace/transaction"
)

func applyAll(w *Workspace) transaction.Outcome {
	r := must(w.Review())
	defer r.Close()
	return must(w.Apply(must(r.Plan(review.Selection{})), unannounced))
}

func textAt(dir, name string) string { return string(must(os.ReadFile(filepath.Join(dir, name)))) }

// saveDuringApply saves a file on the host while the apply is in folder m, as an editor's watcher might.
func saveDuringApply(w *Workspace, inside, name string) transaction.Outcome {
	for i := range 1000 {
		put(inside, fmt.Sprint("m/", i), "agent")
	}
	applied := make(chan transaction.Outcome, 1)
	go func() { applied <- applyAll(w) }()
	for len(applied) == 0 && unix.Access(filepath.Join(w.Project(), "m/0"), unix.F_OK) != nil {
		time.Sleep(time.Millisecond)
	}
	put(w.Project(), name, "saved by the user")
	return <-applied
}

func TestEditOfAPathThatAnApplyHasPassedConflicts(t *testing.T) {
	for name, c := range map[string]struct {
		onHost          []string
		removes, writes bool
	}{
		"added":                {writes: true},
		"deleted":              {onHost: []string{"a"}, removes: true},
		"in place of a folder": {onHost: []string{"a/x"}, removes: true, writes: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := create(t, Options{Mode: Copy}, c.onHost...)
			inside := start(w)
			if c.removes {
				check(os.RemoveAll(filepath.Join(inside, "a")))
			}
			if c.writes {
				put(inside, "a", "agent")
			}
			saveDuringApply(w, inside, "a")
			put(inside, "a", "agent again")
			if got := conflicts(w); !slices.Equal(got, []string{"a"}) {
				t.Fatalf("conflicts are %q", got)
			}
		})
	}
}

func TestApplySparesAnEditOfAPathThatItHasYetToWrite(t *testing.T) {
	for _, onHost := range [][]string{{"z"}, nil} {
		w := create(t, Options{Mode: Copy}, onHost...)
		inside := start(w)
		put(inside, "z", "agent")
		saveDuringApply(w, inside, "z")
		if got := textAt(w.Project(), "z"); got != "saved by the user" {
			t.Errorf("with %q on the host, z holds %q", onHost, got)
		}
		if left := must(filepath.Glob(filepath.Join(w.Project(), ".sandpit-*"))); len(left) > 0 {
			t.Errorf("left behind: %q", left)
		}
	}
}

func TestApplyWritesBothOfTwoHardLinks(t *testing.T) {
	w := create(t, Options{Mode: Staged}, "a")
	check(os.Link(filepath.Join(w.Project(), "a"), filepath.Join(w.Project(), "b")))
	inside := start(w)
	put(inside, "a", "agent")
	put(inside, "b", "agent")
	check(w.Stopped())
	if outcome := applyAll(w); outcome.Files != 2 || len(outcome.Refused) > 0 {
		t.Fatalf("got %+v", outcome)
	}
}

// An ordinary user's apply lifts the mode to sync the file.
func TestAppliedFileThatItsOwnerCannotReadIsNoConflict(t *testing.T) {
	w := create(t, Options{Mode: Staged})
	inside := start(w)
	put(inside, "a", "agent")
	check(os.Chmod(filepath.Join(inside, "a"), 0o200))
	applyAll(w)
	put(inside, "a", "agent again")
	if got := conflicts(w); len(got) > 0 {
		t.Fatalf("conflicts are %q", got)
	}
}

func TestDirectUndoWorksAfterEachRun(t *testing.T) {
	w := create(t, Options{Mode: Direct}, "a", "mine")
	for run := range 3 {
		inside := start(w)
		put(inside, "a", "agent")
		put(inside, "new/file", "agent")
		check(w.Stopped())
		if run == 0 {
			put(w.Project(), "mine", "saved by the user")
		}
		outcome := must(w.Undo(unannounced))
		if outcome.Files != 2 || !slices.Equal(outcome.Refused, []string{"mine"}) || textAt(w.Project(), "a") != "host" {
			t.Fatalf("run %d: got %+v, want a and new/file undone and mine left", run, outcome)
		}
	}
}

func TestDirectUndoSparesAFolderMovedInBetweenRuns(t *testing.T) {
	w, aside := create(t, Options{Mode: Direct}, "d/a"), t.TempDir()
	put(aside, "d/a", "saved by the user")
	put(start(w), "d/a", "agent")
	check(w.Stopped())
	must(w.Undo(unannounced))
	check(os.RemoveAll(filepath.Join(w.Project(), "d")))
	check(os.Rename(filepath.Join(aside, "d"), filepath.Join(w.Project(), "d")))
	put(start(w), "other", "agent")
	check(w.Stopped())
	if outcome := must(w.Undo(unannounced)); outcome.Files != 1 || textAt(w.Project(), "d/a") != "saved by the user" {
		t.Fatalf("got %+v, want other undone and d/a left", outcome)
	}
}

func TestApplySparesAFileSavedWhileItIsComparedForDeletion(t *testing.T) {
	w := create(t, Options{Mode: Copy}, "z")
	put(w.Project(), "large", strings.Repeat("x", 64<<20))
	inside := start(w)
	check(errors.Join(os.Remove(filepath.Join(inside, "large")), os.Remove(filepath.Join(inside, "z"))))
	put(w.Project(), "draft", "saved by the user")
	applied := make(chan transaction.Outcome, 1)
	go func() { applied <- applyAll(w) }()
	// Deletions go backwards, so large is next.
	for len(applied) == 0 && unix.Access(filepath.Join(w.Project(), "z"), unix.F_OK) == nil {
		time.Sleep(time.Millisecond)
	}
	time.Sleep(5 * time.Millisecond)
	check(os.Rename(filepath.Join(w.Project(), "draft"), filepath.Join(w.Project(), "large")))
	if outcome := <-applied; unix.Access(filepath.Join(w.Project(), "large"), unix.F_OK) != nil {
		t.Fatalf("the user's file is gone: %+v", outcome)
	}
}

func gitFor(t *testing.T) func(dir, args string) string {
	program := testenv.Program(t, "git", "git")
	return func(dir, args string) string {
		const settings = "-c maintenance.auto=false -c user.name=x -c user.email=x@example.com "
		cmd := exec.CommandContext(t.Context(), program, strings.Fields(settings+args)...)
		cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
		return strings.TrimSpace(string(must(cmd.Output())))
	}
}

func TestResumedApplyKnowsItsOwnRewriteOfPackedRefs(t *testing.T) {
	git, w := gitFor(t), create(t, Options{Mode: Copy}, "f")
	for _, args := range []string{"init -b main", "add f", "commit -m first", "branch one", "branch two", "pack-refs --all"} {
		git(w.Project(), args)
	}
	inside := start(w)
	put(inside, "g", "agent")
	git(inside, "branch -D one")
	git(inside, "add g")
	r := must(w.Review())
	defer r.Close()
	lock := func([]string) error { put(w.Project(), ".git/index.lock", ""); return nil }
	if _, err := w.Apply(must(r.Plan(review.Selection{})), lock); err == nil {
		t.Fatal("git's lock didn't stop the apply")
	}
	check(os.Remove(filepath.Join(w.Project(), ".git/index.lock")))
	_, _, err := w.Resume()
	check(err)
	git(inside, "commit --amend -m amended")
	git(inside, "branch -D two")
	applyAll(w)
	if got := git(w.Project(), "for-each-ref --format=%(refname)=%(subject)"); got != "refs/heads/main=amended" {
		t.Fatalf("refs are %q", got)
	}
}

func TestDeletingABranchKeepsTheCommitsThatTheHostPacked(t *testing.T) {
	git := gitFor(t)
	for _, branchIsPacked := range []bool{false, true} {
		w := create(t, Options{Mode: Copy})
		git(w.Project(), "init -b main")
		git(w.Project(), "commit --allow-empty -m first")
		inside := start(w)
		git(w.Project(), "commit --allow-empty -m mine")
		git(w.Project(), "pack-refs --all")
		git(inside, "branch spare")
		applyAll(w)
		if branchIsPacked {
			git(w.Project(), "pack-refs --all")
			must(w.Undo(unannounced))
		} else {
			git(inside, "branch -D spare")
			applyAll(w)
		}
		git(inside, "commit --allow-empty -m agent")
		applyAll(w)
		if got := git(w.Project(), "log --format=%s main"); got != "agent\nmine\nfirst" {
			t.Errorf("packed %v: main is at %q", branchIsPacked, got)
		}
	}
}

// tickRounds repeats a race with the clock that stamps files, which moves in ticks.
const tickRounds = 10

func TestDirectUndoSparesAnEditMadeRightAfterTheStop(t *testing.T) {
	for round := range tickRounds {
		w := create(t, Options{Mode: Direct}, "a")
		put(start(w), "a", "agent")
		// From Linux 6.13 on, writes in quick succession move the files' clock forward, which would hide the lag.
		time.Sleep(12 * time.Millisecond)
		check(w.Stopped())
		put(w.Project(), "later", "mine")
		if outcome := must(w.Undo(unannounced)); outcome.Files != 1 || !slices.Equal(outcome.Refused, []string{"later"}) {
			t.Fatalf("round %d: got %+v, want a restored and later left", round, outcome)
		}
	}
}

func TestEditRightAfterAShortRunConflicts(t *testing.T) {
	for _, mode := range []Mode{Staged, Copy} {
		for round := range tickRounds {
			w := create(t, Options{Mode: mode})
			put(start(w), "a", "agent")
			check(w.Stopped())
			put(w.Project(), "a", "mine")
			if got := conflicts(w); !slices.Equal(got, []string{"a"}) {
				t.Fatalf("%s, round %d: conflicts are %q", mode, round, got)
			}
		}
	}
}

func TestEditRightBeforeARunIsNoConflict(t *testing.T) {
	for _, mode := range []Mode{Staged, Copy} {
		for round := range tickRounds {
			w := create(t, Options{Mode: mode}, "a")
			put(start(w), "a", "agent")
			check(w.Stopped())
			if got := conflicts(w); len(got) > 0 {
				t.Fatalf("%s, round %d: conflicts are %q", mode, round, got)
			}
		}
	}
}

func TestFileMadeAgainRightAfterAnApplyConflicts(t *testing.T) {
	for round := range tickRounds {
		w := create(t, Options{Mode: Copy}, "a")
		inside := start(w)
		check(os.Remove(filepath.Join(inside, "a")))
		r := must(w.Review())
		must(w.Apply(must(r.Plan(review.Selection{})), unannounced))
		put(w.Project(), "a", "mine")
		r.Close()
		put(inside, "a", "agent")
		if got := conflicts(w); !slices.Equal(got, []string{"a"}) {
			t.Fatalf("round %d: conflicts are %q", round, got)
		}
	}
}
