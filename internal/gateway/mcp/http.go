package mcp

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/policy"
)

const sessionHeader = "Mcp-Session-Id"

// IsEndpoint reports whether a path is one where MCP is usually served.
func IsEndpoint(at policy.RequestPath) bool {
	usualName := slices.Contains([]string{"/", "sse", "message", "messages"}, path.Base(at.String()))
	return at.Plain() && (strings.Contains(at.String()+"/", "/mcp/") || usualName)
}

// IsOldTransport reports whether a POST belongs to the HTTP+SSE transport, whose replies come on another connection.
func IsOldTransport(r *http.Request) bool {
	return slices.ContainsFunc(sessionParameters(), r.URL.Query().Has)
}

func sessionParameters() []string { return []string{"sessionId", "sessionid", "session_id"} }

// Session returns the scope within which a request's ids are unique.
func Session(r *http.Request) string {
	if r.Method != http.MethodPost || IsOldTransport(r) {
		return r.Header.Get(sessionHeader)
	}
	return cmp.Or(r.Header.Get(sessionHeader), rand.Text())
}

// addressOf returns what an approval covers beside a call's parameters, since a path, query or header may
// choose the account that the call acts on. The session is left out: a retry may come in a new one.
func addressOf(r *http.Request) (endpoint string, _ http.Header) {
	if r == nil {
		return "", nil
	}
	header := r.Header.Clone()
	header.Del(sessionHeader)
	query := slices.DeleteFunc(strings.Split(r.URL.RawQuery, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(sessionParameters(), name) && !strings.Contains(pair, ";")
	})
	if endpoint = strings.TrimSuffix(r.URL.EscapedPath()+"?"+strings.Join(query, "&"), "?"); endpoint == "/mcp" {
		return "", header
	}
	return " at " + endpoint, header
}

// ParseRequest is Parse for a POST, whose headers must say the same as its body.
func ParseRequest(header http.Header, body []byte) (Message, error) {
	media, parameters, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if len(header["Content-Type"]) != 1 || media != "application/json" || header["Content-Encoding"] != nil ||
		!strings.EqualFold(cmp.Or(parameters["charset"], "utf-8"), "utf-8") {
		return Message{}, errors.New("an MCP message must be uncompressed application/json in UTF-8")
	}
	m, err := Parse(body)
	if err != nil {
		return m, err
	}
	agree := true
	for _, method := range header["Mcp-Method"] {
		agree = agree && method == m.Method
	}
	for _, name := range header["Mcp-Name"] {
		encoded := "=?base64?" + base64.StdEncoding.EncodeToString([]byte(m.Tool)) + "?="
		agree = agree && (m.Tool == "" || name == m.Tool || name == encoded)
	}
	if !agree {
		return m, errors.New("the Mcp-Method or Mcp-Name header differs from the message")
	}
	return m, nil
}
