package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

// numbers is a repository with the committed file n, which holds 1 to 30.
func numbers(t *testing.T) *desk {
	t.Parallel()
	d := newDesk(t)
	d.outside("seq 30 >n; echo /out/ >.gitignore").ok()
	d.gitInit()
	return d
}

const (
	agentsLine = "sed -i 28s/.*/agent/ n; "
	usersLine  = "sed -i 2s/.*/user/ n; "
	words      = "grep '[a-z]' "
	// sound prints nothing in a repository that is whole and has nothing to commit.
	sound = "git fsck --no-dangling 2>&1; git status --porcelain; "
)

func TestApplyMergesACommitWithAnUncommittedEdit(t *testing.T) {
	d := numbers(t)
	d.inside(agentsLine + "git commit -qam agent").ok()
	d.outside(usersLine).ok()
	d.sandpit("apply", "-y").ok().says("merged with your edits")
	d.outside("git diff --numstat; git commit -qam user; git show HEAD:n | "+words+"; git log --format=%s; "+sound).
		ok().prints("1\t1\tn", "user", "agent", "user", "agent", "first")
}

func TestDiffHoldsOnlyTheAgentsChange(t *testing.T) {
	d := numbers(t)
	d.inside(agentsLine).ok()
	d.outside(usersLine+"sandpit diff | git apply; "+words+"n").ok().prints("user", "agent")
	d.sandpit("apply", "-y").ok()
	d.outside(words+"n; sandpit diff --stat").ok().prints("user", "agent", "no changes")
}

func TestApplyMergesTwoSandboxesAndUntrackedFiles(t *testing.T) {
	d := numbers(t)
	d.outside("cp n untracked").ok()
	d.inside("sed -i 28s/.*/one/ n untracked", "--name", "one").ok()
	d.inside("sed -i 9s/.*/two/ n untracked", "--name", "two").ok()
	d.outside("sandpit apply -y one >&2; sandpit apply -y two >&2; cat n untracked | "+words).ok().prints("two", "one", "two", "one")
	d.outside("sandpit undo two; sandpit undo one; cmp n untracked; git diff").ok().prints()
}

func TestApplyFollowsRenames(t *testing.T) {
	for name, c := range map[string]struct{ agent, user, file string }{
		"the agent's":           {"git mv n m; sed -i 28s/.*/agent/ m", usersLine, "m"},
		"the user's":            {agentsLine, usersLine + "mv n m", "m"},
		"both, committed":       {agentsLine + "git commit -qam agent", usersLine + "git mv n m; git commit -qam user", "m"},
		"the same on each side": {agentsLine + "mv n m", usersLine + "mv n m", "m"},
	} {
		t.Run(name, func(t *testing.T) {
			d := numbers(t)
			d.inside(c.agent).ok()
			d.outside(c.user).ok()
			d.sandpit("apply", "-y").ok()
			d.outside("ls; "+words+c.file).ok().prints(c.file, "user", "agent")
		})
	}
	t.Run("a folder", func(t *testing.T) {
		d := numbers(t)
		d.outside("mkdir old; git mv n old; git commit -qm old").ok()
		d.inside("echo x >old/new; git add .; git commit -qm agent").ok()
		d.outside("git mv old moved; git commit -qm user").ok()
		d.sandpit("apply", "-y").ok().says("goes to moved/new")
		d.outside("git ls-files; "+sound).ok().prints(".gitignore", "moved/n", "moved/new")
	})
}

func TestConflictShowsBothSidesAndHoldsItsCommit(t *testing.T) {
	const show = words + "n; cat other; git log --format=%s; git status --porcelain"
	for flag, want := range map[string][]string{
		"--prefer=sandbox": {"theirs", "user", "agent", "other", "agent", "user", "first"},
		"--prefer=host":    {"mine", "user", "agent", "other", "agent", "user", "first"},
		"--markers":        {"<<<<<<< host", "mine", "theirs", ">>>>>>> sandbox", "user", "agent", "other", "agent", "user", "first", " M n"},
	} {
		t.Run(flag, func(t *testing.T) {
			d := numbers(t)
			d.inside(agentsLine + "sed -i 1s/.*/theirs/ n; echo other >other; git add .; git commit -qm agent; echo x >loose").ok()
			d.outside("sed -i '1s/.*/mine/; 9s/.*/user/' n; git commit -qam user; echo loose >>.git/info/exclude").ok()
			d.sandpit("diff", "--json").ok().says(`"host": "mine\n"`, `"sandbox": "theirs\n"`)
			d.sandpit("apply", "-y").exits(1).says("conflict in n", "-mine\n=======\n+theirs", "left other, as it belongs with commits")
			d.outside("ls; git log -1 --format=%s").ok().prints("loose", "n", "user")
			d.sandpit("apply", "-y", flag).exits(map[bool]int{true: 1}[flag == "--markers"])
			d.outside(show).ok().prints(want...)
			d.sandpit("diff", "--stat").ok().prints("no changes")
		})
	}
}

