package release_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/state"
)

const (
	wearProject = `mkdir old kept; for i in 1 2 3 4 5 6; do echo old $i >old/$i; printf %6000s $i >kept/$i; done; echo x >gone`
	// wearEdit renames a folder, and adds, grows, shrinks and removes files.
	wearEdit   = `mv old new; echo note >~/note; for i in 1 2 3; do printf %9000s $i >>kept/$i; echo $i >kept/$((i+3)); printf %5000s $i >added$i; done; rm gone`
	wearCommit = `git add -A; export GIT_AUTHOR_DATE='2026-01-01T00:00Z' GIT_COMMITTER_DATE='2026-01-01T00:00Z'
git -c user.name=Wear -c user.email=wear@example.test -c maintenance.auto=false commit -qm step`
)

// A mishap runs one command of Sandpit's, and gets in its way. It reports whether the command finished all the same.
type mishap func(args ...string) (finished bool)

// life is one sandbox from its start to its removal, in a project of its own.
type life struct {
	*harness.Machine
	wear              *wear
	random            *rand.Rand
	mishap            mishap
	name, edit, after string
	flags             []string
	// killed is set once a kill has landed, after which the journal may be unsigned and the project owed a step.
	killed bool
}

func (w *wear) newLife(t *testing.T, id string, random *rand.Rand) *life {
	d := *w.Machine
	d.T, d.Dir = t, filepath.Join(w.projects, id)
	l := &life{Machine: &d, wear: w, random: random, name: w.prefix + id, edit: wearEdit, after: w.edited}
	l.Must(os.CopyFS(l.Dir, os.DirFS(w.template)))
	if l.flags = []string{"--name", l.name}; random.IntN(4) == 0 {
		l.flags = append(l.flags, "--policy", w.Path("~/limits.yaml"))
	}
	if random.IntN(8) == 0 {
		l.flags = append(l.flags, "--workspace", "copy")
	}
	if random.IntN(8) == 0 {
		l.edit, l.after = wearEdit+"\n"+wearCommit, w.committed
	}
	return l
}

func (l *life) runArgs(script string) []string {
	return append(append([]string{"run"}, l.flags...), "--", "sh", "-ec", script)
}

func (l *life) run() { l.Sandpit(l.runArgs(l.edit)...).OK() }

// stories each have their mishap in another command, and then go on as a user would.
var stories = []func(*life){
	func(l *life) {
		l.mishap(l.runArgs("sleep 600 >/dev/null 2>&1 & " + l.edit)...)
		if l.verified() {
			l.Again(l.name, "test -e kept/1").OK()
		}
		l.holds(l.wear.before)
	},
	func(l *life) {
		supervisor, _ := l.Background(l.runArgs(l.edit + "\necho ready; exec sleep 600")...)
		l.mishap("exec", l.name, "--", "sh", "-ec", "env echo more >~/more") // dash's own echo hides why a write failed
		l.Must(supervisor.Process.Kill())
		_, l.killed = supervisor.Wait(), true
		l.verified()
		l.Again(l.name, "cat ~/note").OK().Prints("note")
		l.applies()
	},
	func(l *life) {
		l.run()
		if !l.mishap("snapshot", l.name, "mark") {
			if retry := l.Sandpit("snapshot", l.name, "mark"); retry.Code != 0 {
				retry.Says("already")
			}
		}
		l.mishap("exec", l.name, "--", "rm", "-r", "kept")
		l.Sandpit("restore", l.name, "mark").OK()
		l.applies()
	},
	func(l *life) {
		l.run()
		finished := l.mishap("apply", l.name, "--yes")
		l.wholeOrOwed()
		if !finished && l.random.IntN(2) == 0 {
			l.undoes()
		} else {
			l.applies()
		}
	},
	func(l *life) {
		l.run()
		l.applies()
		if l.random.IntN(2) == 0 {
			l.Again(l.name, "true").OK() // what was applied leaves the layers, so the undo has to put it back
		}
		l.mishap("undo", l.name)
		l.wholeOrOwed()
		l.undoes()
		l.applies()
	},
	func(l *life) {
		l.run()
		l.mishap("discard", l.name, "--yes")
		l.holds(l.wear.before)
	},
}

func (l *life) applies() {
	l.T.Helper()
	l.Sandpit("apply", l.name, "--yes").OK()
	l.holds(l.after)
}

func (l *life) undoes() {
	l.T.Helper()
	if undo := l.Sandpit("undo", l.name); undo.Code != 0 {
		undo.Says("nothing to undo")
	}
	l.holds(l.wear.before)
}

func (l *life) holds(want string) {
	l.T.Helper()
	if got := l.Listing(l.Dir); got != want {
		l.T.Fatalf("the project holds\n%s\nand should hold\n%s", got, want)
	}
}

// wholeOrOwed allows a project that is neither old nor new only after a kill, and only while Sandpit says so and keeps the way out.
func (l *life) wholeOrOwed() {
	l.T.Helper()
	if now := l.Listing(l.Dir); now == l.wear.before || now == l.after {
		return
	} else if !l.killed {
		l.T.Fatalf("the project is half applied:\n%s", now)
	}
	l.wear.count("projects caught halfway, then finished or taken back")
	l.Sandpit("diff", l.name, "--stat").Says("was interrupted")
	l.Sandpit("discard", l.name, "--yes").Exits(2).Says("was interrupted", "sandpit undo")
}

// verified checks the journal, and reports whether there is a sandbox at all.
func (l *life) verified() bool {
	l.T.Helper()
	s, err := sandbox.Store{State: state.Dir(l.wear.state)}.Open(l.name)
	if errors.Is(err, sandbox.ErrNotFound) {
		return false
	}
	l.Must(err)
	verdict, err := s.VerifyJournal()
	l.Must(err)
	if verdict.Status != journal.Intact && !strings.Contains(verdict.Reason, "has not signed the end; signed up to event") {
		l.T.Fatalf("the journal is %+v", verdict)
	}
	l.wear.count("journals " + string(verdict.Status))
	return true
}

// end takes the sandbox's lock, so it would wait in vain for one that was left.
func (l *life) end() {
	if l.verified() {
		l.Sandpit("discard", l.name, "--yes").OK()
	}
	l.Must(os.RemoveAll(l.Dir))
}
