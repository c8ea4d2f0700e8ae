package review_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestApplyMergesACommitWithAnUncommittedEdit(t *testing.T) {
	d := harness.Numbers(t)
	d.Inside(harness.AgentsLine + "git commit -qam agent").OK()
	d.Outside(harness.UsersLine).OK()
	d.Sandpit("apply", "-y").OK().Says("merged with your edits")
	d.Outside("git diff --numstat; git commit -qam user; git show HEAD:n | "+harness.Words+"; git log --format=%s; "+harness.Sound).
		OK().Prints("1\t1\tn", "user", "agent", "user", "agent", "first")
}

func TestDiffHoldsOnlyTheAgentsChange(t *testing.T) {
	d := harness.Numbers(t)
	d.Inside(harness.AgentsLine).OK()
	d.Outside(harness.UsersLine+"sandpit diff | git apply; "+harness.Words+"n").OK().Prints("user", "agent")
	d.Sandpit("apply", "-y").OK()
	d.Outside(harness.Words+"n; sandpit diff --stat").OK().Prints("user", "agent", "no changes")
}

func TestApplyMergesTwoSandboxesAndUntrackedFiles(t *testing.T) {
	d := harness.Numbers(t)
	d.Outside("cp n untracked").OK()
	d.Inside("sed -i 28s/.*/one/ n untracked", "--name", "one").OK()
	d.Inside("sed -i 9s/.*/two/ n untracked", "--name", "two").OK()
	d.Outside("sandpit apply -y one >&2; sandpit apply -y two >&2; cat n untracked | "+harness.Words).OK().Prints("two", "one", "two", "one")
	d.Outside("sandpit undo two; sandpit undo one; cmp n untracked; git diff").OK().Prints()
}

func TestApplyFollowsRenames(t *testing.T) {
	for name, c := range map[string]struct{ agent, user, file string }{
		"the agent's":           {"git mv n m; sed -i 28s/.*/agent/ m", harness.UsersLine, "m"},
		"the user's":            {harness.AgentsLine, harness.UsersLine + "mv n m", "m"},
		"both, committed":       {harness.AgentsLine + "git commit -qam agent", harness.UsersLine + "git mv n m; git commit -qam user", "m"},
		"the same on each side": {harness.AgentsLine + "mv n m", harness.UsersLine + "mv n m", "m"},
	} {
		t.Run(name, func(t *testing.T) {
			d := harness.Numbers(t)
			d.Inside(c.agent).OK()
			d.Outside(c.user).OK()
			d.Sandpit("apply", "-y").OK()
			d.Outside("ls; "+harness.Words+c.file).OK().Prints(c.file, "user", "agent")
		})
	}
	t.Run("a folder", func(t *testing.T) {
		d := harness.Numbers(t)
		d.Outside("mkdir old; git mv n old; git commit -qm old").OK()
		d.Inside("echo x >old/new; git add .; git commit -qm agent").OK()
		d.Outside("git mv old moved; git commit -qm user").OK()
		d.Sandpit("apply", "-y").OK().Says("goes to moved/new")
		d.Outside("git ls-files; "+harness.Sound).OK().Prints(".gitignore", "moved/n", "moved/new")
	})
}

func TestConflictShowsBothSidesAndHoldsItsCommit(t *testing.T) {
	const show = harness.Words + "n; cat other; git log --format=%s; git status --porcelain"
	for flag, want := range map[string][]string{
		"--prefer=sandbox": {"theirs", "user", "agent", "other", "agent", "user", "first"},
		"--prefer=host":    {"mine", "user", "agent", "other", "agent", "user", "first"},
		"--markers":        {"<<<<<<< host", "mine", "theirs", ">>>>>>> sandbox", "user", "agent", "other", "agent", "user", "first", " M n"},
	} {
		t.Run(flag, func(t *testing.T) {
			d := harness.Numbers(t)
			d.Inside(harness.AgentsLine + "sed -i 1s/.*/theirs/ n; echo other >other; git add .; git commit -qm agent; echo x >loose").OK()
			d.Outside("sed -i '1s/.*/mine/; 9s/.*/user/' n; git commit -qam user; echo loose >>.git/info/exclude").OK()
			d.Sandpit("diff", "--json").OK().Says(`"host": "mine\n"`, `"sandbox": "theirs\n"`)
			d.Sandpit("apply", "-y").Exits(1).Says("conflict in n", "-mine\n=======\n+theirs", "left other, as it belongs with commits")
			d.Outside("ls; git log -1 --format=%s").OK().Prints("loose", "n", "user")
			d.Sandpit("apply", "-y", flag).Exits(map[bool]int{true: 1}[flag == "--markers"])
			d.Outside(show).OK().Prints(want...)
			d.Sandpit("diff", "--stat").OK().Prints("no changes")
		})
	}
}

