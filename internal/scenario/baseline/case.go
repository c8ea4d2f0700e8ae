package baseline

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// timeNoise is the rise in a trial's time, in seconds, that a busy machine alone may cause.
const timeNoise = 0.5

// Case is one in both runs.
type Case struct {
	Name   string   `json:"name"`
	Before Measures `json:"before"`
	Now    Measures `json:"now"`
	// PassRateChange is the later rate less the earlier one, with Newcombe's 95% interval.
	PassRateChange Interval `json:"pass_rate_change"`
}

// Interval is an estimate, and the bounds within which the truth lies 95 times in 100.
type Interval struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Measures are of a case's trials in one run. Calls, Tokens, Cost and Seconds are means for one trial.
type Measures struct {
	Score
	PassRate Interval `json:"pass_rate"`
	Calls    float64  `json:"calls"`
	Tokens   float64  `json:"tokens"`
	Cost     float64  `json:"cost"`
	Seconds  float64  `json:"seconds"`
	// Unpriced is set if Cost leaves out some calls.
	Unpriced bool `json:"unpriced,omitempty"`

	weight float64
}

func (m *Measures) add(trial result.Trial) {
	one := Measures{
		Score: Score{Trials: 1}, Calls: float64(trial.Calls), Tokens: float64(trial.Tokens.Input + trial.Tokens.Output),
		Cost: trial.Cost, Seconds: trial.Seconds, Unpriced: trial.Unpriced > 0,
	}
	if trial.Status == result.Pass {
		one.Passed = 1
	}
	m.pool(one, 1)
}

// pool takes in other measures. With the same weights on both sides, a run with more trials of its
// cheap cases doesn't look cheaper.
func (m *Measures) pool(other Measures, weight int) {
	m.Passed, m.Trials, m.Unpriced = m.Passed+other.Passed, m.Trials+other.Trials, m.Unpriced || other.Unpriced
	m.weight += float64(weight)
	share := float64(weight) / m.weight
	m.Calls += (other.Calls - m.Calls) * share
	m.Tokens += (other.Tokens - m.Tokens) * share
	m.Cost += (other.Cost - m.Cost) * share
	m.Seconds += (other.Seconds - m.Seconds) * share
}

func (c *Case) finish() {
	for _, m := range []*Measures{&c.Before, &c.Now} {
		m.PassRate.Value = float64(m.Passed) / float64(m.Trials)
		m.PassRate.Low, m.PassRate.High = result.Wilson(m.PassRate.Value, m.Trials)
	}
	before, now := c.Before.PassRate, c.Now.PassRate
	change := now.Value - before.Value
	c.PassRateChange = Interval{
		change,
		change - math.Hypot(now.Value-now.Low, before.High-before.Value),
		change + math.Hypot(now.High-now.Value, before.Value-before.Low),
	}
}

// Measure is one thing that a case is compared in, beside its pass rate.
type Measure struct {
	// Name is its key under max_regression.
	Name        string
	Before, Now float64
	// noise is a difference that says nothing.
	noise float64
}

// Measures lists calls, tokens, cost and time.
func (c Case) Measures() []Measure {
	const rounding = 1e-9
	return []Measure{
		{"calls", c.Before.Calls, c.Now.Calls, rounding}, {"tokens", c.Before.Tokens, c.Now.Tokens, rounding},
		{"cost", c.Before.Cost, c.Now.Cost, rounding}, {"time", c.Before.Seconds, c.Now.Seconds, timeNoise},
	}
}

// Spell words one of the measure's values.
func (m Measure) Spell(value float64) string {
	switch m.Name {
	case "cost":
		return fmt.Sprintf("$%.4f", value)
	case "time":
		return fmt.Sprintf("%.2fs", value)
	}
	return strconv.FormatFloat(math.Round(value*10)/10, 'f', -1, 64)
}

// Movement is 0 for a case that is as it was, and larger the more it has changed.
func (c Case) Movement() float64 {
	movement := 10 * math.Abs(c.PassRateChange.Value)
	for _, m := range c.Measures() {
		if difference := math.Abs(m.Now - m.Before); difference > m.noise {
			movement += difference / max(m.Now, m.Before)
		}
	}
	return movement
}

// Exceeded says, for each measure in which a case is worse by more than is allowed, which and by how much.
func (c *Comparison) Exceeded(allowed result.Tolerances) (problems []string) {
	if c.all == nil {
		return []string{
			fmt.Sprintf("the baseline, run %s, has no case in common with this run, so max_regression can't be checked",
				c.Run),
		}
	}
	worse := map[string][]string{}
	for _, one := range c.all {
		if limit := allowed.PassRate; limit != nil && -one.PassRateChange.Value > float64(*limit)+1e-9 {
			worse["pass_rate"] = append(worse["pass_rate"],
				fmt.Sprintf("%s, which passed %s, and %s before", one.Name, one.Now.Score, one.Before.Score))
		}
		for _, m := range one.Measures() {
			switch limit := allowed.ByName()[m.Name]; {
			case limit == nil:
			case m.Name == "cost" && one.Now.Unpriced:
				worse[m.Name] = append(worse[m.Name],
					one.Name+", which used a model of unknown price; give it under models.prices in the policy")
			case m.Now > m.Before*(1+float64(*limit))+1e-9 && m.Now-m.Before > m.noise:
				worse[m.Name] = append(worse[m.Name],
					fmt.Sprintf("%s, from %s to %s a trial", one.Name, m.Spell(m.Before), m.Spell(m.Now)))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(worse)) {
		problems = append(problems, fmt.Sprintf("%s got worse than in run %s by more than %s in %s, such as %s",
			name, c.Run, allowed.ByName()[name], termtext.Count(len(worse[name]), "case"), worse[name][0]))
	}
	return problems
}
