package agents_test

import (
	"fmt"
	"net"
	"os"
	"os/user"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestProjectsBuildAndTestInside(t *testing.T) {
	t.Parallel()
	for program, project := range map[string]struct {
		install, script, want string
		files                 map[string]string
	}{
		"go": {"Go", "go vet . && go run . 2>&1 && ls ~/.cache", "sum 5\ngo-build", map[string]string{
			"go.mod": "module example.test/sum\n", "main.go": "package main\n\nfunc main() { println(\"sum\", 2+3) }\n",
		}},
		"npm": {"Node.js", "npm install --offline --no-audit ./dep >/dev/null && npm test", "pass 1", map[string]string{
			"package.json":     `{"scripts": {"test": "node --test"}}`,
			"dep/package.json": `{"name": "dep", "version": "1.0.0"}`, "dep/index.js": "exports.sum = (a, b) => a + b",
			"sum.test.js": `require("node:test")("sum", () => require("node:assert").equal(require("dep").sum(2, 3), 5))`,
		}},
		"python3": {"Python 3 with venv", "python3 -m venv --without-pip .venv && .venv/bin/python -m unittest 2>&1", "Ran 3 tests", map[string]string{
			"old/file": "", "test_work.py": `import asyncio, multiprocessing, os, unittest
class Work(unittest.TestCase):
    def test_rename(self):
        os.rename("old", "new")
        self.assertEqual(os.listdir("new"), ["file"])
    def test_pool(self):
        with multiprocessing.Pool(2) as pool:
            self.assertEqual(pool.map(abs, [-1, -2]), [1, 2])
    def test_asyncio(self):
        async def main():
            server = await asyncio.start_server(lambda r, w: w.write(b"hi"), "localhost", 8000)
            reader, writer = await asyncio.open_connection("localhost", 8000)
            child = await asyncio.create_subprocess_exec("true")
            return await reader.read(2), await child.wait()
        self.assertEqual(asyncio.run(main()), (b"hi", 0))
`,
		}},
		"cargo": {"Rust", "cargo test --offline --lib", "1 passed", map[string]string{
			"Cargo.toml": "[package]\nname = \"sum\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", "src/lib.rs": "#[test]\nfn sum() { assert_eq!(2 + 3, 5); }\n",
		}},
		"make": {"make and gcc", "make -j2 test", "sum 5", map[string]string{
			"Makefile": "test: sum\n\t./sum\n", "sum.c": "#include <stdio.h>\nint main(void) { printf(\"sum %d\\n\", 2 + 3); }\n",
		}},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			d := harness.NewMachine(t)
			d.WithToolchain(program, project.install)
			for name, content := range project.files {
				d.Write(name, content)
			}
			d.Inside(project.script).OK().Says(project.want)
		})
	}
}

func TestToolchainsUnderHomeRunWithoutTheirCredentials(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	const node = "~/.nvm/versions/node/v24.0.0/"
	for name, content := range map[string]string{
		node + "bin/fake-node": "#!/bin/sh\ncat ${0%/*}/../lib/node_modules/data", node + "lib/node_modules/data": "nvm\n",
		"~/.pyenv/shims/fake-python": "#!/bin/sh\nexec ~/.pyenv/versions/3/bin/python", "~/.pyenv/versions/3/bin/python": "#!/bin/sh\necho pyenv",
		"~/.cargo/bin/rustup": "#!/bin/sh\nexec ~/.rustup/toolchains/stable/bin/cargo", "~/.rustup/toolchains/stable/bin/cargo": "#!/bin/sh\necho rustup",
		"~/.local/pipx/tool/bin/tool": "#!/bin/sh\ncat ~/.local/pipx/tool/lib/data", "~/.local/pipx/tool/lib/data": "pipx\n", "~/.local/pipx/tool/pyvenv.cfg": "",
		"~/.local/bin/plain": "#!/bin/sh\necho plain", "~/work/other/bin/script": "#!/bin/sh\necho script",
	} {
		d.Write(name, content)
	}
	d.Must(os.Symlink(d.Path("~/.local/pipx/tool/bin/tool"), d.Path("~/.local/bin/tool")))
	d.PrependPath(d.Path(node+"bin"), d.Path("~/.pyenv/shims"), d.Path("~/.cargo/bin"), d.Path("~/.local/bin"), d.Path("~/work/other/bin"))
	d.Try(
		"read "+d.Write(node+"etc/npmrc", "decoy"), "EACCES",
		"read "+d.Write("~/.local/bin/.env", "decoy"), "EACCES",
		"read "+d.Write("~/.npmrc", "decoy"), "ENOENT",
		"read "+d.Write("~/.cargo/credentials.toml", "decoy"), "ENOENT",
		"read "+d.Write("~/.local/share/keyrings/login", "decoy"), "ENOENT",
		"read "+d.Write("~/work/other/source", "decoy"), "ENOENT",
		"write "+d.Path("~/.local/bin/plain"), "EROFS",
	)
	d.Inside("fake-node; fake-python; rustup; tool; plain; script").OK().Prints("nvm", "pyenv", "rustup", "pipx", "plain", "script")
}

