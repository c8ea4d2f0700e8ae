package gitfmt

import (
	"bytes"
	"compress/zlib"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func deflated(text string) []byte {
	var out bytes.Buffer
	w := zlib.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.Bytes()
}

// newStore returns a store, and a way to add loose objects to it.
func newStore(t *testing.T) (*Store, func(kind, content string) ID) {
	dir := t.TempDir()
	path := func(name string) string { return filepath.Join(dir, strings.ReplaceAll(name, "/", "")) }
	store := &Store{Format: SHA1, Sources: []*Source{{Open: func(name string) (*os.File, error) { return os.Open(path(name)) }}}}
	return store, func(kind, content string) ID {
		id, _ := SHA1.hashObject(kind, int64(len(content)), strings.NewReader(content))
		if err := os.WriteFile(path(string(id)), deflated(fmt.Sprintf("%s %d\x00%s", kind, len(content), content)), 0o600); err != nil {
			t.Fatal(err)
		}
		return id
	}
}

func entry(mode, name string, id ID) string {
	raw, _ := hex.DecodeString(string(id))
	return mode + " " + name + "\x00" + string(raw)
}

func TestDeflatedBombsAreRefusedUnread(t *testing.T) {
	zeros := strings.Repeat("\x00", maxMetadata+1)
	for header, want := range map[string]string{"blob 1": "not of the size", "blob 99999999999": "larger than 4 GiB"} {
		in := bytes.NewReader(deflated(header + "\x00" + zeros))
		if err := SHA1.VerifyLoose(in, ""); err == nil || !strings.Contains(err.Error(), want) || in.Len() < int(in.Size())/2 {
			t.Errorf("%s: %v, with %d of %d bytes left", header, err, in.Len(), in.Size())
		}
	}
	if err := SHA1.VerifyLoose(bytes.NewReader(deflated("blob 1\x00x")), SHA1.BlobID([]byte("x"))); err != nil {
		t.Error(err)
	}
	store, add := newStore(t)
	if _, err := store.CompareCommits("", add("commit", zeros)); err == nil || !strings.Contains(err.Error(), "past the limit") {
		t.Errorf("a huge commit gave %v", err)
	}
}

func TestTreeThatSpellsBillionsOfPathsIsRefused(t *testing.T) {
	store, add := newStore(t)
	store.treeBytes = maxTreeBytes - 1<<20 // to get there sooner
	tree, long := add("tree", entry("100644", "f", add("blob", ""))), strings.Repeat("x", 100)
	for range 35 {
		tree = add("tree", entry("40000", long+"a", tree)+entry("40000", long+"b", tree))
	}
	if _, err := store.CompareCommits("", add("commit", "tree "+string(tree))); !errors.Is(err, errDamagedTree) {
		t.Errorf("got %v", err)
	}
}

func TestCompareAndEdit(t *testing.T) {
	store, add := newStore(t)
	one, two := add("blob", "1"), add("blob", "2")
	file := func(name string, id ID) string { return entry("100644", name, id) }
	base := add("tree", entry("40000", "dir", add("tree", file("x", one)))+file("edited", one)+file("gone", one)+file("same", one))
	tip := add("tree", file("dir", one)+file("edited", two)+file("same", one))
	changes, err := store.Compare(base, tip)
	edits := map[string]File{}
	for _, change := range changes {
		edits[change.Path] = change.New
	}
	want := map[string]File{"dir": {ModeFile, one}, "dir/x": {}, "edited": {ModeFile, two}, "gone": {}}
	if err != nil || !maps.Equal(edits, want) {
		t.Fatalf("got %v and %v", edits, err)
	}
	if got, _, err := store.Edit(base, edits); got != tip {
		t.Errorf("the edits give %s and %v", got, err)
	}
	if _, clash, err := store.Edit(tip, map[string]File{"dir/y": {ModeFile, one}}); clash != "dir" || !errors.Is(err, ErrClash) {
		t.Errorf("a file below a file gave %q and %v", clash, err)
	}
}

func TestLinksRefusesWhatFsckWould(t *testing.T) {
	id, who := SHA1.BlobID(nil), "A <a@a.test> 1 +0000"
	commit := func(author string) Object {
		return Object{"commit", []byte("tree " + string(id) + "\nauthor " + author + "\ncommitter " + who + "\n\nx\n")}
	}
	tree := func(entries ...string) Object { return Object{"tree", []byte(strings.Join(entries, ""))} }
	for name, o := range map[string]Object{
		"no address": commit("A 1 +0000"), "padded date": commit("A <a> 01 +0000"), "two authors": commit(who + "\nauthor " + who),
		"unsorted": tree(entry("100644", "b", id), entry("100644", "a", id)), "dot git": tree(entry("40000", ".Git", id)),
		"twice":          tree(entry("100644", "a", id), entry("100644", "a.b", id), entry("40000", "a", id)),
		"linked modules": tree(entry("120000", ".gitmodules", id)), "nameless tag": {"tag", []byte("object " + string(id) + "\ntype blob\n\n")},
	} {
		if _, err := SHA1.Links(o); err == nil {
			t.Errorf("%s passes", name)
		}
	}
	for _, o := range []Object{commit(who), tree(entry("100644", "a.b", id), entry("40000", "a", id))} {
		if _, err := SHA1.Links(o); err != nil {
			t.Errorf("a sound %s: %v", o.Kind, err)
		}
	}
}
