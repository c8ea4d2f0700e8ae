package page

import (
	"fmt"
	"strconv"
	"strings"
)

// Diff draws one file's unified patch as numbered lines. It stops before mostBytes of the patch are
// shown, and returns how many lines that left out.
func Diff(patch string, mostBytes int) (_ Markup, leftOut int) {
	var rows []Markup
	before, after, inHunk := 0, 0, false
	for line := range strings.Lines(patch) {
		// Where a link replaces a file there are two patches, each with its header.
		if inHunk = inHunk && !strings.HasPrefix(line, "diff ") || strings.HasPrefix(line, "@@ "); !inHunk {
			continue
		}
		if mostBytes -= len(line) + rowCost; mostBytes < 0 {
			leftOut++
			continue
		}
		text := strings.TrimSuffix(line[1:], "\n")
		switch line[0] {
		case '@':
			before, after = hunkStarts(line)
			if len(rows) > 0 || after > 1 {
				rows = append(rows, diffNote(fmt.Sprintf("From line %d", after)))
			}
		case '+':
			rows, after = append(rows, diffRow("added", "", strconv.Itoa(after), Tag("ins").Text(text))), after+1
		case '-':
			rows, before = append(rows, diffRow("removed", strconv.Itoa(before), "", Tag("del").Text(text))), before+1
		case ' ':
			rows = append(rows, diffRow("", strconv.Itoa(before), strconv.Itoa(after), Tag("span").Text(text)))
			before, after = before+1, after+1
		case '\\':
			rows = append(rows, diffNote("No line break at the end of the file"))
		}
	}
	return If(rows != nil, Tag("div", "diff").Of(rows...)), leftOut
}

// DiffSize is the most that a patch takes of Diff's mostBytes.
func DiffSize(patch string) int { return len(patch) + rowCost*strings.Count(patch, "\n") }

// rowCost stands for a row's markup, so that many short lines count too.
const rowCost = 32

// hunkStarts reads "@@ -BEFORE,N +AFTER,N @@".
func hunkStarts(line string) (before, after int) {
	start := func(sign string) int {
		_, rest, _ := strings.Cut(line, sign)
		var n int
		_, _ = fmt.Sscanf(rest, "%d", &n) // zero will do
		return n
	}
	return start(" -"), start(" +")
}

func diffRow(class, before, after string, text Markup) Markup {
	number := Tag("span", "number").With("aria-hidden", "true")
	return Tag("div", "line", class).Of(number.Text(before), number.Text(after), text)
}

func diffNote(text string) Markup { return Tag("div", "gap").Text(text) }
