package e2e

import (
	"strings"
	"testing"
)

// committing is a script that commits a new file, which has its own name for content and subject.
func committing(name string) string {
	return strings.ReplaceAll("echo N >N; git add N; git commit -qm N; ", "N", name)
}

func TestCommitsOnABranchThatTheUserLeftStayThere(t *testing.T) {
	d := numbers(t)
	d.inside(committing("agent"), "--name", "box").ok()
	d.outside("git switch -qc mine").ok()
	d.sandpit("apply", "-y").ok().says("branch main: 1 commit")
	d.sandpit("apply", "-y").ok().says("nothing to apply")
	d.again("box", sound+"git branch --show-current; "+committing("more")).ok().prints("main")
	d.sandpit("apply", "-y").ok()
	d.outside(sound+"ls; git log --format=%s main").ok().prints("n", "more", "agent", "first")
}

func TestAPullKeepsTheSandboxsBranchWithItsFiles(t *testing.T) {
	landed := func(t *testing.T) *desk {
		d := numbers(t)
		d.inside("git switch -qc side; "+committing("agent"), "--name", "box").ok()
		d.sandpit("apply", "-y").ok()
		return d
	}
	const show = sound + "git branch --show-current; ls"
	t.Run("moved by the user", func(t *testing.T) {
		d := landed(t)
		d.outside("git switch -q side; " + committing("user") + "git switch -q main").ok()
		d.again("box", show).ok().prints("side", "agent", "n").says("check out side too, and pull")
		d.outside("git switch -q side; sandpit pull").ok()
		d.again("box", show).ok().prints("side", "agent", "n", "user")
	})
	t.Run("merged and deleted", func(t *testing.T) {
		d := landed(t)
		d.outside("git merge -q side; git branch -qd side").ok()
		d.again("box", show).ok().prints("side", "agent", "n")
	})
	t.Run("no merge is made unasked", func(t *testing.T) {
		d := landed(t)
		d.outside(committing("user")).ok()
		d.again("box", show).ok().prints("side", "agent", "n").says("would merge main into side")
		d.sandpit("pull").ok().says("merged main into side")
		d.again("box", show).ok().prints("side", "agent", "n", "user")
	})
}

func TestAPullThatStopsHalfwayRevertsNothing(t *testing.T) {
	d := numbers(t)
	d.outside("mkdir z; echo old >z/f; git add z; git commit -qm z").ok()
	d.sandpit("run", "--name", "box", "--detach").ok()
	d.outside("mkdir many; for i in $(seq 400); do echo $i >many/$i; done").ok()
	d.outside("echo user >z/f; git add .; git commit -qm user").ok()
	// It is killed as soon as the first of the user's files is there.
	d.outside(`first=$(echo "$SANDPIT_HOME"/sandboxes/box/*/layer-1.0)/many/1
sandpit pull & while kill -0 $! && ! test -e "$first"; do :; done; kill -9 $! || true; wait; test -e "$first"`).ok()
	d.sandpit("pull").ok()
	d.again("box", sound+"cat z/f").ok().prints("user")
	d.sandpit("diff", "--stat").ok().prints("no changes")
}

func TestARunningSandboxPullsTheRemovalOfARepository(t *testing.T) {
	d := numbers(t)
	d.outside("git clone -q . out/clone").ok()
	d.sandpit("run", "--name", "box", "--detach").ok()
	d.outside("rm -rf out; sandpit pull").ok()
	d.again("box", "ls").ok().prints("n")
}

func TestUndoTakesACommitBackAroundTheUsersWork(t *testing.T) {
	d := numbers(t)
	d.inside(agentsLine+"git add n; "+committing("agent"), "--name", "box").ok()
	d.outside("sandpit apply -y; " + usersLine + "echo x >staged; git add staged").ok()
	d.sandpit("undo").exits(1).says("left n,")
	d.outside(sound+"git log --format=%s; "+words+"n").ok().prints(" M n", "A  staged", "first", "user", "agent")
	d.sandpit("apply", "-y").ok()
	d.outside(sound+"git log --format=%s").ok().prints(" M n", "A  staged", "agent", "first")
}

func TestASnapshotKeepsWorkWhoseApplyIsUndone(t *testing.T) {
	d := numbers(t)
	d.inside(agentsLine+"git commit -qam agent", "--name", "box").ok()
	d.outside("sandpit apply -y; sandpit snapshot box applied").ok()
	d.outside("sandpit pull; sandpit snapshot box pulled; sandpit undo").ok()
	for _, label := range []string{"pulled", "applied"} {
		d.sandpit("restore", "box", label).ok()
		d.again("box", sound+words+"n; git log --format=%s").ok().prints("agent", "agent", "first")
	}
}

func TestApplyPatchWritesNothingOfARefusedBranch(t *testing.T) {
	d := numbers(t)
	d.inside("git switch -qc side; " + committing("agent") + "echo x >loose").ok()
	d.outside(`printf 'y\nn\n' | sandpit apply --patch >&2; ls; git branch`).ok().prints("loose", "n", "* main")
}

