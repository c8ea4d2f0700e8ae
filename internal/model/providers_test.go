package model

import (
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/model/wire"
	"github.com/sandpit-project/sandpit/internal/policy"
)

func whole(body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		fmt.Fprint(w, body)
	}
}

func framed(api API, events ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		WriteFrames(w, api, jsonvalue.Fill("["+strings.Join(events, ",")+"]").Items())
	}
}

// Each reply counts 1,000 tokens in and 100 out.
const (
	messageStart = `{"type":"message_start","message":{"model":"%s","usage":{"input_tokens":1000,"output_tokens":1}}}`
	messageEnd   = `{"type":"message_delta","usage":{"output_tokens":100}}`
	chatReply    = `{"model":"%s","choices":[{"message":{}}],"usage":{"prompt_tokens":1000,"completion_tokens":100%s}}`
	geminiReply  = `{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":1000,"candidatesTokenCount":100}}`
	bedrockHost  = "https://bedrock-runtime.us-east-1.amazonaws.com"
)

func TestALimitHoldsAtEveryProvider(t *testing.T) {
	opus := []string{fmt.Sprintf(messageStart, "claude-opus-5-5"), messageEnd}
	responses := func(more string) http.Handler {
		return streaming(`{"response":{"status":"completed",` + more + `"usage":{"input_tokens":1000,"output_tokens":100}}}`)
	}
	for _, c := range []struct {
		url, model string
		reply      http.Handler
		// in and out are the list prices, in dollars per million tokens.
		in, out float64
	}{
		{"https://chatgpt.com/backend-api/codex/responses", "gpt-6.3-astra", responses(""), 8, 40},
		{"https://api.openai.com/v1/responses", "gpt-5.5", responses(`"service_tier":"priority",`), 12.5, 75},
		{"https://api.openai.com/v1/responses", "gpt-5.5", responses(`"output":[{"type":"web_search_call"}],`), 15, 30},
		{"https://api.openai.com/v1/embeddings", "text-embedding-3-small", whole(`{"usage":{"prompt_tokens":1000}}`), 0.02, 0},
		{"https://cloudcode-pa.googleapis.com/v1internal:streamGenerateContent?alt=sse", "gemini-3.1-pro-preview",
			streaming(`{"response":` + geminiReply + `}`), 2, 12},
		{"https://cloudcode-pa.googleapis.com/v1internal:generateContent", "gemini-3.5-flash-lite",
			whole(`{"response":` + geminiReply + `}`), 0.3, 2.5},
		{"https://a.services.ai.azure.com/anthropic/v1/messages", "claude-opus-5-5", streaming(opus...), 4, 20},
		{"https://a.services.ai.azure.com/anthropic/v1/messages", "our-big-one", streaming(opus...), 4, 20},
		{"https://a.services.ai.azure.com/models/chat/completions", "gpt-4o", whole(fmt.Sprintf(chatReply, "gpt-4o", "")), 2.5, 10},
		{"https://a.openai.azure.com/openai/deployments/prod/chat/completions", "",
			whole(fmt.Sprintf(chatReply, "gpt-4o-2024-08-06", "")), 2.5, 10},
		{"https://a.openai.azure.com/openai/deployments/gpt-4o/chat/completions", "",
			whole(fmt.Sprintf(chatReply, "gpt-4o-mini", "")), 0.15, 0.6},
		{"https://a.cognitiveservices.azure.com/openai/responses", "prod", responses(`"model":"gpt-5.5",`), 5, 30},
		{bedrockHost + "/model/global.anthropic.claude-opus-5-5/invoke-with-response-stream", "", framed(Messages, opus...), 4, 20},
		{bedrockHost + "/model/us.anthropic.claude-opus-5-5/invoke-with-response-stream", "", framed(Messages, opus...), 4.4, 22},
		{bedrockHost + "/model/us.anthropic.claude-haiku-4-5-20251001-v1%3A0/invoke", "",
			whole(`{"type":"message","usage":{"input_tokens":1000,"output_tokens":100}}`), 1.1, 5.5},
		{bedrockHost + "/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Aapplication-inference-profile%2Fx/invoke-with-response-stream",
			"", framed(Messages, opus...), 4.4, 22},
		{bedrockHost + "/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Ainference-profile%2Fglobal.anthropic.claude-opus-5-5/converse-stream",
			"", framed(Converse, `{"metadata":{"usage":{"inputTokens":1000,"outputTokens":100}}}`), 4, 20},
		{bedrockHost + "/model/amazon.nova-pro-v1:0/converse", "", whole(`{"usage":{"inputTokens":1000,"outputTokens":100}}`), 0.8, 3.2},
		{bedrockHost + "/model/amazon.nova-pro-v1:0/invoke", "",
			whole(`{}`, "X-Amzn-Bedrock-Input-Token-Count", "1000", "X-Amzn-Bedrock-Output-Token-Count", "100"), 0.8, 3.2},
		{bedrockHost + "/model/amazon.nova-pro-v1:0/invoke-with-response-stream", "",
			framed(Messages, `{"amazon-bedrock-invocationMetrics":{"inputTokenCount":1000,"outputTokenCount":100}}`), 0.8, 3.2},
		{"https://bedrock-mantle.us-east-1.api.aws/openai/v1/responses", "openai.gpt-6.3-astra", responses(""), 8.8, 44},
		{"https://us-east5-aiplatform.googleapis.com/v1/projects/p/publishers/anthropic/models/claude-opus-5-5:streamRawPredict",
			"claude-3-haiku", streaming(opus...), 4.4, 22},
		{"https://aiplatform.googleapis.com/v1/publishers/anthropic/models/claude-opus-5-5:streamRawPredict", "", streaming(opus...), 4, 20},
		{"https://us-east5-aiplatform.googleapis.com/v1/publishers/anthropic/models/claude-sonnet-4@20250514:rawPredict", "",
			whole(`{"type":"message","usage":{"input_tokens":1000,"output_tokens":100}}`), 3, 15},
		{bedrockHost + "/model/us.anthropic.claude-opus-5-6/invoke-with-response-stream", "", framed(Messages, opus...), 4.4, 22},
		{bedrockHost + "/model/global.anthropic.claude-opus-5-6/invoke-with-response-stream", "", framed(Messages, opus...), 4, 20},
		{"https://api.anthropic.com/v1/messages", "claude-opus-5-5",
			whole(`{"type":"message","usage":{"input_tokens":1000,"output_tokens":100,"inference_geo":"us"}}`), 4.4, 22},
		{"https://aiplatform.eu.rep.googleapis.com/v1/publishers/anthropic/models/claude-haiku-4-5@20251001:rawPredict", "",
			whole(`{"type":"message","usage":{"input_tokens":1000,"output_tokens":100}}`), 1.1, 5.5},
		{"https://openrouter.ai/api/v1/chat/completions", "anthropic/claude-opus-5.5", whole(fmt.Sprintf(chatReply, "", "")), 4, 20},
		{"https://openrouter.ai/api/v1/chat/completions", "openai/gpt-4o:nitro", whole(fmt.Sprintf(chatReply, "", `,"cost":0.007`)), 7, 0},
		{"https://llm.example/v1/chat/completions", "openai/gpt-4o", whole(fmt.Sprintf(chatReply, "", `,"cost":0`)), 2.5, 10},
		{"https://llm.example/bedrock/model/us.anthropic.claude-opus-5-5/invoke-with-response-stream", "", framed(Messages, opus...), 4, 20},
	} {
		var calls []Call
		m := Meter{Budgets: []*Budget{NewBudget(0.00001, 0)}, Report: func(call Call) { calls = append(calls, call) }}
		wrap := m.WrapOther
		if IsHost(strings.Split(c.url, "/")[2]) {
			wrap = m.Wrap
		}
		handler, body := wrap(c.reply), `{"model":"`+c.model+`"}`
		post(handler, c.url, body)
		refusal := post(handler, c.url, body)
		if want := (1000*c.in + 100*c.out) / 1e6; len(calls) != 2 || calls[0].Cost == nil || math.Abs(calls[0].Charged-want) > 1e-9 {
			t.Errorf("%s %s: got %+v, want $%g", c.url, c.model, calls, want)
		} else if refusal.Code != 400 || !strings.Contains(refusal.Body.String(), "is reached") {
			t.Errorf("%s: the second call got %s", c.url, refusal.Body)
		}
	}
}

