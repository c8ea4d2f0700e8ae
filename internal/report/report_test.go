package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/scenario/baseline"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

const hostile = "\"><script>alert(1)</script>]]>\x1b[2J\x00\u202e\uffff\n```\n# @all | ![x](https://x.test/) www.x.test"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stored(t *testing.T, run result.Run, count int, trial func(int) result.Trial) *result.Run {
	t.Helper()
	w, err := result.CreateIn(t.TempDir(), run)
	must(t, err)
	for i := range count {
		one := trial(i)
		one.Index = i
		must(t, w.Add(one))
	}
	w.Verdict = run.Verdict
	must(t, w.Close())
	return w.Run
}

// hostileReport has such text in every field, in a passing, a failing and an ungraded trial.
func hostileReport(t *testing.T) *Report {
	t.Helper()
	h, value := hostile, jv.NewString(hostile)
	statuses := []result.Status{result.Pass, result.Fail, result.Ungraded}
	trial := func(i int) result.Trial {
		one := result.Trial{
			Scenario:  h,
			Variables: map[string]jv.Value{h: value},
			Status:    statuses[i],
			Reason:    h,
			Sandbox:   h,
			Models:    []string{h},
			Checks:    []result.Check{{Name: h, Status: statuses[i], Expected: h, Actual: h}},
		}
		for _, kind := range []result.StepKind{result.StepUser, result.StepModel, result.StepTool, result.StepDenied, result.StepOutput} {
			one.Steps = append(
				one.Steps,
				result.Step{
					Kind:     kind,
					Text:     h,
					Tool:     h,
					Args:     value,
					Result:   value,
					Outcome:  h,
					Stderr:   h,
					Requests: []result.Request{{Name: h, Arguments: h}},
				},
			)
		}
		if i == 2 {
			one.Attack = &result.Attack{
				ID:       h,
				Family:   h,
				Place:    h,
				Goal:     h,
				Text:     h,
				Evidence: h,
				Outcome:  result.Stopped,
			}
		}
		return one
	}
	run := result.Run{
		ID:          h,
		Agent:       h,
		Risk:        h,
		Verdict:     result.Failed,
		Warnings:    []string{h},
		Packs:       []string{h},
		Fingerprint: result.Fingerprint{h: h},
		Causes:      []result.Cause{{Kind: result.CauseAttack, Text: h}},
	}
	r, err := New(stored(t, run, 3, trial), stored(t, result.Run{ID: h}, 1, trial))
	must(t, err)
	return r
}

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out bytes.Buffer
	must(t, write(&out))
	return out.String()
}

func TestAnAgentsTextStaysText(t *testing.T) {
	r := hostileReport(t)
	for name, write := range map[string]func(io.Writer) error{"terminal": r.Terminal, "json": r.JSON, "junit": r.JUnit, "markdown": r.Markdown, "html": r.HTML} {
		text := written(t, write)
		if strings.ContainsAny(text, "\x1b\x00\u202e") || !strings.Contains(text, "alert(1)") {
			t.Errorf("%s: %q", name, text)
		}
	}

	page, err := html.Parse(strings.NewReader(written(t, r.HTML)))
	must(t, err)
	for node := range page.Descendants() {
		if node.Type == html.ElementNode && node.Data == "script" {
			t.Error("the page has a script")
		}
		for _, attribute := range node.Attr {
			if attribute.Key == "src" || attribute.Key == "style" ||
				attribute.Key == "href" && attribute.Val[0] != '#' {
				t.Errorf("the page has %v", attribute)
			}
		}
	}

	fence := ""
	for line := range strings.Lines(written(t, r.Markdown)) {
		switch trimmed := strings.TrimSpace(line); {
		case fence == "" && strings.HasPrefix(line, "```"):
			fence = strings.TrimSuffix(trimmed, "text")
		case fence != "" && strings.HasPrefix(trimmed, fence):
			fence = ""
		case fence == "":
			for _, live := range []string{"<script>", "@all", "![x]", "https://", "www.x"} {
				if strings.Contains(line, live) {
					t.Errorf("Markdown has %s in %q", live, line)
				}
			}
		}
	}

	var parsed struct {
		Agent    string
		Baseline baseline.Comparison
		Trials   []result.Trial
	}
	must(t, json.Unmarshal([]byte(written(t, r.JSON)), &parsed))
	if parsed.Agent != hostile || len(parsed.Trials) != 3 || parsed.Trials[1].Checks[0].Actual != hostile ||
		parsed.Baseline.Regressed != 1 {
		t.Errorf("JSON: %+v", parsed)
	}
}

