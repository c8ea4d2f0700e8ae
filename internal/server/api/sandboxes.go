package api

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// inSandbox finds the path's sandbox among the caller's team's.
func inSandbox(handle func(*call, *fleet.Sandbox) error) func(*call) error {
	return func(c *call) error {
		s, err := c.team.Sandbox(c.r.PathValue("sandbox"))
		if err != nil {
			return err
		}
		return handle(c, s)
	}
}

type sandboxRequest struct {
	Agent   string            `json:"agent"`
	Labels  map[string]string `json:"labels"`
	Env     map[string]string `json:"env"`
	Policy  json.RawMessage   `json:"policy"`
	Timeout team.Period       `json:"timeout"`
}

// readSandboxRequest takes JSON, or a form of that JSON as `spec` and then the project as `archive`.
func readSandboxRequest(c *call) (request sandboxRequest, archive io.Reader, err error) {
	form, err := c.r.MultipartReader()
	if err != nil {
		request, err = decode[sandboxRequest](c)
		return request, nil, err
	}
	part, err := form.NextPart()
	if err == nil && part.FormName() == "spec" {
		if request, err = decodeFrom[sandboxRequest](part); err == nil {
			part, err = form.NextPart()
		}
	}
	misordered := refusal.Invalid.Errorf("the form takes `spec` and then `archive`, in that order, and nothing else")
	switch {
	case errors.Is(err, io.EOF):
		return request, nil, nil
	case err != nil:
		return request, nil, refusal.Invalid.Wrap(err)
	case part.FormName() != "archive":
		return request, nil, misordered
	}
	// A policy that came after the archive would go unheeded.
	return request, io.MultiReader(part, readerFunc(func([]byte) (int, error) {
		if _, err := form.NextPart(); err != nil {
			return 0, err
		}
		return 0, misordered
	})), nil
}

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(p []byte) (int, error) { return read(p) }

// parsePolicy reads YAML or JSON. Its paths stay as they were sent, to be refused.
func parsePolicy(text []byte) (p policy.Policy, err error) {
	p.Version = 1 // the route says so
	err = config.Parse("policy", text, &p)
	return p, refusal.Invalid.Wrap(err)
}

func createSandbox(c *call) error {
	request, archive, err := readSandboxRequest(c)
	if err != nil {
		return err
	}
	spec := fleet.Spec{
		Agent: request.Agent, Labels: request.Labels, Env: request.Env, Timeout: time.Duration(request.Timeout),
		Archive: archive,
	}
	if request.Policy != nil {
		if spec.Policy, err = parsePolicy(request.Policy); err != nil {
			return err
		}
	}
	s, err := c.team.Create(c.caller, spec)
	if err != nil {
		return err
	}
	return replySandbox(c, http.StatusCreated, s)
}

func replySandbox(c *call, status int, s *fleet.Sandbox) error {
	return reply(c, status, struct {
		fleet.Info
		Policy policy.Policy `json:"policy"`
	}{s.Info(), s.Stored().Policy.ForJournal()})
}

func listSandboxes(c *call) error {
	everything, err := c.flag("all")
	sandboxes := c.team.Leased()
	if everything || c.team.IsLocal() {
		sandboxes, err = c.team.All()
	}
	var list []fleet.Info
	for _, s := range sandboxes {
		list = append(list, s.Info())
	}
	return replyList(c, list, err)
}

func getSandbox(c *call, s *fleet.Sandbox) error { return replySandbox(c, http.StatusOK, s) }

func discardSandbox(c *call, s *fleet.Sandbox) error { return c.done(s.Discard(c.caller)) }

func stopSandbox(c *call, s *fleet.Sandbox) error { return c.done(s.Stop()) }

func setTimeout(c *call, s *fleet.Sandbox) error {
	request, err := decode[struct {
		Timeout team.Period `json:"timeout"`
	}](c)
	if err == nil {
		err = s.SetTimeout(time.Duration(request.Timeout))
	}
	if err != nil {
		return err
	}
	return getSandbox(c, s)
}

func forkSandbox(c *call, s *fleet.Sandbox) error {
	fork, err := s.Fork(c.caller)
	if err != nil {
		return err
	}
	return replySandbox(c, http.StatusCreated, fork)
}

type snapshotRequest struct {
	Label string `json:"label"`
}

func listSnapshots(c *call, s *fleet.Sandbox) error {
	snapshots, err := s.Stored().Snapshots()
	return replyList(c, snapshots, c.team.Tell(err))
}

func takeSnapshot(c *call, s *fleet.Sandbox) error {
	request, err := decode[snapshotRequest](c)
	if err != nil {
		return err
	}
	return c.done(s.Snapshot(request.Label))
}

func restoreSnapshot(c *call, s *fleet.Sandbox) error {
	request, err := decode[snapshotRequest](c)
	if err != nil {
		return err
	}
	return c.done(s.Restore(request.Label))
}
