package harness

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/isolate/cgroup"
	"github.com/sandpit-project/sandpit/internal/testenv"
	"github.com/sandpit-project/sandpit/internal/verify"
)

// CloneCheckout commits the checkout as it is to a repository of its own, and clones that by URL to ~/clone.
func CloneCheckout(t *testing.T) *Machine {
	testenv.Program(t, "git", "git")
	testenv.Program(t, "unshare", "util-linux")
	d := NewMachine(t)
	d.Env = append(d.Env, "CHECKOUT="+testenv.Repo(t))
	d.Outside(`git init -q --bare ~/origin.git; export GIT_DIR=~/origin.git GIT_WORK_TREE="$CHECKOUT"
git add -A; git -c user.name=Test -c user.email=test@example.test -c maintenance.auto=false commit -qm all
unset GIT_DIR GIT_WORK_TREE; git clone -q "file://$HOME/origin.git" ~/clone`).OK()
	return d
}

type Listed struct {
	ID, State string
	Disk      int64
	Unapplied bool
}

func (d *Machine) List() (list []Listed) {
	d.T.Helper()
	d.Must(json.Unmarshal([]byte(d.Sandpit("ls", "--json").OK().Stdout), &list))
	return list
}

func NeedCgroup(t *testing.T) {
	t.Helper()
	if err := cgroup.Probe(cgroup.Limits{Memory: 1 << 30, CPUs: 1, Processes: 100}); err != nil {
		testenv.Missing(t, "needs a cgroup of the user's own: "+err.Error())
	}
}

// Numbers is a repository with the committed file n, which holds 1 to 30.
func Numbers(t *testing.T) *Machine {
	t.Parallel()
	d := NewMachine(t)
	d.Outside("seq 30 >n; echo /out/ >.gitignore").OK()
	d.GitInit()
	return d
}

const (
	AgentsLine = "sed -i 28s/.*/agent/ n; "
	UsersLine  = "sed -i 2s/.*/user/ n; "
	Words      = "grep '[a-z]' "
	// Sound prints nothing in a repository that is whole and has nothing to commit.
	Sound = "git fsck --no-dangling 2>&1; git status --porcelain; "
)

func (d *Machine) Text(name string) string {
	d.T.Helper()
	content, err := os.ReadFile(d.Path(name))
	d.Must(err)
	return string(content)
}

// WithToolchain lets a version manager find itself, since the desk has a home of its own.
func (d *Machine) WithToolchain(program, install string) {
	d.T.Helper()
	testenv.Program(d.T, program, install)
	home, _ := os.UserHomeDir()
	for variable, dir := range map[string]string{"RUSTUP_HOME": ".rustup", "PYENV_ROOT": ".pyenv"} {
		if _, err := os.Stat(filepath.Join(home, dir)); err == nil {
			d.Env = append(d.Env, variable+"="+filepath.Join(home, dir))
		}
	}
}

// Verify also checks that the run leaves no file behind.
func (d *Machine) Verify(program string, status int, flags ...string) (report verify.Report) {
	d.T.Helper()
	before := d.UserFiles()
	r := d.Finish(d.Command(program, append([]string{"verify", "--json"}, flags...)...)).Exits(status)
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil || report.Passed != (status == 0) {
		r.Fail("want a report that agrees with the status (%v)", err)
	}
	if after := d.UserFiles(); !slices.Equal(before, after) {
		r.Fail("files were %v, and are %v", before, after)
	}
	return report
}

func (d *Machine) UserFiles() (names []string) {
	for _, dir := range []string{d.Home, filepath.Join(d.Top, "tmp")} {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			names = append(names, path)
			return nil
		})
	}
	return names
}

// Try runs probes in a new sandbox. Each is followed by the line that it must print.
func (d *Machine) Try(probesAndResults ...string) Result {
	d.T.Helper()
	args, want := []string{"run", "--", ProbeName}, []string(nil)
	for i := 0; i < len(probesAndResults); i += 2 {
		args, want = append(args, probesAndResults[i]), append(want, probesAndResults[i+1])
	}
	return d.Sandpit(args...).OK().Prints(want...)
}

// Listing is a project's files and its branch. Of git's other files it shows only locks and Sandpit's leavings.
func (d *Machine) Listing(dir string) string {
	var list strings.Builder
	d.Must(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		stray := strings.HasSuffix(name, ".lock") || strings.Contains(name, ".sandpit")
		if err != nil || strings.HasPrefix(name, ".git/") && name != ".git/refs/heads/main" && !stray {
			return err
		}
		content, _ := os.ReadFile(filepath.Join(dir, name))
		fmt.Fprintln(&list, name, entry.Type(), len(content), strings.Fields(string(content)))
		return nil
	}))
	return list.String()
}
