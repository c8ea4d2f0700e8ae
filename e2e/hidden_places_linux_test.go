package e2e

import (
	"math/rand/v2"
	"testing"

	"github.com/sandpit-project/sandpit/internal/credential/credentialtest"
)

func plantedToken(seed uint64) string {
	return credentialtest.Secret(rand.New(rand.NewPCG(seed, 0)), 0) + " planted"
}

func TestASecretsOtherFormsAreHiddenWithIt(t *testing.T) {
	d := numbers(t)
	for _, name := range []string{"local.py", "docs/deploy.py", "lambda/handler.py"} {
		d.write(name, plantedToken(1))
	}
	d.write("__pycache__/local.cpython-311.pyc", "\x00"+plantedToken(1))
	d.outside(`echo KEY=planted >.env; ln .env other; tar cf backup.tar .env; mkdir docs/specifications lambda/six-1.dist-info
git init -q --bare mirror.git; git -C mirror.git remote add origin https://x9Lq7planted7Vw2@git.test/a`).ok()
	for _, mode := range []string{"staged", "direct"} {
		d.inside("grep -rl planted . || true", "--workspace", mode).ok().prints().says("8 files; to show one")
	}
}

func TestWhatAPackageManagerListsIsShown(t *testing.T) {
	d := numbers(t)
	for name, content := range map[string]string{
		"v/site-packages/a-1.dist-info/RECORD": "a/ca.key,sha256=x,6\r\na/edited.key,sha256=x,1\r\n",
		"v/site-packages/a/ca.key":             "needed", "v/site-packages/a/edited.key": "planted", "v/site-packages/a/own.key": "planted",
		"crates/a/.cargo-checksum.json": `{"files":{".env":"x"}}`, "crates/a/.env": "needed", "crates/a/own.key": "planted",
		"vendor/modules.txt": "# a.test/b v1.0.0\na.test/b\n", "vendor/a.test/b/embedded.key": "needed", "vendor/a.test/b/.env": "planted",
	} {
		d.write(name, content)
	}
	d.inside("grep -rl planted . || true; grep -rl needed . | wc -l").ok().prints("3")
}

func TestASecretTypedIntoATrackedFileStaysOut(t *testing.T) {
	d := numbers(t)
	d.write("config.yml", "name: a\n\n\n\ntoken: none\n")
	d.write(".env.development", "KEY=\n")
	d.write("fixture.py", plantedToken(2)[:40]+"\n")
	d.outside("git add -f .; git commit -qm settings; echo KEY=planted >.env.development; echo edit >>fixture.py; " +
		"sed -i 's/none/" + plantedToken(3) + "/' config.yml").ok()
	d.inside("grep -rl planted . || true; git status --porcelain; tail -qn1 config.yml .env.development fixture.py; "+
		"sed -i 's/name: a/name: b/' config.yml", "--name", "box").
		ok().prints(" M fixture.py", "token: none", "KEY=", "edit").says(".env.development, config.yml (2 files")
	d.sandpit("diff", "box").ok().omits("planted")
	d.sandpit("apply", "box", "-y").ok().omits("planted")
	d.outside("grep -c -e planted -e 'name: b' config.yml .env.development").ok().prints("config.yml:2", ".env.development:1")
	d.again("box", "grep -rl planted . || true").ok().prints()
	d.sandpit("undo", "box").ok()
	d.again("box", "grep -rl planted . || true").ok().prints()
	d.sandpit("diff", "box").ok().omits("planted")
	d.outside("git commit -qam secrets").ok()
	d.inside("grep -rl planted . | sort").ok().prints("./.env.development", "./config.yml")
}

func TestCommittingACoverDoesNotUncoverItsSecret(t *testing.T) {
	d := numbers(t)
	d.write(".env", "KEY=planted\n")
	d.write("deploy.py", plantedToken(4))
	d.inside("git add -Af; git commit -qm all", "--workspace", "direct").ok()
	for _, mode := range []string{"direct", "staged"} {
		d.inside("grep -rl planted . || true", "--workspace", mode).ok().prints()
	}
}

func TestSecretsThatNoBranchHasStayOutOfGitsObjects(t *testing.T) {
	const count = "git cat-file --batch-all-objects --batch 2>/dev/null | grep -ac planted || true"
	for _, slip := range []string{"git stash -qa", "git add -Af; git reset -q", "git add -Af; git commit -qm all; git reset -q HEAD~"} {
		t.Run(slip, func(t *testing.T) {
			d := numbers(t)
			d.write(".env", "KEY=planted\n")
			d.write("notes", plantedToken(5))
			d.outside(slip).ok()
			for _, mode := range []string{"staged", "direct"} {
				d.inside(count, "--workspace", mode).ok().prints("0")
			}
			d.inside(agentsLine+"git commit -qam agent; git log -p >/dev/null", "--name", "box").ok()
			d.outside("sandpit apply box -y >&2; git fsck >&2; " + count).ok().prints("2")

			// Once a branch has them, git needs them.
			d.outside("git stash pop -q || true; git add -Af; git commit -qm on; git rm -q .env notes; git commit -qm off").ok()
			d.inside("git log -p | grep -c ^+.*planted").ok().prints("2")
		})
	}
}

func TestSecretsBesideProgramsAreHidden(t *testing.T) {
	d := numbers(t)
	for _, name := range []string{"~/bin/deploy", "~/bin/more/.env", "~/venv/bin/activate", "~/venv/etc/env.sh"} {
		d.write(name, plantedToken(6))
	}
	d.outside(`touch ~/venv/pyvenv.cfg; printf '#!/bin/sh\necho ran' >~/bin/tool; chmod +x ~/bin/*
PATH=$PATH:~/bin:~/venv/bin sandpit run -- sh -c 'grep -rsl planted ~; tool'`).ok().prints("ran").says("4 files; to show one")
}

func TestVerifyNamesSecretsInGitsHistory(t *testing.T) {
	d := newVerifyDesk(t)
	d.write("database.yml", "password: x9Lq7Rb2Vw4n\n")
	d.write(".env.old", "KEY=planted\n")
	d.gitInit()
	d.write("notes", plantedToken(7))
	d.write("id_rsa", "planted")
	d.outside("git stash -qu; git rm -q .env.old; git commit -qm off; git gc -q").ok()
	d.sandpit("verify").ok().says("secret-file  database.yml", "in-history   .env.old, in commit", "in-history   notes, in commit",
		"git has packed a stash with 1 secret file")
}
