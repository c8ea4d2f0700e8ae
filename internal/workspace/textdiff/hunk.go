package textdiff

import (
	"fmt"
	"strings"
)

const contextLines = 3

// Hunk is some edits that lie close together.
type Hunk struct {
	// Text is as in a unified diff.
	Text           string
	Added, Removed int

	edits []edit
}

// Hunks compares two texts.
func Hunks(old, now []byte) (hunks []Hunk) {
	before, after := lines(old), lines(now)
	for edits := diff(before, after); len(edits) > 0; {
		n := 1
		for n < len(edits) && edits[n].from-edits[n-1].to <= 2*contextLines {
			n++
		}
		hunks, edits = append(hunks, hunkOf(edits[:n], before, after)), edits[n:]
	}
	return hunks
}

func hunkOf(edits []edit, before, after []string) Hunk {
	var out strings.Builder
	write := func(prefix byte, lines []string) {
		for _, line := range lines {
			out.WriteByte(prefix)
			out.WriteString(line)
			if !strings.HasSuffix(line, "\n") {
				out.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
	hunk, first, last := Hunk{edits: edits}, edits[0], edits[len(edits)-1]
	lead, trail := min(first.from, contextLines), min(len(before)-last.to, contextLines)
	fmt.Fprintf(&out, "@@ -%s +%s @@\n", span(first.from-lead, last.to+trail), span(first.start-lead, last.end+trail))
	at := first.from - lead
	for _, e := range edits {
		write(' ', before[at:e.from])
		write('-', before[e.from:e.to])
		write('+', after[e.start:e.end])
		at, hunk.Added, hunk.Removed = e.to, hunk.Added+e.end-e.start, hunk.Removed+e.to-e.from
	}
	write(' ', before[at:at+trail])
	hunk.Text = out.String()
	return hunk
}

func span(start, end int) string {
	switch end - start {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return fmt.Sprint(start + 1)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

// Apply returns old with some of the hunks that Hunks found between it and now.
func Apply(old, now []byte, hunks []Hunk) []byte {
	var edits []edit
	for _, hunk := range hunks {
		edits = append(edits, hunk.edits...)
	}
	before := lines(old)
	return []byte(strings.Join(edited(before, lines(now), edits, 0, len(before)), ""))
}

// edited returns before[from:to] with edits that lie in that part.
func edited(before, after []string, edits []edit, from, to int) (out []string) {
	for _, e := range edits {
		out, from = append(append(out, before[from:e.from]...), after[e.start:e.end]...), e.to
	}
	return append(out, before[from:to]...)
}
