package e2e

import (
	"testing"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

func withLibrary(t *testing.T, mode string) *desk {
	testenv.Program(t, "git", "git")
	d := newDesk(t)
	d.gitInit()
	d.outside(`git config --global user.name Test; git config --global user.email test@example.com
		git init -qb main ~/origin; cd ~/origin; echo one >lib.txt; git add .; git commit -qm first
		git worktree add -qb dev ~/lib; mkdir ~/notes`).ok()
	d.write("~/lib/.env", "TOKEN=decoy\n")
	d.write("~/notes/plain", "decoy-of-the-policy\n")
	d.policy("workspace: "+mode, "files: {stage: [~/lib, ~/notes]}", "secrets: {TOKEN: {hosts: [a.test], file: ~/notes/plain}}")
	return d
}

func TestStagedFoldersGoWithTheProject(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"staged", "copy"} {
		d := withLibrary(t, mode)
		d.inside(`echo own >own.txt; echo note >~/notes/a; cd ~/lib; cat .env ~/notes/plain || true
			echo two >>lib.txt; git commit -qam second; echo x >.envrc`, "--name", "box").ok().omits("decoy").says("4 files changed, 1 commit")
		const state = "cat ~/lib/lib.txt; ls ~/notes; git -C ~/lib log -1 --format=%s; git -C ~/lib status --porcelain"
		d.outside(state).ok().prints("one", "plain", "first", "?? .env")
		d.sandpit("diff", "--json").ok().says(d.path("~/lib/lib.txt"), d.path("~/notes/a"), "second")
		d.sandpit("diff").ok().says("+two", "+note")
		d.sandpit("apply", "--yes").ok().says("held back " + d.path("~/lib/.envrc"))
		d.outside(state).ok().prints("one", "two", "a", "plain", "second", "?? .env")
		d.sandpit("undo").ok()
		d.outside(state+"; test ! -e own.txt").ok().prints("one", "plain", "first", "?? .env")
		d.write("~/notes/mine", "mine\n")
		d.again("box", "cat ~/notes/mine ~/notes/a").ok().prints("mine", "note")
	}
}

func TestABranchIsMadeInEachStagedRepository(t *testing.T) {
	t.Parallel()
	d := withLibrary(t, "staged")
	d.inside("echo own >own.txt; echo two >>~/lib/lib.txt", "--name", "box").ok()
	d.sandpit("apply", "--yes", "--branch", "work").ok()
	d.again("box", "echo three >>~/lib/lib.txt").ok()
	d.sandpit("apply", "--yes", "--branch", "work").ok()
	d.outside("git show work:own.txt; cd ~/lib; git show work:lib.txt; cat lib.txt").ok().prints("own", "one", "two", "three", "one")
	d.sandpit("ls").ok().says("applied as the branch work")
}

func TestFoldersThatCannotBeStaged(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("sub/file", "")
	d.write("~/lib/data/file", "")
	for files, want := range map[string]string{
		"stage: ['~']": "holds your home", "stage: [sub]": "overlaps", "stage: [~/lib/data/file]": "not a folder",
		"stage: [~/none]": "doesn't exist", "stage: [~/lib], write: [~/lib/data]": "grants too",
	} {
		d.policy("files: {" + files + "}")
		d.inside("true").exits(125).says(want)
	}
}
