package result

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sandpit-project/sandpit/internal/state"
)

func TestPassK(t *testing.T) {
	var tally Tally
	for name, statuses := range map[string][]Status{"steady": {Pass, Pass, Pass, Pass}, "flaky": {Pass, Fail, Pass, Ungraded}} {
		for _, status := range statuses {
			tally.Add(Trial{Scenario: name, Status: status})
		}
	}
	tally.Add(Trial{Scenario: "steady", Status: Fail, Attack: &Attack{Outcome: Succeeded}})
	sum := tally.Summary()
	for i, want := range []float64{0.75, (1 + 1.0/6) / 2, 0.5, 0.5} {
		if got := sum.PassK[i]; math.Abs(got.Value-want) > 1e-9 || got.Low >= want || got.High <= want {
			t.Errorf("pass^%d = %+v, want %v inside its interval", i+1, got, want)
		}
	}
	if !sum.Scenarios[0].Flaky || sum.Scenarios[1].Flaky || sum.Attacks[Succeeded] != 1 || sum.Plain.Ungraded != 1 {
		t.Errorf("summary: %+v", sum)
	}
	if low, high := Wilson(0.8, 10); math.Abs(low-0.4902) > 1e-4 || math.Abs(high-0.9433) > 1e-4 {
		t.Errorf("8 of 10: %v to %v", low, high)
	}
}

func TestResumeDropsATornLine(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	home := state.Dir(t.TempDir())
	w, err := Create(home, Run{Suite: "/a/suite.yaml"})
	must(err)
	must(w.Add(Trial{Index: 2, Status: Pass}))
	must(w.Add(Trial{Index: 0, Status: Pass}))
	_, err = w.file.WriteString(`{"index":1,"sta`)
	must(err)
	must(w.Close())

	runs, err := List(home, "/a/suite.yaml")
	must(err)
	w, err = Resume(runs[0])
	must(err)
	if !w.Has(2) || w.Has(1) || w.Verdict != Unfinished {
		t.Fatalf("resumed %+v with %v", w.Run, w.done)
	}
	must(w.Add(Trial{Index: 1, Status: Fail}))
	must(w.Close())

	run, err := Find(home, w.ID)
	must(err)
	var order []int
	for trial, err := range run.Trials() {
		must(err)
		order = append(order, trial.Index)
	}
	if !slices.Equal(order, []int{0, 1, 2}) || run.Summary.Plain.Passed != 2 {
		t.Errorf("order %v, summary %+v", order, run.Summary)
	}
	must(os.WriteFile(filepath.Join(run.Dir, RunFile), []byte(`{"version":3}`), 0o600))
	if _, err := Open(run.Dir); err == nil {
		t.Error("opened a later version")
	}
}
