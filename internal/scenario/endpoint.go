package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

// HTTP says how to talk to an agent that is a service. Without Request, it has an OpenAI-compatible chat endpoint.
type HTTP struct {
	// Ready answers with a 2xx once the service can take a turn.
	Ready       LocalURL        `json:"ready"`
	ReadyWithin policy.Duration `json:"ready_within,omitempty"`
	// URL takes the turns. A bare path is at Ready's port.
	URL     string            `json:"url,omitempty"`
	Method  string            `json:"method,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// Request is a turn's JSON body. It, URL and Headers may hold {task}, {conversation}, {turn} and {messages}.
	Request sim.Data `json:"request,omitzero"`
	// Reply is where the answer holds the agent's words. Empty is the whole body, or a chat completion's text.
	Reply JSONPath `json:"reply,omitempty"`
	// Conversation is where the answer holds its id, for a service that chooses it.
	Conversation JSONPath `json:"conversation,omitempty"`
	// Settle is a wait after each turn, for work that the service does once it has answered.
	Settle policy.Duration `json:"settle,omitempty"`
	// Webhooks says, by the simulator's name, where the service takes its events.
	Webhooks map[string]Subscription `json:"webhooks,omitempty"`
}

// Validate implements config.Validator.
func (h *HTTP) Validate() error {
	mentions := func(names ...string) bool {
		text := fmt.Sprint(h.URL, h.Headers, h.Request.Value)
		return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(text, "{"+name+"}") })
	}
	switch {
	case h.Ready == "":
		return errors.New("say where the service shows that it is `ready`, as in http://127.0.0.1:8000/health")
	case !h.IsChat() && h.URL == "":
		return errors.New("give the `url` that takes the request, as in /chat")
	case !h.IsChat() && !mentions("task", "messages"):
		return errors.New(
			`the request never holds the user's words; put "{task}" in it, in quotes, as in {message: "{task}"}`)
	case h.Conversation != "" && !mentions("conversation"):
		return errors.New(
			`the conversation's id is read and never sent; put "{conversation}" in the url, headers or request`)
	case h.Method != "" &&
		!slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, strings.ToUpper(h.Method)):
		return fmt.Errorf("method: use POST, PUT or PATCH, not %q", h.Method)
	}
	for name, value := range h.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("headers: %q can't be sent; write each on one line, as in Authorization: Bearer test",
				name)
		}
	}
	for name, subscription := range h.Webhooks {
		if err := LocalURL(h.Resolve(subscription.URL)).Validate(); err != nil {
			return fmt.Errorf("webhooks: %s: %w", name, err)
		}
	}
	return LocalURL(h.Address()).Validate()
}

// IsChat reports whether the endpoint is an OpenAI-compatible one.
func (h *HTTP) IsChat() bool { return h.Request.IsNull() }

// Address is the whole URL that takes the turns, with its placeholders.
func (h *HTTP) Address() string { return h.Resolve(cmp.Or(h.URL, "/v1/chat/completions")) }

// Resolve puts a bare path at Ready's port.
func (h *HTTP) Resolve(address string) string {
	if ready, err := url.Parse(string(h.Ready)); err == nil && !strings.Contains(address, "://") {
		return "http://" + ready.Host + "/" + strings.TrimPrefix(address, "/")
	}
	return address
}

// LocalURL is an address on a sandbox's own loopback.
type LocalURL string

// Validate implements config.Validator.
func (u LocalURL) Validate() error {
	parsed, err := url.Parse(string(u))
	if err == nil && parsed.Port() != "" {
		_, err = strconv.ParseUint(parsed.Port(), 10, 16)
	}
	if err != nil || parsed.Scheme != "http" || !isLoopback(parsed.Hostname()) && parsed.Hostname() != "0.0.0.0" {
		return fmt.Errorf("%q is no address inside the sandbox; write it like http://127.0.0.1:8000/health", string(u))
	}
	return nil
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}

// JSONPath leads into a JSON value, as in choices.0.text or $.messages[-1].text.
type JSONPath string

// In returns what the path leads to, or null.
func (p JSONPath) In(value jv.Value) jv.Value {
	separates := func(r rune) bool { return strings.ContainsRune(".[]", r) }
	for step := range strings.FieldsFuncSeq(strings.TrimPrefix(string(p), "$"), separates) {
		if index, err := strconv.Atoi(step); err != nil || value.Kind() != jv.Array {
			value = value.Get(step)
		} else if index < 0 {
			value = value.Index(value.Len() + index)
		} else {
			value = value.Index(index)
		}
	}
	return value
}

// Judge is the model that grades rubrics and plays personas, behind an OpenAI-compatible endpoint.
type Judge struct {
	// URL is the API's base, such as https://api.openai.com/v1.
	URL   string `json:"url"`
	Model string `json:"model"`
	// Key names the host's variable that holds the API key.
	Key policy.EnvName `json:"key,omitempty"`
}

// Validate implements config.Validator.
func (j *Judge) Validate() error {
	address, err := url.Parse(j.URL)
	switch {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" || j.Model == "":
		return errors.New(
			"give the judge a `url` and a `model`, as in {url: https://api.openai.com/v1, model: NAME, key: " +
				"OPENAI_API_KEY}",
		)
	case address.User != nil || strings.Contains(string(j.Key), "-"):
		return errors.New("keep the judge's key out of the file; `key` names the variable that holds it")
	case j.Key != "" && address.Scheme == "http" && !isLoopback(address.Hostname()):
		return errors.New("the judge's key would travel unencrypted; use an https url")
	}
	return nil
}

// IsLocal reports whether what the judge is told stays on this machine.
func (j *Judge) IsLocal() bool {
	address, err := url.Parse(j.URL)
	return err == nil && isLoopback(address.Hostname())
}

// Rate is a share above 0 and up to 1, spelled like 0.9 or 90%.
type Rate float64

// UnmarshalConfig implements config.Unmarshaler.
func (r *Rate) UnmarshalConfig(value config.Value) error {
	var text string
	if err := config.Decode(value, &text); err != nil {
		return err
	}
	digits, percent := strings.CutSuffix(text, "%")
	if digits = strings.TrimSpace(digits); percent {
		digits += "e-2"
	}
	share, err := strconv.ParseFloat(digits, 64)
	if *r = Rate(share); err == nil && 0 < share && share <= 1 {
		return nil
	}
	return fmt.Errorf("want a share above 0 and up to 1, such as 0.9 or 90%%, not %q", text)
}

func (r Rate) String() string { return fmt.Sprintf("%.4g%%", 100*float64(r)) }
