package gitfmt

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var someID = SHA1.BlobID(nil)

// An index that is read stays inside the work tree, and is written back with the same entries.
func FuzzIndex(f *testing.F) {
	shared := SHA1.EncodeIndex([]IndexEntry{{Path: "s", Mode: ModeFile, ID: someID}})
	f.Add([]byte("DIRC\x00\x00\x00\x02\x00\x00\x00\x00link\x00\x00\x00\x30" + strings.Repeat("\x01", 20) + strings.Repeat("\x00", 48)))
	f.Add(SHA1.EncodeIndex([]IndexEntry{{Path: "a/b", Mode: 0o100644, ID: someID}, {Path: "c", Stage: 2, ID: someID, Extended: skipWorktreeBit}}))
	f.Add([]byte("DIRC\x00\x00\x00\x04\x00\x00\x00\x01" + strings.Repeat("\x00", 63) + "a\x00"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		entries, err := SHA1.ReadIndex(raw, func(string) ([]byte, error) { return shared, nil })
		if err != nil {
			return
		}
		again, err := SHA1.ReadIndex(SHA1.Restamp(SHA1.EncodeIndex(entries), func([]string, []Stat) {}), nil)
		for _, entry := range entries {
			if err != nil || !filepath.IsLocal(entry.Path) || !slices.ContainsFunc(again, entry.Same) {
				t.Fatalf("%+v is unsafe or lost: %v", entry, err)
			}
		}
	})
}

// Only its own content passes for a loose object, and a commit's files all have a name.
func FuzzObjects(f *testing.F) {
	f.Add(entry("100644", "a", someID)+entry("120000", "b", someID), "parent "+string(someID)+"\ncommitter A <a@a.test> 1 +0000\n\nSubject\n")
	f.Fuzz(func(t *testing.T, tree, commit string) {
		if SHA1.VerifyLoose(bytes.NewReader(deflated(tree)), someID) == nil && tree != "blob 0\x00" {
			t.Fatal("other content passes for the empty blob")
		}
		store, add := newStore(t)
		tip := add("commit", "tree "+string(add("tree", tree))+"\n"+commit)
		if commits := store.Beyond(tip); len(commits) > 1 {
			t.Fatalf("one commit became %+v", commits)
		}
		_, _ = SHA1.Links(Object{"commit", []byte(commit)})
		files, _ := store.CompareCommits("", tip)
		for _, file := range files {
			if !SHA1.IsID(string(file.New.ID)) {
				t.Fatalf("read %+v", file)
			}
		}
	})
}

// No entry of a pack, and no delta, yields more than the limits allow.
func FuzzPack(f *testing.F) {
	const delta, limit = "\x05\x07\x90\x05\x02!!", 1 << 16
	blob := append([]byte{0x35}, deflated("hello")...)
	f.Add(slices.Concat(make([]byte, 12), blob, []byte{0x67, byte(len(blob))}, deflated(delta)), int64(12+len(blob)), []byte(delta))
	path := filepath.Join(f.TempDir(), "pack")
	f.Fuzz(func(t *testing.T, raw []byte, offset int64, delta []byte) {
		if err := os.WriteFile(path, raw, 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		p := &pack{format: SHA1, index: file, data: file, limit: limit, budget: 4 * limit}
		found, _ := p.read(offset, 0)
		made, _ := p.applyDelta([]byte("hello"), delta)
		if len(found.Content) > limit || len(made) > limit || p.budget < 0 || p.budget > 4*limit {
			t.Fatalf("made %d and %d bytes, with %d left to spend", len(found.Content), len(made), p.budget)
		}
	})
}

// Taking a ref out of packed-refs takes that one alone, and no list of patterns makes its reader fail.
func FuzzTextFiles(f *testing.F) {
	f.Add("# pack-refs\n"+string(someID)+" refs/heads/a\n"+string(someID)+" refs/tags/b\n^"+string(someID)+"\n", "refs/tags/b")
	f.Add("/a/**/[b-c]?\\ \n!*.key\n[core]\n\tworktree = \"x\" ; note\n", "a/x/bb ")
	f.Fuzz(func(t *testing.T, text, name string) {
		if ValidRefName(name) {
			want := PackedRefs(text)
			rest := WithoutPackedRefs(text, func(other, _ string) bool { return other == name })
			if delete(want, name); !maps.Equal(PackedRefs(rest), want) {
				t.Fatalf("%q is left of it", rest)
			}
		}
		if len(text) < 200 {
			ParseIgnore(text).Decide(name, false)
			ParseAttributes(text).Apply(name, Values{})
		}
	})
}
