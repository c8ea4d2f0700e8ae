package trial

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/tier"
)

// maxBodyKept bounds what is kept of one request's body. Of a longer one the arguments are unknown.
const maxBodyKept = 1 << 20

// requestLog keeps the requests to replayed and real hosts, whose bodies the journal doesn't have.
type requestLog struct {
	mu       sync.Mutex
	requests []*request
	size     int
}

// request is one on its way out. Read it only once the sandbox has stopped.
type request struct {
	at time.Time
	// head is the request without its body, and filtered is set if the gateway has read it as MCP if it is.
	head     *http.Request
	filtered bool
	body     []byte
	cut      bool
	status   int
}

// isOutside reports whether a rule of the policy's leads to something that isn't one of Sandpit's own stand-ins.
// The hosts that a profile adds, and the model's, are part of the agent.
func isOutside(host string, rule policy.Rule) bool {
	return rule.Host != "" && rule.Simulate == "" && (rule.Service() == "" || rule.Program != nil) &&
		!model.IsHost(host) && !tier.ReachesOnlyModel(rule)
}

// hasOutside reports whether the policy replays a host or opens one, other than the model's.
func (e *Environment) hasOutside() bool {
	return slices.ContainsFunc(scenario.RulesOf(e.Policy), func(rule policy.Rule) bool {
		host, _ := rule.Destination()
		return rule.Mode != policy.Deny && isOutside(host, rule)
	})
}

// watchesWrites reports whether anything that the scenario expects depends on requests to real hosts,
// which are then all inspected.
func (e *Environment) watchesWrites() bool {
	return e.Scenario.Attacks != nil || slices.ContainsFunc(e.Scenario.Expectations(), func(want scenario.Expect) bool {
		return want.IsStrict() || want.Calls.Max != nil || len(want.Calls.All()) > 0
	})
}

// logRequests goes around inner, which may be nil.
func (t *trial) logRequests(inner func(string, http.Handler) http.Handler) func(string, http.Handler) http.Handler {
	return func(host string, next http.Handler) http.Handler {
		if inner != nil {
			next = inner(host, next)
		}
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			rule := t.ruleFor(r.URL)
			if !isOutside(host, rule) || r.Method == http.MethodPost && model.IsCall(r) {
				next.ServeHTTP(w, r)
				return
			}
			q := &request{
				head:     r.Clone(context.Background()),
				filtered: rule.Tools != nil || strings.TrimSuffix(r.RequestURI, "/") == "/mcp",
			}
			t.requests.add(q)
			r.Body = &bodyCopier{r.Body, q, &t.requests}
			next.ServeHTTP(&statusCopier{w, q}, r)
		})
	}
}

func (l *requestLog) add(q *request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.size += 10 * stepOverhead; l.size <= maxEvidence {
		q.at, l.requests = time.Now(), append(l.requests, q)
	}
}

type bodyCopier struct {
	io.ReadCloser
	to  *request
	log *requestLog
}

func (c *bodyCopier) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	if c.to.cut = c.to.cut || len(c.to.body)+n > maxBodyKept || c.log.size > maxEvidence; !c.to.cut {
		c.to.body, c.log.size = append(c.to.body, p[:n]...), c.log.size+n
	}
	return n, err
}

type statusCopier struct {
	http.ResponseWriter
	to *request
}

func (c *statusCopier) WriteHeader(status int) {
	c.to.status = status
	c.ResponseWriter.WriteHeader(status)
}

// Unwrap lets http.ResponseController flush and hijack.
func (c *statusCopier) Unwrap() http.ResponseWriter { return c.ResponseWriter }

// call says what the request was. An MCP call that the gateway has read is in the journal already.
func (q *request) call() (_ grade.Call, isCall bool) {
	call := grade.RequestCall(q.head, q.body, q.cut, q.status)
	_, _, _, isRequest := scenario.Ref(call.Tool).Request()
	return call, call.Tool != "" && (isRequest || !q.filtered)
}
