package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/gateway/approval"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

const (
	webhookTimeout = 10 * time.Second
	// maxEarlyBytes is how much a client may send while its host waits for approval.
	maxEarlyBytes = 64 << 10
)

// Pending is something that waits for a person.
type Pending = approval.Pending

// ErrNotPending is what Approve and Deny return for an id that isn't waiting.
var ErrNotPending = approval.ErrUnknown

// Pending returns what waits, oldest first.
func (g *Gateway) Pending() []Pending { return g.approvals.Pending() }

// Ask puts a question of the supervisor's own to a person, and returns nil once it is approved.
func (g *Gateway) Ask(ctx context.Context, q approval.Question) error {
	_, err := g.approvals.Ask(ctx, q)
	return err
}

// Approve admits what waits under id: once or, with wholeKind, all of its Kind for the rest of the run.
func (g *Gateway) Approve(id, by string, wholeKind bool) error {
	return g.approvals.Approve(id, by, wholeKind)
}

// Deny refuses what waits under id. The agent is told the reason, if there is one.
func (g *Gateway) Deny(id, by, reason string) error { return g.approvals.Deny(id, by, reason) }

// Allow adds a rule for the rest of the run, as a flag would have. A name works at once. Localhost and
// bare addresses also need a listener or a route in the sandbox, which is the caller's to make.
func (g *Gateway) Allow(rule policy.Rule, by string) error {
	if err := checkRule(rule); err != nil {
		return err
	}
	if rule.Mode == policy.Deny || rule.Inspects() && !g.trusted.Load() {
		return errors.New("this rule can't be enforced on a sandbox that is running; " +
			"add it to the policy and start again")
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.rules.Load().CheckAdding(rule); err != nil {
		return err
	}
	rules := append(slices.Clone(*g.rules.Load()), rule)
	host, ports := rule.Destination()
	if !slices.ContainsFunc(ports, func(port uint16) bool { return rules.Route(host, port).Refusal == "" }) {
		return fmt.Errorf("the rule %q denies it, and a deny beats every other rule; change the policy",
			rules.Route(host, ports[0]).Rule)
	}
	event := journal.Event{
		Kind: journal.KindRule, Host: host, Rule: rule.String(), Summary: "allow " + rule.String(),
		Reason: "added by " + by,
	}
	if err := errors.Join(g.log.allow(journal.WithDetail(event, rule)), g.log.Sync()); err != nil {
		return err
	}
	g.rules.Store(&rules)
	return nil
}

// askForHost holds a connection to an unlisted host until a person decides. It reads meanwhile, to
// learn if the client gives up, and returns the connection with those bytes put back.
func (g *Gateway) askForHost(client net.Conn, to destination) (net.Conn, error) {
	ctx, gaveUp := context.WithCancel(g.ctx)
	defer gaveUp()
	var early bytes.Buffer
	ended := make(chan error, 1)
	go func() {
		_, err := io.CopyN(&early, client, maxEarlyBytes)
		gaveUp()
		ended <- err
	}()
	id, err := g.approvals.Ask(ctx, approval.Question{
		Subject: approval.Host, Host: to.host, Port: int(to.port), Rule: "unlisted: ask",
		Summary: "connect " + to.String(), Kind: "connect " + to.String(),
	})
	_ = client.SetReadDeadline(time.Unix(1, 0))
	if stopped := <-ended; err == nil && !errors.Is(stopped, os.ErrDeadlineExceeded) {
		err = errors.New("the client gave up before there was an answer")
	}
	_ = client.SetReadDeadline(time.Time{})
	if _, waiting := errors.AsType[approval.WaitingError](err); waiting {
		return nil, refusal{reason: "approval of this host is pending", unlisted: true}
	} else if err != nil {
		return nil, refusal{reason: err.Error(), unlisted: true}
	}
	if g.rules.Load().Route(to.host, to.port).Unlisted {
		if err := g.Allow(policy.Rule{Host: to.String()}, "approval "+id); err != nil {
			return nil, refusal{reason: err.Error()}
		}
	}
	return &prefixedConn{client, early.Bytes()}, nil
}

func (g *Gateway) announce(p Pending) {
	if g.config.Waiting != nil {
		go g.config.Waiting(p)
	}
	if g.config.Policy.Approval.Webhook != "" {
		go g.run(func() {
			if err := g.callWebhook(p); err != nil && g.ctx.Err() == nil {
				summary := "could not announce " + p.ID
				_ = g.log.Append(journal.Event{Kind: journal.KindApproval, Summary: summary, Reason: err.Error()})
			}
		})
	}
}

// callWebhook says what kind of thing waits, but not its query, headers or body.
func (g *Gateway) callWebhook(p Pending) error {
	kind := termtext.Clip(p.Kind, 256)
	// Chat services read markup in text, and the agent chose these words.
	inert := strings.NewReplacer("`", "'", "<", "(", ">", ")", "&", "+").Replace(kind)
	text := fmt.Sprintf("Sandpit: `%s` waits for approval as %s. See `sandpit pending`.", inert, p.ID)
	body, err := json.Marshal(struct {
		Version int       `json:"version"`
		ID      string    `json:"id"`
		Host    string    `json:"host"`
		Kind    string    `json:"kind"`
		Expires time.Time `json:"expires"`
		Text    string    `json:"text"`
	}{1, p.ID, p.Host, kind, p.Expires, text})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(g.ctx, webhookTimeout)
	defer cancel()
	webhook := string(g.config.Policy.Approval.Webhook)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, webhook, bytes.NewReader(body))
	if err != nil {
		return errors.New("the webhook's URL is malformed")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	transport, err := g.webhookTransport(request.URL)
	if err != nil {
		return err
	}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered %d", reply.StatusCode)
	}
	return nil
}

// webhookTransport needs no rule, as the operator named the address.
func (g *Gateway) webhookTransport(address *url.URL) (*http.Transport, error) {
	host, port, err := policy.ParseAuthority(address.Host)
	if err != nil {
		return nil, err
	}
	secure := address.Scheme == "https"
	if port == 0 {
		port = usualPort(secure)
	}
	return g.transport(destination{host, port}, secure, policy.Rule{Host: address.Host, Private: true})
}