func TestWhatHasNoExactPriceIsChargedHigh(t *testing.T) {
	var call Call
	m := Meter{Budgets: []*Budget{NewBudget(100, 0)}, Report: func(c Call) { call = c }}
	deployment, url := m.Wrap(whole(fmt.Sprintf(chatReply, "unheard-of", ""))), "https://a.openai.azure.com/openai/deployments/x/chat/completions"
	if post(deployment, url, "{}"); call.Cost != nil || call.Charged < 0.2 {
		t.Errorf("an unknown deployment: %+v", call)
	}
	if post(deployment, url, "{}"); !strings.Contains(call.Refused, `the price of "x" is unknown`) {
		t.Errorf("the next call to it: %+v", call)
	}
	fast := streaming(fmt.Sprintf(messageStart, ""), messageEnd)
	if post(m.Wrap(fast), "/v1/messages", `{"model":"claude-opus-5-5","speed":"fast"}`); call.Cost != nil || call.Charged < 0.03 {
		t.Errorf("a faster tier: %+v", call)
	}
	broken := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", wire.FramesType)
		fmt.Fprint(w, "\x00\x00\x00\x10 not a frame at all")
	}
	if post(m.Wrap(http.HandlerFunc(broken)), bedrockHost+"/model/amazon.nova-pro-v1:0/converse-stream", "{}"); !call.Incomplete || call.Charged < 0.4 {
		t.Errorf("a damaged stream: %+v", call)
	}
}

