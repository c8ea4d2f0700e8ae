package fuzz

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/patch"
)

// A patch's hunks turn the old text into the new, and no path breaks out of its header.
func FuzzPatch(f *testing.F) {
	f.Add("a b\n@@", "1\n2\n3\n4\n5\n6\n7\n8\n9\n10", "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n")
	f.Add("a", "", "\\ x\r\n")
	f.Fuzz(func(t *testing.T, path, before, after string) {
		file := patch.Make(patch.Side{Path: path, Mode: gitfmt.ModeFile, Content: []byte(before)}, patch.Side{Path: path, Mode: gitfmt.ModeFile, Content: []byte(after)}, gitfmt.SHA1, true)
		if file.Binary || before == after {
			return
		}
		const headerLines = 4
		text := strings.SplitAfterN(file.Text, "\n", headerLines+1)[headerLines]
		lines, old, made, at := slices.Collect(strings.Lines(text)), slices.Collect(strings.Lines(before)), "", 0
		for i, line := range lines {
			if i+1 < len(lines) && lines[i+1][0] == '\\' {
				line = strings.TrimSuffix(line, "\n")
			}
			switch line[0] {
			case '@':
				var start int
				_, err := fmt.Sscanf(line, "@@ -%d", &start)
				must(t, err)
				made, at = made+strings.Join(old[at:max(start-1, 0)], ""), max(start-1, 0)
			case ' ', '-':
				if old[at] != line[1:] {
					t.Fatalf("line %d is %q in\n%s", at+1, old[at], file.Text)
				}
				at++
			}
			if line[0] == ' ' || line[0] == '+' {
				made += line[1:]
			}
		}
		if made += strings.Join(old[at:], ""); made != after {
			t.Fatalf("got %q from\n%s", made, file.Text)
		}
	})
}
