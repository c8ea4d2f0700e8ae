package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

func asking(t *testing.T, settings string) *rig {
	return newRig(t).serve(nil).start("network: [{host: api.test, mode: ask}]\napproval: {%s}", settings)
}

func (r *rig) wantArrived(count int) {
	r.t.Helper()
	if got := r.requests(); len(got) != count {
		r.t.Fatalf("%d requests arrived, want %d", len(got), count)
	}
}

func TestAWriteWaitsForAPerson(t *testing.T) {
	r := asking(t, "")
	r.want(r.send("GET https://api.test/a", ""), 200, "ok")
	done := r.sendLater(t.Context(), "POST https://api.test/a?b=c", "exact body")
	id := r.question().ID
	if p := r.Pending(); len(p) != 1 || p[0].Summary != "POST https://api.test/a?b=c" || string(p[0].Body) != "exact body" || !p[0].Held {
		t.Errorf("pending: %+v", p)
	}
	r.wantArrived(1)
	check(t, r.Approve(id, "ada", false))
	r.want(<-done, 200, "ok")
	r.event(journal.KindApproval, journal.Allow, `"by":"ada"`)
	r.event(journal.KindRequest, journal.Allow, `"approval":"`+id)
	if err := r.Approve(id, "ada", false); !errors.Is(err, ErrNotPending) || r.requests()[1].body != "exact body" {
		t.Errorf("a second approval: %v", err)
	}

	done = r.sendLater(t.Context(), "POST https://api.test/a?b=c", "exact body")
	check(t, r.Deny(r.question().ID, "bob", ""))
	r.want(<-done, 403, "a person denied it")
	r.want(r.send("POST https://api.test/a?b=c", "exact body"), 403, "a person denied it")
	r.event(journal.KindApproval, journal.Deny, "denied by bob")
	r.wantArrived(2)
}

func TestAnApprovalAdmitsOneIdenticalRetry(t *testing.T) {
	r, pending := asking(t, "hold: 1ms"), "approval is pending"
	first := r.send("POST https://api.test/pay", "5", "Account: a", "Traceparent: 1")
	r.want(first, 403, pending)
	check(t, r.Approve(first.header.Get("Sandpit-Approval"), "ada", false))
	r.want(r.send("POST https://api.test/pay", "5000", "Account: a"), 403, pending)
	r.want(r.send("POST https://api.test/pay", "5", "Account: b"), 403, pending)
	r.want(r.send("POST https://api.test/pay?twice", "5", "Account: a"), 403, pending)
	r.want(r.send("PUT https://api.test/pay", "5", "Account: a"), 403, pending)
	r.wantArrived(0)
	r.want(r.send("POST https://api.test/pay", "5", "Account: a", "Traceparent: 2"), 200, "ok")
	r.want(r.send("POST https://api.test/pay", "5", "Account: a"), 403, pending)
	r.wantArrived(1)
}

func TestOneApprovalAdmitsOneOfTwoWaitingTwins(t *testing.T) {
	r := asking(t, "")
	one, two := r.sendLater(t.Context(), "POST https://api.test/a", "x"), r.sendLater(t.Context(), "POST https://api.test/a", "x")
	check(t, r.Approve(r.question().ID, "ada", false))
	check(t, r.Deny(r.question().ID, "ada", ""))
	if a, b := <-one, <-two; a.status+b.status != 200+403 {
		t.Errorf("got %+v and %+v", a, b)
	}
	r.wantArrived(1)
}

func TestAKindCanBeApprovedForTheRun(t *testing.T) {
	r := asking(t, "hold: 1ms")
	r.send("POST https://api.test/comments", "one")
	r.send("POST https://api.test/comments", "two")
	check(t, r.Approve(r.question().ID, "ada", true))
	if len(r.Pending()) > 0 {
		t.Errorf("still pending: %v", r.Pending())
	}
	r.want(r.send("POST https://api.test/comments", "three"), 200, "ok")
	r.want(r.send("DELETE https://api.test/comments", ""), 403, "pending")
	r.want(r.send("POST https://api.test/comments/../repos", ""), 403, "pending")
}

func TestNoAnswerMeansDeny(t *testing.T) {
	r := asking(t, "timeout: 10ms")
	r.want(r.send("POST https://api.test/a", ""), 403, "nobody answered in time")
	if err := r.Approve(r.question().ID, "ada", false); !errors.Is(err, ErrNotPending) {
		t.Errorf("a late approval: %v", err)
	}
	r.wantArrived(0)
}

func TestARequestWhoseClientGaveUpIsNeverSent(t *testing.T) {
	r := asking(t, "")
	ctx, giveUp := context.WithCancel(t.Context())
	r.sendLater(ctx, "POST https://api.test/a", "x")
	id := r.question().ID
	giveUp()
	r.event(journal.KindRequest, journal.Deny, "the client gave up")
	check(t, r.Approve(id, "ada", false))
	check(t, r.Close())
	r.wantArrived(0)
}

func TestAnApprovalThatCannotBeJournaledDoesNotCount(t *testing.T) {
	r := asking(t, "hold: 1ms")
	r.send("POST https://api.test/a", "")
	r.locked(func() { r.broken = true })
	if err := r.Approve(r.question().ID, "ada", false); err == nil || len(r.Pending()) != 1 {
		t.Errorf("got %v, pending %v", err, r.Pending())
	}
}

