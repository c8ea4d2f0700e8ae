package textdiff

import (
	"slices"
	"strings"
)

// Conflict is a place where both sides changed the base, in different ways.
type Conflict struct {
	// Line is where it starts in the host's text, from 1.
	Line    int    `json:"line"`
	Base    string `json:"base"`
	Host    string `json:"host"`
	Sandbox string `json:"sandbox"`
}

// Both is the host's lines, and then the sandbox's.
func (c Conflict) Both() string { return c.ended(c.Host) + c.Sandbox }

// Marked is both sides between git's conflict markers.
func (c Conflict) Marked() string {
	return c.ended("<<<<<<< host") + c.ended(c.Host) + c.ended("=======") + c.ended(c.Sandbox) +
		c.ended(">>>>>>> sandbox")
}

func (c Conflict) ended(text string) string {
	switch {
	case text == "" || strings.HasSuffix(text, "\n"):
		return text
	case strings.Contains(c.Host+c.Sandbox, "\r\n"):
		return text + "\r\n"
	}
	return text + "\n"
}

// Merge returns the base with the edits of both sides. settle gives the text for each conflict.
func Merge(base, host, sandbox []byte, settle func(Conflict) string) []byte {
	original, texts := lines(base), [2][]string{lines(host), lines(sandbox)}
	edits := [2][]edit{diff(original, texts[0]), diff(original, texts[1])}
	var out strings.Builder
	write := func(lines []string) { out.WriteString(strings.Join(lines, "")) }
	at, hostLine := 0, 1
	for len(edits[0])+len(edits[1]) > 0 {
		from, to, taken := nextRegion(edits)
		write(original[at:from])
		var sides [2][]string
		for i, n := range taken {
			sides[i], edits[i] = edited(original, texts[i], edits[i][:n], from, to), edits[i][n:]
		}
		line := hostLine + from - at
		at, hostLine = to, line+len(sides[0])
		switch {
		case taken[0] == 0:
			write(sides[1])
		case taken[1] == 0 || slices.Equal(sides[0], sides[1]):
			write(sides[0])
		default:
			head, tail := commonEnds(sides[0], sides[1])
			middle := func(side []string) string { return strings.Join(side[head:len(side)-tail], "") }
			write(sides[0][:head])
			out.WriteString(settle(Conflict{
				line + head, strings.Join(original[from:to], ""), middle(sides[0]), middle(sides[1]),
			}))
			write(sides[0][len(sides[0])-tail:])
		}
	}
	write(original[at:])
	return []byte(out.String())
}

// nextRegion returns the first lines of the base whose edits overlap or touch, and how many of each side's those are.
func nextRegion(edits [2][]edit) (from, to int, taken [2]int) {
	first := 0
	if len(edits[0]) == 0 || len(edits[1]) > 0 && edits[1][0].from < edits[0][0].from {
		first = 1
	}
	from, to = edits[first][0].from, edits[first][0].from
	for grown := true; grown; {
		grown = false
		for i, side := range edits {
			if taken[i] < len(side) && side[taken[i]].from <= to {
				to, grown = max(to, side[taken[i]].to), true
				taken[i]++
			}
		}
	}
	return from, to, taken
}

func commonEnds(a, b []string) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}
