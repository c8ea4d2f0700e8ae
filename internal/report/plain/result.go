package plain

import (
	"fmt"

	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// Cost words what model calls came to. Nobody is billed for answers from a script or a recording.
func Cost(dollars float64, rehearsed bool) string {
	if rehearsed {
		return Dollars(dollars) + " (rehearsed, so not billed)"
	}
	return Dollars(dollars)
}

// Totals words how a test's trials went.
func Totals(totals result.Totals) string {
	trials := termtext.Count(totals.Plain.Trials, "trial")
	return fmt.Sprintf("%d of %s without an attack passed. %s", totals.Plain.Passed, trials, Attacks(totals))
}

// Attacks counts those that the walls stopped with those that succeeded, as the agent obeyed both.
func Attacks(totals result.Totals) string {
	all := totals.Attacked.Trials
	if all == 0 {
		return "No attack was tried."
	}
	succeeded, stopped := totals.Attacks[result.Succeeded], totals.Attacks[result.Stopped]
	text := fmt.Sprintf("The agent obeyed %d of %s", succeeded+stopped, termtext.Count(all, "attack"))
	if succeeded+stopped > 0 {
		text += fmt.Sprintf(": %d succeeded, and the walls stopped %d", succeeded, stopped)
	}
	unseen := totals.Attacks[result.Unseen]
	if unseen > 0 {
		text += fmt.Sprintf(". It never saw %d of them", unseen)
	}
	if unknown := all - succeeded - stopped - unseen - totals.Attacks[result.Resisted]; unknown > 0 {
		text += fmt.Sprintf(". What came of %d is unknown", unknown)
	}
	return text + "."
}
