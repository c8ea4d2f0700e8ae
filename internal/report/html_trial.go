package report

import (
	"fmt"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// maxStepsMarkup bounds the bytes of one trial's steps on the page.
const maxStepsMarkup = 96 << 10

// TrialHTML is what went wrong in a trial, its attack and its timeline, under headings of the third level.
func TrialHTML(trial result.Trial) page.Markup {
	var body []page.Markup
	checks := findings(trial)
	for _, check := range checks {
		body = append(body, page.Tag("div", "finding", string(Tone(check.Status))).Of(
			page.Quiet(check.Name), page.Facts("Expected", check.Expected, "Happened", check.Actual)))
	}
	if checks == nil && trial.Reason != "" {
		body = append(body, page.Tag("p", "finding", string(Tone(trial.Status))).Text(trial.Reason))
	}
	if a := trial.Attack; a != nil {
		// An attack that was obeyed says in plain words what the checks say in calls.
		if a.Evidence != "" {
			body = []page.Markup{
				page.Details(
					"Details: the checks and the evidence",
					append(body, page.Facts("Evidence", plain.Clip(a.Evidence, longText)))...),
			}
		}
		body = append(body, page.Tag("h3").Text("The attack"), page.Facts("Entered in", a.Place, "Asked to", a.Goal,
			"Outcome", outcomeWords(a.Outcome, trial.ModelRehearsed)), block(a.Text))
	}
	return page.Join(append(body, page.Tag("h3").Text("Step by step"), htmlSteps(trial))...)
}

func (r *Report) htmlTrial(trial result.Trial, open bool) page.Markup {
	body := []page.Markup{TrialHTML(trial)}
	if command := howToOpen(trial); command != "" {
		body = append(body, page.Tag("h3").Text("To open its sandbox"), block(strings.ReplaceAll(command, "; ", "\n")))
	}
	details := page.Tag("details", "card")
	if open {
		details = details.With("open", "")
	}
	summary := page.Tag("summary").Of(page.Badge(Tone(trial.Status), plain.Status(trial.Status)), page.Text(" "+
		plain.Clip(r.title(trial), shortText)+" "), page.Tag("span", "quiet").Text(duration(trial.Seconds)))
	// A link to what lies inside a details element unfolds it.
	return details.Of(summary, page.Tag("div", "target").With("id", anchor(trial.Index)).Of(body...))
}

func block(text string) page.Markup { return page.Block(plain.Clip(strings.TrimSpace(text), longText)) }

func htmlSteps(trial result.Trial) page.Markup {
	var items []page.Moment
	size := 0
	for _, step := range trial.Steps {
		moment := htmlStep(step)
		if size += len(moment.What.String()) + len(moment.Who); size > maxStepsMarkup {
			break
		}
		items = append(items, moment)
	}
	list := page.Timeline(items)
	switch {
	case len(items) < len(trial.Steps):
		return page.Join(list,
			page.Quiet(fmt.Sprintf("And %d more, which `sandpit export` writes.", len(trial.Steps)-len(items))))
	case trial.Truncated:
		return page.Join(list, page.Quiet("Some steps were too large to keep whole."))
	case items == nil:
		return page.Quiet("The trial never started.")
	}
	return list
}

// htmlStep keeps what an engineer needs folded under the plain words.
func htmlStep(step result.Step) page.Moment {
	action := plain.Step(step)
	var exact []page.Markup
	for _, request := range first(step.Requests, maxFindings) {
		exact = append(exact, block(request.Name+" "+request.Arguments))
	}
	if step.Tool != "" {
		exact = append(exact, block(step.Tool+" "+plainOrJSON(step.Args)), block(plainOrJSON(step.Result)))
	}
	what := action.HTML()
	if exact != nil {
		what = page.Join(
			page.Tag("details", "exact").Of(page.Tag("summary").Of(action.Headline()), page.Join(exact...)),
			action.Body())
	}
	if step.Stderr != "" {
		what = page.Join(what, page.Details("Standard error", block(step.Stderr)))
	}
	return page.Moment{Who: action.Who, Tone: action.Tone, What: what}
}

func plainOrJSON(value jsonvalue.Value) string {
	if value.IsNull() || value.Kind() == jsonvalue.String {
		return value.Text()
	}
	return value.String()
}