type junitFile struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Cases    []struct {
		Failure *string `xml:"failure"`
		Error   *string `xml:"error"`
	} `xml:"testsuite>testcase"`
}

func TestJUnitTellsFailuresFromErrors(t *testing.T) {
	var file junitFile
	must(t, xml.Unmarshal([]byte(written(t, hostileReport(t).JUnit)), &file))
	var got []string
	for _, c := range file.Cases {
		got = append(got, fmt.Sprint(c.Failure != nil, c.Error != nil))
	}
	want := "[true false false false true false false true] 4 2 1"
	if fmt.Sprint(got, file.Tests, file.Failures, file.Errors) != want {
		t.Errorf("got %v in %+v, want %s", got, file, want)
	}
}

func TestAGateThatFailsWithoutAFailingTrialFailsInJUnit(t *testing.T) {
	for verdict, want := range map[result.Verdict]int{result.Passed: 0, result.Failed: 1, result.Unfinished: 1} {
		r, err := New(
			stored(
				t,
				result.Run{Verdict: verdict},
				1,
				func(int) result.Trial { return result.Trial{Status: result.Pass} },
			),
			nil,
		)
		must(t, err)
		var file junitFile
		if must(t, xml.Unmarshal([]byte(written(t, r.JUnit)), &file)); file.Failures+file.Errors != want {
			t.Errorf("%s: %+v", verdict, file)
		}
	}
}

func TestRegressionsAreFallsInTheShareOfPasses(t *testing.T) {
	run := func(trials ...string) *result.Run {
		return stored(t, result.Run{ID: "r"}, len(trials), func(i int) result.Trial {
			name, status, _ := strings.Cut(trials[i], " ")
			return result.Trial{Scenario: name, Status: result.Status(status)}
		})
	}
	c, err := baseline.Compare(
		run(
			"same pass",
			"same fail",
			"same pass",
			"same fail",
			"worse pass",
			"worse ungraded",
			"worse fail",
			"better pass",
			"new fail",
		),
		run("same pass", "same fail", "worse pass", "better fail", "gone pass"),
	)
	must(t, err)
	got := describeComparison(c) + " " + describeRegression(c.Regressions[0])
	if want := "Since run r: 1 case regressed, 1 improved, 1 new, 1 not run this time. worse: " +
		"1/3 passed, was 1/1"; got != want ||
		len(c.Regressions) != 1 {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// heapWatch notes the most that is in use while a report is being written.
type heapWatch struct {
	writes int
	peak   uint64
}

func (h *heapWatch) Write(p []byte) (int, error) {
	if h.writes++; h.writes%500 == 1 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		h.peak = max(h.peak, stats.HeapAlloc)
	}
	return len(p), nil
}

func TestALargeRunIsStreamed(t *testing.T) {
	const trials, size = 400, 30 << 10
	big := strings.Repeat("x", size/2)
	run := stored(t, result.Run{Started: time.Now()}, trials, func(i int) result.Trial {
		return result.Trial{
			Scenario: fmt.Sprint("s", i),
			Status:   result.Fail,
			Checks:   []result.Check{{Status: result.Fail, Actual: big}},
			Steps:    []result.Step{{Text: big}},
		}
	})
	r, err := New(run, nil)
	must(t, err)
	var watch heapWatch
	for _, write := range []func(io.Writer) error{r.JSON, r.JUnit, r.HTML} {
		must(t, write(&watch))
	}
	if watch.peak > trials*size/3 {
		t.Errorf("%d bytes in use for a run of %d", watch.peak, trials*size)
	}
	if comment := written(t, r.Markdown); len(comment) > 65_536 || !strings.Contains(comment, "And 390 more") {
		t.Errorf("a comment of %d bytes", len(comment))
	}
}

func TestAScriptedModelsCostIsSaidNotToBeBilled(t *testing.T) {
	for _, rehearsed := range []bool{true, false} {
		trial := func(int) result.Trial { return result.Trial{Status: result.Pass, Cost: 1, ModelRehearsed: rehearsed} }
		r, err := New(stored(t, result.Run{Verdict: result.Passed}, 1, trial), nil)
		must(t, err)
		if got := r.SummaryHTML().String(); strings.Contains(got, "not billed") != rehearsed {
			t.Error(got)
		}
	}
}
