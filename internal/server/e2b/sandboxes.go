package e2b

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

const (
	// envdVersion switches on the SDK's features, up to entries in watch events.
	envdVersion    = "0.6.4"
	template       = "base"
	defaultTimeout = 5 * time.Minute
	maxPage        = 100
	everywhere     = "0.0.0.0/0"
)

type timeoutRequest struct {
	Seconds *uint32 `json:"timeout"`
}

// timeout takes 0 for at once, where the fleet would take it for never.
func (r timeoutRequest) timeout() time.Duration {
	if r.Seconds == nil {
		return defaultTimeout
	}
	return max(time.Duration(*r.Seconds)*time.Second, 1)
}

type createRequest struct {
	timeoutRequest
	Template string            `json:"templateID"`
	Metadata map[string]string `json:"metadata"`
	Env      map[string]string `json:"envVars"`
	Internet *bool             `json:"allow_internet_access"`
	// Network is read key by key, so that no restriction is passed over.
	Network   map[string]json.RawMessage `json:"network"`
	AutoPause bool                       `json:"autoPause"`
	MCP       *json.RawMessage           `json:"mcp"`
	IAM       *json.RawMessage           `json:"iam"`
	Volumes   []json.RawMessage          `json:"volumeMounts"`
}

func (r createRequest) check() error {
	switch {
	case r.MCP != nil:
		return unsupported("E2B's MCP gateway", "list servers under `mcp` in the team's policy")
	case r.Template != "" && r.Template != template:
		return unsupported("templates other than "+template, "a sandbox has the server's own programs")
	case r.AutoPause:
		return unsupported("pausing at a timeout", "choose a longer timeout, as an idle sandbox stops by itself")
	case r.IAM != nil, len(r.Volumes) > 0:
		return unsupported("iam and volumeMounts", "leave them out")
	}
	return nil
}

