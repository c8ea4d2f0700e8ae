// Package service holds one conversation with an agent that is an HTTP service. Start at New.
// Every error is the service's own failure, in words for a report.
package service

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const (
	// MaxAnswer bounds a turn's answer, which as a stream is many times its text.
	MaxAnswer          = 32 << 20
	defaultReadyWithin = time.Minute
	slowestPoll        = 200 * time.Millisecond
)

// Conversation is one trial's.
type Conversation struct {
	endpoint *scenario.HTTP
	model    string
	client   *http.Client
	Memory
}

// Memory is what the client's side holds of a conversation. The zero value is its start.
type Memory struct {
	id       jv.Value
	messages []jv.Value
	// cookies are those for the last address asked.
	cookies []*http.Cookie
	address *url.URL
}

// Recall goes on from where another Conversation once stood.
func (c *Conversation) Recall(m Memory) {
	if m.address == nil {
		return
	}
	c.Memory, c.messages = m, slices.Clone(m.messages)
	for _, cookie := range m.cookies {
		c.client.Jar.SetCookies(m.address,
			[]*http.Cookie{{Name: cookie.Name, Value: cookie.Value, Quoted: cookie.Quoted, Path: "/"}})
	}
}

// transportThrough keeps no connection, as one would block a service that has one thread.
func transportThrough(dial func(port int) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			_, digits, _ := net.SplitHostPort(address)
			port, err := strconv.ParseUint(digits, 10, 16)
			if err != nil {
				return nil, err
			}
			return dial(int(port))
		},
	}
}

// New sends everything, redirects included, through dial, which must lead into the sandbox.
func New(agent scenario.Agent, dial func(port int) (net.Conn, error)) *Conversation {
	jar, _ := cookiejar.New(nil) // it has no way to fail
	c := &Conversation{
		endpoint: agent.HTTP,
		model:    cmp.Or(agent.Model, agent.Name),
		client:   &http.Client{Transport: transportThrough(dial), Jar: jar},
	}
	if agent.HTTP.Conversation == "" {
		c.id = jv.NewString(newUUID())
	}
	return c
}

func newUUID() string {
	var b [16]byte
	rand.Read(b[:])
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// WaitUntilReady polls the readiness URL.
func (c *Conversation) WaitUntilReady(ctx context.Context) error {
	timeout := cmp.Or(c.endpoint.ReadyWithin, policy.Duration(defaultReadyWithin))
	ctx, cancel := context.WithTimeout(ctx, time.Duration(timeout))
	defer cancel()
	last := errors.New("no answer")
	for pause := 5 * time.Millisecond; ; pause = min(pause*5/4, slowestPoll) {
		_, err := c.send(ctx, http.MethodGet, string(c.endpoint.Ready), nil, c.variables("", nil))
		if err == nil {
			return nil
		} else if ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the service wasn't ready within %s (agent.http.ready_within): %w", timeout, last)
		case <-time.After(pause):
		}
	}
}

// Say sends what the user says, and returns the agent's words.
func (c *Conversation) Say(ctx context.Context, prompt string) (string, error) {
	c.messages = append(c.messages, message("user", prompt))
	values, body := c.variables(prompt, c.messages), c.endpoint.Request.Value
	if body = values.Fill(body); c.endpoint.IsChat() {
		body = jv.NewObject(jv.Field("model", jv.NewString(c.model)), jv.Field("messages", values["messages"]),
			jv.Field("user", c.id))
	}
	escaped := scenario.Variables{}
	for name := range values {
		escaped[name] = jv.NewString(strings.ReplaceAll(url.QueryEscape(values.FillText("{"+name+"}")), "+", "%20"))
	}
	got, err := c.send(ctx, strings.ToUpper(cmp.Or(c.endpoint.Method, http.MethodPost)),
		escaped.FillText(c.endpoint.Address()), body.Bytes(), values)
	if err != nil {
		return "", err
	}
	if path := c.endpoint.Conversation; path != "" {
		if found := got.find(path); found != nil {
			c.id = found[0]
		} else if c.id.IsNull() {
			return "", got.lacks(path, "conversation")
		}
	}
	text, err := got.words(c.endpoint)
	c.messages = append(c.messages, message("assistant", text))
	return text, err
}

func message(role, content string) jv.Value {
	return jv.NewObject(jv.Field("role", jv.NewString(role)), jv.Field("content", jv.NewString(content)))
}

func (c *Conversation) variables(prompt string, messages []jv.Value) scenario.Variables {
	return scenario.Variables{
		"task":         jv.NewString(prompt),
		"conversation": c.id,
		"turn":         jv.NewInt(int64(len(messages)+1) / 2),
		"messages":     jv.NewArray(messages...),
	}
}

func (c *Conversation) send(ctx context.Context, method, address string, body []byte,
	values scenario.Variables) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, value := range c.endpoint.Headers {
		if !c.id.IsNull() || !strings.Contains(value, "{conversation}") {
			request.Header.Set(name, values.FillText(value))
		}
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	got, err := exchange(c.client, request)
	c.address, c.cookies = request.URL, c.client.Jar.Cookies(request.URL)
	return got, err
}

// exchange takes any status but a 2xx for a failure.
func exchange(client *http.Client, request *http.Request) (answer, error) {
	asked := request.Method + " " + request.URL.Host + request.URL.Path
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return answer{}, fmt.Errorf("%s got no answer: %w", asked, failure.Err)
	}
	defer response.Body.Close()
	got := answer{kind: response.Header.Get("Content-Type")}
	switch got.body, err = io.ReadAll(io.LimitReader(response.Body, MaxAnswer+1)); {
	case response.StatusCode/100 != 2:
		return got, fmt.Errorf("%s answered %d: %s", asked, response.StatusCode, got.start())
	case err != nil:
		return got, fmt.Errorf("the answer to %s broke off: %w", asked, err)
	case len(got.body) > MaxAnswer:
		return got, fmt.Errorf("the answer to %s is longer than the limit of %s", asked, textfile.Size(MaxAnswer))
	}
	return got, nil
}
