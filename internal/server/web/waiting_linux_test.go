package web

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/gateway/approval"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
)

func TestWhatIsApprovedIsInView(t *testing.T) {
	folded := regexp.MustCompile(`(?s)<details class="more">.*?</details>`)
	box := teamSandbox{team: &fleet.Team{}, Sandbox: &sandbox.Sandbox{}, info: fleet.Info{Agent: "billing"}}
	inView := func(q approval.Question) string {
		p := sandbox.Pending{BodySize: len(q.Body)}
		p.Question, p.Subject = q, approval.Request
		return folded.ReplaceAllString((&request{}).waitingCard(box, p, listedBodySize).String(), "")
	}
	const post = "POST https://pay.example/refunds"
	for _, q := range []approval.Question{
		{Summary: post, Body: []byte(`{"note":"DELETE","note":"hi"}`)},
		{Summary: post, Body: []byte(`DELETE it`)},
		{Summary: post + "?then=DELETE"},
		{Summary: post + strings.Repeat("/long", 50) + "/DELETE"},
		{Summary: post, Header: http.Header{"X-Http-Method-Override": {"DELETE"}}},
	} {
		if card := inView(q); !strings.Contains(card, "DELETE") {
			t.Errorf("part of %+v is folded away: %s", q, card)
		}
	}
	if card := inView(
		approval.Question{Summary: post, Body: []byte(`{"amount":40}`)}); strings.Contains(card, "<pre>") ||
		!strings.Contains(card, "<dd>40</dd>") {
		t.Errorf("a plain write isn't in plain words alone: %s", card)
	}
}
