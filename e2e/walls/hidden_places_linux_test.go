package walls_test

import (
	"math/rand/v2"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/credential/credentialtest"
)

func plantedToken(seed uint64) string {
	return credentialtest.Secret(rand.New(rand.NewPCG(seed, 0)), 0) + " planted"
}

func TestASecretsOtherFormsAreHiddenWithIt(t *testing.T) {
	d := harness.Numbers(t)
	for _, name := range []string{"local.py", "docs/deploy.py", "lambda/handler.py"} {
		d.Write(name, plantedToken(1))
	}
	d.Write("__pycache__/local.cpython-311.pyc", "\x00"+plantedToken(1))
	d.Outside(`echo KEY=planted >.env; ln .env other; tar cf backup.tar .env; mkdir docs/specifications lambda/six-1.dist-info
git init -q --bare mirror.git; git -C mirror.git remote add origin https://x9Lq7planted7Vw2@git.test/a`).OK()
	for _, mode := range []string{"staged", "direct"} {
		d.Inside("grep -rl planted . || true", "--workspace", mode).OK().Prints().Says("8 files; to show one")
	}
}

func TestWhatAPackageManagerListsIsShown(t *testing.T) {
	d := harness.Numbers(t)
	for name, content := range map[string]string{
		"v/site-packages/a-1.dist-info/RECORD": "a/ca.key,sha256=x,6\r\na/edited.key,sha256=x,1\r\n",
		"v/site-packages/a/ca.key":             "needed", "v/site-packages/a/edited.key": "planted", "v/site-packages/a/own.key": "planted",
		"crates/a/.cargo-checksum.json": `{"files":{".env":"x"}}`, "crates/a/.env": "needed", "crates/a/own.key": "planted",
		"vendor/modules.txt": "# a.test/b v1.0.0\na.test/b\n", "vendor/a.test/b/embedded.key": "needed", "vendor/a.test/b/.env": "planted",
	} {
		d.Write(name, content)
	}
	d.Inside("grep -rl planted . || true; grep -rl needed . | wc -l").OK().Prints("3")
}

func TestASecretTypedIntoATrackedFileStaysOut(t *testing.T) {
	d := harness.Numbers(t)
	d.Write("config.yml", "name: a\n\n\n\ntoken: none\n")
	d.Write(".env.development", "KEY=\n")
	d.Write("fixture.py", plantedToken(2)[:40]+"\n")
	d.Outside("git add -f .; git commit -qm settings; echo KEY=planted >.env.development; echo edit >>fixture.py; " +
		"sed -i 's/none/" + plantedToken(3) + "/' config.yml").OK()
	d.Inside("grep -rl planted . || true; git status --porcelain; tail -qn1 config.yml .env.development fixture.py; "+
		"sed -i 's/name: a/name: b/' config.yml", "--name", "box").
		OK().Prints(" M fixture.py", "token: none", "KEY=", "edit").Says(".env.development, config.yml (2 files")
	d.Sandpit("diff", "box").OK().Omits("planted")
	d.Sandpit("apply", "box", "-y").OK().Omits("planted")
	d.Outside("grep -c -e planted -e 'name: b' config.yml .env.development").OK().Prints("config.yml:2", ".env.development:1")
	d.Again("box", "grep -rl planted . || true").OK().Prints()
	d.Sandpit("undo", "box").OK()
	d.Again("box", "grep -rl planted . || true").OK().Prints()
	d.Sandpit("diff", "box").OK().Omits("planted")
	d.Outside("git commit -qam secrets").OK()
	d.Inside("grep -rl planted . | sort").OK().Prints("./.env.development", "./config.yml")
}

func TestCommittingACoverDoesNotUncoverItsSecret(t *testing.T) {
	d := harness.Numbers(t)
	d.Write(".env", "KEY=planted\n")
	d.Write("deploy.py", plantedToken(4))
	d.Inside("git add -Af; git commit -qm all", "--workspace", "direct").OK()
	for _, mode := range []string{"direct", "staged"} {
		d.Inside("grep -rl planted . || true", "--workspace", mode).OK().Prints()
	}
}

func TestSecretsThatNoBranchHasStayOutOfGitsObjects(t *testing.T) {
	const count = "git cat-file --batch-all-objects --batch 2>/dev/null | grep -ac planted || true"
	for _, slip := range []string{"git stash -qa", "git add -Af; git reset -q", "git add -Af; git commit -qm all; git reset -q HEAD~"} {
		t.Run(slip, func(t *testing.T) {
			d := harness.Numbers(t)
			d.Write(".env", "KEY=planted\n")
			d.Write("notes", plantedToken(5))
			d.Outside(slip).OK()
			for _, mode := range []string{"staged", "direct"} {
				d.Inside(count, "--workspace", mode).OK().Prints("0")
			}
			d.Inside(harness.AgentsLine+"git commit -qam agent; git log -p >/dev/null", "--name", "box").OK()
			d.Outside("sandpit apply box -y >&2; git fsck >&2; " + count).OK().Prints("2")

			// Once a branch has them, git needs them.
			d.Outside("git stash pop -q || true; git add -Af; git commit -qm on; git rm -q .env notes; git commit -qm off").OK()
			d.Inside("git log -p | grep -c ^+.*planted").OK().Prints("2")
		})
	}
}

func TestSecretsBesideProgramsAreHidden(t *testing.T) {
	d := harness.Numbers(t)
	for _, name := range []string{"~/bin/deploy", "~/bin/more/.env", "~/venv/bin/activate", "~/venv/etc/env.sh"} {
		d.Write(name, plantedToken(6))
	}
	d.Outside(`touch ~/venv/pyvenv.cfg; printf '#!/bin/sh\necho ran' >~/bin/tool; chmod +x ~/bin/*
PATH=$PATH:~/bin:~/venv/bin sandpit run -- sh -c 'grep -rsl planted ~; tool'`).OK().Prints("ran").Says("4 files; to show one")
}

func TestVerifyNamesSecretsInGitsHistory(t *testing.T) {
	d := newVerifyDesk(t)
	d.Write("database.yml", "password: x9Lq7Rb2Vw4n\n")
	d.Write(".env.old", "KEY=planted\n")
	d.GitInit()
	d.Write("notes", plantedToken(7))
	d.Write("id_rsa", "planted")
	d.Outside("git stash -qu; git rm -q .env.old; git commit -qm off; git gc -q").OK()
	d.Sandpit("verify").OK().Says("secret-file  database.yml", "in-history   .env.old, in commit", "in-history   notes, in commit",
		"git has packed a stash with 1 secret file")
}