func TestConflictsAreSettledByHunkOnATerminal(t *testing.T) {
	s := newScreen(t)
	s.outside("seq 30 >n").ok()
	s.inside("sed -i '2s/.*/a1/; 15s/.*/a2/; 28s/.*/a3/' n").ok()
	s.outside("sed -i '2s/.*/u1/; 15s/.*/u2/; 28s/.*/u3/' n").ok()
	s.enter("sandpit apply; echo status $?")
	for _, step := range [][2]string{{"+a1", "s\r"}, {"+a2", "y\r"}, {"+a3", "b\r"}, {"[y/N]", "y\r"}} {
		s.expect(step[0])
		s.press(step[1])
	}
	s.expect("status 0")
	s.outside(words+"n").ok().prints("a1", "u2", "u3", "a3")
}

func TestApplyPatchPicksHunks(t *testing.T) {
	d := numbers(t)
	d.inside("sed -i '2s/.*/one/; 15s/.*/two/; 28s/.*/three/' n; git commit -qam agent; echo x >new").ok()
	d.outside("sed -i 8s/.*/user/ n; printf 'y\\nn\\ny\\nn\\n' | sandpit apply --patch >&2; ls; git log --format=%s; "+words+"n").
		ok().prints("n", "first", "one", "user", "three").says("the commits stay behind")
	d.sandpit("diff", "n").ok().says("+two").omits("+one")
	d.sandpit("apply", "-y").ok()
	d.outside("git diff --numstat; git log --format=%s").ok().prints("1\t1\tn", "agent", "first")
}

func TestReviewShowsWhatEachCommitHolds(t *testing.T) {
	for name, script := range map[string]string{
		"on another branch":      "git switch -qc side; " + agentsLine + "git commit -qam work; git switch -q main",
		"with its file restored": agentsLine + "git commit -qam work; git show HEAD~:n >n",
		"reverted later":         agentsLine + "git commit -qam work; git revert --no-edit HEAD",
		"only staged":            agentsLine + "git add n; git show HEAD:n >n",
		"stashed":                agentsLine + "git stash -q",
		"under a tag":            agentsLine + "git commit -qam work; git tag -am x v1; git reset -q --hard HEAD~",
		"as if fetched":          agentsLine + "git commit -qam work; git update-ref refs/remotes/origin/main HEAD; git reset -q --hard HEAD~",
	} {
		t.Run(name, func(t *testing.T) {
			d := numbers(t)
			d.inside(script).ok()
			d.sandpit("diff").ok().prints().says("modified  n  +1 -1", "-28\n+agent")
			d.sandpit("diff", "--json").ok().says(`"path": "n"`, `-28\n+agent`)
			d.sandpit("apply", "-y").ok().says("modified  n  +1 -1")
			d.outside("git fsck --no-dangling 2>&1; { git log --all -p -m; git diff --cached; } | grep -m1 '^+agent'").ok().prints("+agent")
		})
	}
}

func TestReviewShowsCommitsThatABranchGainsFromAnother(t *testing.T) {
	d := numbers(t)
	d.outside("git branch release; " + usersLine + "git commit -qam unreleased").ok()
	d.inside("git branch -f release main").ok()
	d.sandpit("diff").ok().says("branch release: 1 commit", "unreleased", "+user")
}

