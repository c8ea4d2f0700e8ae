package model

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/policy"
)

// Meter watches the calls to model hosts. Every field may be left out. With a budget or a swap,
// what could run a model and can't be metered is refused.
type Meter struct {
	// Prices override the built-in ones, by model name.
	Prices map[string]policy.Price
	// Swap maps the model asked for, or "*" for any, to the one to use.
	Swap map[string]string
	// Budgets must all admit a call: a sandbox's own, say, and then its suite's. With any, what
	// can't be priced is refused.
	Budgets []*Budget
	// Memory is shared by the meters of one sandbox.
	Memory *MemoryLimit
	// Report is told of each call once it has ended or been refused, from the request's goroutine.
	Report func(Call)
	// Simulated marks a host behind which there is surely no model, so that bodies needn't be searched for prompts.
	Simulated bool
}

// meterAt is a meter at work before one host.
type meterAt struct {
	*Meter
	next        http.Handler
	memory      *MemoryLimit
	deployments deployments
}

// Wrap meters what passes to next, which must be a model host.
func (m *Meter) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(m.before(next).serveModelHost)
}

// WrapOther is Wrap for a host that may be anything. It meters only what is a model call, since other APIs
// have messages and responses too. With a budget or a swap, it reads a doubtful request to tell.
func (m *Meter) WrapOther(next http.Handler) http.Handler {
	return http.HandlerFunc(m.before(next).serveOtherHost)
}

func (m *Meter) before(next http.Handler) *meterAt {
	return &meterAt{Meter: m, next: next, memory: cmp.Or(m.Memory, new(MemoryLimit))}
}

// constraint names what makes the meter strict, or returns "".
func (m *Meter) constraint() string {
	if len(m.Budgets) > 0 {
		return "a cost limit"
	} else if len(m.Swap) > 0 {
		return "a model swap"
	}
	return ""
}

func (m *meterAt) serveModelHost(w http.ResponseWriter, r *http.Request) {
	e, strict := EndpointOf(r.URL.Path), m.constraint() != ""
	switch {
	case RefuseUpgrade(w, r):
	case strict && !isPlain(r.URL.Path):
		m.refuse(w, Call{},
			fmt.Errorf("servers read this path in different ways, so it is refused under %s", m.constraint()))
	case r.Method == http.MethodPost && e.API != "" && (strict || e.API != embeddings):
		q := &request{memory: m.memory}
		defer q.release()
		m.serveCall(w, r, q, q.read(r))
	case strict && !isFree(r):
		m.refuse(w, Call{}, m.unmeterable(r))
	default:
		m.next.ServeHTTP(w, r)
	}
}

func (m *Meter) unmeterable(r *http.Request) error {
	return fmt.Errorf("%s %.200s can't be metered, so it is refused under %s", r.Method, r.URL.Path, m.constraint())
}

func (m *meterAt) serveOtherHost(w http.ResponseWriter, r *http.Request) {
	familiar := EndpointOf(lenientPath(r.URL.Path)).API != ""
	switch {
	case IsCall(r), !m.Simulated && runsModel(r.URL.Path):
		m.serveModelHost(w, r)
	case m.constraint() == "" || r.Method != http.MethodPost || CountsTokens(r.URL.Path) && isPlain(r.URL.Path):
		m.next.ServeHTTP(w, r)
	case familiar && !isPlain(r.URL.Path):
		m.serveModelHost(w, r)
	case familiar || !m.Simulated && mayBeJSON(r):
		m.serveByBody(w, r, familiar)
	default:
		m.next.ServeHTTP(w, r)
	}
}

// mayBeJSON looks at a body's start, unless its type says that this could hold up a stream.
func mayBeJSON(r *http.Request) bool {
	kind, _, _ := strings.Cut(strings.ToLower(r.Header.Get("Content-Type")), ";")
	// These are what clients send when nobody has set a type.
	unlabelled := slices.Contains([]string{"", "text/plain", "application/x-www-form-urlencoded"}, kind)
	switch {
	case r.ContentLength == 0, r.ContentLength > maxBody:
		return false
	case strings.HasPrefix(kind, "application/json"), unlabelled && r.Header.Get("Content-Encoding") != "":
		return true
	case r.ContentLength < 0 && !unlabelled:
		return false
	}
	body := bufio.NewReaderSize(r.Body, 64)
	r.Body = io.NopCloser(body)
	if _, err := body.Peek(1); err != nil {
		return false
	}
	start, _ := body.Peek(body.Buffered())
	start = bytes.TrimLeft(start, " \t\r\n\ufeff")
	return len(start) == 0 || start[0] == '{'
}

// serveByBody reads a request to see whether it is for a model. At a familiar path, any doubt counts against it.
func (m *meterAt) serveByBody(w http.ResponseWriter, r *http.Request, familiar bool) {
	q := &request{memory: m.memory}
	defer q.release()
	switch err := q.read(r); {
	case familiar && !q.namesNoModel(err):
		m.serveCall(w, r, q, err)
	case !q.whole || errors.Is(err, errMemoryLimit):
		m.refuse(w, Call{},
			fmt.Errorf("under %s, the request must be read to see whether it is for a model: %w", m.constraint(), err))
	case asksModel(q.body):
		m.refuse(w, Call{Model: q.body.Get("model").Text()},
			fmt.Errorf("%w; if this host charges nothing, give its rule `unmetered: true`", m.unmeterable(r)))
	default:
		r.Body = io.NopCloser(bytes.NewReader(q.sent))
		m.next.ServeHTTP(w, r)
	}
}

func (m *Meter) report(call Call) {
	if m.Report != nil {
		m.Report(call)
	}
}

// refuse uses 400: clients retry 429 and 5xx, and take 401 and 403 for a bad key.
func (m *Meter) refuse(w http.ResponseWriter, call Call, reason error) {
	call.Status, call.Refused, call.Cost = http.StatusBadRequest, reason.Error(), new(0.0)
	m.report(call)
	Refuse(w, call.API, call.Status, "sandpit: "+call.Refused)
}
