package release_test

import (
	"path/filepath"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// TestStoredWorkspacesStillApply goes on with the sandboxes that earlier releases left on a repository.
func TestStoredWorkspacesStillApply(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "unshare", "util-linux")
	testenv.Program(t, "git", "git")
	archives, _ := filepath.Glob(testenv.Repo(t, "e2e/testdata/formats/*/workspaces.tar.gz"))
	if len(archives) == 0 {
		t.Fatal("there are no samples")
	}
	for _, archive := range archives {
		for _, mode := range []string{"staged", "copy", "direct"} {
			t.Run(filepath.Base(filepath.Dir(archive))+"/"+mode, func(t *testing.T) {
				t.Parallel()
				s := sample{harness.NewMachine(t)}
				// Version 1 goes by file times, so its sandboxes are made as new as the unpacked files.
				s.Outside(`cd ../..; tar --extract --xattrs --xattrs-include='user.*' --no-same-owner -f '` + archive + `'; mv git-state state
mkdir project; chmod 700 state; sed -Ei "s/\"(start|stopped)\": ?[1-9][0-9]*/\"\1\":$(date +%s%N)/g" state/sandboxes/*/workspace/*.json; sleep 0.02`).OK()
				if mode == "direct" {
					s.sh("cd ../plain; sandpit exec direct -- cat edited; sandpit diff direct").OK().Says("-old\n+new", "deleted file", "b/added")
					return
				}
				const there, look = "cd ../repository; ", "git log --format=%s; git status --porcelain; git fsck --no-dangling 2>&1"
				s.sh(there+"echo mine >mine; sandpit diff "+mode).OK().Says("-28\n+agent", "rename from other", "1 commit").Omits("conflict", "mine")
				s.sh(there+"sandpit exec "+mode+" -- sh -ec 'ls -A | xargs; "+look+"'").
					OK().Prints(".git mine moved new numbers", "agent", "first", " D other", "D  removed", "?? mine", "?? moved", "?? new")
				s.sh(there+"sed -i 2s/.*/user/ numbers; sandpit apply -y "+mode+" >&2; "+harness.Words+"numbers; cat .env; "+look).OK().
					Prints("user", "agent", "KEY=made-up", "agent", "first", " M numbers", " D other", "D  removed", "?? .env", "?? mine", "?? moved", "?? new")
				s.sh(there+"sandpit undo "+mode+"; sandpit restore "+mode+" committed; sandpit apply -y "+mode+" >&2; "+look).
					OK().Prints("agent", "first", " M numbers", "?? .env", "?? mine")
			})
		}
	}
}
