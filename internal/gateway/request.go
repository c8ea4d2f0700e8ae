package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sandpit-project/sandpit/internal/gateway/approval"
	"github.com/sandpit-project/sandpit/internal/gateway/reads"
	"github.com/sandpit-project/sandpit/internal/gateway/sigv4"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// maxJournaledURL bounds the part of a URL that an event keeps.
const maxJournaledURL = 2048

// RequestDetail is the detail of a journal.KindRequest event.
type RequestDetail struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	// Secrets are those whose real values were put in.
	Secrets  []string `json:"secrets,omitempty"`
	Approval string   `json:"approval,omitempty"`
	// Backend is the simulator, recording or script that answered in the host's place.
	Backend policy.Path `json:"backend,omitempty"`
}

// exchange is one inspected request on its way through the rules.
type exchange struct {
	g        *Gateway
	conn     *inspectedConn
	w        http.ResponseWriter
	r        *http.Request
	path     policy.RequestPath
	rule     policy.Rule
	pipeline *pipeline
	detail   RequestDetail

	credentials credentials
	// asSigned is the request as it came, if it has an AWS signature.
	asSigned *http.Request

	body     []byte // once it has been read whole
	reserved int64  // of the gateway's room for bodies
}

type exchangeKey struct{}

// exchangeOf finds the exchange of a request that has been through middleware, which must keep its context.
func exchangeOf(r *http.Request) *exchange { return r.Context().Value(exchangeKey{}).(*exchange) }

// Unmetered reports whether the rule for a request that middleware was given lifts cost limits and swaps.
func Unmetered(r *http.Request) bool { return exchangeOf(r).rule.Unmetered }

func (g *Gateway) serveRequest(w http.ResponseWriter, r *http.Request) {
	x := &exchange{g: g, conn: r.Context().Value(connKey{}).(*inspectedConn), w: w, r: r}
	inFlight := g.requests.Add(1)
	defer func() {
		g.requests.Add(-1)
		g.buffered.Add(-x.reserved)
	}()
	served := false
	g.run(func() {
		x.complete()
		err := errors.New("the sandbox has too many requests in flight")
		if inFlight <= maxRequests {
			err = x.serve()
		}
		if served = true; err != nil {
			x.refuse(err)
		}
	})
	if !served {
		panic(http.ErrAbortHandler) // rather than an empty 200
	}
}

// complete fills in what the connection says of the request.
func (x *exchange) complete() {
	r := x.r
	r.URL.Scheme, r.URL.Host, r.URL.User = "http", r.Host, nil
	if x.conn.secure {
		r.URL.Scheme, r.TLS = "https", cmp.Or(r.TLS, x.conn.tls)
	}
	x.detail = RequestDetail{Method: termtext.Clip(r.Method, 32), URL: termtext.Clip(x.url(true), maxJournaledURL)}
	// The watcher can't follow the connection past these.
	if r.ProtoMajor == 1 && (r.TransferEncoding != nil || r.Header["Upgrade"] != nil || x.conn.watcher.Ambiguous()) {
		x.w.Header().Set("Connection", "close")
	}
	// An offer to switch to HTTP/2 may be ignored, and taking it would hide the later requests.
	if strings.EqualFold(r.Header.Get("Upgrade"), "h2c") {
		r.Header.Del("Upgrade")
	}
	if _, signed := sigv4.Parse(r); signed {
		x.asSigned = r.Clone(r.Context())
	}
	dropListedFields(r)
}

// url names the destination, whatever the Host header says.
func (x *exchange) url(withQuery bool) string {
	authority := x.conn.to.String()
	if x.conn.to.port == usualPort(x.conn.secure) {
		authority = x.conn.to.host
	}
	address := x.r.URL.Scheme + "://" + authority + sentPath(x.r.URL)
	if withQuery && x.r.URL.RawQuery != "" {
		address += "?" + x.r.URL.RawQuery
	}
	return address
}

func usualPort(secure bool) uint16 {
	if secure {
		return 443
	}
	return 80
}

func (x *exchange) serve() error {
	if err := x.match(); err != nil {
		return err
	}
	if err := x.checkCredentials(); err != nil {
		return err
	}
	x.r = x.r.WithContext(context.WithValue(x.r.Context(), exchangeKey{}, x))
	if handled, err := x.serveMCP(); handled || err != nil {
		return err
	}
	if err := x.checkWrite(); err != nil {
		return err
	}
	if err := x.g.log.allow(x.event()); err != nil {
		return err
	}
	x.pipeline.handler.ServeHTTP(x.w, x.r)
	return nil
}

