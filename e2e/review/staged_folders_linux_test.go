package review_test

import (
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func withLibrary(t *testing.T, mode string) *harness.Machine {
	testenv.Program(t, "git", "git")
	d := harness.NewMachine(t)
	d.GitInit()
	d.Outside(`git config --global user.name Test; git config --global user.email test@example.com
		git init -qb main ~/origin; cd ~/origin; echo one >lib.txt; git add .; git commit -qm first
		git worktree add -qb dev ~/lib; mkdir ~/notes`).OK()
	d.Write("~/lib/.env", "TOKEN=decoy\n")
	d.Write("~/notes/plain", "decoy-of-the-policy\n")
	d.Policy("workspace: "+mode, "files: {stage: [~/lib, ~/notes]}", "secrets: {TOKEN: {hosts: [a.test], file: ~/notes/plain}}")
	return d
}

func TestStagedFoldersGoWithTheProject(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"staged", "copy"} {
		d := withLibrary(t, mode)
		d.Inside(`echo own >own.txt; echo note >~/notes/a; cd ~/lib; cat .env ~/notes/plain || true
			echo two >>lib.txt; git commit -qam second; echo x >.envrc`, "--name", "box").OK().Omits("decoy").Says("4 files changed, 1 commit")
		const state = "cat ~/lib/lib.txt; ls ~/notes; git -C ~/lib log -1 --format=%s; git -C ~/lib status --porcelain"
		d.Outside(state).OK().Prints("one", "plain", "first", "?? .env")
		d.Sandpit("diff", "--json").OK().Says(d.Path("~/lib/lib.txt"), d.Path("~/notes/a"), "second")
		d.Sandpit("diff").OK().Says("+two", "+note")
		d.Sandpit("apply", "--yes").OK().Says("held back " + d.Path("~/lib/.envrc"))
		d.Outside(state).OK().Prints("one", "two", "a", "plain", "second", "?? .env")
		d.Sandpit("undo").OK()
		d.Outside(state+"; test ! -e own.txt").OK().Prints("one", "plain", "first", "?? .env")
		d.Write("~/notes/mine", "mine\n")
		d.Again("box", "cat ~/notes/mine ~/notes/a").OK().Prints("mine", "note")
	}
}

func TestABranchIsMadeInEachStagedRepository(t *testing.T) {
	t.Parallel()
	d := withLibrary(t, "staged")
	d.Inside("echo own >own.txt; echo two >>~/lib/lib.txt", "--name", "box").OK()
	d.Sandpit("apply", "--yes", "--branch", "work").OK()
	d.Again("box", "echo three >>~/lib/lib.txt").OK()
	d.Sandpit("apply", "--yes", "--branch", "work").OK()
	d.Outside("git show work:own.txt; cd ~/lib; git show work:lib.txt; cat lib.txt").OK().Prints("own", "one", "two", "three", "one")
	d.Sandpit("ls").OK().Says("applied as the branch work")
}

func TestFoldersThatCannotBeStaged(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write("sub/file", "")
	d.Write("~/lib/data/file", "")
	for files, want := range map[string]string{
		"stage: ['~']": "holds your home", "stage: [sub]": "overlaps", "stage: [~/lib/data/file]": "not a folder",
		"stage: [~/none]": "doesn't exist", "stage: [~/lib], write: [~/lib/data]": "grants too",
	} {
		d.Policy("files: {" + files + "}")
		d.Inside("true").Exits(125).Says(want)
	}
}
