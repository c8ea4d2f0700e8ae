package e2e

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

const module = "github.com/sandpit-project/sandpit/"

// layers orders the folders of internal/. A package imports from its own folder and from later rows.
var layers = []string{
	"cli", "console",
	"server", "cluster",
	"report", "promotion", "scenario",
	"verify",
	"advice",
	"toolbox", "runcode",
	"rehearsal", "jail",
	"sandbox",
	"mcpproxy", "sshagent", "toolchain", "secrets", "cover", "diskwatch", "control", "policyfile",
	"profile",
	"synth", "mask",
	"postgres", "mail",
	"sim", "recording",
	"mcpserver",
	"model",
	"plan",
	"gateway",
	"isolate",
	"workspace",
	"journal",
	"policy",
	// Small shared packages, which know nothing of sandboxes.
	"relay", "ipc", "hostpath", "table", "credential", "jsonvalue", "config", "state", "atomicfile", "filelock", "termtext", "textfile",
	"sse", "lazy", "outputlog",
}

// trustedCore is all that these folders may import, besides the standard library and themselves.
// A flaw in any of it is a flaw in the walls, so an addition deserves a review.
var trustedCore = map[string][]string{
	"gateway":   {"internal/journal", "internal/lazy", "internal/policy", "internal/sse", "internal/termtext", "internal/textfile", "github.com/vektah/gqlparser/v2", "golang.org/x/net", "golang.org/x/sys"},
	"isolate":   {"internal/filelock", "internal/hostpath", "internal/ipc", "internal/state", "internal/termtext", "packaging/apparmor", "golang.org/x/sys"},
	"workspace": {"internal/hostpath", "internal/atomicfile", "internal/credential", "internal/filelock", "internal/lazy", "internal/termtext", "internal/textfile", "github.com/aymanbagabas/go-udiff", "github.com/bmatcuk/doublestar/v4", "golang.org/x/sys"},
	"journal":   {},
	"policy":    {"internal/config", "github.com/bmatcuk/doublestar/v4"},

	// What the core imports is trusted with it.
	"config":     {"internal/textfile", "github.com/agnivade/levenshtein", "go.yaml.in/yaml/v3"},
	"credential": {"internal/lazy", "golang.org/x/text"},
	"lazy":       {},
	"sse":        {},
	"state":      {},
	"atomicfile": {},
	"filelock":   {},
	"termtext":   {"golang.org/x/term"},
	"textfile":   {"golang.org/x/text"},
}

func within(imported, root string) bool { return strings.HasPrefix(imported+"/", root+"/") }

// importProblem says why code in internal/FOLDER may not import a package, or "".
func importProblem(folder, imported string) string {
	first, _, _ := strings.Cut(imported, "/")
	standard := !strings.Contains(first, ".")
	imported = strings.TrimPrefix(imported, module)
	layer := slices.Index(layers, folder)
	target, internal := strings.CutPrefix(imported, "internal/")
	target, _, _ = strings.Cut(target, "/")
	allowed, core := trustedCore[folder]
	switch {
	case layer < 0:
		return "its folder needs a place in layers"
	case imported == "C":
		return "the binary is static"
	case standard, internal && target == folder:
		return ""
	case internal && slices.Index(layers, target) < layer:
		return "imports point down the list of layers"
	case core && !slices.ContainsFunc(allowed, func(root string) bool { return within(imported, root) }):
		return "the trusted core imports only what its table lists"
	}
	return ""
}

// TestImports reads the source itself, so it sees the files of every platform and build tag.
func TestImports(t *testing.T) {
	source, checked := os.DirFS(testenv.Repo(t, "internal")), 0
	err := fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		// Support for tests isn't linked into the binary.
		if err == nil && entry.IsDir() && (name == "testenv" || entry.Name() == "testdata" || strings.HasSuffix(name, "test")) {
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
		for _, spec := range file.Imports {
			checked++
			if problem := importProblem(folder, strings.Trim(spec.Path.Value, `"`)); problem != "" {
				t.Errorf("internal/%s imports %s: %s", name, spec.Path.Value, problem)
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}

func TestImportRulesRefuse(t *testing.T) {
	for _, c := range []struct{ folder, imported, want string }{
		{"model", module + "internal/sandbox", "point down"},
		{"cli", module + "internal/testenv", "point down"},
		{"gateway", module + "internal/isolate", "trusted core"},
		{"isolate", "golang.org/x/sysfake", "trusted core"},
		{"unlisted", "os", "a place in layers"},
	} {
		if got := importProblem(c.folder, c.imported); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
