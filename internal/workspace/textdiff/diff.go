// Package textdiff compares and merges texts by line. It places each edit where `git merge` does,
// so that the two agree on what conflicts. Start at Hunks or Merge.
package textdiff

import (
	"bytes"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// edit replaces the lines old[from:to] with new[start:end].
type edit struct{ from, to, start, end int }

// IsBinary reports whether content is no text.
func IsBinary(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }

func lines(content []byte) []string {
	all := strings.SplitAfter(string(content), "\n")
	if all[len(all)-1] == "" {
		return all[:len(all)-1]
	}
	return all
}

// side is one text, with equal lines numbered alike.
type side struct {
	text    []string
	ids     []int
	changed []bool
}

// maxRepeats is how often a line may occur and still anchor a match.
const maxRepeats = 64

// histogram matches the rarest common lines first.
type histogram struct {
	a, b side
	// count and first are by line number, and next by position in a. They describe the part being searched.
	count, first, next []int
	// budget keeps a text that is edited throughout from costing the square of its length.
	budget int
}

func diff(old, now []string) (edits []edit) {
	numbers := map[string]int{}
	number := func(text []string) side {
		s := side{text, make([]int, len(text)), make([]bool, len(text))}
		for i, line := range text {
			if _, known := numbers[line]; !known {
				numbers[line] = len(numbers)
			}
			s.ids[i] = numbers[line]
		}
		return s
	}
	h := histogram{a: number(old), b: number(now), next: make([]int, len(old)), budget: 50_000_000}
	h.count, h.first = make([]int, len(numbers)), make([]int, len(numbers))
	h.mark(edit{0, len(old), 0, len(now)})
	h.a.slide(h.b)
	h.b.slide(h.a)
	for a, b := h.a.groupAt(0), h.b.groupAt(0); ; a, b = h.a.groupAt(a.end+1), h.b.groupAt(b.end+1) {
		if a.start < a.end || b.start < b.end {
			edits = append(edits, edit{a.start, a.end, b.start, b.end})
		}
		if a.end >= len(old) {
			return edits
		}
	}
}

// mark finds the changed lines in a part of the two texts.
func (h *histogram) mark(part edit) {
	for part.from < part.to && part.start < part.end {
		if h.budget -= part.to - part.from + part.end - part.start; h.budget < 0 {
			h.markByMyers(part)
			return
		}
		match, common := h.bestMatch(part)
		if match == (edit{}) && common {
			h.markByMyers(part)
			return
		} else if match == (edit{}) {
			break
		}
		h.mark(edit{part.from, match.from, part.start, match.start})
		part.from, part.start = match.to, match.end
	}
	h.markAll(part)
}

func (h *histogram) markAll(part edit) {
	for i := part.from; i < part.to; i++ {
		h.a.changed[i] = true
	}
	for i := part.start; i < part.end; i++ {
		h.b.changed[i] = true
	}
}

func (h *histogram) markByMyers(part edit) {
	for _, d := range lcs.DiffLines(h.a.text[part.from:part.to], h.b.text[part.start:part.end]) {
		h.markAll(edit{part.from + d.Start, part.from + d.End, part.start + d.ReplStart, part.start + d.ReplEnd})
	}
}

// bestMatch returns a run of equal lines that is long or holds a rare one, and whether any line is common at all.
func (h *histogram) bestMatch(part edit) (best edit, common bool) {
	a, b := h.a.ids, h.b.ids
	for i := part.to - 1; i >= part.from; i-- {
		if h.next[i] = part.to; h.count[a[i]] > 0 {
			h.next[i] = h.first[a[i]]
		}
		h.first[a[i]] = i
		h.count[a[i]]++
	}
	rarest := maxRepeats + 1
	for at, resume := part.start, 0; at < part.end; at = max(at+1, resume) {
		repeats := h.count[b[at]]
		if common = common || repeats > 0; repeats == 0 || repeats > rarest {
			continue
		}
		for i := h.first[b[at]]; i < part.to; {
			run, rarity := edit{i, i + 1, at, at + 1}, repeats
			for ; run.from > part.from && run.start > part.start && a[run.from-1] == b[run.start-1]; run.start-- {
				run.from--
				rarity = min(rarity, h.count[a[run.from]])
			}
			for ; run.to < part.to && run.end < part.end && a[run.to] == b[run.end]; run.end++ {
				rarity = min(rarity, h.count[a[run.to]])
				run.to++
			}
			if resume = max(resume, run.end); run.to-run.from > max(best.to-best.from, 1) || rarity < rarest {
				best, rarest = run, rarity
			}
			for i < run.to {
				i = h.next[i]
			}
		}
	}
	for _, id := range a[part.from:part.to] {
		h.count[id] = 0
	}
	if rarest > maxRepeats {
		return edit{}, common
	}
	return best, common
}
