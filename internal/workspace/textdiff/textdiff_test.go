package textdiff

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

// mutate makes the edits whose place is ambiguous in real code: it repeats, moves and removes runs of lines.
func mutate(random *rand.Rand, text []string) []string {
	text = slices.Clone(text)
	for range 1 + random.IntN(3) {
		at, from, n := random.IntN(len(text)-6), random.IntN(len(text)-6), 1+random.IntN(5)
		switch random.IntN(4) {
		case 0:
			text = slices.Delete(text, at, at+n)
		case 1:
			text = slices.Insert(text, at, slices.Clone(text[from:from+n])...)
		case 2:
			text = slices.Insert(text, at, slices.Clone(text[at:at+n])...)
		default:
			text[at] = fmt.Sprintln("edit", random.IntN(2))
		}
	}
	return text
}

func TestMergeAgreesWithGit(t *testing.T) {
	testenv.Program(t, "git", "git")
	source, err := os.ReadFile("diff.go")
	if err != nil {
		t.Fatal(err)
	}
	const cases = 400
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 0))
	var texts [cases][3][]byte
	for i := range texts {
		base := lines(source)[random.IntN(100):][:50]
		for side, text := range [][]string{base, mutate(random, base), mutate(random, base)} {
			texts[i][side] = []byte(strings.Join(text, ""))
		}
	}
	git := func(script string) string {
		cmd := exec.Command("sh", "-ec", `git() { command git -c user.name=a -c user.email=a@a.test "$@"; }; `+script)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return string(out)
	}
	for side, before := range []string{"git init -qb base", "git switch -qc host", "git switch -qc sandbox base"} {
		git(before)
		for i := range texts {
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), texts[i][side], 0o644); err != nil {
				t.Fatal(err)
			}
		}
		git("git add .; git commit -qm side")
	}
	conflicts := strings.Fields(git("git merge -q host >/dev/null || true; git diff --name-only --diff-filter=U"))
	for i, text := range texts {
		clean := true
		got := Merge(text[0], text[1], text[2], func(Conflict) string { clean = false; return "" })
		want, _ := os.ReadFile(filepath.Join(dir, fmt.Sprint(i)))
		if gitClean := !slices.Contains(conflicts, fmt.Sprint(i)); clean != gitClean || clean && string(got) != string(want) {
			t.Errorf("case %d: clean is %t here and %t for git, or the texts differ", i, clean, gitClean)
		}
	}
	if len(conflicts) < cases/10 || len(conflicts) > cases*9/10 {
		t.Errorf("%d of %d cases conflict, which tests little", len(conflicts), cases)
	}
}

func TestConflictHoldsBothSides(t *testing.T) {
	var got []Conflict
	merged := Merge([]byte("1\r\n2\r\n3\r\n4\r\n5"), []byte("0\r\n1\r\n2\r\n3\r\nsame\r\nhost\r\n"), []byte("1\r\n2\r\n3\r\nsame\r\nagent"),
		func(c Conflict) string { got = append(got, c); return c.Marked() })
	if want := []Conflict{{6, "4\r\n5", "host\r\n", "agent"}}; !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
	if want := "0\r\n1\r\n2\r\n3\r\nsame\r\n<<<<<<< host\r\nhost\r\n=======\r\nagent\r\n>>>>>>> sandbox\r\n"; string(merged) != want {
		t.Errorf("got %q", merged)
	}
}

// All hunks give the new text, and a merge with one unchanged side gives the other.
func FuzzHunks(f *testing.F) {
	f.Add("a\nb\na\n\nc", "b\na\n\n\nc\n")
	f.Add(strings.Repeat("x\n", 100)+"y\n", "y\n"+strings.Repeat("x\n", 90))
	f.Fuzz(func(t *testing.T, a, b string) {
		old, now := []byte(a), []byte(b)
		if got := Apply(old, now, Hunks(old, now)); string(got) != b {
			t.Fatalf("the hunks give %q", got)
		}
		for _, host := range [][]byte{old, now} {
			if got := Merge(old, host, now, nil); string(got) != b {
				t.Fatalf("the merge gives %q", got)
			}
		}
	})
}