var echo = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, r.URL.EscapedPath(), " ")
	_, _ = io.Copy(w, r.Body)
})

func TestASwapHoldsHoweverAProviderSpellsTheModel(t *testing.T) {
	m := Meter{Swap: map[string]string{"claude-opus-5-5": "claude-haiku-5-5", "big": "small", "claude-sonnet-4-5": "amazon.nova-pro-v1:0"}}
	for _, c := range []struct{ url, body, want string }{
		{"/v1/messages", `{"model":"claude-opus-5-5-20261001"}`, `/v1/messages {"model":"claude-haiku-5-5"}`},
		{"/v1/messages", `{"model":"claude-opus-5"}`, `/v1/messages {"model":"claude-opus-5"}`},
		{"/v1/messages", `{"model":"big","model":"other"}`, `/v1/messages {"model":"other"}`},
		{"/v1/messages", `{"model":"a","fallbacks":[{"model":"big"}]}`, `/v1/messages {"model":"a","fallbacks":[{"model":"small"}]}`},
		{"/chat/completions", `{"model":"anthropic/claude-opus-5.5","models":["big"]}`,
			`/chat/completions {"model":"anthropic/claude-haiku-5-5","models":["small"]}`},
		{"/model/eu.anthropic.claude-opus-5-5/invoke", `{}`, `/model/eu.anthropic.claude-haiku-5-5/invoke {}`},
		{"/model/us.anthropic.claude-sonnet-4-5-20250929-v1%3A0/converse", `{}`, `/model/amazon.nova-pro-v1:0/converse {}`},
		{"/v1/models/claude-opus-5-5@default:rawPredict", `{}`, `/v1/models/claude-haiku-5-5:rawPredict {}`},
		{"/openai/deployments/big/chat/completions", `{"model":"x"}`, `/openai/deployments/small/chat/completions {"model":"small"}`},
		{"/v1internal:generateContent", `{"model":"big","request":{}}`, `/v1internal:generateContent {"model":"small","request":{}}`},
	} {
		if got := post(m.Wrap(echo), c.url, c.body).Body.String(); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
	m.Swap = map[string]string{"*": "small"}
	if got := post(m.Wrap(echo), "/v1/embeddings", `{"model":"e"}`).Body.String(); !strings.Contains(got, `"e"`) {
		t.Errorf("embeddings: got %s", got)
	}
}

func TestWhatLooksLikeAModelCallIsRefusedIfItCannotBeMetered(t *testing.T) {
	for _, m := range []Meter{{Budgets: []*Budget{NewBudget(1, 0)}}, {Swap: map[string]string{"a": "b"}}} {
		for _, c := range []struct {
			path, body string
			refused    bool
		}{
			{"/api/chat", `{"model":"a","messages":[]}`, true},
			{"/api/generate", "\n" + `{"model":"a","prompt":"hi"}`, true},
			{"/v2/chat", `{"model":"a","messages":[]}`, true},
			{"/messages", `{"model":"a","context":{"messages":[]}}`, true},
			{"/serving-endpoints/x/invocations", `{"messages":[],"max_tokens":9}`, true},
			{"/v1/messages/batches", `{"requests":[]}`, true},
			{"/v1/audio/transcriptions", "--boundary", true},
			{"/cars", `{"model":"T","year":1908}`, false},
			{"/chat", `{"messages":["hi"]}`, false},
			{"/upload", "{ not JSON", false},
			{"/upload", strings.Repeat("\x00", 100), false},
			{"/v1/messages/count_tokens", `{"model":"a","messages":[]}`, false},
		} {
			got := post(m.WrapOther(echo), c.path, c.body).Body.String()
			if refused := strings.Contains(got, "can't be metered"); refused != c.refused || !refused && got != c.path+" "+c.body {
				t.Errorf("%s under %s: got %s", c.path, m.constraint(), got)
			}
		}
		for path, free := range map[string]bool{
			"/v1internal:loadCodeAssist": true, "/model/m/count-tokens": true, "/v1/models/count-tokens:rawPredict": true,
			"/v1internal:completeCode": false, "/backend-api/conversation": false, "/v1/batches": false,
		} {
			if w := post(m.Wrap(echo), path, "{}"); (w.Code == 200) != free {
				t.Errorf("%s under %s: got %s", path, m.constraint(), w.Body)
			}
		}
	}
}

func TestAPromptIsSeenHoweverItIsSent(t *testing.T) {
	const prompt = `{"model":"m","prompt":"hi"}`
	var packed strings.Builder
	packer := gzip.NewWriter(&packed)
	fmt.Fprint(packer, prompt)
	packer.Close()
	for _, c := range []struct {
		path, body, kind, encoding string
		want                       int
	}{
		{"/api/generate", prompt, "", "", 400},
		{"/v1/completions", prompt, "text/plain;charset=UTF-8", "", 400},
		{"/v1/completions", packed.String(), "", "gzip", 400},
		{"/v1/completions;/count_tokens", prompt, "application/json", "", 400},
		{"/v2/rerank", `{"model":"m","documents":["a"]}`, "application/json", "", 400},
		{"/v1/models/m:embedContent", `{"content":{}}`, "application/json", "", 400},
		{"/orders", `{"item":1}`, "", "", 200},
		{"/upload", "plain text", "", "", 200},
		{"/git-upload-pack", packed.String(), "application/x-git-upload-pack-request", "gzip", 200},
	} {
		r := httptest.NewRequest(http.MethodPost, "https://llm.example"+c.path, strings.NewReader(c.body))
		r.ContentLength, r.Header = -1, http.Header{"Content-Type": {c.kind}, "Content-Encoding": {c.encoding}}
		w, m := httptest.NewRecorder(), Meter{Budgets: []*Budget{NewBudget(1, 0)}}
		m.WrapOther(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })).ServeHTTP(w, r)
		if w.Code != c.want || w.Code == 200 && w.Body.String() != c.body {
			t.Errorf("%+v: got %d %s", c, w.Code, w.Body)
		}
	}
}

