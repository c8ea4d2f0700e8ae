package review_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestStagedProjectWithASubmount(t *testing.T) {
	testenv.Program(t, "unshare", "util-linux")
	testenv.Program(t, "mount", "mount")
	d := repository(t, "data/below")
	d.Write("~/script", `mount -t tmpfs tmpfs data; echo host >data/file
$AS sandpit run -- sh -ec 'cat data/file; echo agent >data/file'; cat data/file; $AS sandpit apply --yes >&2; cat data/file`)
	private := "unshare -m"
	if os.Geteuid() != 0 {
		private = fmt.Sprintf("AS='unshare --map-user=%d --map-group=%d' unshare -rm", os.Geteuid(), os.Getegid())
	}
	d.Outside(private+" sh -e ~/script").OK().Prints("host", "host", "agent")
}

func TestStagedReadOnly(t *testing.T) {
	d := repository(t, "a")
	d.Write(".env", "KEY=decoy\n")
	d.Inside("cat a; test ! -e .env; git status --porcelain; ! touch a; ! touch new; touch ~/own", "--workspace", "read-only").
		OK().Prints("a").Says("Read-only file system", "no changes")
	d.Sandpit("apply", "--yes").OK().Says("nothing to apply")
}

func TestStagedReplace(t *testing.T) {
	for _, mode := range []string{"staged", "copy", "direct", "read-only"} {
		t.Run(mode, func(t *testing.T) {
			d := repository(t, "masked.db")
			d.Write("data/real.db", "decoy\n")
			d.Write("data/real.db-wal", "decoy\n")
			d.Outside("ln -s data/real.db link").OK()
			d.Policy("workspace: "+mode, "files: {replace: {data/real.db: masked.db}}")
			d.Inside("cat data/* link; ! grep -r decoy .", "--name", "box").OK().Prints("masked.db", "masked.db")
			for _, script := range []string{"echo edit >>data/real.db; git add data", "rm -r data", "mkdir -p data; echo x >data/real.db", "rm -r data; echo x >data"} {
				d.Again("box", "("+script+") || true; ! grep -r decoy .").OK()
				d.Sandpit("diff").OK().Omits("decoy")
				d.Sandpit("apply", "--yes", "--ignored", "--prefer", "sandbox")
				d.Outside("cat data/real.db data/real.db-wal").OK().Prints("decoy", "decoy")
				if mode != "direct" {
					d.Outside("git ls-files data").OK().Prints()
				}
			}
		})
	}
}

func TestStagedReplacingATrackedFileIsAnnounced(t *testing.T) {
	d := repository(t, "real.db", "masked.db")
	d.Policy("files: {replace: {real.db: masked.db}}")
	d.Inside("git commit -qam all").OK().Says("git tracks 1 hidden or replaced file")
	d.Sandpit("apply", "--yes").OK().Says("changes real.db: the sandbox never saw the real file")
	d.Outside("git show HEAD:real.db").OK().Prints("real.db")
}

func TestStagedDirectGuardsFlaggedFiles(t *testing.T) {
	d := repository(t, ".github/workflows/ci.yml", "a")
	for _, script := range []string{"echo x >.github/workflows/ci.yml", "echo x >.git/hooks/pre-commit", "echo x >>.git/config"} {
		d.Inside(script, "--workspace", "direct").Exits(2).Says("Read-only file system")
	}
	d.Inside("mv .github old", "--workspace", "direct").Exits(1).Says("busy")
	d.Inside("echo new >a; mkdir out; echo x >out/.envrc; echo x >AGENTS.md", "--workspace", "direct").OK().Says("2 flagged (AGENTS.md, out/.envrc)")
	d.Write("later", "mine\n")
	d.Sandpit("undo").Exits(1).Says("left later")
	d.Outside("git status --porcelain --ignored").OK().Prints("?? later")
}

func TestStagedDirectUndoAfterAKillAsks(t *testing.T) {
	d := repository(t, "a")
	run, _ := d.Background("run", "--workspace", "direct", "--", "sh", "-c", "echo new >a; echo ready; exec sleep 600")
	d.Must(run.Process.Kill())
	_ = run.Wait()
	d.Eventually("the sandbox to end", func() bool { return !strings.Contains(d.Sandpit("ls").Stdout, "running") })
	d.Write("later", "mine\n")
	d.Sandpit("undo").Exits(2).Says("was killed", "--yes")
	d.Outside("cat a later").OK().Prints("new", "mine")
	d.Sandpit("undo", "--yes").OK()
	d.Outside("cat a").OK().Prints("a")
}

func TestStagedStashWithATrackedExample(t *testing.T) {
	d := repository(t, ".env.example")
	d.Write(".env", "KEY=decoy\n")
	d.Inside("echo NEW= >.env.example; git diff --name-only; git stash -qu; cat .env.example").OK().Prints(".env.example", ".env.example")
	d.Sandpit("apply", "--yes").OK()
	d.Outside("git stash pop -q; cat .env.example .env").OK().Prints("NEW=", "KEY=decoy")
}

func TestStagedIndexVersion4(t *testing.T) {
	d := repository(t, "deep/folder/a", "deep/folder/tracked.key")
	d.Write("deep/folder/untracked.key", "decoy\n")
	d.Outside("git update-index --index-version 4").OK()
	d.Inside("ls deep/folder; echo new >deep/folder/a; git add -u; echo x >deep/folder/b; git add -N deep/folder/b").OK().Prints("a", "tracked.key")
	d.Sandpit("apply", "--yes").OK()
	d.Outside("git status --porcelain").OK().Prints("M  deep/folder/a", " A deep/folder/b", "?? deep/folder/untracked.key")
}

func TestStagedManyHidePatterns(t *testing.T) {
	d := repository(t, "a/b/c/shown")
	var patterns []string
	for i := range 15 {
		d.Write(fmt.Sprintf("a/b/c/private%d/file", i), "decoy\n")
		patterns = append(patterns, fmt.Sprintf(`"**/private%d/**"`, i))
	}
	d.Policy("files: {hide: [" + strings.Join(patterns, ", ") + "]}")
	d.Inside("find a -type f; rm -r a").OK().Prints("a/b/c/shown")
	d.Sandpit("apply", "--yes").OK()
	d.Outside("cat a/b/c/*/file; ls a/b/c").OK().Says(strings.Repeat("decoy\n", 15)).Omits("shown")
}

// Only root can give files away, so an ordinary user checks only that its own stay so.
func TestStagedOwners(t *testing.T) {
	const owners = "find . -printf '%U:%G\n' | sort -u"
	d := repository(t, "src/deep/made/file")
	want := fmt.Sprintf("%d:%d", os.Geteuid(), os.Getegid())
	if os.Geteuid() == 0 {
		want = "47001:47002"
		d.Outside("chown -R " + want + " .").OK()
	}
	d.Inside("echo x >src/deep/made/file; mkdir new; ln -s .. new/link; git add .; git commit -qm two; git branch a/b").OK()
	for _, command := range [][]string{{"apply", "--yes"}, {"undo"}} {
		d.Sandpit(command...).OK()
		d.Outside(owners).OK().Prints(want)
	}
	if os.Geteuid() != 0 {
		return
	}
	for _, name := range []string{"src/deep/made", "src/deep/made/file"} {
		d.Outside("chown -R " + want + " .; chown 47003 " + name).OK()
		d.Inside("echo y >>src/deep/made/file").OK()
		d.Sandpit("apply", "--yes").OK()
		d.Outside("tail -1 src/deep/made/file; stat -c %u "+name).OK().Prints("y", "47003")
	}
}
