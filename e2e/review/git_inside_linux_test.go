package review_test

import (
	"path/filepath"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// TestGitInsideCommitsWhatGitOutsideWould makes one commit on each side, under each way of setting git up.
func TestGitInsideCommitsWhatGitOutsideWould(t *testing.T) {
	const commit = `echo x >private; printf 'a\r\n' >a.txt; chmod +x n; git add -A; git commit -qm 'work
; note' >&2; git log -1 --format='%an %ae %cn %ce %T %B'`
	const work = `printf '[user]\nname = Work\nemail = work@example.test\n[core]\nautocrlf = input\n' >~/work; `
	for name, c := range map[string]struct{ setup, env string }{
		"excludesFile":         {setup: "echo private >~/ignore; git config --global core.excludesFile '~/ignore'"},
		"the default excludes": {setup: "mkdir -p ~/.config/git; echo private >~/.config/git/ignore; echo '*.txt text' >~/.config/git/attributes"},
		"XDG_CONFIG_HOME":      {work + "mkdir -p ~/xdg/git; mv ~/work ~/xdg/git/config; echo private >~/xdg/git/ignore", "XDG_CONFIG_HOME=~/xdg"},
		"includeIf gitdir":     {setup: work + "git config --global 'includeIf.gitdir:~/project/.path' work"},
		"includeIf elsewhere":  {setup: work + "git config --global 'includeIf.gitdir:~/other/.path' work; git config --global core.fileMode false"},
		"includeIf onbranch":   {setup: work + "git config --global includeIf.onbranch:main.path '~/work'"},
		"includeIf hasconfig": {setup: work + "git remote add origin https://git.example.test/team/a; " +
			"git config --global 'includeIf.hasconfig:remote.*.url:https://git.example.test/team/**.path' work"},
		"the repository's own files": {setup: work + "echo private >~/ignore; git config include.path ../../work; git config core.excludesFile ~/ignore"},
		"GIT_CONFIG_GLOBAL":          {work, "GIT_CONFIG_GLOBAL=~/work"},
		"GIT_CONFIG_SYSTEM":          {work, "GIT_CONFIG_SYSTEM=~/work"},
		"variables":                  {"", "GIT_AUTHOR_NAME=Author GIT_COMMITTER_EMAIL=c@example.test GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.autocrlf GIT_CONFIG_VALUE_0=input"},
		"the message":                {setup: "git config --global commit.cleanup strip; git config --global core.commentChar ';'; git config --global author.name Author"},
		"a filter":                   {setup: "git config --global filter.upper.clean 'tr a-z A-Z'; echo 'private filter=upper' >.git/info/attributes"},
	} {
		t.Run(name, func(t *testing.T) {
			d := harness.Numbers(t)
			d.Write("~/commit", commit)
			env := "export X=1 " + c.env + "; "
			plain := d.Inside(commit).OK().Stdout
			inside := d.Outside(c.setup + "\n" + env + `sandpit run -- sh -ec "$(cat ~/commit)"`).OK().Stdout
			if outside := d.Outside(env + commit).OK().Stdout; inside != outside || (inside == plain) != (name == "includeIf elsewhere") {
				t.Errorf("inside:\n%soutside:\n%swith no setting:\n%s", inside, outside, plain)
			}
		})
	}
}

func TestGitInsideLeavesOutWhatBelongsToTheHost(t *testing.T) {
	d := harness.Numbers(t)
	d.Outside(`git config commit.gpgsign true; git config tag.gpgSign true; git config gpg.program decoy-command
for key in credential.helper core.sshCommand core.fsmonitor core.pager github.token http.extraHeader sendemail.smtpPass; do
git config --global $key decoy-command; done; git config --global alias.x '!decoy-command'; git config --global core.hooksPath ~/hooks
git config --global filter.own.clean ~/decoy-command; echo '*.nb filter=own' >.git/info/attributes`).OK()
	d.Inside(harness.AgentsLine+"git commit -qam agent; git tag -am x v1; git config --list | grep -c decoy || true; echo x >a.nb; ! git add a.nb").
		OK().Prints("0").Says("hooks in "+d.Path("~/hooks"), "filter own runs a program by its path")
	d.Sandpit("apply", "-y", "--no-sign").OK()
	d.Outside("git config commit.gpgsign").OK().Prints("true")
}

// A git that was built under another prefix looks for the system's settings there.
func TestGitOfAnotherPrefixHasTheUsersSettings(t *testing.T) {
	d := harness.Numbers(t)
	d.Write("~/prefix/etc/gitconfig", "[core]\nautocrlf = input\n")
	d.Write("~/prefix/libexec/git-core/git", "")
	d.Write("~/prefix/bin/git", "#!/bin/sh\nGIT_CONFIG_SYSTEM=${GIT_CONFIG_SYSTEM:-/nowhere} exec "+testenv.Program(t, "git", "git")+` "$@"`)
	d.Outside("chmod +x ~/prefix/bin/git").OK()
	d.PrependPath(filepath.Join(d.Home, "prefix/bin"))
	d.Inside(harness.AgentsLine+"git commit -qam agent; git log -1 --format=%an; git config core.autocrlf").OK().Prints("Test User", "input")
}

func TestGitLFS(t *testing.T) {
	testenv.Program(t, "git-lfs", "git-lfs")
	d := harness.Numbers(t)
	d.Env = append(d.Env, "GIT_CONFIG_NOSYSTEM=1")
	d.Outside("git lfs install; git lfs track '*.bin'; head -c 2000000 /dev/urandom >old.bin; git add .; git commit -qm large").OK()
	d.Inside(harness.AgentsLine+"touch old.bin; seq 500000 >new.bin; git add new.bin; git commit -qam agent; seq 400000 >loose.bin", "--name", "box").OK()
	d.Sandpit("apply", "-y", "--branch", "work").OK()
	d.Outside("git switch -q work; git lfs fsck; wc -l <loose.bin; for f in *.bin; do git show HEAD:$f | wc -l; done; git switch -q main").
		OK().Prints("Git LFS fsck OK", "400000", "3", "3", "3")
	d.Outside("sandpit undo box; rm -r .git/lfs/objects/$(seq 500000 | sha256sum | cut -c-2); sandpit apply box -y >&2; rm new.bin; git checkout -q new.bin; wc -l <new.bin; "+harness.Sound).
		OK().Prints("500000", "?? loose.bin")
}
