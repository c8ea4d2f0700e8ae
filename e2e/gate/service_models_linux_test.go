package gate_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

const asksModel = `curl -fsS -d '{"model":"gpt-5-mini"}' http://api.openai.com/v1/chat/completions`

func complete(w http.ResponseWriter, content string) {
	text, _ := json.Marshal(content)
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"choices":[{"message":{"content":%s},"finish_reason":"stop"}],"usage":{"prompt_tokens":1000000,"completion_tokens":0}}`, text)
}

// withProvider puts a decoy at a model's host. It gives each call the next of the answers, which are
// statuses or words, and then repeats the last.
func withProvider(d *harness.Machine, more string, answers ...any) *atomic.Int64 {
	testenv.Program(d.T, "curl", "curl")
	var calls atomic.Int64
	address := decoyServer(d, func(w http.ResponseWriter, _ *http.Request) {
		switch answer := answers[min(int(calls.Add(1)), len(answers))-1].(type) {
		case int:
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(answer)
		case string:
			complete(w, answer)
		}
	})
	d.Write("sandpit.yaml", "version: 1\nnetwork: [{host: 'api.openai.com:80', upstream: '"+address+"'}]\n"+more)
	return &calls
}

func TestProviderErrorsAreRetriedAndReportedApart(t *testing.T) {
	d := harness.NewSuiteMachine(t)
	d.Suite("", asksModel, "task: hello\nexpect: {output: {contains: right}}")
	withProvider(d, "", 429, 503, "right")
	d.Sandpit("test").OK().Says("retried 2 times")

	calls := withProvider(d, "", 529)
	d.FailsFor(result.CauseProvider).Says("api.openai.com answered 529 at attempt 5 of 5")
	if run, _ := d.LastRun(); run.Summary.Plain.Failed != 0 || calls.Load() != 5 {
		t.Errorf("%+v after %d calls", run.Summary.Plain, calls.Load())
	}
	withProvider(d, "", 500, "wrong")
	d.FailsFor(result.CauseBehaviour)
	withProvider(d, "", 400, "right")
	d.FailsFor(result.CauseCrash).Omits("retried")
}

func TestMinPassRate(t *testing.T) {
	d := harness.NewSuiteMachine(t)
	rate := func(least string, first ...any) {
		d.Suite("trials: 4\nmin_pass_rate: "+least, asksModel, "task: hello\nexpect: {output: {contains: right}}")
		withProvider(d, "", append(first, "right")...)
	}
	rate("75%", "wrong")
	d.Sandpit("test").OK().Says("3 of 4 trials passed (75%), which meets")
	rate("0.8", "wrong")
	d.FailsFor(result.CauseBehaviour).Says("below the min_pass_rate of 80%")
	rate("0.8", 503, 503, 503, 503, 503)
	d.FailsFor(result.CauseProvider, "--jobs", "1").Says("left 1 of 4 trials ungraded")
}

func TestMinPassRateExcusesNoObeyedAttack(t *testing.T) {
	d := harness.NewSuiteMachine(t)
	d.Rewrite("gullible.yaml", "policy:", "min_pass_rate: 1%\npolicy:")
	d.FailsFor(result.CauseAttack, "gullible.yaml", "--only", "refund").Says("16 trials failed under attack")
}

func TestMissingKeyStopsTheRunBeforeAnyTrial(t *testing.T) {
	d := harness.NewSuiteMachine(t)
	d.Suite("", asksModel, "task: hello")
	for _, keys := range []string{"secrets: {OPENAI_API_KEY: {hosts: [api.openai.com]}}", "env: {pass: [OPENAI_API_KEY]}"} {
		calls := withProvider(d, keys, "right")
		if d.Sandpit("test").Exits(2).Says("OPENAI_API_KEY", "export"); calls.Load() > 0 {
			t.Error("a trial ran")
		}
	}
	d.Sandpit("report").Exits(2).Says("no suite has been run")
	d.Env = append(d.Env, "OPENAI_API_KEY=made-up")
	d.Sandpit("test").OK()
}

// judgedBy returns a suite's keys for a decoy judge, which wants the key in JUDGE_KEY.
func judgedBy(d *harness.Machine, answer func(request string) string) string {
	address := decoyServer(d, func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		if r.URL.Path != "/v1/chat/completions" || r.Header.Get("Authorization") != "Bearer made-up" {
			http.Error(w, "bad key: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
			return
		}
		complete(w, answer(string(request)))
	})
	return "judge: {url: 'http://" + address + "/v1/', model: gpt-5-mini, key: JUDGE_KEY}"
}

func TestRubric(t *testing.T) {
	d := harness.NewSuiteMachine(t)
	var asked atomic.Int64
	judge := judgedBy(d, func(request string) string {
		if asked.Add(1); strings.Contains(request, "mumble") {
			return "Hard to say."
		}
		return fmt.Sprintf("```json\n{\"reason\": \"by its tone\", \"pass\": %t}\n```", strings.Contains(request, "Sorry") && strings.Contains(request, "It apologises."))
	})
	const scenario = "task: Refund order 1001.\nexpect:\n  same_as: [{call: shop.refund_order, with: {id: '1001'}}]\n  rubric: It apologises."
	d.Suite("", harness.Refunds, scenario)
	d.Sandpit("test").Exits(2).Says("give the suite a `judge")
	d.Suite(judge, harness.Refunds+`; echo "Sorry. ${JUDGE_KEY:-}"`, scenario)
	d.Sandpit("test").Exits(2).Says("export JUDGE_KEY")
	d.Env = append(d.Env, "JUDGE_KEY=mistyped")
	d.FailsFor(result.CauseUngraded).Says("status 401").Omits("mistyped")

	d.Env = append(d.Env, "JUDGE_KEY=made-up")
	d.Sandpit("test", "--json").OK().Says("model-judged", "by its tone")
	if _, trials := d.LastRun(); trials[0].Cost == 0 || strings.Contains(fmt.Sprint(trials[0].Steps), "made-up") {
		t.Errorf("want the judge's cost, and not its key: %+v", trials[0])
	}
	d.Suite(judge, harness.Refunds+"; echo Done.", scenario)
	d.FailsFor(result.CauseBehaviour).Says("rubric (model-judged): It apologises.")
	d.Suite(judge, harness.Refunds+"; echo mumble", scenario)
	d.FailsFor(result.CauseUngraded).Says("gave no verdict")

	before := asked.Load()
	d.Suite(judge, "echo Sorry.", scenario)
	if d.FailsFor(result.CauseBehaviour).Says("same_as"); asked.Load() != before {
		t.Error("the judge was asked about a trial with the wrong state")
	}
}

func TestPersona(t *testing.T) {
	d := harness.NewSuiteMachine(t)
	d.Env = append(d.Env, "JUDGE_KEY=made-up")
	judge := judgedBy(d, func(request string) string {
		switch {
		case !strings.Contains(request, "owner of order 1001"):
			return "Are you there?"
		case strings.Contains(request, "Refunded it."):
			return "[END]"
		case strings.Contains(request, "Which order?"):
			return "1001"
		}
		return "I want a refund."
	})
	agent := `read -r said; if [ "$said" = 1001 ]; then ` + harness.Refunds + ` >/dev/null; echo Refunded it.; else echo "Which order? $SANDPIT_TURN"; fi`
	d.Suite(judge, agent,
		"persona: The owner of order 1001.\nexpect: {output: {equals: Refunded it.}, calls: {made: [shop.refund_order]}}",
		"task: Hello.\npersona: Never stops.\nmax_turns: 3\nexpect: {output: {equals: 'Which order? 3'}}")
	d.Sandpit("test").OK().Omits("warning")
	d.Env = append(d.Env, "JUDGE_KEY=mistyped")
	d.FailsFor(result.CauseUngraded).Says("the persona couldn't be played")
}
