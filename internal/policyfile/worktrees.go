package policyfile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// A repository's worktrees share one more record for each place: what was trusted last in any of them.

// place returns the top of the work tree around a file, and the file's path in the repository's main work tree.
func (f File) place() (top, inMain string) {
	top, err := workspace.FindProject(filepath.Dir(f.Path), f.home)
	if err != nil {
		return "", f.Path
	}
	return top, workspace.MainWorkTree(top) + strings.TrimPrefix(f.Path, top)
}

func sharedTrustPath(dir state.Dir, inMain string) string {
	return dir.Path("trusted", digest([]byte("worktrees of "+inMain)))
}

// isTrustedElsewhere reports whether the user has trusted these bytes in another worktree, where they granted the same.
func (f File) isTrustedElsewhere(dir state.Dir) bool {
	top, inMain := f.place()
	record, err := os.ReadFile(sharedTrustPath(dir, inMain))
	if err != nil { // as after an upgrade
		record, _ = os.ReadFile(File{Path: inMain}.trustPath(dir))
	}
	path, same := strings.CutPrefix(strings.TrimSuffix(string(record), "\n"), "1 "+digest(f.content)+" ")
	otherTop, alike := strings.CutSuffix(path, strings.TrimPrefix(f.Path, top))
	if !same || !alike || top == "" {
		return false
	}
	// A relative path that leaves the project may lead elsewhere from here.
	there, err := policy.Parse(path, f.content, f.home)
	return err == nil &&
		(reflect.DeepEqual(there, f.Policy) || withoutTop(there, otherTop) == withoutTop(f.Policy, top))
}

func withoutTop(p policy.Policy, top string) string {
	text, _ := json.Marshal(p) // a policy that was parsed encodes
	quoted, _ := json.Marshal(top + "/")
	return strings.ReplaceAll(string(text), strings.TrimSuffix(string(quoted), `"`), `"`)
}
