package mirror

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if info, _ := entry.Info(); info.Mode()&^0o444 != 0 {
			t.Errorf("%s has the mode %s", path, info.Mode())
		}
		text, err := os.ReadFile(path)
		files[strings.TrimPrefix(path, dir+"/")] = strings.TrimSpace(string(text))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestMirrorFollowsEachKindOfChange(t *testing.T) {
	dir := t.TempDir()
	shell(t, dir, "mkdir -p top low/src low/docs out outside; echo old >low/src/a; echo doc >low/docs/b")
	m := New(dir + "/out/dev")
	for _, step := range []struct {
		script string
		want   map[string]string
	}{
		{"true", map[string]string{"src/a": "old", "docs/b": "doc"}},
		{"mkdir top/src; echo new >top/src/a; chmod 4777 top/src/a", map[string]string{"src/a": "new", "docs/b": "doc"}},
		{"echo NEW >top/src/a", map[string]string{"src/a": "NEW", "docs/b": "doc"}},
		{"rm -r top/src; ln -s ../outside top/docs", map[string]string{"src/a": "old", "docs": `In the sandbox, this is a link to "../outside".`}},
		{"rm top/docs; mkdir top/docs; echo c >top/docs/c; mkfifo top/src",
			map[string]string{"src": "In the sandbox, this is a pipe, socket or device.", "docs/b": "doc", "docs/c": "c"}},
		{"rm -r top/*; mkdir -p top/.git/hooks top/.vscode top/node_modules/x; echo t >top/.vscode/tasks.json; echo h >top/.git/hooks/h",
			map[string]string{
				"src/a": "old", "docs/b": "doc", ".vscode.txt/tasks.json": "t",
				"node_modules": "This folder of dependencies or build output is left out.",
			}},
	} {
		shell(t, dir, step.script)
		for range 2 {
			if err := m.Sync([]string{dir + "/top", dir + "/low"}); err != nil {
				t.Fatal(err)
			}
			if got := contents(t, dir+"/out/dev"); !maps.Equal(got, step.want) {
				t.Fatalf("after %s:\n got %q\nwant %q", step.script, got, step.want)
			}
		}
	}
	if outside := contents(t, dir+"/outside"); len(outside) > 0 {
		t.Errorf("written through a link: %q", outside)
	}
}

func TestNoToolObeysAShownName(t *testing.T) {
	taken := map[string]string{}
	for name := range strings.FieldsSeq(`.vscode .idea .envrc .nvim.lua .dir-locals.el .prettierrc.js .cargo HEAD Cargo.toml
		cargo.TOML Cargo.toml.txt build.rs package.json eslint.config.mjs vite.config.e2e.ts tsconfig.app.json conftest.py go.mod
		CMakeLists.txt CMakeLists.txt.txt app.csproj build.gradle.kts x.code-workspace Gemfile mix.exs flake.nix AGENTS.md BUILD`) {
		shown := shownAs(name)
		if shown != name+".txt" || taken[shown] != "" {
			t.Errorf("%s is shown as %s", name, shown)
		}
		taken[shown] = name
	}
	for name := range strings.FieldsSeq("main.go README.md notes.txt build config.py data.json index.ts") {
		if shownAs(name) != name {
			t.Errorf("%s is shown as %s", name, shownAs(name))
		}
	}
}
