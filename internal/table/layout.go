package table

import (
	"fmt"
	"slices"
	"strings"
)

// Layout is what the start of a file says about all of it.
type Layout struct {
	Dialect
	// Columns are the headings. Those that are missing or repeated are made from their position.
	Columns []string
	// Heading and Body are the offsets of the heading row and of the first row of data. They are
	// equal if there is no heading. Titles may stand before it.
	Heading, Body int
	// Regular says that there are several rows and columns, and that nearly all rows are equally wide.
	Regular bool
}

const (
	separators  = "\t;,|"
	sniffedRows = 200
	titleRows   = 30 // how far down the heading may be
)

func lineEnd(text string) byte {
	if strings.Count(text, "\r") > 2*strings.Count(text, "\n") {
		return '\r'
	}
	return '\n'
}

// Find takes the heading row to be the first that has this heading, in any letter case, which also
// settles the separator. Columns holds the headings as they stand, so some may be empty or repeated.
func Find(text, heading string) (layout Layout, found bool) {
	for _, separator := range []byte(",;\t|") {
		s := take(Dialect{separator, lineEnd(text)}, text)
		for _, r := range s.rows[:min(len(s.rows), titleRows)] {
			var columns []string
			for _, cell := range r.cells {
				columns = append(columns, strings.TrimSpace(cell.Value))
			}
			i := slices.IndexFunc(columns, func(name string) bool { return strings.EqualFold(name, heading) })
			if i >= 0 && len(columns) > len(layout.Columns) {
				columns[i] = heading
				layout, found = Layout{Dialect: s.Dialect, Columns: columns, Heading: r.start, Body: r.end}, true
			}
			if i >= 0 {
				break
			}
		}
	}
	return layout, found
}

// Sniff finds the separator and the heading. rate says how much a cell looks like a heading:
// above 0 for a known one, and below 0 for data.
func Sniff(start string, rate func(cell string) int) Layout {
	var best sample
	for _, separator := range []byte(separators) {
		if s := take(Dialect{separator, lineEnd(start)}, start); best.rows == nil || s.beats(best) {
			best = s
		}
	}
	layout := Layout{Dialect: best.Dialect, Regular: best.width > 1 && len(best.rows) > 1 &&
		best.agree*10 >= len(best.rows)*9}
	var heading []Cell
	if i := best.heading(rate); i >= 0 {
		heading, layout.Heading, layout.Body = best.rows[i].cells, best.rows[i].start, best.rows[i].end
	}
	seen := map[string]bool{"": true}
	for i := range max(best.width, len(heading)) {
		name := ""
		if i < len(heading) {
			name = strings.Join(strings.Fields(heading[i].Value), " ")
		}
		if seen[name] {
			name = strings.TrimSpace(fmt.Sprintf("%s #%d", name, i+1))
		}
		layout.Columns, seen[name] = append(layout.Columns, name), true
	}
	return layout
}

type row struct {
	cells              []Cell
	start, end, filled int
}

// sample is the first rows that hold anything, as one dialect reads them.
type sample struct {
	Dialect
	rows         []row
	width, agree int // the commonest number of cells, and how many rows have it
}

func take(d Dialect, text string) sample {
	s := sample{Dialect: d}
	widths := map[int]int{}
	for at := 0; at < len(text) && len(s.rows) < sniffedRows; {
		cells, next, err := d.Row(nil, text, at)
		if err != nil {
			break
		}
		r := row{cells: cells, start: at, end: next}
		for _, cell := range cells {
			if strings.TrimSpace(cell.Value) != "" {
				r.filled++
			}
		}
		if at = next; r.filled > 0 {
			s.rows = append(s.rows, r)
			widths[len(cells)]++
		}
	}
	for width, count := range widths {
		if other := (sample{width: width, agree: count}); other.beats(s) {
			s.width, s.agree = width, count
		}
	}
	// A few stray separators don't make a list of one column a table.
	if widths[1] > 2*s.agree+3 {
		s.width, s.agree = 1, widths[1]
	}
	return s
}

func (s sample) beats(other sample) bool {
	if (s.width > 1) != (other.width > 1) {
		return s.width > 1
	}
	return s.agree > other.agree || s.agree == other.agree && s.width > other.width
}

// heading picks, from the rows above the first that is full of data, the one that reads most like headings.
func (s sample) heading(rate func(string) int) int {
	best, bestScore := -1, 0
	for i, r := range s.rows[:min(len(s.rows), titleRows)] {
		known, data := 0, 0
		for _, cell := range r.cells {
			if rating := rate(cell.Value); rating > 0 {
				known++
			} else if rating < 0 {
				data++
			}
		}
		wide := r.filled*2 > s.width
		if data > known && wide && (best >= 0 || r.filled == s.width) && r.filled > 2 {
			break
		}
		// A later row must do clearly better, or any row of plain words could pass for the heading.
		if score := 1 + 2*known + r.filled*2/max(s.width, 1); (data == 0 || known > data) && (wide || known > 1) &&
			(best < 0 || score > bestScore+1 && known > 0) {
			best, bestScore = i, score
		}
	}
	return best
}
