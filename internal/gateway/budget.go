package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// Bodies stream, except one that must be judged or approved whole. These bound one such body, and all at once.
const maxBody, maxBuffered = 32 << 20, 128 << 20

// readBody reads the whole body, and leaves the request with a copy to send.
func (x *exchange) readBody() ([]byte, error) {
	if x.body != nil {
		return x.body, nil
	}
	if x.r.ContentLength > maxBody {
		return nil, errBodySize()
	}
	body, err := io.ReadAll(reserving{x})
	if err != nil {
		return nil, err
	}
	// Trailers would reach the server without having been judged.
	x.r.Trailer, x.r.TransferEncoding = nil, nil
	x.body, x.r.Body, x.r.ContentLength = body, io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return body, nil
}

func errBodySize() error {
	return fmt.Errorf("the body must be checked whole, and is over the limit of %d MiB", maxBody>>20)
}

// reserving reads a request's body against the limits.
type reserving struct{ x *exchange }

func (r reserving) Read(p []byte) (int, error) {
	n, err := r.x.r.Body.Read(p)
	r.x.reserved += int64(n)
	switch buffered := r.x.g.buffered.Add(int64(n)); {
	case r.x.reserved > maxBody:
		return n, errBodySize()
	case buffered > maxBuffered:
		return n, errors.New("too many large requests are being checked at once")
	case err != nil && !errors.Is(err, io.EOF):
		return n, errors.New("the request's body was cut short")
	}
	return n, err
}

// writeCounts are the writes that each capped rule has let through.
type writeCounts struct {
	log   *log
	mu    sync.Mutex
	spent map[string]policy.Count
}

// spend counts one write if the cap has room and ask agrees. Nobody is asked about a write that couldn't pass.
func (c *writeCounts) spend(rule policy.Rule, ask func() error) error {
	if rule.MaxWrites == 0 {
		return ask()
	}
	c.mu.Lock()
	err := c.checkRoom(rule)
	c.mu.Unlock()
	if err != nil {
		return err
	}
	if err := ask(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.checkRoom(rule); err != nil {
		return err
	}
	name := rule.String()
	summary := fmt.Sprintf("write %d of %d", c.spent[name]+1, rule.MaxWrites)
	if err := c.log.Append(journal.Event{Kind: journal.KindWrite, Rule: name, Summary: summary}); err != nil {
		return fmt.Errorf("the journal can't be written: %w", err)
	}
	c.spent[name]++
	return nil
}

func (c *writeCounts) checkRoom(rule policy.Rule) error {
	if c.spent[rule.String()] >= rule.MaxWrites {
		return fmt.Errorf("the rule's `max_writes: %d` is used up", rule.MaxWrites)
	}
	return nil
}