func TestReviewShowsRenamesAndModes(t *testing.T) {
	d := numbers(t)
	d.inside("git mv n m; chmod +x m; echo x >run; chmod +x run; git add .; git commit -qm work").ok()
	d.sandpit("diff", "--stat").ok().says("renamed   n -> m  +0 -0  mode 644 to 755", "mode 100644 to 100755", "run     +1 -0  mode 755")
	d.sandpit("diff", "--json").ok().says(`"renamed_from": "n"`, `"renamed_to": "m"`, `"new_mode": "100755"`)
	d.outside("sandpit diff | git apply; test -x m; ls").ok().prints("m", "run")
}

func TestEveryStashArrives(t *testing.T) {
	d := numbers(t)
	d.write("draft", "the user's draft\n")
	d.inside("git stash -qu; " + agentsLine + "git stash -q").ok()
	d.outside(usersLine + "git stash -q").ok()
	d.sandpit("apply", "-y").ok()
	d.outside("git stash list | wc -l; ls; git stash show -p 'stash@{0}' | grep ^+a; git stash show -p 'stash@{2}' | grep ^+u; git stash pop -q 'stash@{1}' >&2; cat draft").
		ok().prints("3", "n", "+agent", "+user", "the user's draft")
}

func TestADraftGoesOnlyWithTheRefThatHoldsIt(t *testing.T) {
	for _, script := range []string{"git stash -qu", "git switch -qc side; git add .; git commit -qm all; git switch -q main"} {
		t.Run(script, func(t *testing.T) {
			d := numbers(t)
			d.write("draft", "the user's draft\n")
			d.inside("echo x >AGENTS.md; " + script).ok()
			d.sandpit("apply", "-y").ok().says("--accept AGENTS.md", "left draft")
			d.outside("cat draft").ok()
		})
	}
}

func TestBothHalvesOfAMoveLandOrNeither(t *testing.T) {
	for to, lands := range map[string]string{"out/notes": "./out/notes", ".vscode/notes": "./notes", "out/edited": "./out/edited"} {
		t.Run(to, func(t *testing.T) {
			d := numbers(t)
			d.outside("seq 100 140 >notes").ok()
			d.inside("mkdir -p $(dirname "+to+"); mv notes "+to+"; test ! -e out/edited || echo 141 >>out/edited", "--name", "box").ok()
			d.outside("sandpit apply -y >&2; sandpit discard -y box; grep -rl --exclude-dir=.git 140 .").ok().prints(lands)
		})
	}
}

func TestUnfinishedOperationIsRefused(t *testing.T) {
	const diverge = "git switch -qc side; sed -i 2s/.*/side/ n; git commit -qam side; git switch -q main; sed -i 2s/.*/main/ n; git commit -qam main; "
	for _, operation := range []string{"rebase", "merge", "cherry-pick"} {
		t.Run(operation, func(t *testing.T) {
			d := numbers(t)
			d.inside(diverge+"git "+operation+" side || true", "--name", "box").ok()
			d.sandpit("apply", "-y").exits(1).says("middle of a "+operation, "sandpit exec box -- git "+operation+" --abort")
			d.outside("git log --all --format=%s; " + sound).ok().prints("first")
			d.again("box", "git "+operation+" --abort").ok()
			d.sandpit("apply", "-y").ok()
			d.outside("git branch --format='%(subject)'; "+sound).ok().prints("main", "side")
		})
		t.Run("the user's "+operation+" is finished inside", func(t *testing.T) {
			d := numbers(t)
			d.outside(diverge + "git " + operation + " side || true").ok()
			d.inside("seq 30 | sed 2s/.*/both/ >n; git add n; GIT_EDITOR=true git " + operation + " --continue").ok()
			d.sandpit("apply", "-y").ok()
			d.outside("git status | head -2; git show HEAD:n | "+words+"; "+sound).ok().prints("On branch main", "nothing to commit, working tree clean", "both")
			d.outside("sandpit undo; git " + operation + " --abort; " + words + "n; " + sound).ok().prints("main")
		})
	}
}

func TestApplyAfterTheHostRewroteHistory(t *testing.T) {
	d := numbers(t)
	d.outside("git gc -q; echo x >x; git add x; git commit -qm second").ok()
	d.inside(agentsLine + "git commit -qam agent").ok()
	d.outside("echo y >x; git commit -qa --amend -m amended; git reflog expire --expire=now --all; git gc -q --prune=now").ok()
	d.sandpit("apply", "-y").ok()
	d.outside("git log --format=%s; cat x; "+sound).ok().prints("agent", "amended", "first", "y")
}