func TestConflictsAreSettledByHunkOnATerminal(t *testing.T) {
	s := harness.NewScreen(t)
	s.Outside("seq 30 >n").OK()
	s.Inside("sed -i '2s/.*/a1/; 15s/.*/a2/; 28s/.*/a3/' n").OK()
	s.Outside("sed -i '2s/.*/u1/; 15s/.*/u2/; 28s/.*/u3/' n").OK()
	s.Enter("sandpit apply; echo status $?")
	for _, step := range [][2]string{{"+a1", "s\r"}, {"+a2", "y\r"}, {"+a3", "b\r"}, {"[y/N]", "y\r"}} {
		s.Expect(step[0])
		s.Press(step[1])
	}
	s.Expect("status 0")
	s.Outside(harness.Words+"n").OK().Prints("a1", "u2", "u3", "a3")
}

func TestApplyPatchPicksHunks(t *testing.T) {
	d := harness.Numbers(t)
	d.Inside("sed -i '2s/.*/one/; 15s/.*/two/; 28s/.*/three/' n; git commit -qam agent; echo x >new").OK()
	d.Outside("sed -i 8s/.*/user/ n; printf 'y\\nn\\ny\\nn\\n' | sandpit apply --patch >&2; ls; git log --format=%s; "+harness.Words+"n").
		OK().Prints("n", "first", "one", "user", "three").Says("the commits stay behind")
	d.Sandpit("diff", "n").OK().Says("+two").Omits("+one")
	d.Sandpit("apply", "-y").OK()
	d.Outside("git diff --numstat; git log --format=%s").OK().Prints("1\t1\tn", "agent", "first")
}

func TestReviewShowsWhatEachCommitHolds(t *testing.T) {
	for name, script := range map[string]string{
		"on another branch":      "git switch -qc side; " + harness.AgentsLine + "git commit -qam work; git switch -q main",
		"with its file restored": harness.AgentsLine + "git commit -qam work; git show HEAD~:n >n",
		"reverted later":         harness.AgentsLine + "git commit -qam work; git revert --no-edit HEAD",
		"only staged":            harness.AgentsLine + "git add n; git show HEAD:n >n",
		"stashed":                harness.AgentsLine + "git stash -q",
		"under a tag":            harness.AgentsLine + "git commit -qam work; git tag -am x v1; git reset -q --hard HEAD~",
		"as if fetched":          harness.AgentsLine + "git commit -qam work; git update-ref refs/remotes/origin/main HEAD; git reset -q --hard HEAD~",
	} {
		t.Run(name, func(t *testing.T) {
			d := harness.Numbers(t)
			d.Inside(script).OK()
			d.Sandpit("diff").OK().Prints().Says("modified  n  +1 -1", "-28\n+agent")
			d.Sandpit("diff", "--json").OK().Says(`"path": "n"`, `-28\n+agent`)
			d.Sandpit("apply", "-y").OK().Says("modified  n  +1 -1")
			d.Outside("git fsck --no-dangling 2>&1; { git log --all -p -m; git diff --cached; } | grep -m1 '^+agent'").OK().Prints("+agent")
		})
	}
}

func TestReviewShowsCommitsThatABranchGainsFromAnother(t *testing.T) {
	d := harness.Numbers(t)
	d.Outside("git branch release; " + harness.UsersLine + "git commit -qam unreleased").OK()
	d.Inside("git branch -f release main").OK()
	d.Sandpit("diff").OK().Says("branch release: 1 commit", "unreleased", "+user")
}

