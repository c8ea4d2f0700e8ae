package api

import (
	"bytes"
	"cmp"
	"io"
	"math"
	"net/http"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

type teamInfo struct {
	Name      string        `json:"id"`
	Policy    policy.Policy `json:"policy"`
	Ceiling   policy.Policy `json:"ceiling"`
	Quotas    team.Quotas   `json:"quotas"`
	Load      fleet.Load    `json:"load"`
	Idle      team.Period   `json:"idle"`
	Retention team.Period   `json:"retention"`
}

func getTeam(c *call) error {
	terms, err := c.team.Terms()
	if err != nil {
		return err
	}
	info := teamInfo{
		Name: c.team.Name, Policy: terms.Policy, Quotas: terms.Quotas, Idle: terms.Idle, Retention: terms.Retention,
	}
	if info.Load, err = c.team.Load(); err != nil {
		return err
	}
	ceiling, err := terms.Ceiling()
	if err != nil {
		return err
	}
	info.Ceiling = ceiling.ForJournal()
	return reply(c, http.StatusOK, info)
}

func (a *API) setPolicy(c *call) error {
	text, err := io.ReadAll(c.r.Body)
	if err != nil {
		return refusal.Invalid.Wrap(err)
	} else if string(bytes.TrimSpace(text)) == "null" { // as jq prints for a mistyped key; it would lift every limit
		return refusal.Invalid.Errorf("the body is null, which is no policy; to clear the team's, send {}")
	}
	terms, err := c.team.Terms()
	if err != nil {
		return err
	}
	if terms.Policy, err = parsePolicy(text); err != nil {
		return err
	}
	if _, err := terms.Ceiling(); err != nil {
		return err
	}
	if err := enforce(c, a.db.SetPolicy(c.caller, terms.Policy)); err != nil {
		return err
	}
	return getTeam(c)
}

// enforce has a change that went well reach the team's live sandboxes.
func enforce(c *call, changing error) error {
	if changing != nil {
		return changing
	}
	return c.team.Enforce()
}

func (a *API) listSecrets(c *call) error {
	secrets, err := a.db.Secrets(c.caller.Team)
	return replyList(c, secrets, err)
}

func (a *API) setSecret(c *call) error {
	request, err := decode[struct {
		Value string `json:"value"`
	}](c)
	if err != nil {
		return err
	}
	name := c.r.PathValue("secret")
	terms, err := c.team.Terms()
	if err == nil {
		err = terms.CheckSecret(name, request.Value)
	}
	if err != nil {
		return err
	}
	return c.done(enforce(c, a.db.SetSecret(c.caller, name, request.Value)))
}

func (a *API) removeSecret(c *call) error {
	return c.done(enforce(c, a.db.RemoveSecret(c.caller, c.r.PathValue("secret"))))
}

func (a *API) listTokens(c *call) error {
	tokens, err := a.db.Tokens(c.caller.Team)
	return replyList(c, tokens, err)
}

func (a *API) createToken(c *call) error {
	request, err := decode[struct {
		Name    string      `json:"name"`
		Role    team.Role   `json:"role"`
		CI      bool        `json:"ci"`
		Expires team.Period `json:"expires_in"`
	}](c)
	if err != nil {
		return err
	}
	token, secret, err := a.db.CreateToken(c.caller,
		team.Caller{Name: request.Name, Role: request.Role, CI: request.CI},
		cmp.Or(request.Expires, team.DefaultTokenLife))
	if err != nil {
		return err
	}
	return reply(c, http.StatusCreated, team.NewToken{Token: token, Secret: secret})
}

func (a *API) revokeToken(c *call) error {
	return c.done(a.db.RevokeToken(c.caller, c.r.PathValue("token")))
}

func (a *API) listMembers(c *call) error {
	members, err := a.db.Members(c.caller.Team)
	return replyList(c, members, err)
}

func (a *API) removeMember(c *call) error {
	return c.done(a.db.RemoveMember(c.caller, c.r.PathValue("member")))
}

func (a *API) listActs(c *call) error {
	const page = 500
	before, err := c.number("before", 0, math.MaxInt64)
	if err != nil {
		return err
	}
	acts, err := a.db.Acts(c.caller.Team, before, page)
	return replyList(c, acts, err)
}
