package workspace

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/testenv"
	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
)

// signingUser has a home with a throwaway key, a repository, and a sandbox on a copy of that.
type signingUser struct {
	*testing.T
	*Workspace
	home, inside string
}

func newSigningUser(t *testing.T, initFlags, setUp string) *signingUser {
	for _, program := range []string{"git", "ssh-keygen", "ssh-agent", "gpg"} {
		testenv.Program(t, program, "git, openssh-client and gnupg")
	}
	u := &signingUser{T: t, Workspace: create(t, Options{Mode: Copy}), home: must(os.MkdirTemp("", "home"))}
	t.Cleanup(func() {
		_ = exec.Command("gpgconf", "--homedir", u.home+"/.gnupg", "--kill", "all").Run() // there may be none
		check(os.RemoveAll(u.home))
	})
	for name, value := range map[string]string{
		"HOME": u.home, "GNUPGHOME": u.home + "/.gnupg", "XDG_CONFIG_HOME": u.home, "SSH_AUTH_SOCK": u.home + "/agent",
		"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": u.home + "/.gitconfig",
	} {
		t.Setenv(name, value)
	}
	u.User = gitconfig.User{Home: u.home, Lookup: os.LookupEnv}
	u.host(`set_() { git config --global "$@"; }
		set_ user.name Test; set_ user.email test@example.com; set_ commit.gpgSign true
		mkdir -m 700 ~/.gnupg; ssh-keygen -qt ed25519 -N "" -f ~/key
		echo "test@example.com $(cat ~/key.pub)" >~/signers; set_ gpg.ssh.allowedSignersFile ~/signers
		` + setUp + "\ngit init -qb main " + initFlags + "; commit first")
	u.inside = start(u.Workspace)
	return u
}

const signWithSSH = "set_ gpg.format ssh; set_ user.signingKey '~/key'"

