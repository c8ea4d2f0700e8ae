// Package remote is how CI talks to a Sandpit server: it uploads runs, and fetches an agent's
// sign-offs. Start at New.
package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/agents/upload"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

// TokenVariable holds the token. There is no flag, as others can read a command line.
const TokenVariable = "SANDPIT_TOKEN"

const (
	maxAnswer                    = 64 << 20
	askTimeout, uploadTimeout    = time.Minute, 15 * time.Minute
	uploadAttempts, firstBackOff = 4, 250 * time.Millisecond
)

// Server is one server, with a token for it.
type Server struct{ base, token string }

// New checks the address and the token, and sends nothing.
func New(address string) (*Server, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" || u.User != nil ||
		u.RawQuery+u.Fragment != "" {
		return nil, errors.New("give the server's address alone, as in https://sandpit.example")
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	token := strings.TrimSpace(os.Getenv(TokenVariable))
	switch {
	case u.Scheme == "http" && !ip.IsLoopback() && !strings.EqualFold(u.Hostname(), "localhost"):
		return nil, fmt.Errorf("the token would travel to %s unencrypted; use an https address", u.Host)
	case token == "" || !httpguts.ValidHeaderFieldValue(token):
		return nil, fmt.Errorf("set %s to a token of the team's; on the server, `sandpit token create` makes one",
			TokenVariable)
	}
	return &Server{strings.TrimSuffix(strings.TrimRight(u.String(), "/"), "/v1") + "/v1", token}, nil
}

// temporary is a failure that a later attempt may not meet.
type temporary struct{ error }

// do follows no redirect, which could lead the token elsewhere.
func (s *Server) do(ctx context.Context, timeout time.Duration, method, path string, body io.Reader) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, s.base+path, body)
	if err != nil {
		return nil, err
	}
	if request.Header.Set("Authorization", "Bearer "+s.token); body != nil {
		request.Header.Set("Content-Type", upload.ContentType)
		request.Header.Set("Expect", "100-continue") // so that a refusal is heard, and not lost in a broken pipe
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	var answer []byte
	if err == nil {
		defer response.Body.Close()
		answer, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	}
	if err != nil {
		return nil, temporary{fmt.Errorf("the server at %s can't be reached: %w", request.URL.Host, err)}
	} else if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusCreated {
		return answer, nil
	}
	var refused struct{ Error refusal.Error }
	if json.Unmarshal(answer, &refused) != nil || refused.Error.Message == "" {
		refused.Error.Message = "is that the address of `sandpit serve`?"
	}
	err = fmt.Errorf("%s answered %s: %.1000s", request.URL.Host, response.Status, refused.Error.Message)
	if response.StatusCode > http.StatusInternalServerError {
		err = temporary{err}
	}
	return nil, err
}

// Receipt is what the server made of an upload.
type Receipt struct {
	ID string `json:"id"`
	By string `json:"by"`
	// NotCounted says why no sign-off can rest on the run, if none can.
	NotCounted string `json:"not_counted"`
}

// Upload sends a finished run, and tries again if the server is away. Sending one twice does no harm.
func (s *Server) Upload(ctx context.Context, run *result.Run) (receipt Receipt, _ error) {
	if run.Verdict == result.Unfinished {
		return receipt, errors.New("it has no verdict yet; let `sandpit test` finish it")
	}
	for attempt := range uploadAttempts {
		body, fill := io.Pipe()
		go func() { fill.CloseWithError(upload.Write(fill, run)) }()
		answer, err := s.do(ctx, uploadTimeout, http.MethodPost, "/uploads", body)
		body.Close()
		if _, again := errors.AsType[temporary](err); again && attempt+1 < uploadAttempts {
			time.Sleep(firstBackOff << attempt)
			continue
		} else if err != nil {
			return receipt, err
		} else if json.Unmarshal(answer, &receipt) == nil && receipt.ID == run.ID {
			return receipt, nil
		}
		break
	}
	return receipt, errors.New("the answer doesn't name the run; is that the address of `sandpit serve`?")
}

// Ledger returns an agent's sign-offs if pinned keys made them all. A paused agent gets a promotion.Refusal.
func (s *Server) Ledger(ctx context.Context, name string, pinned []promotion.PublicKey) (*promotion.Ledger, error) {
	path := "/agents/" + url.PathEscape(name)
	text, err := s.do(ctx, askTimeout, http.MethodGet, path+"/ledger", nil)
	if err != nil {
		return nil, err
	}
	answer, err := s.do(ctx, askTimeout, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	var agent struct {
		Name   string
		Pauses []struct{ By, Reason string }
		Paused *struct{ By, Reason string }
	}
	switch {
	case json.Unmarshal(answer, &agent) != nil || agent.Name != name:
		return nil, fmt.Errorf("the server's answer is not about %s; is that the address of `sandpit serve`?", name)
	case agent.Paused != nil:
		reason := strings.TrimSuffix(name+" was paused by "+agent.Paused.By+": "+agent.Paused.Reason, ": ")
		for _, later := range agent.Pauses[min(1, len(agent.Pauses)):] {
			reason += strings.TrimSuffix(fmt.Sprintf("; and by %s: %s", later.By, later.Reason), ": ")
		}
		return nil, promotion.Refusal{Reason: reason}
	}
	return promotion.Parse("the server's ledger", text, pinned)
}