func TestApplyWithOtherKindsOfIndexAndObjects(t *testing.T) {
	for _, setup := range []string{
		"git config core.splitIndex true; git update-index --split-index",
		"git config index.sparse true; git sparse-checkout set kept",
		"rm -rf .git; git init -qb main --object-format=sha256; git add .; git commit -qm first",
		"mv .git ~/origin.git; git -C ~/origin.git config uploadpack.allowFilter true; rm -r * .gitignore; git clone -q --depth 1 --filter=blob:none file://$HOME/origin.git .",
		"mv .git ~/origin.git; rm -r * .gitignore; git clone -q --shared ~/origin.git .; echo 'files: {read: [~/origin.git]}\nversion: 1' >~/policy.yaml",
	} {
		t.Run(setup, func(t *testing.T) {
			d := numbers(t)
			d.outside("mkdir kept other; seq 70 | (cd kept; split -l1); echo x >other/x; git add .; git commit -qm more; echo 'version: 1' >~/policy.yaml; " + setup).ok()
			d.inside(agentsLine+"git rm -q kept/xab; echo y >kept/new; git add .; git commit -qm agent", "--policy", d.path("~/policy.yaml")).ok()
			d.outside(usersLine + "git commit -qam user").ok()
			d.sandpit("apply", "-y").ok().omits("left out")
			d.outside("git log -2 --format=%s; "+words+"n; "+sound).ok().prints("agent", "user", "user", "agent")
		})
	}
}

func TestApplyAndUndoKeepGroupAndAttributes(t *testing.T) {
	testenv.Program(t, "setfacl", "acl")
	testenv.Program(t, "setfattr", "attr")
	d := numbers(t)
	group := os.Getegid()
	if os.Geteuid() == 0 {
		group = 47002
	}
	d.outside(fmt.Sprintf("cp n gone; seq 200 230 >from; chgrp %d n gone from; setfacl -m u:47003:rw n gone from; setfattr -n user.tag -v kept n gone from", group)).ok()
	look := func(name string) string {
		return d.outside("getfacl -n "+name+" | tail -n +2; getfattr -d "+name+" | tail -n +2").ok().says("user:47003:rw-", "group::r--", "kept").stdout
	}
	before := look("n")
	d.inside(agentsLine + "rm gone; mv from to").ok()
	for _, step := range [][]string{{"apply -y", "n", "to"}, {"undo", "n", "gone", "from"}} {
		d.outside("sandpit " + step[0]).ok()
		for _, name := range step[1:] {
			if got := look(name); got != before {
				t.Errorf("after %s, %s has\n%s\nwant\n%s", step[0], name, got, before)
			}
		}
	}
}

func TestCommitsOnOtherBranchesLeaveTheCheckoutAlone(t *testing.T) {
	d := numbers(t)
	for i, name := range []string{"one", "two", "three"} {
		d.inside(fmt.Sprintf("git switch -qc %s; sed -i %ds/.*/%[1]s/ n; echo x >%[1]s; git add .; git commit -qm %[1]s", name, 9*i+1), "--name", name).ok()
	}
	for _, name := range []string{"one", "two", "three"} {
		d.sandpit("apply", name, "-y").ok().says("branch " + name + ": new, 1 commit")
		d.sandpit("diff", name, "--stat").ok().prints("no changes")
	}
	d.outside("git branch --show-current; ls; "+sound+"git merge -q one two three >&2; "+words+"n").ok().prints("main", "n", "one", "two", "three")

	// The agent goes on with the line that the user has merged.
	d.outside("git switch -q one").ok()
	d.again("one", "sed -i 1s/.*/again/ n; git commit -qam again").ok()
	d.sandpit("apply", "one", "-y").ok()
	d.outside(words + "n; " + sound).ok().prints("again")
}

func TestUncommittedWorkOnAnotherBranch(t *testing.T) {
	d := numbers(t)
	d.inside("git switch -qc side; "+agentsLine+"git commit -qam agent; echo loose >>n", "--name", "box").ok()
	d.outside("echo x >x; git add x; git commit -qm user").ok()
	d.sandpit("apply", "-y").exits(1).says("left n, as it is an uncommitted change on side", "--branch NAME")
	d.sandpit("apply", "-y", "--branch", "side").ok()
	d.outside("git show side:n | "+words+"; git branch --show-current; "+sound).ok().prints("agent", "loose", "main")
}

