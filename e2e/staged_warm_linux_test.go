package e2e

import (
	"os"
	"testing"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestAWarmTargetNeverGivesAWrongBuild(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.withToolchain("cargo", "cargo")
	d.write(".gitignore", "target\nCargo.lock\n")
	d.write("Cargo.toml", "[package]\nname = \"app\"\nversion = \"0.1.0\"\n")
	d.write("src/main.rs", `fn main() { println!("host") }`)
	const run, edit = "cargo run --offline", "sed -i s/host/agent/ src/main.rs; "
	d.inside(run, "--rm").ok().prints("host").says("Compiling")
	d.inside(run, "--rm").ok().prints("host").omits("Compiling")
	d.inside("test ! -e target", "--rm", "--no-cache").ok()

	// The host's source is older than what the agent built from its edit, also after a pull.
	d.inside(edit+run, "--name", "editor").ok().prints("agent")
	d.inside("test -d target", "--name", "idle").ok().says("no changes")
	d.write("README", "")
	d.again("idle", run).ok().prints("host")
	d.inside(edit+run+"; sed -i s/agent/host/ src/main.rs", "--rm").ok().prints("agent")
	d.inside(run, "--rm").ok().prints("host")

	d.sandpit("prune", "--caches", "--yes").ok()
	d.inside("test ! -e target", "--rm").ok()
	d.again("editor", run).ok().prints("agent")
	if d.exists("target") {
		t.Error("the build reached the host")
	}
}

func TestWarmPackagesAreThoseOfTheManifests(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.withToolchain("npm", "npm")
	d.write(".gitignore", "node_modules\n")
	d.write("dep/package.json", `{"name": "dep", "version": "1.0.0"}`)
	d.write("dep/index.js", `console.log("dep")`)
	d.write("package.json", `{"dependencies": {"dep": "file:dep"}}`)
	d.write(".npmrc", "install-links=true\noffline=true\naudit=false\nupdate-notifier=false\n")
	d.outside("git init -q; git add -A; npm install --package-lock-only").ok()
	const run = "node node_modules/dep"
	d.inside("npm ci", "--rm").ok()
	d.inside(run+"; echo 'console.log(1)' >node_modules/dep/index.js", "--rm").ok().prints("dep")
	d.inside(run, "--rm").ok().prints("dep")
	d.write("package.json", `{}`)
	d.inside("test ! -e node_modules", "--rm").ok()
}

func TestFetchedToolchainsAreKept(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("~/.cargo/bin/rustup", "#!/bin/sh\n")
	d.write("~/.rustup/toolchains/stable/version", "host\n")
	d.write("~/.rustup/settings.toml", "stable\n")
	d.write("~/.nvm/nvm.sh", "echo nvm\n")
	d.write("rust-toolchain.toml", "")
	d.write(".nvmrc", "")
	d.prependPath(d.path("~/.cargo/bin"))
	d.inside(`mkdir -p ~/.nvm/versions/node/v1; cd $RUSTUP_HOME; mkdir tmp/new; probe "rename tmp/new toolchains/new"
		echo new >settings.toml; echo agent >toolchains/stable/version || true`).ok().prints("ok")
	const look = ". ~/.nvm/nvm.sh; ls ~/.nvm/versions/node || true; cd $RUSTUP_HOME; ls toolchains; cat settings.toml toolchains/stable/version"
	d.inside(look).ok().prints("nvm", "v1", "new", "stable", "stable", "host")
	d.inside(look, "--no-cache").ok().prints("nvm", "stable", "stable", "host")
	if d.exists("~/.rustup/toolchains/new") || d.exists("~/.nvm/versions") {
		t.Error("a toolchain reached the host")
	}
}

func TestWorktreesShareTrustAndCaches(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "git", "git")
	d := newDesk(t)
	d.gitInit()
	d.policy("env: {set: {FROM: policy}}")
	d.inside("echo kept >~/.cache/file").ok()
	d.outside("git worktree add -q ~/far/other; cp sandpit.yaml ~/far/other").ok()
	const there = `cd ~/far/other; sandpit run -q -- sh -c 'echo $FROM; cat ~/.cache/file'`
	d.outside(there).ok().prints("policy", "kept")

	// From there, this path is another folder.
	d.must(os.Mkdir(d.path("~/far/data"), 0o755))
	d.policy("files: {read: [../data]}")
	d.outside("cp sandpit.yaml ~/far/other; " + there).exits(125).says("not trusted")
}