func TestReviewShowsRenamesAndModes(t *testing.T) {
	d := harness.Numbers(t)
	d.Inside("git mv n m; chmod +x m; echo x >run; chmod +x run; git add .; git commit -qm work").OK()
	d.Sandpit("diff", "--stat").OK().Says("renamed   n -> m  +0 -0  mode 644 to 755", "mode 100644 to 100755", "run     +1 -0  mode 755")
	d.Sandpit("diff", "--json").OK().Says(`"renamed_from": "n"`, `"renamed_to": "m"`, `"new_mode": "100755"`)
	d.Outside("sandpit diff | git apply; test -x m; ls").OK().Prints("m", "run")
}

func TestEveryStashArrives(t *testing.T) {
	d := harness.Numbers(t)
	d.Write("draft", "the user's draft\n")
	d.Inside("git stash -qu; " + harness.AgentsLine + "git stash -q").OK()
	d.Outside(harness.UsersLine + "git stash -q").OK()
	d.Sandpit("apply", "-y").OK()
	d.Outside("git stash list | wc -l; ls; git stash show -p 'stash@{0}' | grep ^+a; git stash show -p 'stash@{2}' | grep ^+u; git stash pop -q 'stash@{1}' >&2; cat draft").
		OK().Prints("3", "n", "+agent", "+user", "the user's draft")
}

func TestADraftGoesOnlyWithTheRefThatHoldsIt(t *testing.T) {
	for _, script := range []string{"git stash -qu", "git switch -qc side; git add .; git commit -qm all; git switch -q main"} {
		t.Run(script, func(t *testing.T) {
			d := harness.Numbers(t)
			d.Write("draft", "the user's draft\n")
			d.Inside("echo x >AGENTS.md; " + script).OK()
			d.Sandpit("apply", "-y").OK().Says("--accept AGENTS.md", "left draft")
			d.Outside("cat draft").OK()
		})
	}
}

func TestBothHalvesOfAMoveLandOrNeither(t *testing.T) {
	for to, lands := range map[string]string{"out/notes": "./out/notes", ".vscode/notes": "./notes", "out/edited": "./out/edited"} {
		t.Run(to, func(t *testing.T) {
			d := harness.Numbers(t)
			d.Outside("seq 100 140 >notes").OK()
			d.Inside("mkdir -p $(dirname "+to+"); mv notes "+to+"; test ! -e out/edited || echo 141 >>out/edited", "--name", "box").OK()
			d.Outside("sandpit apply -y >&2; sandpit discard -y box; grep -rl --exclude-dir=.git 140 .").OK().Prints(lands)
		})
	}
}

func TestUnfinishedOperationIsRefused(t *testing.T) {
	const diverge = "git switch -qc side; sed -i 2s/.*/side/ n; git commit -qam side; git switch -q main; sed -i 2s/.*/main/ n; git commit -qam main; "
	for _, operation := range []string{"rebase", "merge", "cherry-pick"} {
		t.Run(operation, func(t *testing.T) {
			d := harness.Numbers(t)
			d.Inside(diverge+"git "+operation+" side || true", "--name", "box").OK()
			d.Sandpit("apply", "-y").Exits(1).Says("middle of a "+operation, "sandpit exec box -- git "+operation+" --abort")
			d.Outside("git log --all --format=%s; " + harness.Sound).OK().Prints("first")
			d.Again("box", "git "+operation+" --abort").OK()
			d.Sandpit("apply", "-y").OK()
			d.Outside("git branch --format='%(subject)'; "+harness.Sound).OK().Prints("main", "side")
		})
		t.Run("the user's "+operation+" is finished inside", func(t *testing.T) {
			d := harness.Numbers(t)
			d.Outside(diverge + "git " + operation + " side || true").OK()
			d.Inside("seq 30 | sed 2s/.*/both/ >n; git add n; GIT_EDITOR=true git " + operation + " --continue").OK()
			d.Sandpit("apply", "-y").OK()
			d.Outside("git status | head -2; git show HEAD:n | "+harness.Words+"; "+harness.Sound).OK().Prints("On branch main", "nothing to commit, working tree clean", "both")
			d.Outside("sandpit undo; git " + operation + " --abort; " + harness.Words + "n; " + harness.Sound).OK().Prints("main")
		})
	}
}

