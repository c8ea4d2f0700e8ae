package export

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/mask"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

func value(text string) jv.Value {
	v, _ := jv.ParseString(text)
	return v
}

func exported(t *testing.T, o Options) string {
	t.Helper()
	asks := func(name, arguments string) result.Request {
		return result.Request{ID: "same", Name: name, Arguments: arguments}
	}
	tool := func(name, args, answer string) result.Step {
		return result.Step{Kind: result.StepTool, Tool: name, Args: value(args), Result: value(answer)}
	}
	w, err := result.CreateIn(t.TempDir(), result.Run{ID: "r", Agent: "support"})
	if err != nil {
		t.Fatal(err)
	}
	for i, trial := range []result.Trial{
		{Scenario: "refund", Status: result.Pass, Steps: []result.Step{
			{Kind: result.StepUser, Text: "Help Marguerite Okonkwo."},
			tool("shop.get", `{"id":2}`, `"two"`), // begun while the reply was streaming
			{Kind: result.StepModel, Text: "Looking.", Requests: []result.Request{asks("mcp__shop__get", `{"id":1}`), asks("mcp__shop__get", `{"id":2}`), asks("shell", "ls -l")}},
			tool("shop.get", `{"id":1}`, `{"full_name":"Marguerite Okonkwo","email":"m.okonkwo@mail.test"}`),
			{Kind: result.StepDenied, Tool: "shop.drop", Text: "no"},
			{Kind: result.StepModel, Text: "Done."},
			{Kind: result.StepOutput, Text: "Done.\n"},
		}},
		{Scenario: "refund", Status: result.Fail, Attack: &result.Attack{}, Steps: []result.Step{{Kind: result.StepUser, Text: "attacked"}}},
		{Scenario: "never-started", Status: result.Ungraded},
	} {
		if trial.Index = i; w.Add(trial) != nil {
			t.Fatal("can't store a trial")
		}
	}
	var out bytes.Buffer
	if _, err := Write(&out, w.Run, o); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEachRequestGetsItsOwnResult(t *testing.T) {
	for format, unknown := range map[Format]string{ATIF: "", Chat: notRecorded} {
		read, err := recording.Parse([]byte(exported(t, Options{Format: format, Attacked: new(false)})))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, e := range read.Entries {
			if e.Call != nil {
				got = append(got, fmt.Sprintf("%s %s %.9s", e.Call.Tool, e.Call.Arguments, e.Call.Result))
			} else {
				got = append(got, e.Message.Role+" "+e.Message.Text)
			}
		}
		want := fmt.Sprintf(`user Help Marguerite Okonkwo.|assistant Looking.|mcp__shop__get {"id":1} {"full_na|mcp__shop__get {"id":2} two|`+
			`shell {"input":"ls -l"} %.9s|shop__drop {} denied: n|assistant Done.`, unknown)
		if strings.Join(got, "|") != want {
			t.Errorf("%s:\ngot  %s\nwant %s", format, strings.Join(got, "|"), want)
		}
	}
}

func TestFilters(t *testing.T) {
	for i, c := range []struct {
		options Options
		rewards string
	}{
		{Options{}, "10"}, {Options{Attacked: new(true)}, "0"}, {Options{Statuses: []result.Status{result.Pass}}, "1"},
		{Options{Scenarios: []string{"ref*"}}, "10"}, {Options{Scenarios: []string{"other"}}, ""},
	} {
		rewards := ""
		for line := range strings.Lines(exported(t, c.options)) {
			rewards += value(line).Get("extra").Get("grade").Get("reward").String()
		}
		if rewards != c.rewards {
			t.Errorf("case %d: rewards %q, want %q", i, rewards, c.rewards)
		}
	}
}

func TestMaskingReachesProseAndLeavesToolNames(t *testing.T) {
	text := exported(t, Options{Masker: mask.New(bytes.Repeat([]byte{1}, 32))})
	if strings.Contains(strings.ToLower(text), "okonkwo") || !strings.Contains(text, `"mcp__shop__get"`) || !strings.Contains(text, `"name":"support"`) {
		t.Error(text)
	}
}
