// Package judge asks a model, through an OpenAI-compatible endpoint, to grade a rubric or to play the
// user. Start at New. It runs on the host, and its key never enters a sandbox.
package judge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

const (
	maxReply = 1 << 20
	timeout  = 3 * time.Minute
)

// Client talks to one judge.
type Client struct {
	model, address, key string
	handler             http.Handler
}

// New sends each call through wrap, which may meter and retry it as it would an agent's.
func New(settings scenario.Judge, key string, wrap func(http.Handler) http.Handler) *Client {
	const path = "/chat/completions"
	base, query, _ := strings.Cut(settings.URL, "?")
	c := &Client{
		model:   settings.Model,
		address: strings.TrimSuffix(strings.TrimRight(base, "/"), path) + path,
		key:     key,
	}
	if query != "" {
		c.address += "?" + query
	}
	c.handler = wrap(http.HandlerFunc(c.forward))
	return c
}

// forward follows no redirect, which could lead the key elsewhere.
func (c *Client) forward(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), timeout)
	defer cancel()
	if r = r.Clone(ctx); c.key != "" {
		r.Header.Set("Authorization", "Bearer "+c.key)
	}
	r.GetBody = nil // it would send the body as it was before the meter
	response, err := http.DefaultTransport.RoundTrip(r)
	var body []byte
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(io.LimitReader(response.Body, maxReply))
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	if c.key != "" { // an error may quote it
		body = bytes.ReplaceAll(body, []byte(c.key), []byte("[key]"))
	}
	for _, name := range []string{"Content-Type", "Retry-After", "X-Should-Retry"} {
		w.Header().Set(name, response.Header.Get(name))
	}
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(body) // it goes to memory
}

// reply is a response in memory.
type reply struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *reply) Header() http.Header    { return r.header }
func (r *reply) WriteHeader(status int) { r.status = status }

// ask sets no temperature or response format, which some compatible servers and models refuse.
func (c *Client) ask(ctx context.Context, instructions string, material jv.Value) (string, error) {
	message := func(role, content string) jv.Value {
		return jv.NewObject(text("role", role), text("content", content))
	}
	body := jv.NewObject(text("model", c.model),
		jv.Field("messages", jv.NewArray(message("system", instructions), message("user", material.String()))))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.address, bytes.NewReader(body.Bytes()))
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return "", failure.Err
	}
	request.Header.Set("Content-Type", "application/json")
	got := &reply{header: http.Header{}}
	c.handler.ServeHTTP(got, request)
	answer, _ := jv.Parse(got.Bytes()) // what isn't JSON has no content
	if content := scenario.JSONPath("choices.0.message.content").
		In(answer).
		Text(); got.status == http.StatusOK &&
		strings.TrimSpace(content) != "" {
		return withoutThoughts(content), nil
	}
	return "", fmt.Errorf("%s gave no completion, but status %d: %s", request.URL.Host, got.status,
		result.Clip(strings.TrimSpace(got.String()), 300))
}

// withoutThoughts removes the reasoning that some open models put before their answer.
func withoutThoughts(content string) string {
	_, answer, found := strings.Cut(content, "</think>")
	if found && strings.HasPrefix(strings.TrimSpace(content), "<think>") {
		content = answer
	}
	return strings.TrimSpace(content)
}

func text(key, value string) jv.Member { return jv.Field(key, jv.NewString(value)) }
