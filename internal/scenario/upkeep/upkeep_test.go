package upkeep

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRetireKeepsTheFileAsItWasSaved(t *testing.T) {
	const plain = "# keep me\nversion: 1\ntask: Go.\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	why := scenario.Retired{Reason: "No: \"gone\"\n#2 é", On: scenario.DateOf(time.Now())}
	for name, text := range map[string]string{
		"plain.yaml": plain, "open.yaml": strings.TrimSpace(plain), "windows.yaml": "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"wide.yaml": wide, "object.json": `{"version": 1, "task": "Go."}`,
	} {
		path := filepath.Join(t.TempDir(), name)
		must(t, os.WriteFile(path, []byte(text), 0o644))
		one, err := scenario.LoadScenario(path)
		must(t, err)
		must(t, Retire(one, why))
		one, err = scenario.LoadScenario(path)
		must(t, err)
		after, _ := os.ReadFile(path)
		if *one.Retired != why || !bytes.Contains(after, []byte(text[1:])) || after[0] != text[0] {
			t.Errorf("%s: %+v in %q", name, one.Retired, after)
		}
		if Retire(one, why) == nil {
			t.Errorf("%s was retired twice", name)
		}
	}
}

func TestAnyTaskSurvivesBeingWritten(t *testing.T) {
	pieces := []string{
		"a",
		"No",
		"null",
		"1e3",
		"0x1",
		" ",
		": ",
		" #",
		"-",
		"\n",
		"\t",
		"\"",
		"'",
		"\\",
		"{",
		"]",
		",",
		"é",
		"\x7f",
		"\u0085",
		"\ufeff",
		"\U000e0041",
		"2027-01-01",
		"~",
		"<<",
	}
	random, suite := rand.New(rand.NewPCG(1, 2)), &scenario.Suite{Dir: t.TempDir()}
	for range 300 {
		turns := make([]string, 1+random.IntN(2))
		for i := range turns {
			for range 1 + random.IntN(4) {
				turns[i] += pieces[random.IntN(len(pieces))]
			}
		}
		files, err := Blank(suite, Request{Name: "any", Turns: turns})
		must(t, err)
		must(t, os.WriteFile(files[0].Path, []byte(files[0].Text), 0o644))
		one, err := scenario.LoadScenario(files[0].Path)
		if err != nil || strings.Join(one.Prompts(), "|") != strings.Join(turns, "|") {
			t.Fatalf("%q: %v in\n%s", turns, err, files[0].Text)
		}
	}
}

func TestFlakyIsOneAgentBothPassingAndFailing(t *testing.T) {
	run := func(agent string, passed int) *result.Run {
		return &result.Run{
			Fingerprint: result.Fingerprint{"file": agent},
			Summary: result.Summary{Scenarios: []result.ScenarioSummary{
				{Name: "refund", Totals: result.Totals{Plain: result.Counts{Trials: 1, Passed: passed}}},
			}},
		}
	}
	mended := historiesOf([]*result.Run{run("new", 1), run("old", 0)})
	flaky := historiesOf([]*result.Run{run("new", 1), run("new", 0)})
	if mended["refund"].flaky || !flaky["refund"].flaky || flaky["refund"].last.Passed != 1 {
		t.Errorf("mended %+v, flaky %+v", mended, flaky)
	}
}
