package drift

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

func TestAFailureStandsUntilItsOwnKindClearsIt(t *testing.T) {
	clean, own, bad := Count{1, 1, 0, 0}, Count{1, 1, 1, 0}, Count{3, 1, 0, 0}
	on := func(day int) sim.Time { return sim.Time{Time: time.Date(2026, 3, day, 0, 0, 0, 0, time.UTC)} }
	for name, c := range map[string]struct {
		failed  string
		later   Check
		cleared bool
	}{
		"a later recording":      {"get", Check{Kind: Recording, Recorded: on(3), Tools: map[string]Count{"get": clean}}, true},
		"one without times":      {"get", Check{Kind: Recording, Tools: map[string]Count{"get": clean}}, true},
		"an earlier recording":   {"get", Check{Kind: Recording, Recorded: on(1), Tools: map[string]Count{"get": clean}}, false},
		"another tool":           {"get", Check{Kind: Recording, Hash: "edited", Tools: map[string]Count{"put": clean}}, false},
		"a description":          {"get", Check{Kind: Description, Hash: "edited", Tools: map[string]Count{"get": clean}}, false},
		"the live service":       {"get", Check{Kind: Live, Tools: map[string]Count{"get": clean}}, false},
		"its own source":         {"get", Check{Kind: Recording, Tools: map[string]Count{"get": own}}, false},
		"the same source again":  {"get", Check{Kind: Recording, Source: "first", Tools: map[string]Count{"get": own}}, true},
		"a route still lacking":  {Unsimulated, Check{Kind: Recording, Tools: map[string]Count{"get": clean}}, false},
		"a route added":          {Unsimulated, Check{Kind: Recording, Source: "first", Tools: map[string]Count{"get": clean}}, true},
		"a version not seen":     {APIVersion, Check{Kind: Recording, Hash: "edited", Tools: map[string]Count{"get": clean}}, false},
		"a version back in step": {APIVersion, Check{Kind: Recording, Tools: map[string]Count{APIVersion: clean}}, true},
	} {
		simulator := &sim.Simulator{
			Dir:        t.TempDir(),
			Definition: sim.Definition{Tools: map[string]*sim.Tool{"get": {}, "put": {}}},
		}
		if _, err := Save(
			simulator,
			Check{Kind: Recording, Source: "first", Recorded: on(2), Tools: map[string]Count{c.failed: bad}},
		); err != nil {
			t.Fatal(err)
		}
		simulator.Hash, c.later.Source = c.later.Hash, cmp.Or(c.later.Source, "second")
		if e, err := Save(simulator, c.later); err != nil || (e.Failure() == nil) != c.cleared {
			t.Errorf("%s: %+v, %v", name, e, err)
		}
	}
}

func TestARecordingOfErrorsAloneClearsNoFailure(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		return path
	}
	write(sim.FileName, `{version: 1, name: a, seed: data, errors: {default: {body: {}}},
  tools: {get: {http: "GET /{id}", get: items}}}`)
	if err := os.Mkdir(filepath.Join(dir, "data"), 0o755); err != nil {
		t.Fatal(err)
	}
	write("data/items.json", `[{"id":"1"}]`)
	simulator, err := sim.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		id, body         string
		status           int
		differs, drifted bool
	}{{"1", `{"key":1}`, 200, true, true}, {"2", `{}`, 404, false, true}, {"1", `{"id":"1"}`, 200, false, false}} {
		const text = `{"format":"sandpit-recording","version":1}
{"http":{"method":"GET","url":"http://a.example/%s","status":%d,"response":{"text":%q}}}`
		against := write("real.jsonl", fmt.Sprintf(text, c.id, c.status, c.body))
		report, err := Compare(t.Context(), simulator, against, Options{})
		if err != nil {
			t.Fatal(err)
		}
		e, err := Save(simulator, report.Check(simulator))
		if err != nil || report.Drifted != c.differs || e.Drifted != c.drifted {
			t.Errorf("%+v: %+v, %v", c, e, err)
		}
	}
}

func TestVersion1Opens(t *testing.T) {
	simulator := &sim.Simulator{Dir: t.TempDir(), Definition: sim.Definition{Tools: map[string]*sim.Tool{"get": {}}}}
	load := func(counts string) Evidence {
		text := `{"version": 1, "hash": "", "time": "2026-12-01T09:00:00Z", "against": "real.har", ` + counts + `}`
		err := os.WriteFile(filepath.Join(simulator.Dir, CheckFileName), []byte(text), 0o644)
		e, failure := Load(simulator)
		if err != nil || failure != nil {
			t.Fatal(err, failure)
		}
		return e
	}
	e := load(`"calls": 7, "matching": 7, "drifted": false`)
	if e.Failure() != nil || e.Vouching(simulator, "") != nil {
		t.Errorf("a pass that names no tool: %+v", e)
	}
	for against, cleared := range map[string]bool{"one-call.har": false, "real.har": true} {
		e = load(`"calls": 156, "matching": 3, "drifted": true`)
		if e.Failure() == nil || e.Failure().Total().Matching != 3 {
			t.Errorf("a failure: %+v", e)
		}
		e, err := Save(
			simulator,
			Check{Kind: Recording, Against: against, Source: "a", Tools: map[string]Count{"get": {1, 1, 0, 0}}},
		)
		if err != nil || (e.Failure() == nil) != cleared {
			t.Errorf("after %s: %+v, %v", against, e, err)
		}
	}
}

func TestCountsThatDontAddUpAreRefused(t *testing.T) {
	const file = `{"version": 2, "drifted": true, "checks": [{"kind": %s, "tools": {"get": {%s}}}]}`
	for _, c := range []struct {
		kind, counts string
		opens        bool
	}{
		{`"live"`, `"calls": 2, "matching": 1`, true},
		{`"Live"`, `"calls": 2, "matching": 1`, false},
		{`"live"`, `"calls": null, "matching": 0`, false},
		{`"live"`, `"calls": 2, "matching": 3`, false},
		{`"live"`, `"calls": 2, "matching": 1, "own": -1`, false},
		{`"live"`, `"calls": 2, "matching": 2`, false},
	} {
		simulator := &sim.Simulator{Dir: t.TempDir()}
		text := fmt.Appendf(nil, file, c.kind, c.counts)
		if err := os.WriteFile(filepath.Join(simulator.Dir, CheckFileName), text, 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(simulator); (err == nil) != c.opens {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(`{"version":2,"checks":[{"kind":"live","tools":{"a":{"calls":1}}},{"kind":"recording"}]}`)
	f.Add(`{"version":1,"calls":2,"drifted":true}`)
	f.Fuzz(func(t *testing.T, text string) {
		simulator := &sim.Simulator{Dir: t.TempDir()}
		if err := os.WriteFile(filepath.Join(simulator.Dir, CheckFileName), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		e, err := Save(simulator, Check{Kind: Live, Tools: map[string]Count{"a": {Calls: 1}}})
		if err == nil && e.Failure() == nil {
			t.Error("a new failure is lost")
		}
	})
}
