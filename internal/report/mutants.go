package report

import (
	"fmt"
	"slices"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

const maxSurvivors = 200

// survivor is a wrong agent, and the case that would pass it.
type survivor struct {
	result.Survivor
	name, scenario string
}

// noteSurvivors leaves out what only repeats another case of the same scenario.
func (r *Report) noteSurvivors(trial result.Trial) {
	if trial.Mutation == nil {
		return
	}
	for _, s := range trial.Mutation.Survivors {
		repeats := func(old survivor) bool {
			return old.scenario == trial.Scenario && old.Kind == s.Kind &&
				(old.Does == s.Does || old.name != trial.Case() && old.Cure == s.Cure)
		}
		if len(r.survivors) < maxSurvivors && !slices.ContainsFunc(r.survivors, repeats) {
			r.survivors = append(r.survivors, survivor{s, trial.Case(), trial.Scenario})
		}
	}
}

func (s survivor) String() string {
	return fmt.Sprintf("%s would pass an agent that %s", s.name, s.Does)
}

// cure says how to catch it, up to the line.
func (s survivor) cure() string {
	if s.Cure == "" {
		return "no one line catches it; list its changes under `state`, and take them out of `may_change`"
	}
	return "to catch it, set under expect:"
}

func (t terminal) survivors() {
	all := t.Report.survivors
	for i, s := range all {
		fmt.Fprintln(t.out, t.style.Yellow("let through:"), termtext.Line(s.String()))
		if next := i + 1; next < len(all) && all[next].name == s.name && all[next].Cure == s.Cure {
			continue
		}
		fmt.Fprintln(t.out, "  "+s.cure())
		if s.Cure != "" {
			fmt.Fprintln(t.out, "    "+termtext.Line(s.Cure))
		}
		fmt.Fprintln(t.out)
	}
}

func (r *Report) markdownSurvivors() string {
	var items []string
	for _, s := range r.survivors {
		items = append(items, markdownText(s.String())+"; "+markdownText(s.cure())+" "+markdownText(s.Cure))
	}
	return markdownList(items, len(items))
}

func (r *Report) htmlSurvivors() page.Markup {
	var rows [][]page.Markup
	for _, s := range r.survivors {
		cure := page.Text(s.cure())
		if s.Cure != "" {
			cure = block(s.Cure)
		}
		rows = append(rows, []page.Markup{page.Text(s.name), page.Text(s.Does), cure})
	}
	if rows == nil {
		return page.Markup{}
	}
	const title = "Wrong agents that would pass"
	return page.Join(page.Tag("h2").Text(title),
		page.Table(title, []string{"Case", "An agent that", "The line under expect that catches it"}, rows))
}
