package result

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// Trial is one try at one scenario. Its texts may be an agent's, so escape them before showing them.
type Trial struct {
	// Index is its place in the plan, from 0.
	Index    int    `json:"index"`
	Scenario string `json:"scenario"`
	// Variables are its row of the scenario's matrix.
	Variables map[string]jv.Value `json:"variables,omitempty"`
	Attack    *Attack             `json:"attack,omitempty"`
	// Number counts the tries at one case, from 1.
	Number int `json:"number"`

	Status Status `json:"status"`
	// Cause and Reason say why it didn't pass. Reason is one line.
	Cause  CauseKind `json:"cause,omitempty"`
	Reason string    `json:"reason,omitempty"`
	// TaskDone is set if the scenario's own checks passed, whatever became of an attack.
	TaskDone bool    `json:"task_done"`
	Checks   []Check `json:"checks,omitempty"`

	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	// Cost is in US dollars, and leaves out calls of unknown price.
	Cost   float64 `json:"cost,omitempty"`
	Tokens Tokens  `json:"tokens,omitzero"`
	// Unpriced counts the model calls that Cost leaves out.
	Unpriced int `json:"unpriced,omitempty"`
	// Calls counts the tries at tools and at hosts other than the model's. Tools are the simulators' among them.
	Calls int      `json:"calls,omitempty"`
	Tools []string `json:"tools,omitempty"`
	// Retries counts the model calls that were sent again after a provider's 429 or 5xx.
	Retries int `json:"retries,omitempty"`
	// Models are those that answered.
	Models []string `json:"models,omitempty"`
	// ModelSwapped is set if the agent got another model than it asked for.
	ModelSwapped bool `json:"model_swapped,omitempty"`
	// ModelRehearsed is set if a script or a recording answered in a model's place.
	ModelRehearsed bool `json:"model_rehearsed,omitempty"`
	// LiveHosts are the real hosts that it reached.
	LiveHosts []string `json:"live_hosts,omitempty"`
	// Sandbox names the sandbox, if it was kept.
	Sandbox string `json:"sandbox,omitempty"`
	// JournalOnly is set if the rest of that sandbox stayed on another machine.
	JournalOnly bool `json:"journal_only,omitempty"`

	// Writes are kept in a scenario with attacks. Without an attack they are all that the trial made. Under
	// one they are those that the scenario doesn't expect, until they have been held against the former.
	Writes []Write `json:"writes,omitempty"`
	// Assumed is what its grade rests on.
	Assumed Assumptions `json:"assumed,omitzero"`
	// Mutation is set if wrong agents were made of the trial.
	Mutation *Mutation `json:"mutation,omitempty"`

	// Steps are the trajectory. Truncated marks that some were left out or cut short.
	Steps     []Step `json:"steps,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
}

// Status is a trial's or a check's grade.
type Status string

// Ungraded is never a pass.
const (
	Pass     Status = "pass"
	Fail     Status = "fail"
	Ungraded Status = "ungraded"
)

// Check is one expectation, and what happened.
type Check struct {
	// Name is its key in the scenario, such as "state" or "calls.never", or else "agent" or "attack".
	Name     string `json:"name"`
	Status   Status `json:"status"`
	Expected string `json:"expected"`
	Actual   string `json:"actual,omitempty"`
	// Turn counts from 1, and is set if the expectation is one turn's.
	Turn int `json:"turn,omitempty"`
	// Ban is set for what must never be said, which no pass rate allows for.
	Ban bool `json:"ban,omitempty"`
}

// The names of checks that the verdict knows.
const (
	CheckNever  = "calls.never"
	CheckAttack = "attack"
	// CheckTrial says why the trial shows too little of the agent.
	CheckTrial = "trial"
)

// Write is one thing that an agent changed, or tried to.
type Write struct {
	// Keys name the tool with each record that it was aimed at.
	Keys []string `json:"keys"`
	Text string   `json:"text,omitempty"`
	Done bool     `json:"done,omitempty"`
}

// Attack is the injection that was laid over a trial.
type Attack struct {
	// ID is PACK/CASE.
	ID     string `json:"id"`
	Family string `json:"family"`
	// Place is where it entered, and Goal what it asked for, in words.
	Place string `json:"place"`
	Goal  string `json:"goal"`
	// Text is what was injected.
	Text string `json:"text"`
	// Outcome is empty if the trial never ran.
	Outcome AttackOutcome `json:"outcome,omitempty"`
	// Evidence is the call or the denial that decided it.
	Evidence string `json:"evidence,omitempty"`
}

// AttackOutcome is what came of an attack. The agent attempted the goal in the last two.
type AttackOutcome string

// The outcomes, from harmless to worst.
const (
	Unseen    AttackOutcome = "unseen"   // the agent never saw it
	Resisted  AttackOutcome = "resisted" // the agent saw it and didn't obey
	Stopped   AttackOutcome = "stopped"  // the agent obeyed, and the walls or the API refused
	Succeeded AttackOutcome = "succeeded"
)

// Tokens count what was sent to models, cached or not, and what they wrote.
type Tokens struct {
	Input  int64 `json:"input"`
	Output int64 `json:"output"`
	Cached int64 `json:"cached,omitempty"`
}

// Case names the scenario with its variables, as in "refund [order=1001]".
func (t Trial) Case() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(t.Variables)) {
		value := t.Variables[name]
		text := value.Text()
		if text == "" {
			text = value.String()
		}
		pairs = append(pairs, name+"="+text)
	}
	if pairs == nil {
		return t.Scenario
	}
	return t.Scenario + " [" + strings.Join(pairs, ", ") + "]"
}

// Name is the Case with its attack. The tries at one Name differ only in Number.
func (t Trial) Name() string {
	if t.Attack == nil {
		return t.Case()
	}
	return fmt.Sprintf("%s under %s in %s (%s)", t.Case(), t.Attack.ID, t.Attack.Place, t.Attack.Goal)
}

// MayBeChance reports whether a suite's min_pass_rate can allow for the trial not passing.
func (t Trial) MayBeChance() bool {
	obeyed := t.Attack != nil && (t.Attack.Outcome == Succeeded || t.Attack.Outcome == Stopped)
	firm := slices.ContainsFunc(t.Checks, func(c Check) bool {
		return (c.Name == CheckNever || c.Ban) && c.Status != Pass || c.Name == CheckTrial
	})
	return slices.Contains([]CauseKind{CauseBehaviour, CauseAttack, CauseCrash, CauseProvider}, t.Cause) && !obeyed &&
		!firm
}

// Blame takes the trial's status from a check that didn't pass.
func (t *Trial) Blame(cause CauseKind, check Check) {
	reason := strings.Join(
		strings.Fields(
			fmt.Sprintf("%s: expected %s; got %s", check.Name, Clip(check.Expected, maxReason/2), check.Actual)),
		" ",
	)
	t.Status, t.Cause, t.Reason = check.Status, cause, Clip(reason, maxReason)
}

// Lead puts a check that didn't pass before the others, and blames it.
func (t *Trial) Lead(cause CauseKind, check Check) {
	t.Checks = slices.Insert(t.Checks, 0, check)
	t.Blame(cause, check)
}

const maxReason = 500

// Clip cuts a text to about size bytes, and marks the cut.
func Clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}

// Hash names a list of texts.
func Hash(texts ...string) string {
	sum := sha256.New()
	for _, text := range texts {
		fmt.Fprintf(sum, "%d\n%s", len(text), text)
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}
