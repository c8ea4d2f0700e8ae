package learn

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/draft"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/serve"
)

// exchange is one recorded call, over HTTP or of a tool, before it is known which tool takes it.
type exchange struct {
	time time.Time
	// episode numbers the runs that each began from the seed.
	episode int
	// boundary marks the first of a conversation or a file.
	boundary bool

	http *recording.Exchange
	url  *url.URL
	// name and args are a tool call's.
	name string
	args jv.Value

	status int
	answer jv.Value
	failed bool
}

// IsMCP reports whether an exchange carries an MCP message.
func IsMCP(e *recording.Exchange) bool {
	return strings.Contains(e.Request.Text, `"jsonrpc"`) || e.Request.Header.Get("Mcp-Protocol-Version") != ""
}

// exchangesOf keeps the calls that show how the service behaves.
func exchangesOf(recordings []*recording.Recording) (all []exchange) {
	for _, recorded := range recordings {
		for _, conversation := range recorded.Conversations() {
			first := len(all)
			for _, entry := range conversation.Entries {
				if e, ok := exchangeOf(entry); ok {
					e.boundary = len(all) == first
					all = append(all, e)
				}
			}
		}
	}
	return all
}

func exchangeOf(entry recording.Entry) (e exchange, ok bool) {
	e = exchange{time: entry.Time, status: http.StatusOK}
	if c := entry.Call; c != nil {
		e.name, e.args, e.answer = c.Tool, c.Arguments, c.ResultValue()
		e.failed = c.IsError || strings.HasPrefix(c.Result, "Error") || reportsFailure(e.answer)
		return e, !c.Unanswered && c.Arguments.Kind() == jv.Object
	}
	h := entry.HTTP
	if h == nil || IsMCP(h) || h.Dropped || h.Response.Omitted != "" ||
		h.Method == http.MethodOptions || h.Method == http.MethodHead {
		return e, false
	}
	var err error
	if e.answer, err = jv.Parse(h.Response.Body()); err != nil && len(h.Response.Body()) > 0 {
		e.answer = jv.NewString(h.Response.Text)
	}
	e.url, err = url.Parse(h.URL)
	e.http, e.status, e.failed = h, h.Status, h.Status >= http.StatusBadRequest || reportsFailure(e.answer)
	// These say who called or how the service was doing, or send the caller elsewhere.
	passing := []int{http.StatusUnauthorized, http.StatusTooManyRequests,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}
	return e, err == nil && h.Status/100 != 1 && h.Status/100 != 3 &&
		!slices.Contains(passing, h.Status) && h.Response.Binary == nil
}

func reportsFailure(answer jv.Value) bool {
	return answer.Get("ok").Text() == "false" || answer.Get("success").Text() == "false" ||
		answer.Len() == 1 && !answer.Get("error").IsNull()
}

func (e exchange) request() *http.Request {
	return &http.Request{
		Method: e.http.Method, URL: e.url, Host: e.url.Host, Header: e.http.Request.Header,
		Body: io.NopCloser(bytes.NewReader(e.http.Request.Body())),
	}
}

// withEpisodes returns the exchanges, with the service starting afresh before each one that resets says.
func withEpisodes(exchanges []exchange, resets func(i int) bool) []exchange {
	exchanges = slices.Clone(exchanges)
	for i := 1; i < len(exchanges); i++ {
		if exchanges[i].episode = exchanges[i-1].episode; resets(i) {
			exchanges[i].episode++
		}
	}
	return exchanges
}

// call is an exchange as a definition reads it.
type call struct {
	exchange
	// at is its place in the recording.
	at   int
	tool *sim.Tool
	sim.Call
	// given is the arguments, flattened.
	given jv.Value

	// shown holds the records in the answer, with the parents that the call names.
	shown []jv.Value
	// id names the record that the call works on, if it is known, and before and after are that record.
	id            string
	before, after jv.Value
}

// read has a definition's tools take the exchanges. Those that none takes have no tool.
func read(exchanges []exchange, simulator *sim.Simulator, tools map[string]*sim.Tool) []*call {
	server, calls := serve.New(simulator.NewState(sim.Hooks{})), make([]*call, len(exchanges))
	cursors := map[string]jv.Value{}
	for i, e := range exchanges {
		c := &call{
			exchange: e, at: i, Call: sim.Call{Tool: naming.Identifier(e.name), Args: e.args.Clone(), Via: "mcp"},
		}
		if e.http != nil {
			_, c.Call = server.Read(e.request())
		}
		if calls[i], c.tool = c, tools[c.Tool]; c.tool == nil {
			continue
		}
		if c.tool.List != "" {
			c.readCursors(cursors, simulator.Collections[c.tool.List].IDField())
		}
		c.given = c.tool.Flatten(c.Args)
	}
	return calls
}

// readCursors replaces a token that an earlier page gave out with the id that a simulator would have, and notes
// this page's.
func (c *call) readCursors(cursors map[string]jv.Value, idField string) {
	after := cmp.Or(c.tool.Paging.After, draft.PagingByName(naming.Keys(c.Args)).After)
	if id, issued := cursors[c.Args.Get(after).Text()]; issued && after != "" {
		c.Args = c.Args.With(after, id)
	}
	at, _, _ := resultIn(c.tool.Reply.Value)
	records := query.Dig(c.answer, at)
	last := records.Index(records.Len() - 1).Get(idField)
	texts := []string{c.replyHeader().Get("Link"), c.replyHeader().Get("X-Next-Cursor")}
	walk(c.answer, "", func(path string, value jv.Value) bool {
		texts = append(texts, value.Text())
		return path != at
	})
	for _, text := range texts {
		tokens := append(strings.FieldsFunc(text, func(r rune) bool {
			return strings.ContainsRune("?&>", r)
		}), text)
		for _, token := range tokens {
			if _, value, ok := strings.Cut(token, "="); ok && token != text {
				token, _ = url.QueryUnescape(value) // a broken one is no token
			}
			if len(token) >= minToken && !last.IsNull() && !holdsText(records, idField, token) {
				cursors[token] = jv.NewString(last.Text())
			}
		}
	}
}

// minToken is the length from which a text may be an opaque cursor.
const minToken = 4

func (c *call) replyHeader() http.Header {
	if c.http == nil {
		return nil
	}
	return c.http.Response.Header
}

// scope returns the fields that the call's parents give a record.
func (c *call) scope() (fields jv.Value) {
	for _, argument := range slices.Sorted(maps.Keys(c.tool.Within)) {
		if value := c.given.Get(argument); !value.IsNull() {
			fields.Set(c.tool.Within[argument], value)
		}
	}
	return fields
}

// own returns the arguments that name neither the record, nor its parents, nor the caller.
func (c *call) own() (args jv.Value) {
	for _, member := range c.given.Members() {
		named := c.tool.Within[member.Key] != "" || slices.Contains(c.tool.HTTP.Parameters(), member.Key) ||
			member.Key == c.tool.ID && c.tool.Create == "" && c.tool.List == ""
		if !named && !naming.IsCredential(member.Key) && member.Key != "_" {
			args.Set(member.Key, member.Value)
		}
	}
	return args
}
