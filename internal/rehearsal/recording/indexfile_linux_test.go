package recording

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeLarge(t *testing.T, path, word string, entries int) {
	t.Helper()
	var text strings.Builder
	for i := range entries {
		fmt.Fprintf(&text, `{"http":{"method":"GET","url":"https://api.example/a?n=%d","status":200,`+
			`"response":{"text":"%s %[1]d %0200[1]d"}}}`+"\n", i, word)
	}
	if err := os.WriteFile(path, []byte(firstLine+text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
}

type countedReads struct {
	io.ReaderAt
	bytes int
}

func (c *countedReads) ReadAt(p []byte, at int64) (int, error) {
	c.bytes += len(p)
	return c.ReaderAt.ReadAt(p, at)
}

func TestAStoredIndexIsReadInPartAndFollowsItsRecording(t *testing.T) {
	dir := t.TempDir()
	cache, path := IndexCache(filepath.Join(dir, "cache")), filepath.Join(dir, "big.jsonl")
	expect := func(path, word string) (stored os.FileInfo) {
		t.Helper()
		index, err := cache.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		reads := &countedReads{ReaderAt: index.data}
		index.data = reads
		replay := NewReplay(index, "api.example", nil)
		got := send(replay, "GET /a?n=1234").Body.String()
		if !strings.HasPrefix(got, word+" 1234 ") || reads.bytes > 5000 || replay.Position().Total != 2000 {
			t.Errorf("got %.20q after reading %d bytes, at %+v", got, reads.bytes, replay.Position())
		}
		stored, _ = os.Stat(cache.fileOf(sourceAt(path)))
		return stored
	}
	writeLarge(t, path, "old", 2000)
	if first, again := expect(path, "old"), expect(path, "old"); !os.SameFile(first, again) {
		t.Error("the index was made twice")
	}

	before, _ := os.Stat(path)
	writeLarge(t, path, "new", 2000)
	_ = os.Chtimes(path, before.ModTime(), before.ModTime()) // as cp -p leaves it
	expect(path, "new")
	_ = os.Truncate(cache.fileOf(sourceAt(path)), 100_000)
	expect(path, "new")

	_ = os.Rename(path, path+".moved")
	expect(path+".moved", "new")
	if left, _ := os.ReadDir(string(cache)); len(left) != 1 {
		t.Errorf("the cache holds %v", left)
	}
}
