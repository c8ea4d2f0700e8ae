package e2e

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
	d.write("~/script", `mount -t tmpfs tmpfs data; echo host >data/file
$AS sandpit run -- sh -ec 'cat data/file; echo agent >data/file'; cat data/file; $AS sandpit apply --yes >&2; cat data/file`)
	private := "unshare -m"
	if os.Geteuid() != 0 {
		private = fmt.Sprintf("AS='unshare --map-user=%d --map-group=%d' unshare -rm", os.Geteuid(), os.Getegid())
	}
	d.outside(private+" sh -e ~/script").ok().prints("host", "host", "agent")
}

func TestStagedReadOnly(t *testing.T) {
	d := repository(t, "a")
	d.write(".env", "KEY=decoy\n")
	d.inside("cat a; test ! -e .env; git status --porcelain; ! touch a; ! touch new; touch ~/own", "--workspace", "read-only").
		ok().prints("a").says("Read-only file system", "no changes")
	d.sandpit("apply", "--yes").ok().says("nothing to apply")
}

func TestStagedReplace(t *testing.T) {
	for _, mode := range []string{"staged", "copy", "direct", "read-only"} {
		t.Run(mode, func(t *testing.T) {
			d := repository(t, "masked.db")
			d.write("data/real.db", "decoy\n")
			d.write("data/real.db-wal", "decoy\n")
			d.outside("ln -s data/real.db link").ok()
			d.policy("workspace: "+mode, "files: {replace: {data/real.db: masked.db}}")
			d.inside("cat data/* link; ! grep -r decoy .", "--name", "box").ok().prints("masked.db", "masked.db")
			for _, script := range []string{"echo edit >>data/real.db; git add data", "rm -r data", "mkdir -p data; echo x >data/real.db", "rm -r data; echo x >data"} {
				d.again("box", "("+script+") || true; ! grep -r decoy .").ok()
				d.sandpit("diff").ok().omits("decoy")
				d.sandpit("apply", "--yes", "--ignored", "--prefer", "sandbox")
				d.outside("cat data/real.db data/real.db-wal").ok().prints("decoy", "decoy")
				if mode != "direct" {
					d.outside("git ls-files data").ok().prints()
				}
			}
		})
	}
}

func TestStagedReplacingATrackedFileIsAnnounced(t *testing.T) {
	d := repository(t, "real.db", "masked.db")
	d.policy("files: {replace: {real.db: masked.db}}")
	d.inside("git commit -qam all").ok().says("git tracks 1 hidden or replaced file")
	d.sandpit("apply", "--yes").ok().says("changes real.db: the sandbox never saw the real file")
	d.outside("git show HEAD:real.db").ok().prints("real.db")
}

func TestStagedDirectGuardsFlaggedFiles(t *testing.T) {
	d := repository(t, ".github/workflows/ci.yml", "a")
	for _, script := range []string{"echo x >.github/workflows/ci.yml", "echo x >.git/hooks/pre-commit", "echo x >>.git/config"} {
		d.inside(script, "--workspace", "direct").exits(2).says("Read-only file system")
	}
	d.inside("mv .github old", "--workspace", "direct").exits(1).says("busy")
	d.inside("echo new >a; mkdir out; echo x >out/.envrc; echo x >AGENTS.md", "--workspace", "direct").ok().says("2 flagged (AGENTS.md, out/.envrc)")
	d.write("later", "mine\n")
	d.sandpit("undo").exits(1).says("left later")
	d.outside("git status --porcelain --ignored").ok().prints("?? later")
}

func TestStagedDirectUndoAfterAKillAsks(t *testing.T) {
	d := repository(t, "a")
	run, _ := d.background("run", "--workspace", "direct", "--", "sh", "-c", "echo new >a; echo ready; exec sleep 600")
	d.must(run.Process.Kill())
	_ = run.Wait()
	d.eventually("the sandbox to end", func() bool { return !strings.Contains(d.sandpit("ls").stdout, "running") })
	d.write("later", "mine\n")
	d.sandpit("undo").exits(2).says("was killed", "--yes")
	d.outside("cat a later").ok().prints("new", "mine")
	d.sandpit("undo", "--yes").ok()
	d.outside("cat a").ok().prints("a")
}

func TestStagedStashWithATrackedExample(t *testing.T) {
	d := repository(t, ".env.example")
	d.write(".env", "KEY=decoy\n")
	d.inside("echo NEW= >.env.example; git diff --name-only; git stash -qu; cat .env.example").ok().prints(".env.example", ".env.example")
	d.sandpit("apply", "--yes").ok()
	d.outside("git stash pop -q; cat .env.example .env").ok().prints("NEW=", "KEY=decoy")
}

func TestStagedIndexVersion4(t *testing.T) {
	d := repository(t, "deep/folder/a", "deep/folder/tracked.key")
	d.write("deep/folder/untracked.key", "decoy\n")
	d.outside("git update-index --index-version 4").ok()
	d.inside("ls deep/folder; echo new >deep/folder/a; git add -u; echo x >deep/folder/b; git add -N deep/folder/b").ok().prints("a", "tracked.key")
	d.sandpit("apply", "--yes").ok()
	d.outside("git status --porcelain").ok().prints("M  deep/folder/a", " A deep/folder/b", "?? deep/folder/untracked.key")
}

func TestStagedManyHidePatterns(t *testing.T) {
	d := repository(t, "a/b/c/shown")
	var patterns []string
	for i := range 15 {
		d.write(fmt.Sprintf("a/b/c/private%d/file", i), "decoy\n")
		patterns = append(patterns, fmt.Sprintf(`"**/private%d/**"`, i))
	}
	d.policy("files: {hide: [" + strings.Join(patterns, ", ") + "]}")
	d.inside("find a -type f; rm -r a").ok().prints("a/b/c/shown")
	d.sandpit("apply", "--yes").ok()
	d.outside("cat a/b/c/*/file; ls a/b/c").ok().says(strings.Repeat("decoy\n", 15)).omits("shown")
}

// Only root can give files away, so an ordinary user checks only that its own stay so.
func TestStagedOwners(t *testing.T) {
	const owners = "find . -printf '%U:%G\n' | sort -u"
	d := repository(t, "src/deep/made/file")
	want := fmt.Sprintf("%d:%d", os.Geteuid(), os.Getegid())
	if os.Geteuid() == 0 {
		want = "47001:47002"
		d.outside("chown -R " + want + " .").ok()
	}
	d.inside("echo x >src/deep/made/file; mkdir new; ln -s .. new/link; git add .; git commit -qm two; git branch a/b").ok()
	for _, command := range [][]string{{"apply", "--yes"}, {"undo"}} {
		d.sandpit(command...).ok()
		d.outside(owners).ok().prints(want)
	}
	if os.Geteuid() != 0 {
		return
	}
	for _, name := range []string{"src/deep/made", "src/deep/made/file"} {
		d.outside("chown -R " + want + " .; chown 47003 " + name).ok()
		d.inside("echo y >>src/deep/made/file").ok()
		d.sandpit("apply", "--yes").ok()
		d.outside("tail -1 src/deep/made/file; stat -c %u "+name).ok().prints("y", "47003")
	}
}
