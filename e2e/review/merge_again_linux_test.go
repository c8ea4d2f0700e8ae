package review_test

import (
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

// committing is a script that commits a new file, which has its own name for content and subject.
func committing(name string) string {
	return strings.ReplaceAll("echo N >N; git add N; git commit -qm N; ", "N", name)
}

func TestCommitsOnABranchThatTheUserLeftStayThere(t *testing.T) {
	d := harness.Numbers(t)
	d.Inside(committing("agent"), "--name", "box").OK()
	d.Outside("git switch -qc mine").OK()
	d.Sandpit("apply", "-y").OK().Says("branch main: 1 commit")
	d.Sandpit("apply", "-y").OK().Says("nothing to apply")
	d.Again("box", harness.Sound+"git branch --show-current; "+committing("more")).OK().Prints("main")
	d.Sandpit("apply", "-y").OK()
	d.Outside(harness.Sound+"ls; git log --format=%s main").OK().Prints("n", "more", "agent", "first")
}

func TestAPullKeepsTheSandboxsBranchWithItsFiles(t *testing.T) {
	landed := func(t *testing.T) *harness.Machine {
		d := harness.Numbers(t)
		d.Inside("git switch -qc side; "+committing("agent"), "--name", "box").OK()
		d.Sandpit("apply", "-y").OK()
		return d
	}
	const show = harness.Sound + "git branch --show-current; ls"
	t.Run("moved by the user", func(t *testing.T) {
		d := landed(t)
		d.Outside("git switch -q side; " + committing("user") + "git switch -q main").OK()
		d.Again("box", show).OK().Prints("side", "agent", "n").Says("check out side too, and pull")
		d.Outside("git switch -q side; sandpit pull").OK()
		d.Again("box", show).OK().Prints("side", "agent", "n", "user")
	})
	t.Run("merged and deleted", func(t *testing.T) {
		d := landed(t)
		d.Outside("git merge -q side; git branch -qd side").OK()
		d.Again("box", show).OK().Prints("side", "agent", "n")
	})
	t.Run("no merge is made unasked", func(t *testing.T) {
		d := landed(t)
		d.Outside(committing("user")).OK()
		d.Again("box", show).OK().Prints("side", "agent", "n").Says("would merge main into side")
		d.Sandpit("pull").OK().Says("merged main into side")
		d.Again("box", show).OK().Prints("side", "agent", "n", "user")
	})
}

func TestAPullThatStopsHalfwayRevertsNothing(t *testing.T) {
	d := harness.Numbers(t)
	d.Outside("mkdir z; echo old >z/f; git add z; git commit -qm z").OK()
	d.Sandpit("run", "--name", "box", "--detach").OK()
	d.Outside("mkdir many; for i in $(seq 400); do echo $i >many/$i; done").OK()
	d.Outside("echo user >z/f; git add .; git commit -qm user").OK()
	// It is killed as soon as the first of the user's files is there.
	d.Outside(`first=$(echo "$SANDPIT_HOME"/sandboxes/box/*/layer-1.0)/many/1
sandpit pull & while kill -0 $! && ! test -e "$first"; do :; done; kill -9 $! || true; wait; test -e "$first"`).OK()
	d.Sandpit("pull").OK()
	d.Again("box", harness.Sound+"cat z/f").OK().Prints("user")
	d.Sandpit("diff", "--stat").OK().Prints("no changes")
}

func TestARunningSandboxPullsTheRemovalOfARepository(t *testing.T) {
	d := harness.Numbers(t)
	d.Outside("git clone -q . out/clone").OK()
	d.Sandpit("run", "--name", "box", "--detach").OK()
	d.Outside("rm -rf out; sandpit pull").OK()
	d.Again("box", "ls").OK().Prints("n")
}

func TestUndoTakesACommitBackAroundTheUsersWork(t *testing.T) {
	d := harness.Numbers(t)
	d.Inside(harness.AgentsLine+"git add n; "+committing("agent"), "--name", "box").OK()
	d.Outside("sandpit apply -y; " + harness.UsersLine + "echo x >staged; git add staged").OK()
	d.Sandpit("undo").Exits(1).Says("left n,")
	d.Outside(harness.Sound+"git log --format=%s; "+harness.Words+"n").OK().Prints(" M n", "A  staged", "first", "user", "agent")
	d.Sandpit("apply", "-y").OK()
	d.Outside(harness.Sound+"git log --format=%s").OK().Prints(" M n", "A  staged", "agent", "first")
}

func TestASnapshotKeepsWorkWhoseApplyIsUndone(t *testing.T) {
	d := harness.Numbers(t)
	d.Inside(harness.AgentsLine+"git commit -qam agent", "--name", "box").OK()
	d.Outside("sandpit apply -y; sandpit snapshot box applied").OK()
	d.Outside("sandpit pull; sandpit snapshot box pulled; sandpit undo").OK()
	for _, label := range []string{"pulled", "applied"} {
		d.Sandpit("restore", "box", label).OK()
		d.Again("box", harness.Sound+harness.Words+"n; git log --format=%s").OK().Prints("agent", "agent", "first")
	}
}

func TestApplyPatchWritesNothingOfARefusedBranch(t *testing.T) {
	d := harness.Numbers(t)
	d.Inside("git switch -qc side; " + committing("agent") + "echo x >loose").OK()
	d.Outside(`printf 'y\nn\n' | sandpit apply --patch >&2; ls; git branch`).OK().Prints("loose", "n", "* main")
}

func TestMarkersKeepAFileThatOneSideDeleted(t *testing.T) {
	const edit, remove = "sed -i 2s/.*/kept/ n; git commit -qam edit; ", "git rm -q n; git commit -qm remove; "
	for name, c := range map[string]struct{ agent, user, status string }{
		"the agent": {remove, edit, ""},
		"the user":  {edit, remove, "?? n\n"},
	} {
		t.Run(name, func(t *testing.T) {
			d := harness.Numbers(t)
			d.Inside(c.agent + committing("other")).OK()
			d.Outside(c.user).OK()
			d.Sandpit("apply", "-y", "--markers").Exits(1).Says("kept n, which one side deleted")
			d.Outside(harness.Sound+harness.Words+"n; git log -1 --format=%s").OK().Prints(c.status+"kept", "other")
			d.Sandpit("diff", "--stat").OK().Prints("no changes")
		})
	}
}

func TestLineEndingsMergeAfterTheUserTookACommit(t *testing.T) {
	d := harness.Numbers(t)
	d.Outside("git config core.autocrlf true; rm n; git checkout -q n").OK()
	d.Inside("sed -i s/28/agent/ n; git commit -qam agent; sed -i s/agent/more/ n").OK()
	d.Outside("sandpit apply -y --branch work; git merge -q work~; sed -i 2s/2/user/ n; sandpit apply -y").OK()
	d.Outside(harness.Words+"n").OK().Prints("user\r", "more\r")
}

func TestASubmodulesCommitsKeepTheirNames(t *testing.T) {
	d := harness.Numbers(t)
	d.Outside("git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib").OK()
	d.Inside("cd lib; " + committing("agent") + "cd ..; git commit -qam bump").OK()
	d.Outside("cd lib; " + committing("user")).OK()
	d.Sandpit("apply", "-y").OK()
	d.Outside("git -C lib merge-base --is-ancestor $(git rev-parse HEAD:lib) HEAD").OK()
}

func TestEachCommitIsListedUnderOneTag(t *testing.T) {
	d := harness.Numbers(t)
	d.Inside("git switch -qd; " + committing("one") + "git tag a; " + committing("two") +
		"git tag b; git tag c; git switch -q main").OK()
	d.Sandpit("apply", "-y").OK().Says("tag a: new, 1 commit", "tag b: new, 1 commit", "tag c: new, now at")
	d.Outside(harness.Sound+"git tag").OK().Prints("a", "b", "c")
}

func TestPruneKeepsWorkThatItsBranchHasLost(t *testing.T) {
	d := harness.Numbers(t)
	d.Inside(committing("agent"), "--name", "box").OK()
	d.Outside("sandpit apply -y --branch work >&2; sandpit prune --dry-run").OK().Prints("box")
	d.Outside("git branch -f work main; sandpit prune").OK().Prints().Says("kept box")
}

func TestUndoOfTwoAppliesToANewRepository(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Inside("git init -q; "+committing("one"), "--name", "box").OK()
	d.Sandpit("apply", "-y", "--accept", ".git/config").OK()
	d.Again("box", committing("two")).OK()
	d.Outside("sandpit apply -y 2>&1 | grep -c held || true").Prints("0")
	d.Outside("sandpit undo; sandpit undo; git status --porcelain; git for-each-ref; ls").OK().Prints()
	d.Outside("sandpit apply -y >&2; git log --format=%s; "+harness.Sound).OK().Prints("two", "one")
}

func TestApplyOfAClosedFileInAClosedFolder(t *testing.T) {
	d := harness.Numbers(t)
	d.Inside("mkdir d; echo x >d/f; chmod 0 d/f d").OK()
	d.Outside("sandpit apply -y >&2; stat -c %a d; chmod 700 d; stat -c %a d/f").OK().Prints("0", "0")
}

func TestPackedRefsAreDeletedAndComeBack(t *testing.T) {
	d := harness.Numbers(t)
	d.Outside("git tag -am a a; git tag b; git tag c; git branch old; git pack-refs --all").OK()
	d.Outside(committing("user") + "git branch -f old").OK()
	before := d.Outside("git for-each-ref").OK().Stdout
	d.Inside("git tag -d a c; git branch -d old").OK()
	d.Outside("sandpit apply -y >&2; git for-each-ref --format='%(refname:short)'; "+harness.Sound).OK().Prints("main", "b")
	d.Outside("sandpit undo; git for-each-ref").OK().Prints(strings.TrimSuffix(before, "\n"))
}

func TestAnUndoThatIsBlockedCanBeTriedAgain(t *testing.T) {
	d := harness.Numbers(t)
	d.Inside(committing("one"), "--name", "one").OK()
	d.Inside(committing("two"), "--name", "two").OK()
	d.Outside("sandpit apply -y one; sandpit apply -y two").OK()
	d.Sandpit("undo", "one").Exits(1).Says("nothing was undone")
	d.Outside("sandpit undo two; sandpit undo one; ls; git log --all --format=%s; "+harness.Sound).OK().Prints("n", "first")
}

func TestDiffShowsAllOfACommitsMessage(t *testing.T) {
	d := harness.Numbers(t)
	d.Inside(harness.AgentsLine + "git commit -qam agent -m 'Closes every issue'").OK()
	d.Sandpit("diff").OK().Says("  | Closes every issue")
	d.Sandpit("diff", "--json").OK().Says(`"body": "Closes every issue"`)
}

func TestUndoBringsBackNoRefThatGitHasPruned(t *testing.T) {
	for name, c := range map[string]struct{ user, agent string }{
		".git/refs/heads/old": {"git switch -qc old; " + committing("user") + "git switch -q main", "git branch -D old"},
		".git/index":          {harness.UsersLine + "git add n", harness.AgentsLine + "git commit -qam agent"},
	} {
		t.Run(name, func(t *testing.T) {
			d := harness.Numbers(t)
			d.Outside(c.user).OK()
			d.Inside(c.agent).OK()
			d.Outside("sandpit apply -y; git reflog expire --expire=all --all; git gc -q --prune=now").OK()
			d.Sandpit("undo").Exits(1).Says("pruned what was in " + name)
			d.Outside(harness.Sound).OK().Prints()
		})
	}
}