func (u *signingUser) sh(dir, script string) string {
	u.Helper()
	cmd := exec.Command("sh", "-ec", `commit() { echo $1 >$1; git add $1; git commit -qm $1; }`+"\n"+script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (u *signingUser) host(script string) string { u.Helper(); return u.sh(u.Project(), script) }

func (u *signingUser) agent(script string) string {
	u.Helper()
	return u.sh(u.inside, "export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=commit.gpgSign GIT_CONFIG_VALUE_0=false\n"+script)
}

func (u *signingUser) apply(branch string, beforeWrite func()) error {
	r := must(u.Review())
	defer r.Close()
	plan := must(r.Plan(review.Selection{}))
	if branch != "" {
		plan = must(u.PlanBranch(r, review.Selection{}, branch))
	}
	if beforeWrite != nil {
		beforeWrite()
	}
	_, err := u.Apply(plan, unannounced)
	return err
}

// expectLog wants each commit's signature state and subject, newest first, in a sound repository.
func (u *signingUser) expectLog(ref, want string) {
	u.Helper()
	if got := u.host("echo $(git log --topo-order --format=%G?:%s " + ref + "); git fsck --strict --no-dangling"); got != want {
		u.Fatalf("%s has %q, want %q", ref, got, want)
	}
}

func (u *signingUser) expectAllApplied() {
	u.Helper()
	if summary := must(u.Summary()); summary.Work > 0 {
		u.Fatalf("still unapplied: %s", summary)
	}
}

func (u *signingUser) pull() {
	u.Helper()
	if pulled := must(u.Pull(merge.Choices{}, nil)); pulled.Failed() {
		u.Fatalf("%+v", pulled)
	}
}

func TestApplySignsWithEachKindOfKey(t *testing.T) {
	for name, c := range map[string][2]string{
		"ssh":    {"", signWithSSH},
		"sha256": {"--object-format=sha256", signWithSSH},
		"openpgp": {"", `gpg -q --batch --passphrase "" --quick-gen-key "Test <test@example.com>" ed25519 2>/dev/null
			gpg -q --check-trustdb`},
		"ssh-agent": {"", `ssh-agent -a ~/agent >~/agent.env; ssh-add -q ~/key; rm ~/key
			set_ gpg.format ssh; set_ gpg.ssh.defaultKeyCommand "ssh-add -L"`},
	} {
		t.Run(name, func(t *testing.T) {
			u := newSigningUser(t, c[0], c[1])
			defer u.host("if [ -e ~/agent.env ]; then . ~/agent.env; ssh-agent -k; fi")
			u.agent("commit a; commit b")
			check(u.apply("", nil))
			u.expectLog("main", "G:b G:a G:first")
			if left := u.host("git verify-commit HEAD 2>/dev/null; git status --porcelain; git fsck"); left != "" {
				t.Error(left)
			}
			u.expectAllApplied()
		})
	}
}

func TestWorkGoesOnAfterSigning(t *testing.T) {
	u := newSigningUser(t, "", signWithSSH)
	u.agent("commit a; git tag -am one v1; git checkout -qb side; commit s; git checkout -q main")
	check(u.apply("", nil))
	a := u.host("git rev-parse main")
	u.expectLog("v1", "G:a G:first")
	u.agent("git checkout -q side; commit t; git checkout -q main; git merge -q --no-ff -m merge side")
	check(u.apply("", nil))
	const merged = "G:merge G:t G:s G:a G:first"
	u.expectLog("main", merged)
	u.expectLog("side", "G:t G:s G:a G:first")
	u.expectAllApplied()

	tip := u.host("git rev-parse main")
	must(u.Undo(unannounced))
	if now := u.host("git rev-parse main"); now != a {
		t.Fatalf("undo left main at %s, want %s", now, a)
	}
	check(u.apply("", nil))
	u.agent("commit b")
	u.pull()
	if inside := u.agent("git rev-parse HEAD^; git status --porcelain; git fsck --no-dangling"); inside != tip {
		t.Fatalf("the sandbox builds on %s, want %s", inside, tip)
	}
	u.host("commit mine")
	check(u.apply("", nil))
	u.agent("commit c")
	check(u.apply("", nil))
	u.expectLog("main", "G:c G:b G:mine "+merged)
	u.expectAllApplied()
}

func TestASignedBranchOnlyGrows(t *testing.T) {
	u := newSigningUser(t, "", signWithSSH)
	u.agent("commit a")
	check(u.apply("work", nil))
	u.expectAllApplied()
	u.host("git tag pushed work")
	u.agent("commit b; echo draft >draft")
	check(u.apply("work", nil))
	check(u.apply("work", nil))
	u.expectLog("pushed..work", "G:Add the uncommitted changes of sandbox box G:b")
	u.host("git merge -q work^")
	u.agent("rm draft; echo more >>b; git commit -qam more")
	check(u.apply("", nil))
	u.expectLog("main", "G:more G:b G:a G:first")
}

func TestPublishedCommitsKeepTheirIDs(t *testing.T) {
	u := newSigningUser(t, "", signWithSSH)
	u.agent("commit theirs; git update-ref refs/remotes/origin/main HEAD; commit a")
	check(u.apply("", nil))
	u.expectLog("main", "G:a N:theirs G:first")
}

func TestSigningSparesACommitMadeAfterThePlan(t *testing.T) {
	u := newSigningUser(t, "", signWithSSH)
	u.agent("commit a")
	_ = u.apply("", func() { u.host("git commit -qm late --allow-empty") })
	u.expectLog("main", "G:late G:first")
}

func TestNothingLandsWithoutTheUsersSigner(t *testing.T) {
	u := newSigningUser(t, "", signWithSSH)
	put(u.Project(), "sign", "#!/bin/sh\ntouch \"$HOME/ran\"\n")
	check(os.Chmod(filepath.Join(u.Project(), "sign"), 0o755))
	u.agent("commit a; echo loose >loose; git config commit.gpgSign false; git config gpg.ssh.program ./sign")
	for program, want := range map[string]string{"false": "exit status 1", "true": "no signature", "./sign": "in the project"} {
		u.host("git config --global gpg.ssh.program " + program)
		if err := u.apply("", nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %s: %v", program, err)
		}
	}
	u.host("git config --global --unset gpg.ssh.program; test ! -e a -a ! -e loose")
	check(u.apply("", nil))
	u.expectLog("main; test ! -e ~/ran", "G:a G:first")
}
