package gateway

import (
	"encoding/binary"
	"io"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

const (
	maxQuery  = 4096
	dnsIdle   = 30 * time.Second
	answerTTL = 60
	// maxDatagram is what every client takes over UDP. A longer reply sends it to TCP.
	maxDatagram = 512
	// maxLookUps bounds the queries over UDP that wait for the real resolver.
	maxLookUps = 32
)

// ServeDNS answers queries until conn or the gateway is closed. No address comes from a resolver.
func (g *Gateway) ServeDNS(conn net.PacketConn) {
	g.own(conn, func() {
		query, waiting := make([]byte, maxQuery), make(chan struct{}, maxLookUps)
		respond := func(query []byte, to net.Addr) {
			if reply := g.answer(query, maxDatagram); reply != nil {
				_, _ = conn.WriteTo(reply, to) // the client asks again
			}
		}
		for {
			n, from, err := conn.ReadFrom(query)
			if err != nil {
				if g.pause(err) {
					continue
				}
				return
			}
			if !mayWait(query[:n]) {
				respond(query[:n], from)
				continue
			}
			select {
			case waiting <- struct{}{}:
				own := slices.Clone(query[:n])
				go g.run(func() { respond(own, from); <-waiting })
			default: // dropped, as by a busy server
			}
		}
	})
}

func mayWait(query []byte) bool {
	var parser dnsmessage.Parser
	if _, err := parser.Start(query); err != nil {
		return false
	}
	question, err := parser.Question()
	return err == nil && needsResolver(question.Type)
}

// ServeDNSStream is ServeDNS over TCP.
func (g *Gateway) ServeDNSStream(listener net.Listener) {
	g.accept(listener, func(conn net.Conn) {
		for {
			var size uint16
			if conn.SetDeadline(time.Now().Add(dnsIdle)) != nil ||
				binary.Read(conn, binary.BigEndian, &size) != nil || size > maxQuery {
				return
			}
			query := make([]byte, size)
			if _, err := io.ReadFull(conn, query); err != nil {
				return
			}
			reply := g.answer(query, math.MaxUint16)
			if reply == nil {
				return
			}
			if _, err := conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))),
				reply...)); err != nil {
				return
			}
		}
	})
}

// answer returns the reply to a query, or nil for what isn't one.
func (g *Gateway) answer(query []byte, limit int) []byte {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response {
		return nil
	}
	reply := dnsmessage.Message{Header: dnsmessage.Header{
		ID: header.ID, OpCode: header.OpCode, Response: true, Authoritative: true,
		RecursionDesired: header.RecursionDesired, RecursionAvailable: true,
	}}
	switch questions, err := parser.AllQuestions(); {
	case err != nil || len(questions) != 1:
		reply.RCode = dnsmessage.RCodeFormatError
	case header.OpCode != 0 || questions[0].Class != dnsmessage.ClassINET:
		reply.Questions, reply.RCode = questions, dnsmessage.RCodeNotImplemented
	default:
		reply.Questions = questions
		if addr, ok := g.lookUp(questions[0]); !ok {
			reply.RCode = dnsmessage.RCodeNameError
		} else if questions[0].Type == dnsmessage.TypeA {
			reply.Answers = []dnsmessage.Resource{resource(questions[0], &dnsmessage.AResource{A: addr.As4()})}
		} else if needsResolver(questions[0].Type) {
			reply.Answers, reply.RCode = g.records(questions[0])
		}
	}
	packed, err := reply.Pack()
	if len(packed) > limit {
		reply.Truncated, reply.Answers = true, nil
		packed, err = reply.Pack()
	}
	if err != nil {
		return nil
	}
	return packed
}

func resource(question dnsmessage.Question, body dnsmessage.ResourceBody) dnsmessage.Resource {
	header := dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: answerTTL}
	return dnsmessage.Resource{Header: header, Body: body}
}

func (g *Gateway) lookUp(question dnsmessage.Question) (netip.Addr, bool) {
	name, err := policy.ParseName(question.Name.String())
	if err != nil {
		quoted := strconv.QuoteToASCII(strings.TrimSuffix(question.Name.String(), "."))
		g.log.deny(destination{host: quoted}.event(journal.KindDNS, "look up"),
			refusal{reason: "this is not a host name"})
		return netip.Addr{}, false
	}
	if name == policy.Localhost {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1}), true
	}
	event, route := destination{host: name}.event(journal.KindDNS, "look up"), g.rules.Load().RouteName(name)
	asks := route.Unlisted && g.config.Policy.Unlisted == policy.AskUnlisted && question.Type != dnsmessage.TypePTR
	if route.Refusal != "" && !asks {
		// Clients ask for AAAA beside A, and for the names of addresses unbidden: one attempt is one denial.
		if question.Type != dnsmessage.TypeAAAA && question.Type != dnsmessage.TypePTR {
			g.log.deny(event, refusalOf(route))
		}
		return netip.Addr{}, false
	}
	return g.names.address(name, func(full bool) bool {
		if full {
			g.log.deny(event, refusal{reason: "the sandbox has looked up too many names"})
			return false
		}
		if asks {
			return true // the question is put, and journaled, once there is a connection and so a port
		}
		event.Rule = route.Rule.String()
		err := g.log.allow(event)
		if err != nil {
			g.log.deny(event, asRefusal(err, route.Rule))
		}
		return err == nil
	})
}
