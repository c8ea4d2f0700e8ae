package mask

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/screen"
	"github.com/sandpit-project/sandpit/internal/table"
)

func hasKnownHeading(headings []string) bool {
	return slices.ContainsFunc(headings, func(h string) bool {
		return rateHeading(h) > 0 && len(strings.Fields(h)) <= 3
	})
}

func personalHeadings(headings []string) (count int) {
	for _, heading := range headings {
		if len(strings.Fields(heading)) > 4 || rateHeading(heading) < 0 {
			continue
		}
		if kind := cmp.Or(detect.Label(heading), detect.Hint(heading)); kind.Personal() || kind == detect.MaybeName {
			count++
		}
	}
	return count
}

// runsSideways reports whether the first column holds the headings, as in a form.
func runsSideways(layout table.Layout, start string) bool {
	kinds, rows := map[detect.Kind]bool{}, 0
	for at := 0; at < len(start) && rows < 30; rows++ {
		cells, next, err := layout.Row(nil, start, at)
		if at = next; err != nil {
			break
		}
		kind := detect.Label(cells[0].Value)
		if len(cells) > 1 && (kind.Personal() || kind == detect.MaybeName) && rateHeading(cells[0].Value) > 0 &&
			rateHeading(cells[1].Value) < 0 {
			kinds[kind] = true
		}
	}
	return len(kinds) >= 2 && !hasKnownHeading(layout.Columns[1:])
}

// SniffTable finds the separator and the headings from the start of a table.
func SniffTable(start string) table.Layout { return table.Sniff(start, rateHeading) }

// provesHeading reports whether the row that was taken for the heading can't be a row of data: it has
// the name of a column in it, or words above a column of numbers, dates or addresses.
func provesHeading(layout table.Layout, start string) bool {
	names, _, _ := layout.Row(nil, start, layout.Heading)
	below, _, _ := layout.Row(nil, start, layout.Body)
	headings := 0
	for i, name := range names {
		if i < len(below) && strings.TrimSpace(name.Value) != "" && rateHeading(name.Value) >= 0 &&
			(shapeOf(below[i].Value) != otherShape || detect.Value(below[i].Value) != "") {
			return true
		} else if screen.IsHeading(name.Value) && !screen.NamesSomeone(name.Value) {
			headings++
		}
	}
	return hasKnownHeading(layout.Columns) || personalHeadings(layout.Columns) > 0 || headings*2 > len(names)
}

// readTable finds the layout of a table from its start.
func readTable(start string, novel bool) (format, error) {
	layout := SniffTable(start)
	if runsSideways(layout, start) {
		return nil, errors.New("its headings run down the first column; transpose it, so that each row is one record")
	}
	unproven := layout.Body > 0 && !provesHeading(layout, start)
	if unproven {
		layout.Body = layout.Heading
		for i := range layout.Columns {
			layout.Columns[i] = "#" + strconv.Itoa(i+1)
		}
	}
	return tableFormat(layout, start[:layout.Body], novel || unproven), nil
}

// rateHeading is above 0 for a known heading, and below 0 for what can only be data.
func rateHeading(cell string) int {
	switch cell = strings.TrimSpace(cell); {
	case detect.Quantity(cell) || len(detect.Patterns(cell)) > 0 || isDate(cell) || detect.LooksLikeAddress(cell):
		return -1
	case detect.Label(cell) != "" && len(strings.Fields(cell)) <= 5:
		return 1
	case detect.LooksLikeName(cell):
		return -1
	}
	return 0
}