func TestApplyAsABranch(t *testing.T) {
	d := numbers(t)
	d.write(".gitattributes", "*.txt text\n")
	d.outside("git add .; git commit -qm attributes; " + usersLine + "echo draft >draft; echo private >~/ignore; git config --global core.excludesFile ~/ignore").ok()
	d.inside("echo x >x; git add x; git commit -qm agent; git tag v1; "+agentsLine+`printf 'a\r\n' >a.txt; echo x >private; mkdir out; echo x >out/x`, "--name", "box").ok()
	const checkout = "cat .git/HEAD; git rev-parse main; git status --porcelain; git ls-files -s; cksum n draft; ls"
	before := d.outside(checkout).ok().stdout
	d.sandpit("apply", "--branch", "main", "-y").exits(2).says("you have main checked out")
	d.sandpit("apply", "--branch", "work", "-y").ok().says("branch work: new, 2 commits", "added     a.txt", "2 ignored files left out")
	d.outside(checkout).ok().prints(strings.TrimSuffix(before, "\n"))
	d.outside("git diff --name-only main work; git show work:n | "+words+"; git cat-file -s work:a.txt; git log -1 --format=%an work; git tag; git fsck --no-dangling 2>&1").
		ok().prints("a.txt", "n", "x", "agent", "2", "Test User", "v1")
	d.sandpit("apply", "--branch", "work", "-y").ok().says("nothing to apply")
	d.sandpit("ls").ok().says("applied as the branch work")

	d.again("box", "echo more >>x; echo x >AGENTS.md").ok()
	d.sandpit("apply", "--branch", "work", "-y").ok().says("--branch work --accept AGENTS.md", "nothing to apply")
	d.sandpit("apply", "--branch", "work", "-y", "--accept", "AGENTS.md").ok()
	d.outside("git show work:x; git branch taken main~; git commit -q --allow-empty -m mine; git branch -f taken").ok().prints("x", "more")
	d.sandpit("apply", "--branch", "taken", "-y").exits(2).says("exists")
	d.outside("sandpit undo; sandpit undo; git branch --list work; git tag").ok().prints()
}

func TestANameBelongsToItsProject(t *testing.T) {
	d := numbers(t)
	d.inside(agentsLine, "--name", "fix").ok()
	const inOther = "cd ~/other; "
	d.outside("git init -q ~/other").ok()
	for _, command := range []string{"apply fix -y", "discard fix -y", "undo fix", "pull fix"} {
		d.outside(inOther + "sandpit " + command).exits(2).says("fix is a sandbox of " + d.dir)
	}
	d.outside(inOther + "sandpit run --name fix -- touch own; sandpit apply fix -y >&2; ls; sandpit run --name fix -- true").exits(125).prints("own").says("exists")
	d.outside(sound+"sandpit apply fix -y >&2; sandpit discard fix; "+words+"n; "+inOther+"sandpit exec fix -- ls").ok().prints("agent", "own")
}

func TestWorkOutsideTheProjectIsReportedAndKept(t *testing.T) {
	d := numbers(t)
	d.inside("mkdir ../svc; echo x >../svc/main.go", "--name", "beside").ok().says("outside the project", d.path("~/svc"))
	d.inside("git clone -q . ../clone", "--name", "clone").ok().says(d.path("~/clone"))
	d.inside("mkdir -p ~/.config/tool ~/go/bin; echo x | tee ~/.config/tool/state ~/go/bin/tool", "--name", "tools").ok().omits("outside")
	d.sandpit("diff", "beside", "--json").ok().says(`"kind": "outside"`)
	d.sandpit("prune").ok().prints("tools")
	cure := d.sandpit("diff", "beside").ok().stderr
	d.outside(cure[strings.Index(cure, "sandpit exec"):] + "cat svc/main.go").ok().prints("x")
}

func TestPruneRemovesWhatToolsWouldMakeAgain(t *testing.T) {
	d := numbers(t)
	d.outside("echo __pycache__ >>.gitignore").ok()
	d.inside("mkdir -p __pycache__ a/__pycache__; echo x | tee __pycache__/a.pyc a/__pycache__/b.pyc", "--name", "ignored").ok()
	d.inside("mkdir .pytest_cache; echo x >.pytest_cache/v", "--name", "cache").ok()
	d.inside("mkdir out; echo x >out/model", "--name", "result").ok()
	d.sandpit("prune").ok().prints("cache", "ignored")
}

