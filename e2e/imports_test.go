package e2e

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

const (
	module   = "github.com/sandpit-project/sandpit/"
	internal = module + "internal/"
)

// architecture is what docs/architecture.md says of imports. The page is the rule, so it can't go stale.
type architecture struct {
	// layers are the folders of internal/, from the top down. Those from firstCore on are the trusted core.
	layers    []string
	firstCore int
	// libraries says what each folder of the core may import from outside.
	libraries map[string][]string
}

func readArchitecture(t *testing.T) architecture {
	t.Helper()
	page, err := os.ReadFile(testenv.Repo(t, "docs", "architecture.md"))
	if err != nil {
		t.Fatal(err)
	}
	quoted := func(cell string) (names []string) {
		for _, match := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(cell, -1) {
			names = append(names, match[1])
		}
		return names
	}
	a, section := architecture{libraries: map[string][]string{}}, ""
	for line := range strings.Lines(string(page)) {
		if heading, ok := strings.CutPrefix(line, "## "); ok {
			if section = strings.TrimSpace(heading); section == "The trusted core" {
				a.firstCore = len(a.layers)
			}
		}
		cells := strings.Split(line, "|")
		if !strings.HasPrefix(line, "| `") || strings.HasPrefix(line, "| `internal/`") ||
			section != "Packages" && section != "The trusted core" {
			continue
		}
		for _, folder := range quoted(cells[1]) {
			a.layers, a.libraries[folder] = append(a.layers, folder), quoted(cells[3])
		}
	}
	return a
}

func within(imported, root string) bool { return strings.HasPrefix(imported+"/", root+"/") }

// problem says why a package of internal/ may not import another, or "".
func (a architecture) problem(from, imported string) string {
	folder, _, _ := strings.Cut(from, "/")
	first, _, _ := strings.Cut(imported, "/")
	target, isInternal := strings.CutPrefix(imported, internal)
	targetFolder, _, _ := strings.Cut(target, "/")
	layer := slices.Index(a.layers, folder)
	switch {
	case layer < 0:
		return "its folder needs a row in docs/architecture.md"
	case imported == "C":
		return "the binary is static"
	case isInternal && within(target, "isolate/linux") && !within(from, "isolate/linux"):
		return "only main knows the back end"
	case !strings.Contains(first, "."), isInternal && targetFolder == folder:
		return ""
	case isInternal && slices.Index(a.layers, targetFolder) < layer:
		return "imports point down the tables of docs/architecture.md"
	case !isInternal && layer >= a.firstCore && !slices.ContainsFunc(a.libraries[folder], func(library string) bool {
		return within(imported, library) || within(imported, module+library)
	}):
		return "the trusted core imports only the libraries that docs/architecture.md lists"
	}
	return ""
}

// TestImports reads the source itself, so it sees the files of every platform and build tag.
func TestImports(t *testing.T) {
	a, seen := readArchitecture(t), map[string]bool{}
	err := fs.WalkDir(os.DirFS(testenv.Repo(t, "internal")), ".", func(name string, entry fs.DirEntry, err error) error {
		// Support for tests isn't linked into the binary.
		if err == nil && entry.IsDir() &&
			(name == "testenv" || entry.Name() == "testdata" || strings.HasSuffix(name, "test")) {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), testenv.Repo(t, "internal", name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		folder, _, _ := strings.Cut(name, "/")
		seen[folder] = true
		for _, spec := range file.Imports {
			if problem := a.problem(path.Dir(name), strings.Trim(spec.Path.Value, `"`)); problem != "" {
				t.Errorf("internal/%s imports %s: %s", name, spec.Path.Value, problem)
			}
		}
		return nil
	})
	if err != nil || len(seen) != len(a.layers) {
		t.Fatalf("found %d folders, and the page lists %d: %v", len(seen), len(a.layers), err)
	}
}

func TestImportRulesRefuse(t *testing.T) {
	a := readArchitecture(t)
	for _, c := range []struct{ from, imported, want string }{
		{"model", internal + "sandbox", "point down"},
		{"sandbox", internal + "rehearsal/sim", "point down"},
		{"cli", internal + "testenv", "point down"},
		{"sandbox", internal + "isolate/linux", "only main"},
		{"sandbox", "go.starlark.net/starlark", "trusted core"},
		{"isolate", "golang.org/x/sysfake", "trusted core"},
		{"unlisted", "os", "needs a row"},
	} {
		if got := a.problem(c.from, c.imported); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
