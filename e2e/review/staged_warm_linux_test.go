package review_test

import (
	"os"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestAWarmTargetNeverGivesAWrongBuild(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.WithToolchain("cargo", "cargo")
	d.Write(".gitignore", "target\nCargo.lock\n")
	d.Write("Cargo.toml", "[package]\nname = \"app\"\nversion = \"0.1.0\"\n")
	d.Write("src/main.rs", `fn main() { println!("host") }`)
	const run, edit = "cargo run --offline", "sed -i s/host/agent/ src/main.rs; "
	d.Inside(run, "--rm").OK().Prints("host").Says("Compiling")
	d.Inside(run, "--rm").OK().Prints("host").Omits("Compiling")
	d.Inside("test ! -e target", "--rm", "--no-cache").OK()

	// The host's source is older than what the agent built from its edit, also after a pull.
	d.Inside(edit+run, "--name", "editor").OK().Prints("agent")
	d.Inside("test -d target", "--name", "idle").OK().Says("no changes")
	d.Write("README", "")
	d.Again("idle", run).OK().Prints("host")
	d.Inside(edit+run+"; sed -i s/agent/host/ src/main.rs", "--rm").OK().Prints("agent")
	d.Inside(run, "--rm").OK().Prints("host")

	d.Sandpit("prune", "--caches", "--yes").OK()
	d.Inside("test ! -e target", "--rm").OK()
	d.Again("editor", run).OK().Prints("agent")
	if d.Exists("target") {
		t.Error("the build reached the host")
	}
}

func TestWarmPackagesAreThoseOfTheManifests(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.WithToolchain("npm", "npm")
	d.Write(".gitignore", "node_modules\n")
	d.Write("dep/package.json", `{"name": "dep", "version": "1.0.0"}`)
	d.Write("dep/index.js", `console.log("dep")`)
	d.Write("package.json", `{"dependencies": {"dep": "file:dep"}}`)
	d.Write(".npmrc", "install-links=true\noffline=true\naudit=false\nupdate-notifier=false\n")
	d.Outside("git init -q; git add -A; npm install --package-lock-only").OK()
	const run = "node node_modules/dep"
	d.Inside("npm ci", "--rm").OK()
	d.Inside(run+"; echo 'console.log(1)' >node_modules/dep/index.js", "--rm").OK().Prints("dep")
	d.Inside(run, "--rm").OK().Prints("dep")
	d.Write("package.json", `{}`)
	d.Inside("test ! -e node_modules", "--rm").OK()
}

func TestFetchedToolchainsAreKept(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write("~/.cargo/bin/rustup", "#!/bin/sh\n")
	d.Write("~/.rustup/toolchains/stable/version", "host\n")
	d.Write("~/.rustup/settings.toml", "stable\n")
	d.Write("~/.nvm/nvm.sh", "echo nvm\n")
	d.Write("rust-toolchain.toml", "")
	d.Write(".nvmrc", "")
	d.PrependPath(d.Path("~/.cargo/bin"))
	d.Inside(`mkdir -p ~/.nvm/versions/node/v1; cd $RUSTUP_HOME; mkdir tmp/new; probe "rename tmp/new toolchains/new"
		echo new >settings.toml; echo agent >toolchains/stable/version || true`).OK().Prints("ok")
	const look = ". ~/.nvm/nvm.sh; ls ~/.nvm/versions/node || true; cd $RUSTUP_HOME; ls toolchains; cat settings.toml toolchains/stable/version"
	d.Inside(look).OK().Prints("nvm", "v1", "new", "stable", "stable", "host")
	d.Inside(look, "--no-cache").OK().Prints("nvm", "stable", "stable", "host")
	if d.Exists("~/.rustup/toolchains/new") || d.Exists("~/.nvm/versions") {
		t.Error("a toolchain reached the host")
	}
}

func TestWorktreesShareTrustAndCaches(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "git", "git")
	d := harness.NewMachine(t)
	d.GitInit()
	d.Policy("env: {set: {FROM: policy}}")
	d.Inside("echo kept >~/.cache/file").OK()
	d.Outside("git worktree add -q ~/far/other; cp sandpit.yaml ~/far/other").OK()
	const there = `cd ~/far/other; sandpit run -q -- sh -c 'echo $FROM; cat ~/.cache/file'`
	d.Outside(there).OK().Prints("policy", "kept")

	// From there, this path is another folder.
	d.Must(os.Mkdir(d.Path("~/far/data"), 0o755))
	d.Policy("files: {read: [../data]}")
	d.Outside("cp sandpit.yaml ~/far/other; " + there).Exits(125).Says("not trusted")
}
