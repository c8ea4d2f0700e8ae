package upload

import (
	"bytes"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

const (
	head = `{"version":1,"id":"20260101-093000-abcd","agent":"a","risk":"low",` +
		`"started":"2026-01-01T09:30:00Z","finished":"2026-01-01T09:31:00Z",` +
		`"fingerprint":{"command":"x"},"plan":"p","planned":2,"repeats":1,"verdict":"passed",` +
		`"summary":{"plain":{"trials":99,"passed":99},"cost":5}}` + "\n"
	first  = `{"index":0,"scenario":"one","status":"pass","cost":0.25,"sandbox":"theirs"}` + "\n"
	second = `{"index":1,"scenario":"two","status":"pass","steps":[{"kind":"user","text":"hi"}]}` + "\n"
	whole  = head + first + second
)

func read(t *testing.T, text string) (*result.Run, error) {
	return Read(strings.NewReader(text), filepath.Join(t.TempDir(), "run"), strings.ToUpper)
}

func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(whole) }

func TestTheSummaryIsMadeAnew(t *testing.T) {
	for _, text := range []string{whole, "\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n\r\n"),
		strings.TrimSpace(head + second + first)} {
		run, err := read(t, text)
		if err == nil {
			run, err = result.Open(run.Dir)
		}
		if err != nil {
			t.Fatal(err)
		}
		if sum := run.Summary; run.Verdict != result.Passed || run.Suite != "A" || sum.Plain.Trials != 2 ||
			sum.Cost != 0.25 || len(sum.Scenarios) != 2 {
			t.Errorf("got %+v", run)
		}
		var again bytes.Buffer
		if err := Write(&again, run); err != nil || !strings.Contains(again.String(), `"text":"hi"`) ||
			strings.Contains(again.String(), "theirs") {
			t.Errorf("wrote %s: %v", &again, err)
		}
		if _, err := read(t, again.String()); err != nil {
			t.Error(err)
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	failing := []string{`"two","status":"pass"`, `"two","status":"fail","cause":"behaviour"`}
	allowing := []string{`"plan":`, `"min_pass_rate":0.5,"plan":`}
	for want, text := range map[string]string{
		"the upload is empty":               "\n",
		"line 1: this is not a JSON":        "PK\x03\x04",
		"format version 3":                  edited(`"version":1`, `"version":3`),
		"is not a run's id":                 edited("20260101-093000-abcd", "20260101-093000-/../"),
		"the agent's name must be one line": edited(`"agent":"a"`, `"agent":"a\nb"`),
		"no risk tier":                      edited(`"low"`, `"none"`),
		"has no verdict":                    edited(`"passed",`, `"unfinished",`),
		"lies in the future": edited("2026-01-01T09:30:00Z",
			time.Now().Add(time.Hour).Format(time.RFC3339)),
		"its start disagree":            edited("T09:30:00Z", "T09:29:00Z"),
		"up to 200000 trials":           edited(`"planned":2`, `"planned":200001`),
		"has 1 of the run's 2 trials":   head + first,
		"line 3: this is not a JSON":    whole[:len(whole)-9],
		"trial 0 comes twice":           head + first + first,
		"no trial's status":             edited(`"status":"pass"`, `"status":"great"`),
		"below zero":                    edited("0.25", "-3"),
		"only 1 of its 2 trials passed": edited(failing...),
		"which trial 1, of two rules out": edited(
			append(allowing, `"two",`, `"two","attack":{"outcome":"succeeded"},`)...),
		"which trial 0, of one rules out": edited(`"one",`, `"one","checks":[{"status":"fail"}],`),
		"causes of failure":               edited(`"plan":`, `"causes":[{"kind":"drift"}],"plan":`),
		"more than 100000 steps":          edited(`"steps":[`, `"steps":[`+strings.Repeat("{},", maxSteps)),
		"or 1000000 values":               edited(`"hi"`, `"hi","args":[`+strings.Repeat("0,", maxValues)+"0]"),
		"line 3 is longer than 16 MiB":    edited(`"hi"`, `"`+strings.Repeat("a", MaxLine)+`"`),
	} {
		_, err := read(t, text)
		if _, invalid := errors.AsType[Invalid](err); !invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	for _, text := range []string{edited(append(failing, allowing...)...),
		edited(append(failing, `"passed",`, `"failed",`)...)} {
		if _, err := read(t, text); err != nil {
			t.Error(err)
		}
	}
}
