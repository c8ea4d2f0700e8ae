package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var signer = Signer{Key: []byte("a key that is only for the tests"), ID: "one"}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string, summaries ...string) *Writer {
	t.Helper()
	w, err := Open(dir, signer)
	check(t, err)
	for _, summary := range summaries {
		check(t, w.Append(Event{Kind: "test", Summary: summary}))
	}
	return w
}

// crash ends a writer as a killed process would, with nothing more signed.
func crash(w *Writer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failure = os.ErrClosed
	w.file.Close()
	w.headFile.Close()
}

// files is a journal in memory. A nil member is a missing file.
type files struct{ journal, head []byte }

func load(t testing.TB, dir string) files {
	t.Helper()
	journal, err := os.ReadFile(filepath.Join(dir, FileName))
	check(t, err)
	head, err := os.ReadFile(filepath.Join(dir, HeadName))
	check(t, err)
	return files{journal, head}
}

func (f files) store(t testing.TB, dir string) string {
	t.Helper()
	for name, content := range map[string][]byte{FileName: f.journal, HeadName: f.head} {
		check(t, os.RemoveAll(filepath.Join(dir, name)))
		if content != nil {
			check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		}
	}
	return dir
}

func closedJournal(t testing.TB) files {
	dir := t.TempDir()
	check(t, open(t, dir, "first", "second", "third").Close())
	return load(t, dir)
}

func expect(t testing.TB, dir string, status Status, reason string) Integrity {
	t.Helper()
	verdict, err := Verify(dir, signer)
	check(t, err)
	if verdict.Status != status || !strings.Contains(verdict.Reason, reason) {
		t.Fatalf("got %+v, want %s: %s", verdict, status, reason)
	}
	return verdict
}

func summaries(t testing.TB, r *Reader) (all []string) {
	t.Helper()
	for event, err := range r.Events() {
		check(t, err)
		all = append(all, event.Summary)
	}
	return all
}

func TestEventsComeBackAcrossWriters(t *testing.T) {
	dir, awkward := t.TempDir(), "two\nlines \x1b[2J \"é\""
	reader := &Reader{Dir: dir}
	check(t, open(t, dir).Close())
	expect(t, dir, Intact, "")
	for _, summary := range []string{"first", awkward} {
		check(t, open(t, dir, summary).Close())
		if got := summaries(t, reader); !slices.Equal(got, []string{summary}) {
			t.Errorf("the reader went on with %q, want %q", got, summary)
		}
	}
	if verdict := expect(t, dir, Intact, ""); verdict.Events != 2 || verdict.Signed != 2 {
		t.Errorf("got %+v", verdict)
	}
	if text := load(t, dir).journal; bytes.Count(text, []byte(`"version":1`)) != 1 {
		t.Errorf("want the version once in %s", text)
	}
}

func TestDetailKeepsItsType(t *testing.T) {
	got, err := DetailOf[[]int64](WithDetail(Event{}, []int64{math.MaxInt64}))
	if err != nil || got[0] != math.MaxInt64 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestRefusedEventLeavesTheJournalUsable(t *testing.T) {
	dir := t.TempDir()
	w := open(t, dir)
	for want, event := range map[string]Event{
		"unsupported value": WithDetail(Event{}, math.NaN()),
		"encode":            {Detail: json.RawMessage("{")},
		"over the limit":    {Summary: strings.Repeat("x", MaxEventSize)},
	} {
		if err := w.Append(event); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	check(t, w.Append(Event{Kind: "test"}))
	check(t, w.Close())
	if err := w.Append(Event{}); err == nil || !strings.Contains(err.Error(), "closed") {
		t.Errorf("after Close: %v", err)
	}
	if verdict := expect(t, dir, Intact, ""); verdict.Events != 1 {
		t.Errorf("got %+v", verdict)
	}
}

func TestLiveJournalIsSignedUnaskedAndNeverLooksAltered(t *testing.T) {
	dir := t.TempDir()
	w := open(t, dir)
	var wg sync.WaitGroup
	for writer := range 4 {
		wg.Go(func() {
			for i := range 50 {
				if err := w.Append(Event{Kind: "test", Summary: fmt.Sprint(writer, i)}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for deadline := time.Now().Add(time.Minute); expect(t, dir, Interrupted, "").Signed < 200; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the head was never signed")
		}
	}
	wg.Wait()
	check(t, w.Close())
	expect(t, dir, Intact, "")
}

func TestLineTornAtAnyByteIsRecovered(t *testing.T) {
	dir := t.TempDir()
	check(t, open(t, dir, "signed").Close())
	w := open(t, dir)
	before := load(t, dir)
	check(t, w.Append(Event{Kind: "test", Summary: "torn"}))
	crash(w)
	whole := load(t, dir).journal
	for size := len(before.journal); size <= len(whole); size++ {
		files{whole[:size], before.head}.store(t, dir)
		expect(t, dir, Interrupted, "signed up to event 1")
		check(t, open(t, dir, "after").Close())
		expect(t, dir, Intact, "")
		got := summaries(t, &Reader{Dir: dir})
		if n := len(got); got[0] != "signed" || !strings.Contains(got[n-2], "interrupted") || got[n-1] != "after" {
			t.Fatalf("torn at %d: %q", size, got)
		}
		if !bytes.HasPrefix(load(t, dir).journal, whole[:size]) {
			t.Fatalf("torn at %d: recovery removed something", size)
		}
	}
}
