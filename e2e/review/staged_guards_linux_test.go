package review_test

import (
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

// repository is a desk whose project has these files committed, each holding its own name.
func repository(t *testing.T, names ...string) *harness.Machine {
	t.Parallel()
	d := harness.NewMachine(t)
	for _, name := range names {
		d.Write(name, name+"\n")
	}
	d.Write(".gitignore", "/out/\n")
	d.GitInit()
	return d
}

func TestStagedCommitsCarryNoFlaggedFile(t *testing.T) {
	const add = "mkdir -p .github/workflows; echo x >.github/workflows/ci.yml; git add .; "
	for name, script := range map[string]string{
		"committed":      add + "git commit -qm ci",
		"another branch": "git switch -qc side; " + add + "git commit -qm ci; git switch -q main",
		"only staged":    add + "rm -r .github",
	} {
		t.Run(name, func(t *testing.T) {
			const inGit = "git ls-files .github; git log --all --format= --name-only -- .github"
			d := repository(t, "a")
			d.Inside(script + "; echo new >a").OK().Says("1 flagged")
			d.Sandpit("diff", "--stat").OK().Says("with a change to .github/workflows/ci.yml")
			d.Sandpit("apply", "--yes").OK().Says("held back what git committed or staged", "--accept .github/workflows/ci.yml")
			d.Outside(inGit + "; cat a").OK().Prints("new")
			d.Sandpit("apply", "--yes", "--accept", ".github/workflows/ci.yml").OK()
			d.Outside(inGit).OK().Says("ci.yml")
			d.Sandpit("diff", "--stat").OK().Prints("no changes")
		})
	}
}

func TestStagedCommitOfTheUsersOwnFlaggedEdit(t *testing.T) {
	d := repository(t, "CLAUDE.md")
	d.Write("CLAUDE.md", "mine\n")
	d.Inside("git commit -qam rules").OK().Omits("flagged")
	d.Sandpit("apply", "--yes").OK()
	d.Outside("git status --porcelain; git log -1 --format=%s").OK().Prints("rules")
}

func TestStagedGitHidesNothingFromTheUser(t *testing.T) {
	d := repository(t, "a")
	d.Outside("git commit -q --allow-empty -m second").OK()
	d.Inside("git update-index --skip-worktree a; echo new >a; git commit -q --amend --allow-empty -m other; git rev-parse HEAD >.git/shallow").OK()
	d.Sandpit("apply", "--yes").OK().Says("it drops 1 commit of yours", "held back .git/shallow")
	d.Outside("git status --porcelain; git log --format=%s").OK().Prints(" M a", "other", "first")
}

func TestStagedLinkToHooksIsFlagged(t *testing.T) {
	d := repository(t)
	d.Outside("git config core.hooksPath tools/hooks").OK()
	d.Inside("mkdir -p x/hooks; echo x >x/hooks/pre-commit; ln -s x tools; ln -s x other").OK()
	d.Sandpit("apply", "--yes").OK().Says("held back tools")
	d.Outside("ls").OK().Prints("other", "x")
}

func TestStagedHiddenFileIsOverwrittenOnlyByName(t *testing.T) {
	d := repository(t, "a")
	d.Write(".env", "KEY=decoy\n")
	d.Inside("echo KEY=agent >.env; git add .env; echo new >a", "--name", "box").OK()
	d.Sandpit("diff").OK().Omits("decoy")
	d.Sandpit("apply", "--yes", "--prefer", "sandbox").Exits(1).Says("to overwrite it")
	d.Outside("cat .env a; git ls-files .env").OK().Prints("KEY=decoy", "new")
	d.Inside("test ! -e .env", "--rm").OK()
	d.Sandpit("apply", "box", "--yes", "--prefer", "sandbox", ".env").OK()
	d.Outside("cat .env").OK().Prints("KEY=agent")
}

func TestStagedFolderMovedInOnTheHost(t *testing.T) {
	d := repository(t, "src/a", "gone/old")
	d.Write("~/v2/a", "mine\n")
	d.Write("~/photos/one", "mine\n")
	d.Inside("echo agent >src/a; echo agent >src/b; rm -r gone").OK()
	d.Outside("mv src ~/v1; mv ~/v2 src; mv ~/photos gone/").OK()
	for range 2 { // the first apply changes the folder's times
		d.Sandpit("apply", "--yes").Exits(1).Says("conflict in src/a")
		d.Outside("cat src/a src/b gone/photos/one; ls gone").OK().Prints("mine", "agent", "mine", "photos")
	}
}

func TestStagedFileDeletedOnTheHost(t *testing.T) {
	for _, mode := range []string{"staged", "copy"} {
		t.Run(mode, func(t *testing.T) {
			d := repository(t, "other")
			d.Write("notes", "untracked\n")
			d.Inside("sed -i s/un// notes; mv other moved", "--workspace", mode).OK()
			d.Outside("rm notes").OK()
			for range 2 {
				d.Sandpit("apply", "--yes").Exits(1).Says("conflict in notes: deleted on the host").Omits("conflict in moved")
			}
			d.Sandpit("apply", "--yes", "--prefer", "sandbox").OK()
			d.Outside("cat notes moved").OK().Prints("tracked", "other")
			d.Sandpit("undo").OK()
			d.Sandpit("apply", "--yes").Exits(1).Says("conflict in notes")
		})
	}
}

func TestStagedIgnoredWorkIsKept(t *testing.T) {
	d := repository(t)
	d.Inside("mkdir out; echo result >out/model", "--name", "box").OK().Says("1 ignored file").Omits("no changes")
	d.Sandpit("discard", "box").Exits(2).Says("unapplied work (1 ignored file)")
	d.Inside("git clone -q --no-hardlinks . out/clone", "--name", "clone").OK().Omits("box has unapplied")
	d.Sandpit("apply", "clone", "--yes").OK().Says("nothing to apply")
	d.Sandpit("apply", "box", "--yes", "--ignored").OK()
	d.Outside("ls out").OK().Prints("model")
}

func TestStagedPatchThatGitTakes(t *testing.T) {
	d := repository(t, "a", "dir/old")
	d.Inside(`truncate -s 65M big; echo x >'git~1'; echo x >'.git .'; ln -s a .gitmodules; rm -r dir; echo x >dir; echo new >a; chmod +x .gitignore`).OK()
	d.Write("dir/mine", "mine\n")
	d.Outside("sandpit diff >~/patch; git apply ~/patch; cat a dir/mine; test -x .gitignore").OK().Prints("new", "mine").Says("big is in the patch only as a comment")
}

func TestStagedPickingASideOnATerminal(t *testing.T) {
	s := harness.NewScreen(t)
	for _, name := range strings.Fields("a b c") {
		s.Write(name, "first\n")
	}
	s.Inside(`for f in a b c; do printf 'agent\033[2J\n' >$f; done`).OK()
	s.Outside("for f in a b c; do echo mine >$f; done").OK()
	s.Enter("NO_COLOR= sandpit apply; echo status $?")
	s.Expect("a was changed on the host", "[L]ater? ")
	s.Press("d\r")
	s.Expect("\x1b[31m-mine", `+agent\x1b[2J`, "[L]ater? ")
	for _, step := range [][2]string{{"s\r", "b was"}, {"y\r", "c was"}, {"\r", "[y/N]"}, {"y\r", "status 1"}} {
		s.Press(step[0])
		s.Expect(step[1])
	}
	s.Outside("grep -l mine a b c").OK().Prints("b", "c")
	s.Sandpit("diff", "--stat").OK().Says("1 file changed, 1 conflict")
}

func TestStagedLostCommitsAndStashesAreTold(t *testing.T) {
	d := repository(t, "a")
	d.Outside("for i in 1 2; do echo $i >a; git stash -q; done; git branch merged; git switch -qc own; git commit -q --allow-empty -m own; git switch -q main").OK()
	d.Inside("git stash clear; git branch -qD own merged").OK()
	d.Sandpit("diff", "--stat").OK().Says("merged: deleted\n", "own: deleted; it drops 1 commit of yours", "refs/stash: deleted; it drops 2")
	d.Inside("git stash drop -q 'stash@{1}'; git commit -q --allow-empty -m two").OK()
	d.Sandpit("apply", "--yes").OK()
	d.Outside("git stash list | wc -l").OK().Prints("2")
}

func TestStagedCommitThatCantBeReadIsHeldBack(t *testing.T) {
	d := repository(t, "a")
	d.Inside(`git branch huge $(head -c 17000000 /dev/zero | tr '\0' x | git commit-tree 'HEAD^{tree}')`).OK()
	d.Sandpit("apply", "--yes").OK().Says("can't be checked", "--accept .git")
	d.Outside("git branch --list huge").OK().Prints()
	d.Sandpit("apply", "--yes", "--accept", ".git").OK().Says("1 git ref")
}