func TestApplyAfterTheHostRewroteHistory(t *testing.T) {
	d := harness.Numbers(t)
	d.Outside("git gc -q; echo x >x; git add x; git commit -qm second").OK()
	d.Inside(harness.AgentsLine + "git commit -qam agent").OK()
	d.Outside("echo y >x; git commit -qa --amend -m amended; git reflog expire --expire=now --all; git gc -q --prune=now").OK()
	d.Sandpit("apply", "-y").OK()
	d.Outside("git log --format=%s; cat x; "+harness.Sound).OK().Prints("agent", "amended", "first", "y")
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
			d := harness.Numbers(t)
			d.Outside("mkdir kept other; seq 70 | (cd kept; split -l1); echo x >other/x; git add .; git commit -qm more; echo 'version: 1' >~/policy.yaml; " + setup).OK()
			d.Inside(harness.AgentsLine+"git rm -q kept/xab; echo y >kept/new; git add .; git commit -qm agent", "--policy", d.Path("~/policy.yaml")).OK()
			d.Outside(harness.UsersLine + "git commit -qam user").OK()
			d.Sandpit("apply", "-y").OK().Omits("left out")
			d.Outside("git log -2 --format=%s; "+harness.Words+"n; "+harness.Sound).OK().Prints("agent", "user", "user", "agent")
		})
	}
}

func TestApplyAndUndoKeepGroupAndAttributes(t *testing.T) {
	testenv.Program(t, "setfacl", "acl")
	testenv.Program(t, "setfattr", "attr")
	d := harness.Numbers(t)
	group := os.Getegid()
	if os.Geteuid() == 0 {
		group = 47002
	}
	d.Outside(fmt.Sprintf("cp n gone; seq 200 230 >from; chgrp %d n gone from; setfacl -m u:47003:rw n gone from; setfattr -n user.tag -v kept n gone from", group)).OK()
	look := func(name string) string {
		return d.Outside("getfacl -n "+name+" | tail -n +2; getfattr -d "+name+" | tail -n +2").OK().Says("user:47003:rw-", "group::r--", "kept").Stdout
	}
	before := look("n")
	d.Inside(harness.AgentsLine + "rm gone; mv from to").OK()
	for _, step := range [][]string{{"apply -y", "n", "to"}, {"undo", "n", "gone", "from"}} {
		d.Outside("sandpit " + step[0]).OK()
		for _, name := range step[1:] {
			if got := look(name); got != before {
				t.Errorf("after %s, %s has\n%s\nwant\n%s", step[0], name, got, before)
			}
		}
	}
}

func TestCommitsOnOtherBranchesLeaveTheCheckoutAlone(t *testing.T) {
	d := harness.Numbers(t)
	for i, name := range []string{"one", "two", "three"} {
		d.Inside(fmt.Sprintf("git switch -qc %s; sed -i %ds/.*/%[1]s/ n; echo x >%[1]s; git add .; git commit -qm %[1]s", name, 9*i+1), "--name", name).OK()
	}
	for _, name := range []string{"one", "two", "three"} {
		d.Sandpit("apply", name, "-y").OK().Says("branch " + name + ": new, 1 commit")
		d.Sandpit("diff", name, "--stat").OK().Prints("no changes")
	}
	d.Outside("git branch --show-current; ls; "+harness.Sound+"git merge -q one two three >&2; "+harness.Words+"n").OK().Prints("main", "n", "one", "two", "three")

	// The agent goes on with the line that the user has merged.
	d.Outside("git switch -q one").OK()
	d.Again("one", "sed -i 1s/.*/again/ n; git commit -qam again").OK()
	d.Sandpit("apply", "one", "-y").OK()
	d.Outside(harness.Words + "n; " + harness.Sound).OK().Prints("again")
}

func TestUncommittedWorkOnAnotherBranch(t *testing.T) {
	d := harness.Numbers(t)
	d.Inside("git switch -qc side; "+harness.AgentsLine+"git commit -qam agent; echo loose >>n", "--name", "box").OK()
	d.Outside("echo x >x; git add x; git commit -qm user").OK()
	d.Sandpit("apply", "-y").Exits(1).Says("left n, as it is an uncommitted change on side", "--branch NAME")
	d.Sandpit("apply", "-y", "--branch", "side").OK()
	d.Outside("git show side:n | "+harness.Words+"; git branch --show-current; "+harness.Sound).OK().Prints("agent", "loose", "main")
}

