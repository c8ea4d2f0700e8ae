// Package recording keeps what an agent exchanged with the world, and plays it back.
//
//   - Open reads any supported file, known by its content: a Sandpit recording, HAR, OpenAI chat
//     JSONL, ATIF or an OpenTelemetry trace. Write and WriteHAR store one.
//   - A Recorder is HTTP middleware that writes a recording as traffic passes, without secrets.
//   - NewReplay is an http.Handler that answers for one host from a recording's Index, and never goes live.
//
// The stored form is JSON Lines: a line with the version, then an Entry a line.
package recording

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// Format names a kind of file that Open reads.
type Format string

// The formats.
const (
	Native Format = "sandpit-recording"
	HAR    Format = "HAR"
	Chat   Format = "OpenAI chat"
	ATIF   Format = "ATIF"
	OTLP   Format = "OpenTelemetry"
)

// Recording is a file's entries in the order in which they happened.
type Recording struct {
	Format  Format
	Entries []Entry
	// Gaps says, for people, what the file lacks for replay.
	Gaps []string
}

// Entry is one exchange, tool call or message. An HTTP exchange that is an MCP tool call has both
// HTTP and Call; only HTTP is stored, and Call is read from it.
type Entry struct {
	// Conversation tells apart runs that each began from a fresh state. It may be empty.
	Conversation string    `json:"conversation,omitempty"`
	Time         time.Time `json:"time,omitzero"`
	HTTP         *Exchange `json:"http,omitempty"`
	Call         *ToolCall `json:"call,omitempty"`
	Message      *Message  `json:"message,omitempty"`
}

// Exchange is an HTTP request and its reply.
type Exchange struct {
	Method string `json:"method"`
	// URL is absolute.
	URL      string  `json:"url"`
	Request  Payload `json:"request,omitzero"`
	Status   int     `json:"status"`
	Response Payload `json:"response,omitzero"`
	// Dropped marks a reply that broke off.
	Dropped      bool  `json:"dropped,omitempty"`
	Milliseconds int64 `json:"ms,omitempty"`
}

// Payload is the headers and the decoded body of a request or a reply.
type Payload struct {
	Header http.Header `json:"headers,omitempty"`
	// Text is the body if that is UTF-8, and otherwise Binary is.
	Text   string `json:"text,omitempty"`
	Binary []byte `json:"base64,omitempty"`
	// Omitted says why there was a body that isn't here.
	Omitted string `json:"omitted,omitempty"`
}

// Body returns the body, whichever way it is held.
func (p Payload) Body() []byte {
	if p.Binary != nil {
		return p.Binary
	}
	return []byte(p.Text)
}

// SetBody holds body as text if it is text.
func (p *Payload) SetBody(body []byte) {
	p.Text, p.Binary = "", body
	if utf8.Valid(body) {
		p.Text, p.Binary = string(body), nil
	}
}

// Host is the URL's host name in lower case, without a port.
func (e *Exchange) Host() string {
	address, err := url.Parse(e.URL)
	if err != nil {
		return ""
	}
	return hostName(address.Host)
}

func hostName(hostPort string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostPort}).Hostname(), "."))
}

// ToolCall is one use of a tool, with its result.
type ToolCall struct {
	// Server is the MCP server's host or name. A transcript doesn't have one.
	Server string `json:"server,omitempty"`
	// ID is the transcript's own, and may repeat.
	ID        string          `json:"id,omitempty"`
	Tool      string          `json:"tool"`
	Arguments jsonvalue.Value `json:"arguments,omitzero"`
	// Result is the text that came back.
	Result string `json:"result"`
	// Structured is MCP's structuredContent, and Content its content where that isn't one text.
	Structured jsonvalue.Value `json:"structured,omitzero"`
	Content    jsonvalue.Value `json:"content,omitzero"`
	IsError    bool            `json:"is_error,omitempty"`
	// Unanswered marks a call whose result isn't known.
	Unanswered bool `json:"unanswered,omitempty"`
}

// ResultValue is the result as JSON if it is JSON, and otherwise as a string.
func (c *ToolCall) ResultValue() jsonvalue.Value {
	if !c.Structured.IsNull() {
		return c.Structured
	}
	return embedded(jsonvalue.NewString(c.Result))
}

// Message is something said in a conversation. Role is system, user or assistant.
type Message struct {
	Role string `json:"role"`
	Text string `json:"text"`
}

// Conversation is the entries of one run.
type Conversation struct {
	ID      string
	Entries []Entry
}

// Conversations groups the entries, in order of first appearance.
func (r *Recording) Conversations() []Conversation {
	var all []Conversation
	places := map[string]int{}
	for _, entry := range r.Entries {
		i, seen := places[entry.Conversation]
		if !seen {
			i, places[entry.Conversation] = len(all), len(all)
			all = append(all, Conversation{ID: entry.Conversation})
		}
		all[i].Entries = append(all[i].Entries, entry)
	}
	return all
}

// Hosts lists the hosts of the HTTP exchanges, sorted.
func (r *Recording) Hosts() []string {
	var hosts []string
	for _, entry := range r.Entries {
		if entry.HTTP != nil {
			hosts = append(hosts, entry.HTTP.Host())
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// From narrows the recording to one host, or one MCP server, and the calls whose server isn't known.
// The name may be empty if there is no choice.
func (r *Recording) From(name string) (*Recording, error) {
	var sources []string
	narrowed := &Recording{Format: r.Format}
	for _, entry := range r.Entries {
		source := ""
		if entry.HTTP != nil {
			source = entry.HTTP.Host()
		} else if entry.Call != nil {
			source = strings.ToLower(entry.Call.Server)
		}
		if source != "" && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
		if name == "" || source == "" || source == name {
			narrowed.Entries = append(narrowed.Entries, entry)
		}
	}
	slices.Sort(sources)
	if name == "" && len(sources) > 1 || name != "" && sources != nil && !slices.Contains(sources, name) {
		return nil, fmt.Errorf("the recording has the hosts %s; choose one with --host", strings.Join(sources, ", "))
	}
	return narrowed, nil
}

// embedded reads JSON that was put in a string, and leaves anything else as it is.
func embedded(v jsonvalue.Value) jsonvalue.Value {
	if v.Kind() == jsonvalue.String {
		if inner, err := jsonvalue.ParseString(v.Text()); err == nil {
			return inner
		}
	}
	return v
}

// arguments reads a call's arguments, which are an object or JSON in a string.
func arguments(v jsonvalue.Value) jsonvalue.Value {
	if v.Len() == 0 && v.Text() == "" {
		return jsonvalue.NewObject()
	}
	return embedded(v)
}

// plainText reads content that is a string or a list of text parts. Other data becomes JSON.
func plainText(content jsonvalue.Value) string {
	if content.Kind() != jsonvalue.Array && content.Kind() != jsonvalue.Object {
		return content.Text()
	}
	var texts []string
	for _, part := range content.Items() {
		if part.Has("type") && (part.Has("text") || part.Get("type").Text() == "text") {
			texts = append(texts, cmp.Or(part.Get("text").Text(), part.Get("content").Text()))
		}
	}
	if texts == nil {
		return content.String()
	}
	return strings.Join(texts, "\n")
}
