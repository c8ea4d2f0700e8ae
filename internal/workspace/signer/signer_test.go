package signer

import (
	"slices"
	"testing"

	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
)

func TestAnUploadedRepositoryNeverSigns(t *testing.T) {
	settings, _ := gitconfig.Parse("[commit]\ngpgSign\n")
	if For(gitconfig.User{}, settings, "/", nil) != nil || For(gitconfig.User{Home: "/h"}, settings, "/", nil) == nil {
		t.Error("only a real user's settings may sign")
	}
}

func FuzzSplitCommand(f *testing.F) {
	const line = `sh  -c 'echo "a\b"' c\ d`
	if words, _ := splitCommand(line); !slices.Equal(words, []string{"sh", "-c", `echo "a\b"`, "c d"}) {
		f.Errorf("got %q", words)
	}
	f.Add(line)
	f.Fuzz(func(t *testing.T, line string) {
		if words, err := splitCommand(line); err == nil && len(words) == 0 {
			t.Error("no program")
		}
	})
}
