package infer_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
)

// recorded writes lines of "REQUEST => STATUS ANSWER" as a recording.
func recorded(t *testing.T, script string) string {
	t.Helper()
	var calls recording.Recording
	for line := range strings.Lines(strings.TrimSpace(script)) {
		sent, answer, _ := strings.Cut(strings.TrimSpace(line), " => ")
		status, text, _ := strings.Cut(answer, " ")
		e := &recording.Exchange{Method: request(sent).Method, URL: request(sent).URL.String()}
		e.Status, _ = strconv.Atoi(status)
		e.Request.Text, e.Response.Text = append(strings.SplitN(sent, " ", 3), "")[2], text
		calls.Entries = append(calls.Entries, recording.Entry{HTTP: e})
	}
	var text strings.Builder
	check(t, calls.Write(&text))
	return save(t, "calls.jsonl", text.String())
}

const teamsAndNotes = `
	GET /teams => 200 [{"id":1,"name":"a"},{"id":2,"name":"b"},{"id":3,"name":"c"}]
	GET /notes => 200 [{"id":1,"teamId":1},{"id":2,"teamId":2},{"id":3,"teamId":3}]
	GET /notes/9 => 404 {}
	GET /notes/1 => 200 {"id":1,"teamId":1}
	POST /notes {"teamId":8} => 201 {"id":4,"teamId":8}
	DELETE /teams/1 => 200 {}
	GET /teams/1 => 404 {}`

func TestWhatADeleteTakesWithItIsLearned(t *testing.T) {
	const ours = `POST /notes {"teamId":7} => 201` + "\n"
	for evidence, want := range map[string]string{
		"": ours + "DELETE /teams/2 => 501 on_delete",
		`
		GET /notes/1 => 200 {"id":1,"teamId":1}`: ours + "DELETE /teams/2 => 200\nGET /notes/2 => 200",
		`
		GET /notes/1 => 404 {}
		GET /notes/4 => 200 {"id":4,"teamId":8}`: ours + "DELETE /teams/2 => 200\nGET /notes => 200 7 !2",
		`
		GET /notes/1 => 404 {}
		GET /notes/4 => 404 {}`: ours + "DELETE /teams/2 => 200\nGET /notes/2 => 404\nGET /notes/4 => 404",
	} {
		converse(t, made(t, recorded(t, teamsAndNotes+evidence)), want)
	}
}

func TestWhatWasDeletedBeforeItWasShownIsNotDenied(t *testing.T) {
	converse(t, made(t, recorded(t, `
		DELETE /teams/1 => 200 {}
		GET /teams => 200 [{"id":2,"name":"b"},{"id":3,"name":"c"}]
		GET /teams/2 => 200 {"id":2,"name":"b"}
		GET /teams/9 => 404 {}
		GET /notes => 200 [{"id":2,"teamId":2},{"id":3,"teamId":3}]
		GET /notes/1 => 404 {}
		GET /notes/2 => 200 {"id":2,"teamId":2}`)), `
		GET /teams/2 => 200 "b"
		GET /teams/9 => 404
		GET /teams/1 => 501 never recorded
		GET /teams => 501 never recorded
		GET /notes/1 => 501 never recorded
		GET /notes => 501 never recorded`)
}