func TestAGivenPriceHoldsForADeployment(t *testing.T) {
	m := Meter{Prices: map[string]policy.Price{"prod": {Input: new(100.0), Output: new(0.0)}}}
	reply := whole(fmt.Sprintf(chatReply, "gpt-4o-mini", ""))
	if call, _ := metered(m, reply, "/openai/deployments/prod/chat/completions", `{"max_tokens":1}`); call.Charged != 0.1 {
		t.Errorf("got %+v", call)
	}
}

func TestOnlyAProvidersOwnNamesAreModelHosts(t *testing.T) {
	for host, want := range map[string]bool{
		"bedrock-runtime-fips.us-gov-west-1.amazonaws.com": true, "vpce-1-a.bedrock-runtime.eu-west-1.vpce.amazonaws.com": true,
		"aws-external-anthropic.us-west-2.api.aws": true, "aiplatform.googleapis.com": true,
		"bedrock-runtime.s3.amazonaws.com": false, "bedrock-runtime.s3-us-west-2.amazonaws.com": false,
		"aiplatform.storage.googleapis.com": false, "openai.azure.com.example": false,
	} {
		if IsHost(host) != want {
			t.Errorf("%s: want %t", host, want)
		}
	}
}

func FuzzEndpoint(f *testing.F) {
	for _, path := range []string{"/model/a/b/invoke", "/İ/models/a:rawPredict", "/deployments/x/responses", ":generateContent"} {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		if e := EndpointOf(path); e.Model != "" && strings.ToValidUTF8(path, "") == path && e.before+e.Model+e.after != strings.TrimRight(path, "/") {
			t.Errorf("%q: %+v", path, e)
		}
	})
}