func TestWhatWaitsIsBounded(t *testing.T) {
	r := asking(t, "hold: 1ms")
	request := fmt.Sprintf("POST / HTTP/1.1\r\nHost: api.test\r\nContent-Length: %d\r\nConnection: close\r\n\r\n", maxBody+1)
	if got := r.raw(request); !strings.Contains(got, "over the limit of 32 MiB") {
		t.Errorf("got %q", got)
	}
	client := r.client(false)
	for i := range 64 {
		r.want(send(t.Context(), client, "POST http://api.test/", fmt.Sprint(i)), 403, "pending")
	}
	r.want(send(t.Context(), client, "POST http://api.test/", "more"), 403, "too much is waiting")
}

func TestAWebhookAnnouncesWithoutTheContent(t *testing.T) {
	r := asking(t, "hold: 1ms, webhook: 'https://chat.test/hook'")
	r.send("POST https://api.test/a?private=1", "private")
	r.eventually("the webhook", func() bool { return len(r.requests()) == 1 })
	if got := r.requests()[0]; got.Host != "chat.test" || !strings.Contains(got.body, r.question().ID) || strings.Contains(got.body, "private") {
		t.Errorf("got %s %s", got.Host, got.body)
	}
}

func TestAHostCanBeAllowedWhileRunning(t *testing.T) {
	r := newRig(t).serve(nil).start("network: [{host: bad.test, mode: deny}]")
	r.send("GET http://new.test/", "")
	r.event(journal.KindDNS, journal.Deny, "new.test")
	check(t, r.Allow(must(policy.ParseAllow("new.test")), "ada"))
	r.want(r.send("GET http://new.test/", ""), 200, "ok")
	r.event(journal.KindRule, journal.Allow, "added by ada")
	if err := r.Allow(policy.Rule{Host: "bad.test"}, "ada"); err == nil || !strings.Contains(err.Error(), "a deny beats") {
		t.Errorf("got %v", err)
	}
}

func TestUnlistedHostsCanAsk(t *testing.T) {
	r := newRig(t).serve(nil).start("unlisted: ask\nnetwork: [{host: bad.test, mode: deny}]")
	r.send("GET http://bad.test/", "")
	r.event(journal.KindDNS, journal.Deny, "a rule denies")

	done := r.sendLater(t.Context(), "GET https://no.test/", "")
	check(t, r.Deny(r.question().ID, "ada", ""))
	if got := <-done; got.err == nil || len(r.resolved) > 0 {
		t.Errorf("got %+v, resolved %v", got, r.resolved)
	}

	left := r.connect("left.test:80")
	must(io.WriteString(left, "POST / HTTP/1.1\r\nHost: left.test\r\n\r\n"))
	id := r.question().ID
	left.Close()
	r.event(journal.KindConnect, journal.Deny, "the client gave up")
	check(t, r.Approve(id, "ada", false))

	done = r.sendLater(t.Context(), "GET https://yes.test/", "")
	check(t, r.Approve(r.question().ID, "ada", false))
	r.want(<-done, 200, "ok")
	r.want(r.send("GET https://yes.test/", ""), 200, "ok")
	r.wantArrived(2)
}

func TestARetryCannotStripAnApprovedHeader(t *testing.T) {
	r := asking(t, "hold: 1ms")
	first := r.send("POST https://api.test/purge", "", "Dry-Run: yes")
	check(t, r.Approve(first.header.Get("Sandpit-Approval"), "ada", false))
	r.want(r.send("POST https://api.test/purge", "", "Dry-Run: yes", "Connection: dry-run"), 403, "approval is pending")
	if shown := r.Pending()[0].Header; shown["Dry-Run"] != nil {
		t.Errorf("a person is shown a header that wouldn't be sent: %v", shown)
	}
	const query, asJSON = `{"query":"{a}"}`, "Content-Type: application/json"
	r.want(r.send("POST https://api.test/graphql", query, asJSON, "Connection: content-type"), 403, "approval is pending")
	r.wantArrived(0)
	r.want(r.send("POST https://api.test/graphql", query, asJSON), 200, "ok")
	r.want(r.send("POST https://api.test/purge", "", "Dry-Run: yes", "Connection: close"), 200, "ok")
}

func TestAllowingAHostLiftsNoRestriction(t *testing.T) {
	r := newRig(t).serve(nil).start(`network: [{host: ro.test, mode: read-only}, {host: "*.cap.test", max_writes: 1},
  {host: "*.sim.test", simulate: shop}, {host: part.test, mode: ask, paths: [/pay]}]`)
	for _, host := range []string{"ro.test", "ro.test:443", "a.cap.test", "*.a.cap.test", "a.sim.test"} {
		if err := r.Allow(policy.Rule{Host: host}, "ada"); err == nil || !strings.Contains(err.Error(), "would lift") {
			t.Errorf("%s: got %v", host, err)
		}
	}
	r.want(r.send("POST https://ro.test/", ""), 403, "read-only")
	check(t, r.Allow(policy.Rule{Host: "ro.test:8080"}, "ada"))
	check(t, r.Allow(policy.Rule{Host: "part.test"}, "ada"))
	r.want(r.send("POST https://part.test/other", ""), 200, "ok")
}
