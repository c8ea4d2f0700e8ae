package report

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/scenario/baseline"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

func describeComparison(c *baseline.Comparison) string {
	parts := []string{termtext.Count(c.Regressed, "case") + " regressed", fmt.Sprintf("%d improved", c.Improved)}
	if c.New > 0 {
		parts = append(parts, fmt.Sprintf("%d new", c.New))
	}
	if c.Missing > 0 {
		parts = append(parts, fmt.Sprintf("%d not run this time", c.Missing))
	}
	text := fmt.Sprintf("Since run %s: %s.", c.Run, strings.Join(parts, ", "))
	if len(c.Changes) > 0 {
		text += " In the agent, " + plain.Clip(strings.Join(c.Changes, ", "), shortText) + "."
	}
	return text
}

func describeRegression(g baseline.Regression) string {
	return fmt.Sprintf("%s: %s passed, was %s", g.Name, g.Now, g.Before)
}

// changeTable has a row for all the cases together, and one for each of the first few that changed.
func changeTable(c *baseline.Comparison, most int) (headings []string, rows [][]string) {
	if c.Cases == nil {
		return nil, nil
	}
	changed := slices.DeleteFunc(slices.Clone(c.Cases), func(one baseline.Case) bool { return one.Movement() == 0 })
	for _, one := range append([]baseline.Case{c.Overall}, first(changed, most)...) {
		change := one.PassRateChange
		row := []string{
			plain.Clip(one.Name, 60), fmt.Sprintf("%s → %s", one.Before.Score, one.Now.Score),
			fmt.Sprintf("%+.0f (%+.0f to %+.0f)", 100*change.Value, 100*change.Low, 100*change.High),
		}
		for _, m := range one.Measures() {
			text := m.Spell(m.Now)
			if before := m.Spell(m.Before); before != text {
				text = before + " → " + text
			}
			row = append(row, text)
		}
		rows = append(rows, row)
	}
	return []string{"Case", "Passed", "Points (95% interval)", "Calls", "Tokens", "Cost", "Time"}, rows
}

func (t terminal) regressions() {
	if t.Baseline == nil {
		return
	}
	fmt.Fprintln(t.out, termtext.Line(describeComparison(t.Baseline)))
	shown := first(t.Baseline.Regressions, terminalRegressions)
	for _, regression := range shown {
		fmt.Fprintln(t.out, t.style.Red("regressed:"), termtext.Line(describeRegression(regression)))
	}
	t.more(t.Baseline.Regressed-len(shown), "regressions")
	if headings, rows := changeTable(t.Baseline, terminalChanges); rows != nil {
		columns := tabwriter.NewWriter(t.out, 0, 0, 2, ' ', 0)
		for _, row := range append([][]string{headings}, rows...) {
			fmt.Fprintln(columns, termtext.Line(row[0])+"\t"+strings.Join(row[1:], "\t"))
		}
		_ = columns.Flush() // the writer below keeps the error
	}
	fmt.Fprintln(t.out)
}

func (r *Report) markdownBaseline() (blocks []string) {
	if r.Baseline == nil {
		return nil
	}
	var regressions []string
	for _, regression := range r.Baseline.Regressions {
		regressions = append(regressions, markdownText(describeRegression(regression)))
	}
	blocks = []string{markdownText(describeComparison(r.Baseline)), markdownList(regressions, r.Baseline.Regressed)}
	headings, rows := changeTable(r.Baseline, markdownItems)
	if rows == nil {
		return blocks
	}
	table := "| " + strings.Join(headings, " | ") + " |\n|---" + strings.Repeat("|--:", len(headings)-1) + "|\n"
	for _, row := range rows {
		for _, cell := range row {
			table += "| " + markdownText(cell) + " "
		}
		table += "|\n"
	}
	return append(blocks, table)
}

func htmlChanges(c *baseline.Comparison) page.Markup {
	headings, rows := changeTable(c, htmlChangedRows)
	var cells [][]page.Markup
	for _, row := range rows {
		var texts []page.Markup
		for _, cell := range row {
			texts = append(texts, page.Text(cell))
		}
		cells = append(cells, texts)
	}
	if cells == nil {
		return page.Markup{}
	}
	return page.Join(page.Table("Changes", headings, cells),
		page.Quiet("Calls, tokens, cost and time are means for one trial."))
}

func (r *Report) htmlRegressions() page.Markup {
	if r.Baseline == nil {
		return page.Markup{}
	}
	section := page.Join(page.Tag("h2").Text("Against the baseline"),
		page.Tag("p").Text(describeComparison(r.Baseline)), htmlChanges(r.Baseline))
	var rows [][]page.Markup
	for _, g := range r.Baseline.Regressions {
		rows = append(
			rows,
			[]page.Markup{
				page.Join(page.Text(g.Name), page.Quiet(g.Reason)),
				page.Text(g.Before.String()),
				page.Badge(page.Bad, g.Now.String()),
			},
		)
	}
	if rows == nil {
		return section
	}
	table := page.Table("Regressions", []string{"Case", "Before", "Now"}, rows)
	if len(rows) > htmlUnfoldedRows {
		table = page.Tag("details").Of(page.Tag("summary", "toned bad").Text("Show "+termtext.Count(len(rows),
			"regression")), table)
	}
	return page.Join(section, table)
}
