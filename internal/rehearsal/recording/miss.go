package recording

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/model"
)

const (
	// maxMisses is how many misses a Replay keeps. It counts them all.
	maxMisses = 100
	// maxCompared bounds the search for the nearest request, among those of its shape and among the rest.
	maxCompared = 1000
)

// Misses returns the first misses.
func (p *Replay) Misses() []Miss {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.misses)
}

// Miss is a request that the recording can't answer.
type Miss struct {
	Host    string `json:"host"`
	Request string `json:"request"`
	Reason  string `json:"reason"`
	// Nearest is the most similar recorded request, and Differences are from it.
	Nearest     string   `json:"nearest,omitempty"`
	Differences []string `json:"differences,omitempty"`
}

func (m Miss) Error() string {
	text := fmt.Sprintf("the replay of %s can't answer %s: %s", m.Host, m.Request, m.Reason)
	if m.Nearest != "" {
		text += "; the nearest recorded request is " + m.Nearest
	}
	return strings.Join(append([]string{text}, m.Differences...), "; ")
}

func (p *Replay) miss(w http.ResponseWriter, api model.API, m Miss) {
	m.Host = p.host
	p.mu.Lock()
	if p.position.Missed++; len(p.misses) < maxMisses {
		p.misses = append(p.misses, m)
	}
	p.mu.Unlock()
	if p.onMiss != nil {
		p.onMiss(m)
	}
	status := http.StatusNotImplemented
	if api != "" {
		status = http.StatusBadRequest // model clients retry a 5xx for minutes
	}
	w.Header().Set("Sandpit-Replay", "miss")
	model.Refuse(w, api, status, "sandpit: "+m.Error())
}

func (p *Replay) nearest(sent jsonvalue.Value, toModel bool) Miss {
	p.mu.Lock()
	defer p.mu.Unlock()
	m, least := Miss{Request: describe(sent), Reason: "the recording has nothing for this host"}, -1
	for _, s := range p.stepsAt(append(p.similar(maxCompared, sent), p.find(maxCompared, byHost)...)) {
		request := sent
		if params := sent.Get("body").Get("params"); s.Meaning.Has("tool") && params.Has("name") {
			request = callMeaning(params.Get("name").Text(), params.Get("arguments"))
		}
		changes := p.differences(s, request, toModel)
		distance := len(changes)
		if s.played && distance > 0 {
			distance++
		}
		var lines []string
		for i, c := range changes {
			was, is := shown(c.Before), shown(c.After)
			same := commonPrefix(was, is)
			if c.Path == "path" || c.Path == "method" || c.Path == "tool" {
				distance += 1000 - min(same, 900)
			}
			if from := max(0, same-40); i < 5 {
				lines = append(lines,
					strings.ToValidUTF8(fmt.Sprintf("%.200s: recorded %.160s, sent %.160s",
						c.Path, was[from:], is[from:]), ""))
			}
		}
		if least < 0 || distance < least {
			least, m.Reason, m.Nearest, m.Differences = distance, "it was not recorded", describe(s.Meaning), lines
		}
	}
	if least == 0 {
		m.Reason = "it was sent more often than it was recorded"
	}
	if p.broken != nil {
		return Miss{Request: m.Request, Reason: "its index can't be read: " + p.broken.Error()}
	}
	return m
}

func shown(v *jsonvalue.Value) string {
	if v == nil {
		return "nothing"
	}
	return v.String()
}

func commonPrefix(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

func describe(request jsonvalue.Value) string {
	tool := cmp.Or(request.Get("tool").Text(), request.Get("body").Get("params").Get("name").Text())
	return strings.TrimSpace(fmt.Sprintf("%.20s %.300s %.100s",
		request.Get("method").Text(), request.Get("path").Text(), tool))
}
