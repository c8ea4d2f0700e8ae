package recording

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sandpit-project/sandpit/internal/credential/credentialtest"
	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

func TestCredentialsGoAndTheRestStays(t *testing.T) {
	const long = "decoy-0123456789abcdef"
	for body, want := range map[string]string{
		`{"token":"` + long + `","next_page_token":"page-0123456789abcdef"}`: `{"token":"X","next_page_token":"page-0123456789abcdef"}`,
		`{"token":"Hello","SecretAccessKey" : "a\"b","new_password":"c"}`: `{"token":"Hello","SecretAccessKey" : ` +
			`"X","new_password":"X"}`,
		`{"text":"{\"access_token\": \"a\\\"b\", \"n\": \"1\"}"}`: `{"text":"{\"access_token\": \"X\", ` +
			`\"n\": \"1\"}"}`,
		`{"url":"https://a.example/f?v=1\u0026X-Amz-Signature=ab","n":1}`: `{"url":"https://a.example/f?v=1&X-Amz-Signature=X","n":1}`,
		`{"hint":"use ` + long + `","api_key":"` + long + `"}`:            `{"hint":"use X","api_key":"X"}`,
		`{"password":"cut\`: `{"password":"X`,
	} {
		e := &Exchange{URL: "https://a.example/", Response: Payload{Text: body}}
		NewScrubber().Scrub(Entry{HTTP: e})
		if got := strings.ReplaceAll(e.Response.Text, Redacted, "X"); got != want {
			t.Errorf("%s became %s", body, got)
		}
	}
}

// Each body is sent as a request, answered as a reply, and held in a JSON string and in a form.
func TestCredentialsGoFromEveryFormat(t *testing.T) {
	const part = "--b\r\nContent-Disposition: form-data; name=\"%s\"\r\nContent-Type: text/plain\r\n\r\n%s\r\n--b--\r\n"
	formats := []string{
		`%s=%s&keep=1`, `keep=1&%s=%s`, `{"keep":1,"%s":"%s"}`, `{"%s":["%s"],"keep":1}`,
		`{"%s":{"value":"%s"},"keep":1}`,
		`[{"value":"%[2]s","name":"%[1]s"},"keep"]`, "{\"keep\":1}\n{\"%s\":\"%s\"}\n",
		"event: keep\ndata: {\"%s\":\"%s\"}\n\n",
		"keep" + part, "keep" + strings.ReplaceAll(part, "\r", ""),
		`<keep><wsse:%[1]s Type="t">%[2]s</wsse:%[1]s></keep>`,
		`<keep><%[1]s><![CDATA[%[2]s]]></%[1]s></keep>`, `<keep %s='%s'/>`,
		`<input value="%[2]s" name="%[1]s" id="keep">`,
		`<keep><name>%s</name><value><string>%s</string></value></keep>`,
		`<keep>&lt;%[1]s&gt;%[2]s&lt;/%[1]s&gt;</keep>`,
		`mutation { keep(%s: "%s") { ok } }`, `{ keep(input: {%s:"""%s"""}) }`, "keep: 1\n  %s: %s\n",
		"Server=keep;%s=%s;", "keep=1\n%s = %s\n",
		`https://keep.example/#%s=%s`, `{'keep': 1, '%s': '%s'}`,
		"db:\n  %s: |\n    x\n    %s\n  keep: 1\n", "User name,%s\nkeep,%s\nbob,\n", "keep --%s %s -v",
		`{"query":"mutation($p: String!) { keep(%s: $p) }","variables":{"p":"%s"}}`,
	}
	names := strings.Fields("password user[password] user%5Bpassword%5D pwd password1 password_confirmation " +
		"SAMLResponse Password newPassword " +
		"j_password txtPwd passwd pass client_secret apiKey X-Api-Key refresh_token otp pin cvv code_verifier " +
		"authenticity_token")
	for _, format := range formats {
		for _, name := range names {
			if strings.ContainsAny(name, "[%") && strings.Contains(format, "<") ||
				strings.ContainsAny(name, "[%") && strings.Contains(format, "$p") {
				continue
			}
			body := fmt.Sprintf(format, name, "decoy")
			for _, text := range []string{body, jsonvalue.NewObject(jsonvalue.Field("query",
				jsonvalue.NewString(body))).String(), "q=" + url.QueryEscape(body)} {
				e := &Exchange{URL: "https://a.example/", Request: Payload{Text: text}, Response: Payload{Text: text}}
				NewScrubber().Scrub(Entry{HTTP: e})
				if both := e.Request.Text + e.Response.Text; strings.Contains(both, "decoy") ||
					!strings.Contains(both, "keep") {
					t.Errorf("%q became %q", text, e.Request.Text)
				}
			}
		}
	}
}

func TestCredentialsWithoutTheUsualShape(t *testing.T) {
	token := credentialtest.Secret(rand.New(rand.NewPCG(1, 1)), 0)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("<Password>decoy</Password>")
	for body, gone := range map[string]string{
		`{"pin":482193}`: "482193", `{"note":"use ` + token + `"}`: token, "postgres://app:decoy@db/x": "decoy",
		"ALTER ROLE a PASSWORD 'decoy'": "decoy", "create user a identified by 'decoy';": "decoy",
		"name=J\xf6&pwd=decoy": "decoy",
		wide:                   "d\x00e\x00c", "\x81\xa8password\xa5decoy\x01": "decoy",
		"my password is decoy99.":                                  "decoy99",
		"https://a.example/cb?code=decoy-0123456789abcdef&state=1": "decoy",
		`{"password":"decoy123","hello":"you sent decoy123"}`:      "decoy",
	} {
		e := &Exchange{URL: "https://a.example/"}
		e.Response.SetBody([]byte(body))
		if NewScrubber().Scrub(Entry{HTTP: e}); strings.Contains(string(e.Response.Body()), gone) {
			t.Errorf("%q became %q", body, e.Response.Body())
		}
	}
}

func TestWhatOnlySpeaksOfCredentialsStays(t *testing.T) {
	for _, body := range []string{
		`{"password":{"type":"string","minLength":128},"required":["password","email"],"has_password":"yes","token_type":"Bearer","max_tokens":4096}`,
		`{"pass":120,"boarding_pass":"B12","password_expires_at":"2026-01-01","token":"Hello","key":"colour"}`,
		"/a?key=colour&code=404&page_token=0123456789abcdefgh",
		`mutation($password: String!) { login(password: $password) }`,
		`<label for="password">Password</label><input type="password" name="password">`,
		"def login(password: str):\n    password = ask()\n", "The password is wrong. Password: try again",
	} {
		if got := NewScrubber().body(body); got != body {
			t.Errorf("%s became %s", body, got)
		}
	}
}

func TestARecordingThatKeptACredentialStillReplays(t *testing.T) {
	e := &Exchange{Method: "POST", URL: "https://a.example/in?pwd=old", Status: 201,
		Request: Payload{Text: `{"pin":"1234"}`}}
	index, err := (&Recording{Entries: []Entry{{HTTP: e}}}).Index()
	if err != nil {
		t.Fatal(err)
	}
	reply := httptest.NewRecorder()
	NewReplay(index, "a.example", func(Miss) {}).ServeHTTP(reply,
		httptest.NewRequest(e.Method, e.URL, strings.NewReader(e.Request.Text)))
	if reply.Code != e.Status {
		t.Error(reply.Code, reply.Body)
	}
}

func TestImportedKeysAndCookiesGoWhereverTheyAppear(t *testing.T) {
	const key, session, code = "decoy-key-0123456789", "decoy-session-0123456789",
		`{"arguments":"{\"password\":\"example\"}"}`
	r := &Recording{Entries: []Entry{
		{HTTP: &Exchange{URL: "https://a.example/v1/chat/completions", Request: Payload{Text: "export K=" + key},
			Response: Payload{Text: code}}},
		{HTTP: &Exchange{URL: "https://a.example/s/" + session, Request: Payload{
			Header: http.Header{"Authorization": {"Bearer " + key}, "Cookie": {"a=b; sessionid=" + session},
				"Sec-Websocket-Protocol": {"realtime, openai-insecure-api-key.decoy-1, bearer, decoy-2"},
				"Content-Type":           {"multipart/form-data; boundary=b"}},
			Text: "--b\r\nContent-Disposition: form-data; name=\"password\"\r\n\r\ndecoy\r\n--b--\r\n",
		}}},
	}}
	r.Scrub()
	var file bytes.Buffer
	if err := r.Write(&file); err != nil || strings.Contains(file.String(), "decoy") ||
		r.Entries[0].HTTP.Response.Text != code {
		t.Error(err, file.String())
	}
}

func FuzzScrubbedJSONStaysJSON(f *testing.F) {
	f.Add("password", `a"b\`)
	f.Add("url", "/a?token=b&c")
	f.Add("<a pwd='", "x; name=\"pin\"\n\n<name>pin</name><")
	f.Add("secret", "\n\\\\\"")
	f.Fuzz(func(t *testing.T, name, value string) {
		NewScrubber().body(name + value)
		inner := jsonvalue.NewObject(jsonvalue.Field(name, jsonvalue.NewString(value)))
		text := Scrubber{}.body(jsonvalue.NewArray(inner, jsonvalue.NewString(inner.String())).String())
		if _, err := jsonvalue.ParseString(text); err != nil {
			t.Error(text, err)
		}
	})
}
