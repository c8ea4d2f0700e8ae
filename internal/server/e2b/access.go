package e2b

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/requestlog"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

const (
	keyHeader     = "X-Api-Key"
	sandboxHeader = "E2b-Sandbox-Id"
	accessHeader  = "X-Access-Token"

	// user and home are those of every sandbox of a fleet.
	user, home = "user", "/home/user"
)

// accessToken binds one sandbox to the token that asked for it. Nothing is stored, so it survives a
// restart, and is worth nothing once either of the two is gone.
func (h *Handler) accessToken(tokenID, sandboxID string) string {
	seal := hmac.New(sha256.New, h.key)
	seal.Write([]byte(tokenID + "\x00" + sandboxID))
	return tokenID + "." + hex.EncodeToString(seal.Sum(nil))
}

// admitByKey is for a call about sandboxes.
func (c *call) admitByKey(role team.Role) (err error) {
	if c.token, err = c.fleet.DB.FindToken(c.r.Header.Get(keyHeader)); err != nil {
		return err
	}
	return c.admit(role, c.r.PathValue("id"))
}

// admitByAccess is for a call into a sandbox.
func (c *call) admitByAccess(role team.Role) (err error) {
	access, id := c.r.Header.Get(accessHeader), c.r.Header.Get(sandboxHeader)
	tokenID, _, _ := strings.Cut(access, ".")
	if c.r.URL.Query().Has("signature") {
		return unsupported("signed URLs", "use files.read and files.write")
	} else if id == "" || !hmac.Equal([]byte(access), []byte(c.accessToken(tokenID, id))) {
		return refusal.Unauthorized.Errorf("the access token isn't this sandbox's; Sandbox.connect gives one")
	}
	if c.token, err = c.fleet.DB.ValidToken(tokenID); err != nil {
		return err
	}
	if err := c.admit(role, id); refusal.NotFound.Is(err) {
		return errGone()
	} else if err != nil {
		return err
	}
	inHeader, _, _ := c.r.BasicAuth()
	for _, name := range []string{inHeader, c.r.URL.Query().Get("username")} {
		if name != "" && name != user {
			return unsupported("users other than "+user, "a sandbox has no root")
		}
	}
	return nil
}

func (c *call) admit(role team.Role, sandboxID string) (err error) {
	requestlog.SetCaller(c.r, c.token.Caller)
	if err := c.token.Need(role); err != nil {
		return err
	}
	if c.team, err = c.fleet.Team(c.token.Team); err == nil {
		err = c.team.Enter(c.r.Context())
	}
	if err == nil && sandboxID != "" {
		c.sandbox, err = c.team.Sandbox(sandboxID)
	}
	return err
}
