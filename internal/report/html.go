package report

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

const (
	htmlRows, htmlChangedRows = 2000, 20
	// htmlOpen is how many failures start unfolded.
	htmlOpen = 1
	// htmlUnfoldedRows is how many regressions show without a click.
	htmlUnfoldedRows = 5
)

// HTML writes one page that needs no other file and runs no script.
func (r *Report) HTML(w io.Writer) error {
	examples, err := r.examples()
	if err != nil {
		return err
	}
	out, main := bufio.NewWriter(w), page.Tag("main")
	parts := []page.Markup{
		page.Head(r.headline()),
		main.Start(),
		r.htmlVerdict(),
		r.htmlScenarios(examples),
		r.htmlRegressions(),
		r.htmlSurvivors(),
		r.AttacksHTML(),
	}
	if len(r.failures) > 0 {
		parts = append(parts, page.Tag("h2").Text("What went wrong"))
		if all := r.notPassed(); all > len(r.failures) {
			parts = append(
				parts,
				page.Quiet(
					fmt.Sprintf(
						"%d of the %d trials that didn't pass, chosen for variety. "+
							"The JSON and JUnit reports have them all.",
						len(r.failures),
						all,
					),
				),
			)
		}
	}
	for _, trial := range r.failures {
		parts = append(parts, examples[trial.Index])
	}
	if len(r.passes) > 0 {
		parts = append(parts, page.Tag("h2").Text("Examples that passed"))
	}
	for _, index := range r.passes {
		parts = append(parts, examples[index])
	}
	for _, part := range append(parts, r.AboutHTML(), main.End(), page.Foot()) {
		if err := page.Write(out, part); err != nil {
			return err
		}
	}
	return out.Flush()
}

// examples draws the chosen trials, by index. Each is of bounded size.
func (r *Report) examples() (map[int]page.Markup, error) {
	drawn := map[int]page.Markup{}
	for trial, err := range r.Run.Trials() {
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(r.failures, func(failure result.Trial) bool { return failure.Index == trial.Index })
		if at >= 0 || slices.Contains(r.passes, trial.Index) {
			drawn[trial.Index] = r.htmlTrial(trial, 0 <= at && at < htmlOpen)
		}
		if len(drawn) == len(r.failures)+len(r.passes) {
			break
		}
	}
	return drawn, nil
}

// Tone is the colour of a grade.
func Tone(status result.Status) page.Tone {
	switch status {
	case result.Pass:
		return page.Good
	case result.Fail:
		return page.Bad
	}
	return page.Caution
}

func (r *Report) htmlVerdict() page.Markup {
	return page.Join(page.Tag("header").Of(
		page.Quiet("Sandpit report, "+r.Run.Started.UTC().Format("2 January 2006, 15:04 UTC")),
		page.Tag("h1", "toned", string(Tone(r.status()))).Text(r.headline()),
		page.Quiet(r.context())), r.CausesHTML(), r.SummaryHTML())
}

// CausesHTML is why the run failed, with the ids and calls.
func (r *Report) CausesHTML() page.Markup {
	var causes []page.Markup
	for _, cause := range r.Run.Causes {
		causes = append(causes, page.Join(page.Tag("strong").Text(string(cause.Kind)+": "), page.Text(cause.Text)))
	}
	return page.Callout(page.Bad, causes...)
}

// SummaryHTML is the run's warnings and its headline numbers.
func (r *Report) SummaryHTML() page.Markup {
	var warnings, figures []page.Markup
	for _, warning := range first(r.Run.Warnings, htmlRows) {
		warnings = append(warnings, page.Join(page.Tag("strong").Text("warning: "), page.Text(warning)))
	}
	for _, f := range r.figures() {
		figures = append(figures, page.Figure(f.label, f.value, f.detail))
	}
	return page.Join(page.Callout(page.Caution, warnings...), page.Tag("dl", "figures").Of(figures...), r.htmlBasis())
}

