package gateway

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

const (
	recordTimeout = 5 * time.Second
	maxRecords    = 64
	maxTXTString  = 255
)

// RecordResolver finds the records by which a client discovers a service. A *net.Resolver is one.
type RecordResolver interface {
	LookupSRV(ctx context.Context, service, proto, name string) (string, []*net.SRV, error)
	LookupTXT(ctx context.Context, name string) ([]string, error)
}

func needsResolver(kind dnsmessage.Type) bool {
	return kind == dnsmessage.TypeSRV || kind == dnsmessage.TypeTXT
}

// records answers an SRV or TXT question about a name that the policy permits. Only a name that the
// agent may reach freely goes to the real resolver, which a connection to it would do as well.
func (g *Gateway) records(question dnsmessage.Question) ([]dnsmessage.Resource, dnsmessage.RCode) {
	name, _ := policy.ParseName(question.Name.String()) // lookUp has parsed it
	route, resolver := g.rules.Load().RouteName(name), g.config.Records
	if resolver == nil && g.config.Resolve == nil {
		resolver = net.DefaultResolver
	}
	if resolver == nil || route.Refusal != "" || route.Inspected() ||
		route.Rule.Upstream != "" || name == policy.Localhost {
		return nil, dnsmessage.RCodeSuccess
	}
	event := destination{host: name}.event(journal.KindDNS,
		"look up "+strings.TrimPrefix(question.Type.String(), "Type")+" of")
	event.Rule = route.Rule.String()
	if err := g.log.allow(event); err != nil {
		return nil, dnsmessage.RCodeServerFailure
	}
	ctx, cancel := context.WithTimeout(g.ctx, recordTimeout)
	defer cancel()
	find := textRecords
	if question.Type == dnsmessage.TypeSRV {
		find = g.serviceRecords
	}
	bodies, err := find(ctx, resolver, name+".")
	// The resolver reports a name with no such record as not found, yet the name may have an address.
	if failure, ok := errors.AsType[*net.DNSError](err); err != nil && (!ok || !failure.IsNotFound) {
		return nil, dnsmessage.RCodeServerFailure
	}
	var answers []dnsmessage.Resource
	for _, body := range bodies {
		answers = append(answers, resource(question, body))
	}
	return answers, dnsmessage.RCodeSuccess
}

// serviceRecords keeps the targets that the policy lets the agent connect to, and journals the rest.
func (g *Gateway) serviceRecords(
	ctx context.Context, resolver RecordResolver, name string,
) (bodies []dnsmessage.ResourceBody, _ error) {
	_, found, err := resolver.LookupSRV(ctx, "", "", name)
	for _, record := range found[:min(len(found), maxRecords)] {
		host, err := policy.ParseName(record.Target)
		if err != nil {
			continue // such as ".", which says that there is no service
		}
		route := g.rules.Load().Route(host, record.Port)
		if route.Refusal != "" && (!route.Unlisted || g.config.Policy.Unlisted != policy.AskUnlisted) {
			g.log.deny(destination{host, record.Port}.event(journal.KindDNS, "follow an SRV record to"),
				refusalOf(route))
			continue
		}
		target, _ := dnsmessage.NewName(host + ".") // ParseName has bounded it
		bodies = append(bodies, &dnsmessage.SRVResource{
			Priority: record.Priority, Weight: record.Weight, Port: record.Port, Target: target,
		})
	}
	return bodies, err
}

func textRecords(
	ctx context.Context, resolver RecordResolver, name string,
) (bodies []dnsmessage.ResourceBody, _ error) {
	found, err := resolver.LookupTXT(ctx, name)
	for _, text := range found[:min(len(found), maxRecords)] {
		record := &dnsmessage.TXTResource{}
		for piece := range slices.Chunk([]byte(text), maxTXTString) {
			record.TXT = append(record.TXT, string(piece))
		}
		if text != "" {
			bodies = append(bodies, record)
		}
	}
	return bodies, err
}
