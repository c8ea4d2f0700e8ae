package recording

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// The kinds of key in an index. Each is followed by a host, which is empty for a tool call of no known server.
const (
	byHost   = "host"   // every step
	byExact  = "exact"  // the steps whose meaning has this spelling
	byShape  = "shape"  // the steps that may match with tolerance
	byIssued = "issued" // a UUID that first appears in a reply
	byTotals = "totals"
)

// step is one recorded request: an exchange, or a tool call that is served over MCP.
type step struct {
	Meaning jsonvalue.Value
	Answer  extent // its Entry
	Read    bool
	// Epoch counts the recorded writes before it that bear on its path.
	Epoch int
	// Run lasts from the start of its conversation until it was sent.
	Run period

	played bool
	// steady marks a request that came again just as recorded. Its dates, then, say what is asked for.
	steady bool
}

// totals sum up one host's steps.
type totals struct {
	Steps int
	Tools []string // of the calls that came without an exchange
}

// Index arranges the recording for replay, in memory.
func (r *Recording) Index() (*Index, error) {
	var data bytes.Buffer
	if err := r.writeIndex(&data, source{}); err != nil {
		return nil, err
	}
	return readIndex(bytes.NewReader(data.Bytes()), int64(data.Len()))
}

// source names the file that a stored index was made from, as it was then.
type source struct{ Path, Stamp string }

func (r *Recording) writeIndex(out io.Writer, from source) error {
	type host struct {
		totals
		writes writeCounts
		seen   map[string]bool
	}
	w, hosts, began := &indexWriter{out: out}, map[string]*host{}, map[string]time.Time{}
	for _, entry := range r.Entries {
		began[entry.Conversation] = cmp.Or(began[entry.Conversation], entry.Time)
		name, s, texts, ok := stepOf(entry)
		if !ok {
			continue
		}
		if hosts[name] == nil {
			hosts[name] = &host{writes: newWriteCounts(), seen: map[string]bool{}}
		}
		h, path := hosts[name], s.Meaning.Get("path").Text()
		for i, text := range texts {
			for _, id := range uuidsIn(text) {
				if !h.seen[id] && i == 1 {
					w.file(extent{}, byIssued, name, id)
				}
				h.seen[id] = true
			}
		}
		if s.Read, s.Epoch = isRead(s.Meaning), h.writes.bearingOn(path); !s.Read {
			h.writes.add(path)
		}
		if h.Steps++; entry.HTTP == nil {
			h.Tools = append(h.Tools, entry.Call.Tool)
		}
		s.Run, s.Answer = period{began[entry.Conversation], entry.Time}, store(w, answerOf(entry))
		stored := store(w, s)
		w.file(stored, byHost, name)
		w.file(stored, byExact, name, spelling(s.Meaning))
		w.file(stored, byShape, name, shapeOf(s.Meaning))
	}
	for name, h := range hosts {
		slices.Sort(h.Tools)
		w.file(store(w, totals{h.Steps, slices.Compact(h.Tools)}), byTotals, name)
	}
	return w.finish(store(w, from))
}

// stepOf also returns the texts of the request and of the reply.
func stepOf(entry Entry) (host string, s step, texts [2]string, ok bool) {
	if e := entry.HTTP; e != nil && e.Status != http.StatusSwitchingProtocols {
		// A request is compared without its credentials, of which a capture or an earlier release may have kept some.
		clean := &Exchange{URL: e.URL, Request: e.Request}
		Scrubber{}.Scrub(Entry{HTTP: clean})
		address, err := url.Parse(clean.URL)
		if err != nil {
			return "", s, texts, false
		}
		s.Meaning = meaning(e.Method, address, clean.Request)
		return e.Host(), s, [2]string{e.URL + e.Request.Text, e.Response.Text}, true
	} else if c := entry.Call; e == nil && c != nil && !c.Unanswered {
		s.Meaning = callMeaning(c.Tool, c.Arguments)
		return hostName(c.Server), s, [2]string{c.Arguments.String(), c.Result}, true
	}
	return "", s, texts, false
}

// answerOf leaves out what playing an entry doesn't need. A JSON-RPC request has the ids to replace.
func answerOf(entry Entry) Entry {
	if entry.HTTP == nil {
		return Entry{Call: entry.Call}
	}
	e := &Exchange{Status: entry.HTTP.Status, Response: entry.HTTP.Response, Dropped: entry.HTTP.Dropped}
	if rpcIn(entry.HTTP.Request) != nil {
		e.Request.Text = entry.HTTP.Request.Text
	}
	return Entry{HTTP: e}
}

// uuidsIn skips ahead by hyphens, since a regular expression is slow on a large body.
func uuidsIn(text string) (ids []string) {
	const size, firstHyphen = 36, 8
	for i := firstHyphen; i < len(text); i++ {
		next := strings.IndexByte(text[i:], '-')
		if i += next; next < 0 || i-firstHyphen+size > len(text) {
			break
		}
		if id := text[i-firstHyphen:][:size]; id[13] == '-' && id[18] == '-' && randomID().MatchString(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// spelling is the same for values that are Equal.
func spelling(value jsonvalue.Value) string {
	var parts []string
	for _, item := range value.Items() {
		parts = append(parts, spelling(item))
	}
	for _, member := range value.Members() {
		parts = append(parts, member.Key+":"+spelling(member.Value))
	}
	switch value.Kind() {
	case jsonvalue.Number:
		nearest, _ := value.Float()
		return strconv.FormatFloat(nearest+0, 'g', -1, 64)
	case jsonvalue.Object:
		slices.Sort(parts)
	}
	return value.Text() + strings.Join(parts, ",")
}

// shapeOf is the same for requests that tolerance may pair. Paths that lost a secret share one shape.
func shapeOf(request jsonvalue.Value) string {
	path := request.Get("path").Text()
	if strings.Contains(path, Redacted) {
		path = Redacted
	}
	return request.Get("method").Text() + request.Get("tool").Text() + " " + randomID().ReplaceAllString(path, "*")
}

// isRead reports whether a request may be repeated more often than it was recorded.
func isRead(request jsonvalue.Value) bool {
	if method := request.Get("body").Get("method").Text(); request.Get("body").Has("jsonrpc") {
		return isHandshake(method) || strings.HasSuffix(method, "/list")
	}
	return slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, request.Get("method").Text())
}

// writeCounts counts writes by path. One to /orders/1 bears on /orders and on /orders/1/items too.
type writeCounts struct{ at, below map[string]int }

func newWriteCounts() writeCounts { return writeCounts{map[string]int{}, map[string]int{}} }

func (w writeCounts) add(path string) {
	w.at[path]++
	for i := strings.LastIndexByte(path, '/'); i > 0; i = strings.LastIndexByte(path[:i], '/') {
		w.below[path[:i]]++
	}
}

func (w writeCounts) bearingOn(path string) int {
	count := w.at[path] + w.below[path]
	for i := strings.LastIndexByte(path, '/'); i > 0; i = strings.LastIndexByte(path[:i], '/') {
		count += w.at[path[:i]]
	}
	return count
}