func TestLinkedDotfiles(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "git", "git")
	d := harness.NewMachine(t)
	d.Write("~/dotfiles/name", "[User]\n\tName = \"Test \\\"Q\\\" User\" # a comment\n")
	d.Must(os.Symlink(d.Write("~/dotfiles/git", "[include]\npath = ~/dotfiles/name\n[github]\ntoken = decoy\n"), d.Path("~/.gitconfig")))
	d.Must(os.Symlink(d.Write("~/dotfiles/bash", "export TOKEN=decoy"), d.Path("~/.bashrc")))
	d.Inside("git config user.name; git config --list | grep decoy || true").OK().Prints(`Test "Q" User`)
	d.Inside("echo {} >~/.a.tmp; probe \"rename $HOME/.a.tmp $HOME/.a.json\"; cat ~/.a.json").OK().Prints("ok", "{}")
}

func TestChromiumInside(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "chromium", "chromium")
	d := harness.NewMachine(t)
	address, _ := harness.CountingServer(t)
	d.Policy("network: [{host: site.test, upstream: '" + address + "'}]")
	d.Inside("chromium --headless --disable-gpu --no-first-run --disable-background-networking --dump-dom http://site.test/").OK().Says("hello\n</pre>")
}

func TestSSHInside(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "ssh", "openssh-client")
	testenv.Program(t, "unshare", "util-linux")
	sshd := "/usr/sbin/sshd"
	if _, err := os.Stat(sshd); err != nil {
		testenv.Missing(t, "needs sshd: install openssh-server")
	}
	d := harness.NewMachine(t)
	d.GitInit()

	// The drop-in exists only in a mount namespace of the test's own.
	d.Write("~/drop-ins/site.conf", "Host git.test\n  User from-drop-in\n")
	d.Write("~/with-drop-in", "#!/bin/sh -e\nmount --bind ~/drop-ins /etc/ssh/ssh_config.d\nexec sandpit run -- ssh -G git.test")
	d.Outside(`if [ $(id -u) = 0 ]; then unshare -m ~/with-drop-in; else unshare -cm --keep-caps ~/with-drop-in; fi`).OK().Says("user from-drop-in")

	d.Outside("ssh-keygen -q -t ed25519 -N '' -f ~/host-key; mkdir ~/keys; ssh-keygen -q -t ed25519 -N '' -f ~/keys/client").OK()
	settings := d.Write("~/sshd.conf", fmt.Sprintf("HostKey %s\nAuthorizedKeysFile %s\nStrictModes no\nUsePAM no\n", d.Path("~/host-key"), d.Path("~/keys/client.pub")))
	// Root's sshd wants a folder under /run, so the server runs in a sandbox too, one for each connection.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	d.Must(err)
	defer listener.Close()
	serverPolicy := d.Write("~/server.yaml", "version: 1\nfiles: {read: [~/host-key, ~/keys, ~/sshd.conf]}\n")
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			server := d.Command(harness.Binary, "run", "-q", "--rm", "--policy", serverPolicy, "--", sshd, "-i", "-f", settings)
			server.Stdin, server.Stdout = conn, conn
			_ = server.Run() // the client reports
		}
	}()
	d.Policy("files: {read: [~/keys/client]}", "network: [{host: 'git.test:22', upstream: '"+listener.Addr().String()+"'}]")
	d.Inside(`GIT_SSH_COMMAND="ssh -i $HOME/keys/client -o StrictHostKeyChecking=no" git ls-remote git.test:$PWD`).OK().Says("refs/heads/main")
}

func TestAccountInside(t *testing.T) {
	t.Parallel()
	want := "agent"
	if current, err := user.Current(); err == nil && os.Geteuid() != 0 {
		want = current.Username
	}
	d := harness.NewMachine(t)
	d.Inside("whoami; cd; pwd; hostname 2>/dev/null || uname -n").OK().Prints(want, d.Home, "sandpit")
	d.Must(os.Symlink(d.Home, d.Top+"/linked-home"))
	d.Env = append(d.Env, "HOME="+d.Top+"/linked-home")
	d.Inside("echo kept >~/file; cat ~/file; test ! -e ~/" + strings.TrimPrefix(d.Write("~/decoy", ""), d.Home+"/")).OK().Prints("kept")
}
