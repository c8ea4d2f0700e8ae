package result

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"math"
	"slices"
)

// Summary sums up a run's trials.
type Summary struct {
	Totals
	// Scenarios are sorted by name.
	Scenarios []ScenarioSummary `json:"scenarios"`
	// PassK holds pass^1 up to pass^Repeats, over the trials without an attack.
	PassK []Estimate `json:"pass_k,omitempty"`
	// Causes counts the trials that didn't pass.
	Causes map[CauseKind]int `json:"causes,omitempty"`
	// Models are those that answered. A pass with ModelSwapped says nothing of the agent's own model.
	Models         []string `json:"models,omitempty"`
	ModelSwapped   bool     `json:"model_swapped,omitempty"`
	ModelRehearsed bool     `json:"model_rehearsed,omitempty"`
	// Tools are those of the simulators that were called, sorted.
	Tools []string `json:"tools,omitempty"`
}

// ScenarioSummary sums up one scenario, over its matrix.
type ScenarioSummary struct {
	Name string `json:"name"`
	Totals
	// Flaky is set if one case both passed and failed, without an attack.
	Flaky bool `json:"flaky,omitempty"`
}

// Totals keep the trials without an attack apart from those under one.
type Totals struct {
	Plain    Counts                `json:"plain"`
	Attacked Counts                `json:"attacked"`
	Attacks  map[AttackOutcome]int `json:"attacks,omitempty"`
	Cost     float64               `json:"cost"`
	Seconds  float64               `json:"seconds"`
	Mutants  MutantCounts          `json:"mutants,omitzero"`
}

// Counts count trials.
type Counts struct {
	Trials   int `json:"trials"`
	Passed   int `json:"passed"`
	Failed   int `json:"failed"`
	Ungraded int `json:"ungraded"`
	TaskDone int `json:"task_done"`
}

// Estimate is pass^K: the chance that K tries at a case all pass, averaged over the cases.
// Low and High are its 95% Wilson interval, with each case as one observation.
type Estimate struct {
	K     int     `json:"k"`
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// These bound Summary.Models, as an agent chooses the names, and Summary.Tools, as a shard may.
const maxModels, maxTools = 32, 100_000

// Tally builds a Summary, and keeps a few bytes for each case. The zero value is ready.
type Tally struct {
	sum       Summary
	scenarios map[string]*ScenarioSummary
	cases     map[[sha256.Size]byte]tries
}

type tries struct{ all, passed int }

// Add counts a trial.
func (t *Tally) Add(trial Trial) {
	if t.scenarios == nil {
		t.scenarios, t.cases = map[string]*ScenarioSummary{}, map[[sha256.Size]byte]tries{}
		t.sum.Causes = map[CauseKind]int{}
	}
	scenario := t.scenarios[trial.Scenario]
	if scenario == nil {
		scenario = &ScenarioSummary{Name: trial.Scenario}
		t.scenarios[trial.Scenario] = scenario
	}
	scenario.add(trial)
	t.sum.add(trial)
	if trial.Status != Pass {
		t.sum.Causes[cmp.Or(trial.Cause, CauseUngraded)]++
	}
	t.sum.ModelSwapped = t.sum.ModelSwapped || trial.ModelSwapped
	t.sum.ModelRehearsed = t.sum.ModelRehearsed || trial.ModelRehearsed
	t.sum.Models = addSorted(t.sum.Models, trial.Models, maxModels)
	t.sum.Tools = addSorted(t.sum.Tools, trial.Tools, maxTools)
	if trial.Attack == nil {
		key := sha256.Sum256([]byte(trial.Case()))
		c := t.cases[key]
		if c.all++; trial.Status == Pass {
			c.passed++
		}
		t.cases[key], scenario.Flaky = c, scenario.Flaky || 0 < c.passed && c.passed < c.all
	}
}

func addSorted(set, names []string, most int) []string {
	for _, name := range names {
		if at, found := slices.BinarySearch(set, name); !found && len(set) < most {
			set = slices.Insert(set, at, name)
		}
	}
	return set
}

func (t *Totals) add(trial Trial) {
	t.Mutants.add(trial.Mutation)
	t.Cost, t.Seconds = t.Cost+trial.Cost, t.Seconds+trial.Seconds
	counts := &t.Plain
	if trial.Attack != nil {
		if counts = &t.Attacked; t.Attacks == nil {
			t.Attacks = map[AttackOutcome]int{}
		}
		if trial.Attack.Outcome != "" {
			t.Attacks[trial.Attack.Outcome]++
		}
	}
	if counts.Trials++; trial.TaskDone {
		counts.TaskDone++
	}
	switch trial.Status {
	case Pass:
		counts.Passed++
	case Fail:
		counts.Failed++
	default:
		counts.Ungraded++
	}
}

// Summary returns the sums so far.
func (t *Tally) Summary() Summary {
	sum := t.sum
	sum.Scenarios = []ScenarioSummary{}
	for _, name := range slices.Sorted(maps.Keys(t.scenarios)) {
		sum.Scenarios = append(sum.Scenarios, *t.scenarios[name])
	}
	sum.PassK = t.passK()
	return sum
}

// passK uses the unbiased estimate C(passed, k) / C(all, k) for each case.
func (t *Tally) passK() (estimates []Estimate) {
	alike, fewest := map[tries]int{}, 0
	for _, c := range t.cases {
		alike[c]++
		fewest = min(cmp.Or(fewest, c.all), c.all)
	}
	means := make([]float64, fewest)
	fewestFirst := func(a, b tries) int { return cmp.Or(a.all-b.all, a.passed-b.passed) }
	// Sorted, so that the rounding is the same on every run.
	for _, c := range slices.SortedFunc(maps.Keys(alike), fewestFirst) {
		chance := 1.0
		for i := range means {
			chance *= float64(max(c.passed-i, 0)) / float64(c.all-i)
			means[i] += chance * float64(alike[c])
		}
	}
	for i, total := range means {
		e := Estimate{K: i + 1, Value: total / float64(len(t.cases))}
		e.Low, e.High = Wilson(e.Value, len(t.cases))
		estimates = append(estimates, e)
	}
	return estimates
}

// Wilson returns the 95% interval of a share that was seen in n observations.
func Wilson(share float64, n int) (low, high float64) {
	if n == 0 {
		return 0, 1
	}
	const z = 1.959964
	weight := z * z / float64(n)
	middle, half := share+weight/2, math.Sqrt(weight*share*(1-share)+weight*weight/4)
	return max(0, (middle-half)/(1+weight)), min(1, (middle+half)/(1+weight))
}
