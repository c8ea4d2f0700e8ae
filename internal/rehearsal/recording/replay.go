package recording

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/model/wire"
)

// Replay answers for one host from a recording's index.
type Replay struct {
	index   *Index
	host    string
	onMiss  func(Miss)
	tools   []string
	started time.Time

	mu       sync.Mutex
	steps    map[extent]*step // those that were looked at
	renamed  map[string]string
	position Position
	writes   writeCounts // played so far
	misses   []Miss
	// broken is the first failure to read the index, after which every request misses.
	broken error
}

// Position is how far a replay has come. Tolerated counts the matches that were not exact.
type Position struct {
	Played    int `json:"played"`
	Total     int `json:"total"`
	Tolerated int `json:"tolerated"`
	Missed    int `json:"missed"`
}

// NewReplay serves host's exchanges, and the tool calls of that server or of none. onMiss may be nil.
func NewReplay(index *Index, host string, onMiss func(Miss)) *Replay {
	p := &Replay{
		index: index, host: hostName(host), onMiss: onMiss, started: time.Now(),
		steps: map[extent]*step{}, renamed: map[string]string{}, writes: newWriteCounts(),
	}
	for _, stored := range p.find(1, byTotals) {
		sum, err := load[totals](index, stored)
		p.position.Total = p.position.Total + sum.Steps
		p.tools, p.broken = append(p.tools, sum.Tools...), cmp.Or(p.broken, err)
	}
	slices.Sort(p.tools)
	p.tools = slices.Compact(p.tools)
	return p
}

// find looks among the host's keys and those of no host, for up to limit values of each.
func (p *Replay) find(limit int, kind string, key ...string) (found []extent) {
	for _, host := range slices.Compact([]string{p.host, ""}) {
		extents, err := p.index.find(limit, append([]string{kind, host}, key...)...)
		found, p.broken = append(found, extents...), cmp.Or(p.broken, err)
	}
	return found
}

// stepsAt returns steps in the recording's order.
func (p *Replay) stepsAt(extents []extent) (steps []*step) {
	slices.SortFunc(extents, func(a, b extent) int { return cmp.Compare(a.Offset, b.Offset) })
	for _, stored := range slices.Compact(extents) {
		if p.steps[stored] == nil {
			s, err := load[step](p.index, stored)
			p.steps[stored], p.broken = &s, cmp.Or(p.broken, err)
		}
		steps = append(steps, p.steps[stored])
	}
	return steps
}

// similar finds the steps that tolerance may pair with a request.
func (p *Replay) similar(limit int, sent jsonvalue.Value) []extent {
	redacted := sent.With("path", jsonvalue.NewString(Redacted))
	return append(p.find(limit, byShape, shapeOf(sent)), p.find(limit, byShape, shapeOf(redacted))...)
}

// Position returns the counts so far.
func (p *Replay) Position() Position {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.position
}

func (p *Replay) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	api := model.APIOf(r.URL.Path)
	if api != "" && r.Header.Get("Upgrade") != "" {
		model.Refuse(w, api, http.StatusUpgradeRequired, "sandpit: a replay has no WebSocket; use an event stream")
		return
	}
	body, err := wire.ReadBody(r.Body, r.Header.Get("Content-Encoding"), MaxBodySize)
	e := &Exchange{Method: r.Method, URL: "https://" + p.host + r.URL.RequestURI(), Request: Payload{Header: r.Header}}
	e.Request.SetBody(body)
	// Cleaned like a recorded request, so that they compare and a miss shows no credential.
	Scrubber{}.Scrub(Entry{HTTP: e})
	address, _ := url.Parse(e.URL) // Scrub leaves it valid
	sent, messages := meaning(e.Method, address, e.Request), rpcIn(e.Request)
	if err != nil {
		p.miss(w, api, Miss{Request: describe(sent), Reason: "its body can't be read: " + err.Error()})
		return
	}
	if found := p.take(sent, api != ""); found != nil {
		p.play(w, r, found.HTTP, messages)
	} else if !p.serveMCP(w, r, messages) {
		p.miss(w, api, p.nearest(sent, api != ""))
	}
}

// take returns the entry that answers a request, or nil, and marks its step played.
func (p *Replay) take(sent jsonvalue.Value, toModel bool) *Entry {
	p.mu.Lock()
	defer p.mu.Unlock()
	best := p.choose(p.find(math.MaxInt, byExact, spelling(sent)), func(s *step) bool {
		return jsonvalue.Equal(s.Meaning, sent)
	})
	exact := best != nil
	if !exact {
		best = p.choose(p.similar(math.MaxInt, sent), func(s *step) bool {
			return len(p.differences(s, sent, toModel)) == 0
		})
	}
	if best == nil {
		return nil
	}
	entry, err := load[Entry](p.index, best.Answer)
	if p.broken = cmp.Or(p.broken, err); p.broken != nil {
		return nil
	}
	if best.steady = exact; !exact {
		p.position.Tolerated++
		noteRenamed(p.renamed, best.Meaning, sent)
	}
	if !best.played {
		p.position.Played++
	}
	if best.played = true; !best.Read {
		p.writes.add(best.Meaning.Get("path").Text())
	}
	return &entry
}

// choose returns the first write that matches and has yet to be played, or the best read.
func (p *Replay) choose(candidates []extent, matches func(*step) bool) (best *step) {
	for _, s := range p.stepsAt(candidates) {
		if s.played && !s.Read || !matches(s) {
			continue
		}
		if best == nil || p.rank(s) > p.rank(best) || best.played && p.rank(s) == p.rank(best) {
			best = s
		}
		if !s.Read {
			break
		}
	}
	return best
}

func (p *Replay) differences(s *step, sent jsonvalue.Value, toModel bool) []jsonvalue.Change {
	if s.steady && s.Read {
		return jsonvalue.Diff(s.Meaning, sent)
	}
	issued := func(id string) bool { return len(p.find(1, byIssued, id)) > 0 }
	return tolerance{s, period{p.started, time.Now()}, toModel, issued, p.renamed}.differences(sent)
}

// rank prefers the read that saw the writes played so far, or the most of them and no later one, and then a fresh one.
func (p *Replay) rank(s *step) int {
	rank := 2 * s.Epoch
	if s.Epoch > p.writes.bearingOn(s.Meaning.Get("path").Text()) {
		rank = -rank
	}
	if !s.played {
		rank++
	}
	return rank
}

func (p *Replay) play(w http.ResponseWriter, r *http.Request, e *Exchange, sent []jsonvalue.Value) {
	if e.Response.Omitted != "" {
		p.miss(w, "", Miss{
			Request: r.Method + " " + r.URL.Path, Reason: "the recording lacks its reply's body: " + e.Response.Omitted,
		})
		return
	}
	body, status := withIDs(e.Response, rpcIn(e.Request), sent), e.Status
	// Browsers store their cached body with a 304, which means nothing to a client with no cache.
	if status == http.StatusNotModified && len(body) > 0 &&
		r.Header.Get("If-None-Match")+r.Header.Get("If-Modified-Since") == "" {
		status = http.StatusOK
	}
	maps.Copy(w.Header(), e.Response.Header.Clone())
	w.WriteHeader(status)
	_, _ = w.Write(body)
	if e.Dropped {
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
}