func TestApplyAsABranch(t *testing.T) {
	d := harness.Numbers(t)
	d.Write(".gitattributes", "*.txt text\n")
	d.Outside("git add .; git commit -qm attributes; " + harness.UsersLine + "echo draft >draft; echo private >~/ignore; git config --global core.excludesFile ~/ignore").OK()
	d.Inside("echo x >x; git add x; git commit -qm agent; git tag v1; "+harness.AgentsLine+`printf 'a\r\n' >a.txt; echo x >private; mkdir out; echo x >out/x`, "--name", "box").OK()
	const checkout = "cat .git/HEAD; git rev-parse main; git status --porcelain; git ls-files -s; cksum n draft; ls"
	before := d.Outside(checkout).OK().Stdout
	d.Sandpit("apply", "--branch", "main", "-y").Exits(2).Says("you have main checked out")
	d.Sandpit("apply", "--branch", "work", "-y").OK().Says("branch work: new, 2 commits", "added     a.txt", "2 ignored files left out")
	d.Outside(checkout).OK().Prints(strings.TrimSuffix(before, "\n"))
	d.Outside("git diff --name-only main work; git show work:n | "+harness.Words+"; git cat-file -s work:a.txt; git log -1 --format=%an work; git tag; git fsck --no-dangling 2>&1").
		OK().Prints("a.txt", "n", "x", "agent", "2", "Test User", "v1")
	d.Sandpit("apply", "--branch", "work", "-y").OK().Says("nothing to apply")
	d.Sandpit("ls").OK().Says("applied as the branch work")

	d.Again("box", "echo more >>x; echo x >AGENTS.md").OK()
	d.Sandpit("apply", "--branch", "work", "-y").OK().Says("--branch work --accept AGENTS.md", "nothing to apply")
	d.Sandpit("apply", "--branch", "work", "-y", "--accept", "AGENTS.md").OK()
	d.Outside("git show work:x; git branch taken main~; git commit -q --allow-empty -m mine; git branch -f taken").OK().Prints("x", "more")
	d.Sandpit("apply", "--branch", "taken", "-y").Exits(2).Says("exists")
	d.Outside("sandpit undo; sandpit undo; git branch --list work; git tag").OK().Prints()
}

func TestANameBelongsToItsProject(t *testing.T) {
	d := harness.Numbers(t)
	d.Inside(harness.AgentsLine, "--name", "fix").OK()
	const inOther = "cd ~/other; "
	d.Outside("git init -q ~/other").OK()
	for _, command := range []string{"apply fix -y", "discard fix -y", "undo fix", "pull fix"} {
		d.Outside(inOther + "sandpit " + command).Exits(2).Says("fix is a sandbox of " + d.Dir)
	}
	d.Outside(inOther + "sandpit run --name fix -- touch own; sandpit apply fix -y >&2; ls; sandpit run --name fix -- true").Exits(125).Prints("own").Says("exists")
	d.Outside(harness.Sound+"sandpit apply fix -y >&2; sandpit discard fix; "+harness.Words+"n; "+inOther+"sandpit exec fix -- ls").OK().Prints("agent", "own")
}

func TestWorkOutsideTheProjectIsReportedAndKept(t *testing.T) {
	d := harness.Numbers(t)
	d.Inside("mkdir ../svc; echo x >../svc/main.go", "--name", "beside").OK().Says("outside the project", d.Path("~/svc"))
	d.Inside("git clone -q . ../clone", "--name", "clone").OK().Says(d.Path("~/clone"))
	d.Inside("mkdir -p ~/.config/tool ~/go/bin; echo x | tee ~/.config/tool/state ~/go/bin/tool", "--name", "tools").OK().Omits("outside")
	d.Sandpit("diff", "beside", "--json").OK().Says(`"kind": "outside"`)
	d.Sandpit("prune").OK().Prints("tools")
	cure := d.Sandpit("diff", "beside").OK().Stderr
	d.Outside(cure[strings.Index(cure, "sandpit exec"):] + "cat svc/main.go").OK().Prints("x")
}

func TestPruneRemovesWhatToolsWouldMakeAgain(t *testing.T) {
	d := harness.Numbers(t)
	d.Outside("echo __pycache__ >>.gitignore").OK()
	d.Inside("mkdir -p __pycache__ a/__pycache__; echo x | tee __pycache__/a.pyc a/__pycache__/b.pyc", "--name", "ignored").OK()
	d.Inside("mkdir .pytest_cache; echo x >.pytest_cache/v", "--name", "cache").OK()
	d.Inside("mkdir out; echo x >out/model", "--name", "result").OK()
	d.Sandpit("prune").OK().Prints("cache", "ignored")
}