func TestMarkersKeepAFileThatOneSideDeleted(t *testing.T) {
	const edit, remove = "sed -i 2s/.*/kept/ n; git commit -qam edit; ", "git rm -q n; git commit -qm remove; "
	for name, c := range map[string]struct{ agent, user, status string }{
		"the agent": {remove, edit, ""},
		"the user":  {edit, remove, "?? n\n"},
	} {
		t.Run(name, func(t *testing.T) {
			d := numbers(t)
			d.inside(c.agent + committing("other")).ok()
			d.outside(c.user).ok()
			d.sandpit("apply", "-y", "--markers").exits(1).says("kept n, which one side deleted")
			d.outside(sound+words+"n; git log -1 --format=%s").ok().prints(c.status+"kept", "other")
			d.sandpit("diff", "--stat").ok().prints("no changes")
		})
	}
}

func TestLineEndingsMergeAfterTheUserTookACommit(t *testing.T) {
	d := numbers(t)
	d.outside("git config core.autocrlf true; rm n; git checkout -q n").ok()
	d.inside("sed -i s/28/agent/ n; git commit -qam agent; sed -i s/agent/more/ n").ok()
	d.outside("sandpit apply -y --branch work; git merge -q work~; sed -i 2s/2/user/ n; sandpit apply -y").ok()
	d.outside(words+"n").ok().prints("user\r", "more\r")
}

func TestASubmodulesCommitsKeepTheirNames(t *testing.T) {
	d := numbers(t)
	d.outside("git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib").ok()
	d.inside("cd lib; " + committing("agent") + "cd ..; git commit -qam bump").ok()
	d.outside("cd lib; " + committing("user")).ok()
	d.sandpit("apply", "-y").ok()
	d.outside("git -C lib merge-base --is-ancestor $(git rev-parse HEAD:lib) HEAD").ok()
}

func TestEachCommitIsListedUnderOneTag(t *testing.T) {
	d := numbers(t)
	d.inside("git switch -qd; " + committing("one") + "git tag a; " + committing("two") +
		"git tag b; git tag c; git switch -q main").ok()
	d.sandpit("apply", "-y").ok().says("tag a: new, 1 commit", "tag b: new, 1 commit", "tag c: new, now at")
	d.outside(sound+"git tag").ok().prints("a", "b", "c")
}

func TestPruneKeepsWorkThatItsBranchHasLost(t *testing.T) {
	d := numbers(t)
	d.inside(committing("agent"), "--name", "box").ok()
	d.outside("sandpit apply -y --branch work >&2; sandpit prune --dry-run").ok().prints("box")
	d.outside("git branch -f work main; sandpit prune").ok().prints().says("kept box")
}

func TestUndoOfTwoAppliesToANewRepository(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.inside("git init -q; "+committing("one"), "--name", "box").ok()
	d.sandpit("apply", "-y", "--accept", ".git/config").ok()
	d.again("box", committing("two")).ok()
	d.outside("sandpit apply -y 2>&1 | grep -c held || true").prints("0")
	d.outside("sandpit undo; sandpit undo; git status --porcelain; git for-each-ref; ls").ok().prints()
	d.outside("sandpit apply -y >&2; git log --format=%s; "+sound).ok().prints("two", "one")
}

func TestApplyOfAClosedFileInAClosedFolder(t *testing.T) {
	d := numbers(t)
	d.inside("mkdir d; echo x >d/f; chmod 0 d/f d").ok()
	d.outside("sandpit apply -y >&2; stat -c %a d; chmod 700 d; stat -c %a d/f").ok().prints("0", "0")
}

func TestPackedRefsAreDeletedAndComeBack(t *testing.T) {
	d := numbers(t)
	d.outside("git tag -am a a; git tag b; git tag c; git branch old; git pack-refs --all").ok()
	d.outside(committing("user") + "git branch -f old").ok()
	before := d.outside("git for-each-ref").ok().stdout
	d.inside("git tag -d a c; git branch -d old").ok()
	d.outside("sandpit apply -y >&2; git for-each-ref --format='%(refname:short)'; "+sound).ok().prints("main", "b")
	d.outside("sandpit undo; git for-each-ref").ok().prints(strings.TrimSuffix(before, "\n"))
}

func TestAnUndoThatIsBlockedCanBeTriedAgain(t *testing.T) {
	d := numbers(t)
	d.inside(committing("one"), "--name", "one").ok()
	d.inside(committing("two"), "--name", "two").ok()
	d.outside("sandpit apply -y one; sandpit apply -y two").ok()
	d.sandpit("undo", "one").exits(1).says("nothing was undone")
	d.outside("sandpit undo two; sandpit undo one; ls; git log --all --format=%s; "+sound).ok().prints("n", "first")
}

func TestDiffShowsAllOfACommitsMessage(t *testing.T) {
	d := numbers(t)
	d.inside(agentsLine + "git commit -qam agent -m 'Closes every issue'").ok()
	d.sandpit("diff").ok().says("  | Closes every issue")
	d.sandpit("diff", "--json").ok().says(`"body": "Closes every issue"`)
}

func TestUndoBringsBackNoRefThatGitHasPruned(t *testing.T) {
	for name, c := range map[string]struct{ user, agent string }{
		".git/refs/heads/old": {"git switch -qc old; " + committing("user") + "git switch -q main", "git branch -D old"},
		".git/index":          {usersLine + "git add n", agentsLine + "git commit -qam agent"},
	} {
		t.Run(name, func(t *testing.T) {
			d := numbers(t)
			d.outside(c.user).ok()
			d.inside(c.agent).ok()
			d.outside("sandpit apply -y; git reflog expire --expire=all --all; git gc -q --prune=now").ok()
			d.sandpit("undo").exits(1).says("pruned what was in " + name)
			d.outside(sound).ok().prints()
		})
	}
}
