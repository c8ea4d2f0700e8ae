package review_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

// twins are a project, and a copy of it for doing the same natively.
type twins struct {
	t   *testing.T
	top string
}

func newTwins(t *testing.T, setup string) twins {
	testenv.Program(t, "git", "git")
	p := twins{t, t.TempDir()}
	// Overlayfs leaves a folder of mode 000, which an ordinary user must open up to remove.
	t.Cleanup(func() { _ = p.command(".", "chmod -R u+rwx state").Run() })
	p.sh(".", "mkdir home project; cd project\n"+setup+"\ncd ..; cp -a project native; cp -a project patched")
	return p
}

// sameCommits makes a commit's name depend only on its content.
const sameCommits = `export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@example.com GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@example.com
export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000'; umask 022
`

func (p twins) command(dir, script string, args ...string) *exec.Cmd {
	cmd := exec.Command("sh", append([]string{"-ec", sameCommits + script, "sh"}, args...)...)
	cmd.Dir = filepath.Join(p.top, dir)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.top + "/home", "SANDPIT_HOME=" + p.top + "/state", "LC_ALL=C"}
	return cmd
}

func (p twins) sh(dir, script string, args ...string) string {
	p.t.Helper()
	out, err := p.command(dir, script, args...).CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s %q: %v\n%s", script, args, err, out)
	}
	return string(out)
}

func (p twins) runBoth(mode, script string) {
	p.t.Helper()
	p.sh("native", script)
	p.sh("project", `sandpit run --workspace `+mode+` -- sh -ec "$1"`, sameCommits+script)
}

const (
	listContent = `find . -path ./.git -prune -o -type f -exec cksum {} + | sort; find . -type l -printf '%p %l\n' | sort;`
	listAll     = listContent + `find . -path ./.git -prune -o -printf '%p %y %m\n' | sort
if [ -d .git ]; then git for-each-ref; git symbolic-ref HEAD; git ls-files -s; git status --porcelain; git fsck --no-dangling; fi`
)

func (p twins) expect(what, dir, listing, want string) {
	p.t.Helper()
	if got := p.sh(dir, listing); got != want {
		p.t.Fatalf("%s:\ngot\n%s\nwant\n%s", what, got, want)
	}
}

// checkCycle runs a script on both sides, and checks the patch, the apply and the undo.
func (p twins) checkCycle(mode, script string) {
	p.t.Helper()
	before := p.sh("project", listAll)
	p.runBoth(mode, script)
	p.expect("the host after the run", "project", listAll, before)
	// A patch can't remove an empty folder, which could then be in a file's way.
	p.sh("project", `sandpit diff > ../patch; cd ../patched; find . -mindepth 1 -type d -empty ! -path './.git/*' -delete; git apply --allow-empty ../patch`)
	p.expect("the patch", "patched", listContent, p.sh("native", listContent))
	p.sh("project", "sandpit apply --yes")
	p.expect("the apply", "project", listAll, p.sh("native", listAll))
	p.expect("what is left", "project", "sandpit diff --stat", "no changes\n")
	p.sh("project", "sandpit undo")
	p.expect("the undo", "project", listAll, before)
}

func TestStagedNetHTTP(t *testing.T) {
	testenv.Program(t, "go", "Go")
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, mode := range []string{"staged", "copy"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			p := newTwins(t, "cp -rL '"+strings.TrimSpace(string(root))+"/src/net/http/.' .; chmod -R u+w .; git init -qb main; git add .; git commit -qm first; git gc -q")
			p.checkCycle(mode, `sed -i 's/Handler/Responder/' server.go; rm cookie.go; git rm -rq pprof; git mv httptest testing
chmod +x doc.go; ln -s server.go link; printf '\0\1\2' > blob; git add -A; git commit -qm one; git gc -q; git tag v1
git switch -qc topic; echo more >> fs.go; git commit -qam two; echo staged >> jar.go; git add jar.go; printf loose > 'a b'`)
		})
	}
}

func randomOperations(random *rand.Rand, count int) string {
	name := func() string {
		parts := make([]string, 1+random.IntN(3))
		for i := range parts {
			parts[i] = []string{"a", "b", "c d"}[random.IntN(3)]
		}
		return "'" + strings.Join(parts, "/") + "'"
	}
	var script strings.Builder
	for i := range count {
		operation := []string{
			"mkdir -p A", "mkdir -p A; seq N > A/f", "seq N > A", "printf N >> A", `printf '\0N' > A`, "rm -rf A",
			"mv -T A B", "chmod 755 A", "ln -s /nowhere/N A", "rm -rf A; mkdir A", "rm -rf A; echo N > A",
		}[random.IntN(11)]
		fmt.Fprintf(&script, "(%s) 2>/dev/null || true\n", strings.NewReplacer("A", name(), "B", name(), "N", fmt.Sprint(i)).Replace(operation))
	}
	return script.String()
}

func TestStagedRandomOperations(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			p := newTwins(t, randomOperations(random, 25))
			p.checkCycle([]string{"staged", "staged", "copy"}[seed%3], randomOperations(random, 25)+"echo last > z")
		})
	}
}

func TestStagedApplySurvivesKills(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 0))
	p := newTwins(t, randomOperations(random, 25)+"mkdir old; (cd old; seq 60 | split -l1); git init -qb main; git add .; git commit -qm first")
	before := p.sh("project", listAll)
	p.runBoth("staged", randomOperations(random, 25)+"mv old new; sed -i s/$/x/ new/*; git add -A; git commit -qm second")
	want := p.sh("native", listAll)
	for range 8 {
		apply := p.command("project", "exec sandpit apply --yes")
		if err := apply.Start(); err != nil {
			t.Fatal(err)
		}
		// Count from the first removal, so that kills land among the writes however slow the machine is.
		for limit := time.Now().Add(time.Minute); time.Now().Before(limit); time.Sleep(200 * time.Microsecond) {
			if _, err := os.Lstat(p.top + "/project/old/xch"); err != nil {
				break
			}
		}
		time.Sleep(time.Duration(random.IntN(15_000)) * time.Microsecond)
		_ = apply.Process.Kill()
		_ = apply.Wait()
		p.sh("project", "sandpit apply --yes")
		p.expect("the second apply", "project", listAll, want)
		p.sh("project", "sandpit undo")
		p.expect("the undo", "project", listAll, before)
	}
}
