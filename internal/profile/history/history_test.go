package history

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const talk = "p/11111111-2222-3333-4444-555555555555.jsonl"

type project struct {
	Store
	t     *testing.T
	dir   string
	clock time.Time
}

func newProject(t *testing.T) *project {
	dir := t.TempDir()
	return &project{Store{dir + "/kept", dir + "/loans", ".agent/talks"}, t, dir, time.Now()}
}

func (p *project) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) path(sandbox, name string) string {
	return filepath.Join(p.dir, sandbox, p.Folder, name)
}

func (p *project) start(sandbox string, seed Seed) Seeded {
	p.check(os.MkdirAll(filepath.Join(p.dir, sandbox), 0o700))
	seeded, err := p.Lend(sandbox, filepath.Join(p.dir, sandbox), seed)
	p.check(err)
	return seeded
}

func (p *project) write(sandbox, name, text string) {
	file := p.path(sandbox, name)
	p.clock = p.clock.Add(time.Second)
	p.check(errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600), os.Chtimes(file, p.clock, p.clock)))
}

// want checks the texts that a sandbox has, from the oldest to the newest.
func (p *project) want(sandbox string, texts ...string) {
	p.t.Helper()
	root, err := os.OpenRoot(p.path(sandbox, ""))
	p.check(err)
	defer root.Close()
	files := list(root)
	var got []string
	for _, name := range slices.SortedFunc(maps.Keys(files), func(a, b string) int { return int(files[a].Time - files[b].Time) }) {
		text, err := root.ReadFile(name)
		p.check(err)
		got = append(got, strings.ReplaceAll(fmt.Sprintf("%.80s", text), strings.TrimSuffix(filepath.Base(name), ".jsonl"), "ID"))
	}
	if !slices.Equal(got, texts) {
		p.t.Errorf("%s has %q, want %q", sandbox, got, texts)
	}
}

func TestTwoBranchesOfAConversationAreBothKept(t *testing.T) {
	p := newProject(t)
	const start = "11111111-2222-3333-4444-555555555555 start"
	p.start("a", Seed{})
	p.write("a", talk, start)
	p.start("b", Seed{}) // while a runs
	p.write("a", talk, start+" a")
	p.write("b", talk, start+" b")
	p.check(errors.Join(p.Return("a"), p.Return("b")))
	p.start("b", Seed{})
	p.write("b", talk, start+" b again")
	p.check(p.Return("b"))
	p.start("a", Seed{})
	p.want("a", "ID start a")
	p.start("c", Seed{})
	p.want("c", "ID start a", "ID start b again")
}

func TestADeletedNoteStaysDeletedUnlessAnotherChangedIt(t *testing.T) {
	p := newProject(t)
	p.start("a", Seed{})
	p.write("a", "one.md", "one")
	p.write("a", "two.md", "two")
	p.start("b", Seed{})
	p.write("a", "two.md", "2")
	p.check(errors.Join(p.Return("a"), os.Remove(p.path("b", "one.md")), os.Remove(p.path("b", "two.md")), p.Return("b")))
	p.start("c", Seed{})
	p.want("c", "2")
}

func TestASandboxStartsWithWhatThereIsRoomFor(t *testing.T) {
	p := newProject(t)
	p.check(os.MkdirAll(p.Kept, 0o700))
	for i, name := range []string{"note.md", "wanted-1234.jsonl", "old.jsonl", "new.jsonl", "later.jsonl"} {
		file, when := filepath.Join(p.Kept, name), p.clock.Add(time.Duration(i)*time.Second)
		p.check(os.WriteFile(file, []byte(name[:1]), 0o600))
		if name == "new.jsonl" {
			p.check(os.Truncate(file, MaxSeed+1))
		}
		p.check(os.Chtimes(file, when, when))
	}
	seeded := p.start("a", Seed{Wanted: []string{"wanted-1234"}, Until: p.clock.Add(3 * time.Second)})
	if entries, _ := os.ReadDir(p.path("a", "")); fmt.Sprint(entries) != "[- .sandpit - new.jsonl - note.md - wanted-1234.jsonl]" || seeded.LeftOut != 1 {
		t.Errorf("got %v, %+v", entries, seeded)
	}
}

func TestNoLinkLeadsOutOfAHome(t *testing.T) {
	p := newProject(t)
	outside := filepath.Join(p.dir, "outside")
	p.check(errors.Join(os.Mkdir(outside, 0o700), os.WriteFile(outside+"/decoy", []byte("decoy"), 0o600)))
	p.start("a", Seed{})
	p.check(errors.Join(os.Symlink(outside, p.path("a", "dir")), os.Symlink(outside+"/decoy", p.path("a", "file")), p.Return("a")))
	p.start("a", Seed{})
	p.check(errors.Join(os.RemoveAll(p.path("a", "")), os.Symlink(outside, p.path("a", "")), p.Return("a")))
	p.start("a", Seed{})
	p.start("b", Seed{})
	if p.want("b"); len(must(os.ReadDir(outside))) != 1 {
		t.Error("something was written outside")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