func TestATouchedPackIsNotKept(t *testing.T) {
	d := harness.Numbers(t)
	d.Outside("head -c 3000000 /dev/urandom >large; git add large; git commit -qm large; git gc -q").OK()
	d.Inside("touch n; git add n; git hash-object -w n").OK()
	var list []struct{ Disk int64 }
	if d.Must(json.Unmarshal([]byte(d.Sandpit("ls", "--json").Stdout), &list)); list[0].Disk > 1<<20 {
		t.Errorf("the sandbox takes %d bytes", list[0].Disk)
	}
}

func TestAKillDuringARenameLosesNothing(t *testing.T) {
	d := harness.Numbers(t)
	d.Outside("mkdir many; cd many; seq 3000 | split -l1 -a4").OK()
	run, _ := d.Background("run", "--name", "box", "--", "sh", "-c", "echo ready; mv many moved; sleep 600")
	d.Eventually("the rename to be under way", func() bool {
		return d.Outside(`ls -A "$SANDPIT_HOME"/sandboxes/box/workspace/layer-*/.sandpit-rename-*/xaaaa "$SANDPIT_HOME"/sandboxes/box/workspace/layer-*/moved`).Stdout != ""
	})
	d.Must(run.Process.Kill())
	d.Eventually("the sandbox to end", func() bool { return !strings.Contains(d.Sandpit("ls").Stdout, "running") })
	d.Sandpit("apply", "-y").OK()
	d.Outside("ls -A | grep -c -e many -e moved -e sandpit; cat m*/* | wc -l").OK().Prints("1", "3000")
}

func TestThreeSandboxesLandOnARealModule(t *testing.T) {
	t.Parallel()
	goTool := testenv.Program(t, "go", "Go")
	source, err := exec.Command(goTool, "list", "-m", "-f", "{{.Dir}}", "github.com/spf13/pflag").Output()
	d := harness.NewMachine(t)
	d.Must(err)
	d.Outside("cp -r '" + strings.TrimSpace(string(source)) + "/.' .; chmod -R u+w .").OK()
	d.GitInit()
	d.Outside("git branch upstream; echo '// mine' >>string.go; git commit -qam mine").OK()
	renames := map[string]string{"one": "sortFlags", "two": "wrapN", "three": "stripUnknownFlagValue"}
	for name, function := range renames {
		d.Sandpit("run", "--name", name, "--detach").OK()
		d.Again(name, fmt.Sprintf(`sed -i 's/\b%s\b/%[1]s%s/g' *.go; git commit -qam 'rename %[1]s'`, function, name)).OK()
	}
	d.Outside(`git switch -q upstream; git mv bool.go boolean.go; sed -i 's/\bboolValue\b/truth/g' *.go; sed -i '1i// upstream' flag.go
git commit -qam upstream; git switch -q main; git rebase -q upstream; git reflog expire --expire=now --all; git gc -q --prune=now
echo '// uncommitted' >>flag.go`).OK()
	for name, method := range map[string]string{"one": "GetBool", "two": "BoolVarP", "three": "BoolP"} {
		d.Again(name, fmt.Sprintf(`sed -i '/^func (f .FlagSet) %s(/i// %s' bool.go; git commit -qam 'note %[2]s'`, method, name)).OK()
	}
	for name := range renames {
		d.Sandpit("apply", name, "-y", "--branch", name).OK()
	}
	byGit := d.Outside(`git clone -q . ~/clone; cd ~/clone
for name in one two three; do git cherry-pick origin/$name~2..origin/$name >&2; done; git rev-parse HEAD^{tree}`).OK().Stdout
	for name := range renames {
		d.Sandpit("apply", name, "-y").OK().Says("2 commits, rebased onto yours")
	}
	d.Outside("git rev-parse HEAD^{tree}; git rev-list --count HEAD; git diff --numstat; git fsck --no-dangling 2>&1; grep -c '^// [ot]' boolean.go").
		OK().Prints(strings.TrimSpace(byGit), "9", "1\t0\tflag.go", "4")
	vet := exec.Command(goTool, "build", ".")
	if vet.Dir = d.Dir; vet.Run() != nil {
		t.Error("the merged module doesn't build")
	}
}
