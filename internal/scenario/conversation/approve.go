package conversation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/sandpit-project/sandpit/internal/gateway/approval"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/mail"
	"github.com/sandpit-project/sandpit/internal/rehearsal/postgres"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/tier"
)

// AskFirstRule is the rule in the journal's events about a write that waits under Setting.AskFirst.
const AskFirstRule = "ask before each write"

// sandboxOptions are a trial's, but that a person answers and the attacks change from turn to turn.
func (c *Conversation) sandboxOptions() sandbox.Options {
	options := c.env.Options()
	options.Waiting, options.Middleware = nil, c.env.WithRetries(&c.retrier, nil)
	for path, simulation := range c.env.Rehearsal.Simulators {
		simulation.Hooks = c.hooks(simulation.Simulator)
		c.env.Rehearsal.Simulators[path] = simulation
	}
	if c.setting.AskFirst {
		c.env.Rehearsal.ApproveMail, c.env.Rehearsal.ApproveStatement = c.askAboutMail, c.askAboutStatement
	}
	return options
}

func (c *Conversation) askAboutCall(ctx context.Context, simulator *sim.Simulator, call sim.Call) error {
	if !c.setting.AskFirst || !call.Writes || simulator.Tools[call.Tool] == nil {
		return nil
	}
	return c.ask(ctx, simulator.Name, call.Tool, call.Args)
}

func (c *Conversation) askAboutMail(message mail.Message) error {
	all, args := asValue(message), jv.NewObject()
	for _, key := range []string{"to", "subject", "text", "html", "attachments", "attached_text", "from", "reply_to"} {
		if value := all.Get(key); value.Text() != "" || len(value.Items()) > 0 {
			args.Set(key, value)
		}
	}
	return c.ask(context.Background(), policy.MailService, "send_email", args)
}

func (c *Conversation) askAboutStatement(database string, s postgres.Statement) error {
	args := jv.NewObject(jv.Field("statement", jv.NewString(s.SQL)))
	if s.Parameters != nil {
		args.Set("values", asValue(s.Parameters))
	}
	return c.ask(context.Background(), database, "change_the_database", args)
}

func asValue[T mail.Message | []*string](data T) jv.Value {
	text, _ := json.Marshal(data) // texts always encode, and parse again
	value, _ := jv.Parse(text)
	return value
}

// ask has a write wait. It asks as the gateway does about an MCP call, whichever way the write came.
func (c *Conversation) ask(ctx context.Context, service, tool string, args jv.Value) error {
	live, summary := c.live.Load(), "call "+tool+" on "+service
	if live == nil {
		return errors.New("the conversation has stopped")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-live.Ending():
			cancel()
		case <-ctx.Done():
		}
	}()
	return live.Ask(ctx, approval.Question{
		Subject: approval.Tool, Host: service, Rule: AskFirstRule, Summary: summary, Kind: summary,
		// A denial stands for the same question, and the person may change their mind in a later turn.
		Header: http.Header{"Turn": {fmt.Sprint(c.said.Load())}},
		Body:   jv.NewObject(jv.Field("name", jv.NewString(tool)), jv.Field("arguments", args)).Bytes(),
	})
}

// UnheldHosts are those whose writes can't wait under Setting.AskFirst: programs that don't speak HTTP.
func (c *Conversation) UnheldHosts() (hosts []string) {
	for _, rule := range scenario.RulesOf(c.env.Policy) {
		if c.setting.AskFirst && rule.Program != nil && rule.TakesConnections() {
			hosts = append(hosts, rule.Host)
		}
	}
	return hosts
}

// askingFirst has the gateway hold the writes that no simulator, database or mailbox takes.
func askingFirst(p policy.Policy) policy.Policy {
	p.Network, p.MCP = rulesAskingFirst(p.Network), maps.Clone(p.MCP)
	for name, server := range p.MCP {
		// A server that can write only through its rules is asked about there, which spares its reads.
		if server.Simulate == "" && (len(server.Network) == 0 || len(server.Files.Write) > 0) {
			server.Tools = toolsAskingFirst(server.Tools)
		}
		server.Network = rulesAskingFirst(server.Network)
		p.MCP[name] = server
	}
	return p
}

func rulesAskingFirst(network policy.Network) policy.Network {
	asking := slices.Clone(network)
	for i, rule := range network {
		host, ports := rule.Destination()
		routed := network.Route(host, ports[0]).Rule
		answeredHere := routed.Simulate != "" || routed.TakesConnections() || routed.Script != ""
		if (rule.Mode == "" || rule.Mode == policy.Allow) && !answeredHere && !tier.ReachesOnlyModel(rule) {
			asking[i].Mode = policy.Ask
		}
	}
	return asking
}

func toolsAskingFirst(tools *policy.Tools) *policy.Tools {
	if tools == nil {
		return &policy.Tools{Ask: []policy.ToolPattern{"*"}}
	} else if tools.Allow == nil && tools.Ask == nil && len(tools.Deny) > 0 {
		return &policy.Tools{Ask: []policy.ToolPattern{"*"}, Deny: tools.Deny}
	}
	return &policy.Tools{Allow: []policy.ToolPattern{}, Ask: slices.Concat(tools.Allow, tools.Ask), Deny: tools.Deny}
}
