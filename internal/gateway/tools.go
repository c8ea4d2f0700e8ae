package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/sandpit-project/sandpit/internal/gateway/mcp"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// ServeStdio carries MCP between the agent's client and the stdio server of that name in the policy,
// under the server's list of tools and this gateway's approvals and journal. When the client's input
// ends it calls the server's CloseWrite, if there is one, and waits for the last replies. The caller
// closes both sides once it returns.
func (g *Gateway) ServeStdio(name string, client, server io.ReadWriter) error {
	declared, ok := g.config.Policy.MCP[policy.ServerName(name)]
	if !ok {
		return errors.New("the policy has no MCP server of that name; add it under `mcp:`")
	}
	filter := g.filter(destination{host: name}, policy.Rule{Host: "mcp." + name, Tools: declared.Tools}, rand.Text())
	if err := filter.ServeStdio(g.ctx, client, server); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (g *Gateway) filter(to destination, rule policy.Rule, session string) *mcp.Filter {
	return &mcp.Filter{
		Host: to.host, Port: int(to.port), Rule: rule, Session: session,
		Journal: g.log, Approvals: g.approvals, Calls: &g.calls, Sessions: &g.sessions,
		Write: func(ask func() error) error { return g.writes.spend(rule, ask) },
	}
}

// serveMCP serves a request that is MCP. Under a rule with tools, nothing else passes: the same tools
// might be reached another way.
func (x *exchange) serveMCP() (handled bool, err error) {
	r, listed := x.r, x.rule.Tools != nil
	if listed && r.Method == http.MethodGet && x.path.Plain() && strings.HasPrefix(x.path.String(), "/.well-known/") &&
		r.Header["Upgrade"] == nil {
		return false, nil
	}
	// Without such a rule only the usual endpoint counts: elsewhere, a POST that looks like MCP may do anything.
	if !listed && (strings.TrimSuffix(r.RequestURI, "/") != "/mcp" || r.ContentLength > mcp.MaxMessage) {
		return false, nil
	}
	filter := x.g.filter(x.conn.to, x.rule, mcp.Session(r))
	filter.Request = r
	message, err := x.readMCP(filter)
	if !listed && (err != nil || !message.Known()) && (x.body != nil || x.reserved == 0) {
		return false, nil // it is judged as any other request
	} else if err != nil {
		return true, err
	}
	if why := filter.Admit(r.Context(), message); why != nil {
		x.refuseMCP(message, why)
		return true, nil
	}
	if err := x.g.log.allow(x.event()); err != nil {
		return true, err
	}
	filter.ServeReply(x.w, message, x.pipeline.handler)
	return true, nil
}

// readMCP returns the request's message, which for the transport's upkeep is empty.
func (x *exchange) readMCP(filter *mcp.Filter) (mcp.Message, error) {
	const onlyMCP = "the rule lists tools, so only MCP passes"
	switch r := x.r; {
	case !mcp.IsEndpoint(x.path) && !x.rule.Names(x.path):
		return mcp.Message{}, errors.New(
			onlyMCP + "; if MCP is served at this path, name it under `paths:`, without **")
	case r.Header["Upgrade"] != nil:
		return mcp.Message{}, errors.New(onlyMCP + ", and not over WebSocket")
	case filter.IsUpkeep():
		return mcp.Message{}, nil
	case r.Method == http.MethodDelete:
		return mcp.Message{}, errors.New(onlyMCP + ", and the server opened no such session at this path")
	case r.Method != http.MethodPost:
		return mcp.Message{}, errors.New(onlyMCP)
	}
	body, err := x.readBody()
	if err != nil {
		return mcp.Message{}, err
	}
	return mcp.ParseRequest(x.r.Header, body)
}

// refuseMCP answers within the protocol where it can, since clients take a 403 for a failed sign-in.
func (x *exchange) refuseMCP(message mcp.Message, why error) {
	if message.ID == nil || mcp.IsOldTransport(x.r) {
		answer(x.w, x.r, http.StatusForbidden, journal.Deny, why.Error())
		return
	}
	x.w.Header().Set("Content-Type", "application/json")
	_, _ = x.w.Write(message.Refusal(why)) // the client may have gone
}