// match checks that the request means one thing, and finds its rule.
func (x *exchange) match() (err error) {
	r, to, route := x.r, x.conn.to, x.conn.routeIn(x.g.rules.Load())
	x.rule = route.Rule
	host, port, _ := policy.ParseAuthority(r.Host)
	switch upgrade := r.Header["Upgrade"]; {
	case route.Refusal != "":
		return refusalOf(route)
	case x.conn.watcher != nil && x.conn.watcher.Ambiguous():
		return errors.New("the request's framing is ambiguous")
	case strings.EqualFold(r.Method, http.MethodConnect),
		upgrade != nil && (len(upgrade) > 1 || !strings.EqualFold(upgrade[0], "websocket")):
		return errors.New("a tunnel can't be inspected")
	case host != to.host || port != 0 && port != to.port:
		return errors.New("the Host header names another host than the connection")
	case route.Inspected() && reads.OverridesMethod(r):
		return errors.New("the request asks to be taken for another method; send that method itself")
	}
	if x.path, err = policy.ParsePath(sentPath(r.URL)); err != nil {
		return err
	}
	var refused string
	if x.rule, refused = route.Match(r.Method, x.path); refused != "" {
		return errors.New(refused)
	}
	x.detail.Backend = x.rule.Backend()
	x.pipeline, err = x.g.pipelineTo(to, x.conn.secure, x.rule)
	return err
}

func (x *exchange) checkWrite() error {
	if !x.rule.LimitsWrites() {
		return nil
	}
	if x.r.Header["Upgrade"] != nil {
		return errors.New("the rule limits writes, which can't be told from reads on a WebSocket")
	}
	switch isRead, err := reads.IsRead(x.r, x.path, x.readBody); {
	case err != nil:
		return err
	case x.rule.Mode == policy.ReadsOnly && (!isRead || reads.StartsPush(x.r)):
		return errors.New("the host is read-only, and this is a write")
	case isRead:
		return nil
	}
	return x.g.writes.spend(x.rule, x.ask)
}

func (x *exchange) ask() error {
	if x.rule.Mode != policy.Ask {
		return nil
	}
	body, err := x.readBody()
	if err != nil {
		return err
	}
	x.detail.Approval, err = x.g.approvals.Ask(x.r.Context(), approval.Question{
		Subject: approval.Request, Host: x.conn.to.host, Port: int(x.conn.to.port), Rule: x.rule.String(),
		Summary: x.r.Method + " " + x.url(true), Kind: x.r.Method + " " + x.url(false),
		Header: x.unsigned().Header.Clone(), Body: body,
	})
	return err
}

func (x *exchange) event() journal.Event {
	return journal.WithDetail(journal.Event{
		Kind: journal.KindRequest, Host: x.conn.to.host, Port: int(x.conn.to.port), Rule: x.rule.String(),
		Summary: x.detail.Method + " " + x.detail.URL,
	}, x.detail)
}

func (x *exchange) refuse(why error) {
	if waiting, ok := errors.AsType[approval.WaitingError](why); ok {
		x.w.Header().Set("Sandpit-Approval", waiting.ID)
		answer(x.w, x.r, http.StatusForbidden, journal.Ask, why.Error())
		return
	}
	x.detail.Secrets = nil
	x.g.log.deny(x.event(), asRefusal(why, x.rule))
	answer(x.w, x.r, http.StatusForbidden, journal.Deny, "refused: "+why.Error())
}

// answer speaks to the agent in the gateway's own name, as JSON where an API's client would look for that.
func answer(w http.ResponseWriter, r *http.Request, status int, decision journal.Decision, message string) {
	message = "Sandpit: " + message
	if decision != "" {
		w.Header().Set("Sandpit-Decision", string(decision))
	}
	if !strings.Contains(r.Header.Get("Accept")+r.Header.Get("Content-Type"), "json") {
		http.Error(w, message, status)
		return
	}
	quoted, _ := json.Marshal(message) // a string always encodes
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"message":%s,"error":{"type":"sandpit","message":%[1]s}}`+"\n", quoted)
}
