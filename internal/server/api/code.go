package api

import (
	"net/http"

	"github.com/sandpit-project/sandpit/internal/runcode"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

func (a *API) runCode(c *call, s *fleet.Sandbox) error {
	request, err := decode[runcode.Request](c)
	if err != nil {
		return err
	} else if err := a.Fleet.Languages.Check(request); err != nil {
		return refusal.Invalid.Wrap(err)
	}
	result, err := a.Fleet.Languages.Run(c.r.Context(), s.Exec, request)
	if err != nil {
		return c.team.Tell(err)
	}
	return reply(c, http.StatusOK, result)
}
