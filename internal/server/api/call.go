package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/requestlog"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// call is one request.
type call struct {
	w      http.ResponseWriter
	r      *http.Request
	caller team.Caller
	team   *fleet.Team
	status int // once the reply has begun
}

// decode reads the body as JSON, strictly. An empty one is the zero value.
func decode[T any](c *call) (T, error) { return decodeFrom[T](c.r.Body) }

func decodeFrom[T any](body io.Reader) (value T, err error) {
	text, err := io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(body), jsonBody))
	if text = textfile.Decode(text); err != nil || len(bytes.TrimSpace(text)) == 0 {
		return value, refusal.Invalid.Wrap(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&value); err == nil && len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
		err = errors.New("more follows the value")
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = errors.New(strings.TrimSpace(wrong.Field + " can't be a JSON " + wrong.Value))
	}
	if err != nil {
		return value, refusal.Invalid.Errorf(
			"the body isn't the JSON that this route takes: %.300s; see /v1/openapi.yaml",
			strings.TrimPrefix(err.Error(), "json: "))
	}
	return value, nil
}

// number reads a whole number from the query, from 0 to most.
func (c *call) number(name string, missing, most int64) (int64, error) {
	text := c.r.URL.Query().Get(name)
	if text == "" {
		return missing, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 || n > most {
		return 0, refusal.Invalid.Errorf("%s must be a whole number from 0 to %d", name, most)
	}
	return n, nil
}

// flag reads true or false from the query.
func (c *call) flag(name string) (bool, error) {
	text := c.r.URL.Query().Get(name)
	set, err := strconv.ParseBool(text)
	if err != nil && text != "" {
		return false, refusal.Invalid.Errorf("%s must be true or false", name)
	}
	return set, nil
}

// choice reads one of some words from the query. The first is the default.
func (c *call) choice(name string, words ...string) (string, error) {
	word, err := config.OneOf([]byte(cmp.Or(c.r.URL.Query().Get(name), words[0])), words...)
	if err != nil {
		return "", refusal.Invalid.Errorf("%s must be one of %s", name, strings.Join(words, ", "))
	}
	return word, nil
}

// begin starts a reply. An error after it cuts the connection, so that a part can't pass for the whole.
func (c *call) begin(status int, contentType string) {
	if c.status = status; contentType != "" {
		c.w.Header().Set("Content-Type", contentType)
	}
	c.w.WriteHeader(status)
}

// reply answers with JSON.
func reply[T any](c *call, status int, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	c.begin(status, "application/json")
	_, _ = c.w.Write(append(text, '\n')) // the caller has gone
	return nil
}

// replyWith is reply, unless err is set.
func replyWith[T any](c *call, status int, value T, err error) error {
	if err != nil {
		return err
	}
	return reply(c, status, value)
}

// replyList answers with an array, also for nil, unless err is set.
func replyList[T any](c *call, list []T, err error) error {
	return replyWith(c, http.StatusOK, append([]T{}, list...), err)
}

// done answers with no content, unless err is set.
func (c *call) done(err error) error {
	if err == nil {
		c.begin(http.StatusNoContent, "")
	}
	return err
}

func (c *call) fail(err error) {
	refused := refusal.Of(err)
	if c.r.Context().Err() != nil && refused.Kind == refusal.Internal {
		refused = &refusal.Error{
			Kind: refusal.Unavailable, Message: "the request was cut short: its token ended, or the server is stopping",
		}
	} else if refused.Kind == refusal.Internal {
		requestlog.SetError(c.r, err)
	}
	if c.status != 0 {
		panic(http.ErrAbortHandler)
	}
	if refused.Kind == refusal.Unauthorized {
		c.w.Header().Set("WWW-Authenticate", "Bearer")
	}
	_ = reply(c, refused.Kind.Status(), map[string]*refusal.Error{"error": refused}) // it always encodes
}
