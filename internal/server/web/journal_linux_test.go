package web

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/journal"
)

func writeJournal(t *testing.T, events int, summary func(seq int) string) string {
	var text strings.Builder
	for seq := 1; seq <= events; seq++ {
		fmt.Fprintf(&text, `{"seq":%d,"kind":"exec","summary":%q}`+"\n", seq, summary(seq))
	}
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, journal.FileName), []byte(text.String()+`{"seq":"torn`), 0o600))
	return dir
}

// bytesRead is what the kernel has counted for this thread.
func bytesRead(t *testing.T) (count int64) {
	text, err := os.ReadFile("/proc/thread-self/io")
	must(t, err)
	_, err = fmt.Sscanf(string(text), "rchar: %d", &count)
	must(t, err)
	return count
}

func TestAPageCostsTheSameInAnyJournal(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	same := func(int) string { return strings.Repeat("a command ", 10) }
	short, long := writeJournal(t, 1000, same), writeJournal(t, 100_000, same)
	for _, offset := range []int64{0, fromEnd} {
		cost := func(dir string) int64 {
			before := bytesRead(t)
			if p, err := readPage(dir, offset, false); err != nil || len(p.events) < pageEvents-1 {
				t.Fatalf("%d events: %v", len(p.events), err)
			}
			return bytesRead(t) - before
		}
		if few, many := cost(short), cost(long); few == 0 || many > 2*few {
			t.Errorf("from %d, a page read %d bytes of the short journal and %d of the long one", offset, few, many)
		}
	}
}

func TestPagingMissesNoEvent(t *testing.T) {
	const events = 700
	dir := writeJournal(t, events, func(seq int) string {
		return strings.Repeat("x", map[int]int{300: pageBytes / 2, 301: pageBytes + 1}[seq])
	})
	for _, backwards := range []bool{false, true} {
		seen := map[int64]bool{}
		for offset, more := map[bool]int64{true: fromEnd}[backwards], true; more; {
			p, err := readPage(dir, offset, backwards)
			must(t, err)
			for _, event := range p.events {
				seen[event.Seq] = true
			}
			if offset, more = p.end, p.more; backwards {
				offset, more = p.start, p.start > 0
			}
		}
		if len(seen) != events {
			t.Errorf("backwards %t: saw %d of %d", backwards, len(seen), events)
		}
	}
	for _, offset := range []int64{5, -2, 1 << 40} {
		if _, err := readPage(dir, offset, false); !errors.Is(err, errNotFound) {
			t.Errorf("offset %d: %v", offset, err)
		}
	}
}

func TestEveryDenialIsOnSomePage(t *testing.T) {
	const denials = pageEvents + 14
	dir, pair := t.TempDir(), `{"kind":"exec"}`+"\n"+`{"kind":"dns","decision":"deny"}`+"\n"
	must(t, os.WriteFile(filepath.Join(dir, journal.FileName), []byte(strings.Repeat(pair, denials)), 0o600))
	first, next, err := readDenials(t.Context(), dir, 0)
	must(t, err)
	rest, end, err := readDenials(t.Context(), dir, next)
	if len(first) != pageEvents || len(rest) != 14 || end != 0 || err != nil {
		t.Errorf("%d and %d denials, then %d: %v", len(first), len(rest), end, err)
	}
	if _, _, err := readDenials(t.Context(), dir, next+1); !errors.Is(err, errNotFound) {
		t.Errorf("from the middle of a line: %v", err)
	}
}
