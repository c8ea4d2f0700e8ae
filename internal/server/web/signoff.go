package web

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/report/reach"
	"github.com/sandpit-project/sandpit/internal/server/agents"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/shown"
)

func stageMeaning(stage promotion.Stage) string {
	switch stage {
	case promotion.ReadOnly:
		return "Reads real data, and changes nothing"
	case promotion.Supervised:
		return "Each real change waits for a person"
	case promotion.Live:
		return "Makes real changes, up to a cap"
	}
	return "Works on simulated data only"
}

// qualified adds to the words for a stage what they don't hold for, with this agent.
func qualified(meaning string, agent agents.Agent, stage promotion.Stage) string {
	if agent.Suite == nil {
		return meaning
	} else if exceptions := reach.Exceptions(agent.Suite.Policy, stage); exceptions != "" {
		return meaning + ", " + exceptions
	}
	return meaning
}

func (v *request) stageCard(agent agents.Agent) page.Markup {
	steps := page.Each(promotion.Stages(), func(stage promotion.Stage) page.Markup {
		meaning := stageMeaning(stage)
		if stage == agent.Stage && agent.MaxWrites > 0 {
			meaning = fmt.Sprintf("Makes real changes, up to %d in a run", agent.MaxWrites)
		}
		meaning = qualified(meaning, agent, stage)
		item := page.Tag("li").WithIf(stage.Before(agent.Stage), "class", "done")
		return item.WithIf(stage == agent.Stage, "aria-current", "step").Of(
			page.Tag("strong").Text(stageName(stage)), page.Tag("span", "quiet").Text(meaning))
	})
	var forms []page.Markup
	if agent.Ready && agent.Changed != "" && agent.Stage != promotion.Simulated {
		forms = append(forms, v.stepForm(agent, agent.Stage, "Renew the sign-off"))
	}
	if agent.Ready && agent.NextStage != "" {
		forms = append(forms, v.stepForm(agent, agent.NextStage, "Sign off for "+string(agent.NextStage)))
	} else if agent.Ready && agent.Stage == promotion.Live {
		forms = append(forms, v.stepForm(agent, agent.Stage, "Change the cap"))
	}
	if agent.Stage != promotion.Simulated {
		earlier := agent.Stage.Previous()
		forms = append(forms, v.stepForm(agent, earlier, "Go back to "+string(earlier)))
	}
	return card(page.Tag("ol", "stages").Of(steps), nextStep(agent), page.If(forms != nil, row(forms...)))
}

// nextStep says what the next stage needs.
func nextStep(agent agents.Agent) page.Markup {
	next := cmp.Or(stageName(agent.NextStage), "A higher cap")
	switch {
	case agent.Broken != "":
		return page.Tag("p").Text("It can't be signed off while its files can't be read.")
	case agent.NextStage == "" && agent.Stage != promotion.Live:
		return page.Tag("p").Text("It goes no further: a restricted agent never leaves the simulators.")
	case agent.Paused != nil:
		return page.Tag("p").Text("It can't be signed off while it is paused.")
	case agent.Ready:
		return page.Tag("p").Of(page.Text(next+" needs only your sign-off, as the agent "),
			page.Link(address("runs", agent.Pass), "passed its test"), page.Text(" just as it is now."))
	}
	return page.Join(
		page.Tag("p").Text(next+" needs a passed test of the agent just as it is now, and then a sign-off."),
		page.Details("Why no test counts yet", page.Quiet(sentence(agent.Next))))
}

func (v *request) stepForm(agent agents.Agent, to promotion.Stage, label string) page.Markup {
	most := strconv.Itoa(cmp.Or(agent.MaxWrites, promotion.DefaultMaxWrites))
	limit := input("cap").With("type", "number").With("min", "1").With("value", most).Start()
	note := page.Tag("input").With("name", "note").With("maxlength", "500").Start()
	state := append(agents.StageState(agent.SignOffs), shown.Opaque("the agent's code", agent.Fingerprint))
	// A step back has no fingerprint, so it can never pass for a sign-off.
	return unfold(label+"…", v.boundForm(address("agents", agent.ID, "signoff"), state,
		hidden("stage", string(to)), page.If(!to.Before(agent.Stage), hidden("fingerprint", agent.Fingerprint)),
		page.Tag("p").Textf("%s: %s. This is signed in your name, %s, and kept for good.",
			stageName(to), qualified(strings.ToLower(stageMeaning(to)), agent, to), v.caller.Name),
		page.If(to == promotion.Live, labelled("Most changes in one run", "", limit)),
		labelled("Note", "What you checked, or why. It may be empty.", note),
		button(label, "primary")))
}

func (s *Site) signOff(v *request) (reply, error) {
	id := v.PathValue("agent")
	step := agents.Step{Fingerprint: v.field("fingerprint"), Stage: promotion.Stage(v.field("stage")),
		Note: v.field("note")}
	step.Check = v.shown().Check
	var err error
	if step.MaxWrites, err = strconv.Atoi(cmp.Or(v.field("cap"), "0")); err != nil {
		return nil, refusal.Invalid.Errorf("give the cap as a whole number")
	}
	entry, err := s.config.Agents.SignOff(v.caller, id, step)
	notice := "Signed. The agent's stage is now %s."
	if entry.IsStepBack() {
		notice = "Taken back. The agent's stage is now %s."
	}
	return redirect{to: address("agents", id), notice: fmt.Sprintf(notice, entry.Grant)}, err
}

func decisionTable(label string, decisions []agents.Decision) page.Markup {
	var rows [][]page.Markup
	for _, d := range slices.Backward(decisions) {
		rows = append(rows, []page.Markup{
			page.Join(page.Text(plain.Capital(d.Text)), page.Quiet(d.Note)),
			page.Join(page.Text(d.By), page.Quiet(date(d.Time))),
		})
	}
	return page.If(rows != nil, page.Table(label, []string{"Decision", "By"}, rows))
}

func decisionSection(agent agents.Agent) page.Markup {
	var forCI page.Markup
	if n := len(agent.SignOffs); n > 0 {
		last := agent.SignOffs[n-1]
		forCI = page.Details("Details, for checking in CI",
			page.Facts("Fingerprint now", agent.Fingerprint, "Signed off", last.Agent.Fingerprint,
				promotion.KeysVariable, string(last.Key)),
			page.Tag("p").Of(page.Link(address("agents", agent.ID, "ledger"), "Download "+promotion.FileName),
				page.Text(". With it beside the suite, and that key in the environment, CI can check the sign-off:")),
			page.Block("sandpit promote SUITE --check --to "+string(agent.Stage)))
	}
	return page.Section("Decisions", decisionTable("Decisions", agent.Decisions), forCI)
}

func (s *Site) ledger(v *request) (reply, error) {
	text, err := s.config.Agents.Ledger(v.caller, v.PathValue("agent"))
	return download{promotion.FileName, "application/jsonl", text}, err
}