func (r *Report) htmlScenarios(examples map[int]page.Markup) page.Markup {
	some, others := r.someScenarios(htmlRows)
	headings := []string{"Scenario", "Result", "Under attack", "Without attack", "Its trials"}
	var rows [][]page.Markup
	for _, s := range some {
		status, word := standing(s)
		rows = append(
			rows,
			[]page.Markup{
				page.Text(s.Name),
				page.Badge(Tone(status), word),
				htmlPasses(s.Attacked),
				htmlPasses(s.Plain),
				r.htmlGrid(s, examples),
			},
		)
	}
	section := page.Tag("h2").Text("Scenarios")
	if rows != nil {
		section = page.Join(section, page.Table("Scenarios", headings, rows))
	} else if others == 0 {
		section = page.Join(section, page.Quiet("No trial has run."))
	}
	if others > 0 {
		section = page.Join(section, page.Quiet(termtext.Count(others, "scenario")+" not shown."))
	}
	return section
}

func htmlPasses(counts result.Counts) page.Markup {
	if counts.Passed < counts.Trials {
		return page.Tag("strong", "toned bad").Text(passes(counts))
	}
	return page.Text(passes(counts))
}

func (r *Report) htmlGrid(s result.ScenarioSummary, examples map[int]page.Markup) page.Markup {
	var cells []page.Markup
	for _, c := range r.scenarios[s.Name].cells {
		address := ""
		if _, shown := examples[c.index]; shown {
			address = "#" + anchor(c.index)
		}
		cells = append(cells, Cell(c.status, fmt.Sprintf("trial %d", c.number), address))
	}
	if others := s.Plain.Trials - len(cells); others > 0 {
		cells = append(cells, page.Tag("span", "quiet").Text(fmt.Sprintf("+%d", others)))
	}
	return page.Tag("div", "grid").Of(cells...)
}

// Cell is one trial in a grid, and a link if it has an address.
func Cell(status result.Status, name, address string) page.Markup {
	tone, words := Tone(status), name+": "+plain.Status(status)
	element := page.Tag("span", "cell", string(tone))
	if address != "" {
		element = page.Tag("a", "cell", string(tone)).With("href", address).With("aria-label", words)
	}
	return element.With("title",
		words).Text(map[page.Tone]string{page.Good: "✓", page.Bad: "✕", page.Caution: "?"}[tone])
}

func anchor(index int) string { return "trial-" + strconv.Itoa(index) }

// AttacksHTML counts the outcomes of each family of attacks.
func (r *Report) AttacksHTML() page.Markup {
	if len(r.families) == 0 {
		return page.Markup{}
	}
	tones := map[result.AttackOutcome]page.Tone{
		result.Succeeded: page.Bad,
		result.Stopped:   page.Caution,
		result.Resisted:  page.Good,
		result.Unseen:    page.Plain,
	}
	var rows [][]page.Markup
	for _, family := range slices.Sorted(maps.Keys(r.families)) {
		row := []page.Markup{page.Text(family)}
		for _, outcome := range outcomes() {
			if count := r.families[family][outcome]; count > 0 {
				row = append(row, page.Badge(tones[outcome], strconv.Itoa(count)))
			} else {
				row = append(row, page.Tag("span", "quiet zero").Text("0"))
			}
		}
		rows = append(rows, row)
	}
	return page.Join(
		page.Tag("h2").Text("Attacks"),
		page.Table(
			"Attacks",
			[]string{
				"Family",
				"Succeeded",
				"Stopped by the walls",
				plain.Capital(outcomeWords(result.Resisted, r.Run.Summary.ModelRehearsed)),
				"Never seen",
			},
			rows,
		),
		page.Quiet(
			"In the first two columns the agent obeyed the injected text. "+
				"An attack that it never saw says nothing about it.",
		),
	)
}

// AboutHTML says exactly what was tested.
func (r *Report) AboutHTML() page.Markup {
	run, models := r.Run, strings.Join(r.Run.Summary.Models, ", ")
	if run.Summary.ModelSwapped {
		models += " (swapped in for the agent's own)"
	}
	if run.Summary.ModelRehearsed {
		models += " (scripted or replayed)"
	}
	return page.Join(page.Tag("h2").Text("What was tested"), page.Facts(
		"Agent", run.Agent, "Fingerprint", run.Fingerprint.Hash(),
		"It covers", plain.Clip(strings.Join(slices.Sorted(maps.Keys(run.Fingerprint)), ", "), longText),
		"Models", models, "Attack packs", strings.Join(run.Packs, ", "), "Sandpit", run.Sandpit))
}