// network narrows the team's. Nil leaves that as it is.
func (r createRequest) network() (rules policy.Network, err error) {
	var allow, deny []string
	for key, value := range r.Network {
		switch key {
		case "allowOut":
			err = json.Unmarshal(value, &allow)
		case "denyOut":
			err = json.Unmarshal(value, &deny)
		case "allowPublicTraffic": // there is none either way
		default:
			return nil, unsupported(fmt.Sprintf("network.%.40s", key), "an admin sets the team's policy")
		}
		if err != nil {
			return nil, refusal.Invalid.Wrap(err)
		}
	}
	if len(deny) == 0 && (r.Internet == nil || *r.Internet) {
		return nil, nil
	} else if slices.ContainsFunc(deny, func(block string) bool { return block != everywhere }) {
		return nil, unsupported("a denyOut other than "+everywhere, "deny all, and name hosts in allowOut")
	}
	rules = policy.Network{}
	for _, host := range allow {
		rule, err := policy.ParseAllow(host)
		if err != nil {
			return nil, refusal.Invalid.Errorf("allowOut: %v", err)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

type sandboxInfo struct {
	ID          string            `json:"sandboxID"`
	Template    string            `json:"templateID"`
	Client      string            `json:"clientID"`
	Version     string            `json:"envdVersion"`
	AccessToken string            `json:"envdAccessToken,omitempty"`
	Domain      string            `json:"domain"`
	State       string            `json:"state"`
	Started     time.Time         `json:"startedAt"`
	End         time.Time         `json:"endAt"`
	CPUs        int               `json:"cpuCount"`
	MemoryMB    int64             `json:"memoryMB"`
	DiskMB      int64             `json:"diskSizeMB"`
	Metadata    map[string]string `json:"metadata,omitempty"`
}

// infoOf calls a stopped sandbox running, as the next call starts it.
func infoOf(s *fleet.Sandbox) sandboxInfo {
	info, limits := s.Info(), s.Stored().Policy.Limits
	return sandboxInfo{
		ID: s.ID, Template: template, Client: "sandpit", Version: envdVersion, State: "running", Metadata: info.Labels,
		// With no domain, getHost would name E2B's own, and a program would send its traffic there.
		Domain:  "ports-unsupported.sandpit.invalid",
		Started: info.Created, End: cmp.Or(info.Deadline, time.Now().Add(fleet.MaxTimeout)),
		CPUs: cmp.Or(int(math.Ceil(float64(limits.CPUs))), runtime.NumCPU()), MemoryMB: int64(limits.Memory >> 20),
		DiskMB: int64(limits.Disk >> 20),
	}
}

func (c *call) grant(status int, s *fleet.Sandbox) error {
	info := infoOf(s)
	info.AccessToken = c.accessToken(c.token.ID, s.ID)
	return reply(c, status, info)
}

func create(c *call, r createRequest) error {
	network, err := r.network()
	if err := cmp.Or(r.check(), err); err != nil {
		return err
	}
	s, err := c.team.Create(c.token.Caller, fleet.Spec{
		Agent: r.Metadata["agent"], Labels: r.Metadata, Env: r.Env, Timeout: r.timeout(),
		Policy: policy.Policy{Network: network},
	})
	if err != nil {
		return err
	}
	return c.grant(http.StatusCreated, s)
}

// connect only ever lengthens a sandbox's life.
func connect(c *call, r timeoutRequest) error {
	if deadline := c.sandbox.Info().Deadline; !deadline.IsZero() && time.Until(deadline) < r.timeout() {
		if err := c.sandbox.SetTimeout(r.timeout()); err != nil {
			return err
		}
	}
	return c.grant(http.StatusOK, c.sandbox)
}

func setTimeout(c *call, r timeoutRequest) error {
	if err := c.sandbox.SetTimeout(r.timeout()); err != nil {
		return err
	}
	return c.done()
}

func describe(c *call) error { return reply(c, http.StatusOK, infoOf(c.sandbox)) }

func kill(c *call) error {
	if err := c.sandbox.Discard(c.token.Caller); err != nil {
		return err
	}
	return c.done()
}

// place orders a list, and is where its next page starts, whatever has been killed meanwhile.
func (s sandboxInfo) place() string { return fmt.Sprintf("%020d-%s", s.Started.UnixNano(), s.ID) }

func list(c *call) error {
	query := c.r.URL.Query()
	matches, err := filterOf(query)
	if err != nil {
		return err
	}
	direction := -1
	if query.Get("order") == "asc" {
		direction = 1
	}
	page, from := []sandboxInfo{}, query.Get("nextToken")
	for _, s := range c.team.Leased() {
		if info := infoOf(s); matches(info) && (from == "" || direction*cmp.Compare(info.place(), from) >= 0) {
			page = append(page, info)
		}
	}
	slices.SortFunc(page, func(a, b sandboxInfo) int { return direction * cmp.Compare(a.place(), b.place()) })
	limit, _ := strconv.Atoi(query.Get("limit"))
	if limit < 1 || limit > maxPage {
		limit = maxPage
	}
	if len(page) > limit {
		c.w.Header().Set("X-Next-Token", page[limit].place())
		page = page[:limit]
	}
	return reply(c, http.StatusOK, page)
}

func filterOf(query url.Values) (func(sandboxInfo) bool, error) {
	metadata, err := url.ParseQuery(query.Get("metadata"))
	var after time.Time
	if err == nil && query.Has("startedAfter") {
		after, err = time.Parse(time.RFC3339, query.Get("startedAfter"))
	}
	return func(s sandboxInfo) bool {
		for encodedKey := range metadata { // the SDK encodes each once more
			key, _ := url.PathUnescape(encodedKey)
			want, _ := url.PathUnescape(metadata.Get(encodedKey))
			if have, ok := s.Metadata[key]; !ok || have != want {
				return false
			}
		}
		return strings.Contains(cmp.Or(query.Get("state"), s.State), s.State) &&
			cmp.Or(query.Get("template"), template) == template && !s.Started.Before(after)
	}, refusal.Invalid.Wrap(err)
}