func TestATouchedPackIsNotKept(t *testing.T) {
	d := numbers(t)
	d.outside("head -c 3000000 /dev/urandom >large; git add large; git commit -qm large; git gc -q").ok()
	d.inside("touch n; git add n; git hash-object -w n").ok()
	var list []struct{ Disk int64 }
	if d.must(json.Unmarshal([]byte(d.sandpit("ls", "--json").stdout), &list)); list[0].Disk > 1<<20 {
		t.Errorf("the sandbox takes %d bytes", list[0].Disk)
	}
}

func TestAKillDuringARenameLosesNothing(t *testing.T) {
	d := numbers(t)
	d.outside("mkdir many; cd many; seq 3000 | split -l1 -a4").ok()
	run, _ := d.background("run", "--name", "box", "--", "sh", "-c", "echo ready; mv many moved; sleep 600")
	d.eventually("the rename to be under way", func() bool {
		return d.outside(`ls -A "$SANDPIT_HOME"/sandboxes/box/workspace/layer-*/.sandpit-rename-*/xaaaa "$SANDPIT_HOME"/sandboxes/box/workspace/layer-*/moved`).stdout != ""
	})
	d.must(run.Process.Kill())
	d.eventually("the sandbox to end", func() bool { return !strings.Contains(d.sandpit("ls").stdout, "running") })
	d.sandpit("apply", "-y").ok()
	d.outside("ls -A | grep -c -e many -e moved -e sandpit; cat m*/* | wc -l").ok().prints("1", "3000")
}

func TestThreeSandboxesLandOnARealModule(t *testing.T) {
	t.Parallel()
	goTool := testenv.Program(t, "go", "Go")
	source, err := exec.Command(goTool, "list", "-m", "-f", "{{.Dir}}", "github.com/spf13/pflag").Output()
	d := newDesk(t)
	d.must(err)
	d.outside("cp -r '" + strings.TrimSpace(string(source)) + "/.' .; chmod -R u+w .").ok()
	d.gitInit()
	d.outside("git branch upstream; echo '// mine' >>string.go; git commit -qam mine").ok()
	renames := map[string]string{"one": "sortFlags", "two": "wrapN", "three": "stripUnknownFlagValue"}
	for name, function := range renames {
		d.sandpit("run", "--name", name, "--detach").ok()
		d.again(name, fmt.Sprintf(`sed -i 's/\b%s\b/%[1]s%s/g' *.go; git commit -qam 'rename %[1]s'`, function, name)).ok()
	}
	d.outside(`git switch -q upstream; git mv bool.go boolean.go; sed -i 's/\bboolValue\b/truth/g' *.go; sed -i '1i// upstream' flag.go
git commit -qam upstream; git switch -q main; git rebase -q upstream; git reflog expire --expire=now --all; git gc -q --prune=now
echo '// uncommitted' >>flag.go`).ok()
	for name, method := range map[string]string{"one": "GetBool", "two": "BoolVarP", "three": "BoolP"} {
		d.again(name, fmt.Sprintf(`sed -i '/^func (f .FlagSet) %s(/i// %s' bool.go; git commit -qam 'note %[2]s'`, method, name)).ok()
	}
	for name := range renames {
		d.sandpit("apply", name, "-y", "--branch", name).ok()
	}
	byGit := d.outside(`git clone -q . ~/clone; cd ~/clone
for name in one two three; do git cherry-pick origin/$name~2..origin/$name >&2; done; git rev-parse HEAD^{tree}`).ok().stdout
	for name := range renames {
		d.sandpit("apply", name, "-y").ok().says("2 commits, rebased onto yours")
	}
	d.outside("git rev-parse HEAD^{tree}; git rev-list --count HEAD; git diff --numstat; git fsck --no-dangling 2>&1; grep -c '^// [ot]' boolean.go").
		ok().prints(strings.TrimSpace(byGit), "9", "1\t0\tflag.go", "4")
	vet := exec.Command(goTool, "build", ".")
	if vet.Dir = d.dir; vet.Run() != nil {
		t.Error("the merged module doesn't build")
	}
}
