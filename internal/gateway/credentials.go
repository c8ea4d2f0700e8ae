package gateway

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sandpit-project/sandpit/internal/gateway/secret"
	"github.com/sandpit-project/sandpit/internal/gateway/sigv4"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// Renew returns the present values of a secret that expires, and of those that change with it. It is
// asked for each request to the secret's hosts, so it keeps them while they last.
type Renew func(context.Context) (map[string]string, error)

// secrets is a gateway's vault, which is replaced when a value is renewed.
type secrets struct {
	renewals map[string]Renew
	mu       sync.Mutex // orders replacements
	current  atomic.Pointer[secret.Vault]
}

func (s *secrets) vault() secret.Vault { return *s.current.Load() }

// forRequest returns the secrets of one destination, renewed where they have expired.
func (s *secrets) forRequest(ctx context.Context, to destination) (secret.Vault, error) {
	vault := s.vault().For(to.host, to.port)
	for name := range vault.Names() {
		renew := s.renewals[name]
		if renew == nil {
			continue
		}
		values, err := renew(ctx)
		if err == nil {
			err = s.replace(values)
		}
		if err != nil {
			return vault, fmt.Errorf("the secret %s can't be renewed: %s", name, vault.ScrubString(err.Error()))
		}
		vault = s.vault().For(to.host, to.port)
	}
	return vault, nil
}

func (s *secrets) replace(values map[string]string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	renewed, changed, err := s.vault().Renewed(values)
	if changed && err == nil {
		s.current.Store(&renewed)
	}
	return err
}

// credentials are the secrets that one request may be given.
type credentials struct {
	vault secret.Vault
	// signature, unless nil, was made with a placeholder, and is to be made again with key.
	signature *sigv4.Signature
	key       sigv4.Credentials
	// bodyHash is what that signature holds for the body.
	bodyHash string
}

func (x *exchange) checkCredentials() (err error) {
	to := x.conn.to
	if x.credentials.vault, err = x.g.secrets.forRequest(x.r.Context(), to); err != nil {
		return err
	}
	remote := x.signFetch()
	carried, err := x.checkSignature()
	if err != nil {
		return err
	}
	if x.rule.Credentials == policy.IssuedOnly {
		if place := x.credentials.vault.Foreign(x.unsigned()); place != "" {
			return fmt.Errorf("%s holds a credential that Sandpit didn't issue for this host", termtext.Clip(place, 80))
		}
	}
	if x.rule.Backend() != "" {
		return nil
	}
	carried = append(carried, x.credentials.vault.Carried(x.r.Header)...)
	staysHere := to.host == policy.Localhost && x.rule.Upstream == ""
	// A remote gets its credential by the scheme that the user gave it.
	if len(carried) > 0 && !slices.Equal(carried, []string{remote}) && !x.conn.secure && !staysHere {
		return fmt.Errorf("the secret %s is only sent over TLS; use https://", carried[0])
	}
	x.detail.Secrets = carried
	return nil
}

// checkSignature finds out whether a placeholder signed the request, and names the secrets that will sign it instead.
func (x *exchange) checkSignature() (carried []string, _ error) {
	c := &x.credentials
	if c.vault.Empty() || x.asSigned == nil {
		return nil, nil
	}
	signature, _ := sigv4.Parse(x.asSigned)
	if c.bodyHash = signature.StatedHash(x.asSigned); c.bodyHash == "" {
		body, err := x.readBody()
		if err != nil {
			return nil, err
		}
		c.bodyHash = sigv4.Hash(body)
	}
	reveal := func(text string) string {
		real, name := c.vault.Reveal(text)
		if name != "" {
			carried = append(carried, name)
		}
		return real
	}
	c.key.KeyID, c.key.Token = reveal(signature.KeyID), reveal(signature.Token)
	for _, placeholder := range c.vault.Placeholders() {
		if signature.Verify(x.asSigned, sentPath(x.r.URL), c.bodyHash, placeholder) {
			c.signature, c.key.Secret = &signature, reveal(placeholder)
			slices.Sort(carried)
			return carried, signature.Check(x.asSigned)
		}
	}
	if carried != nil {
		return nil, fmt.Errorf("the request has the placeholder for %s, but its %.40s signature isn't one that "+
			"Sandpit can make again; sign with SigV4, and with the placeholder of a secret for this host",
			carried[0], signature.Algorithm)
	}
	return nil, nil
}

// unsigned returns the request without a signature that is going to be replaced.
func (x *exchange) unsigned() *http.Request {
	if signature := x.credentials.signature; signature != nil {
		return signature.Unsigned(x.r)
	}
	return x.r
}

// putIn gives an outgoing request its real credentials, and returns the vault for its reply. Middleware that
// changes a body sets GetBody.
func (c credentials) putIn(out *http.Request, path string) (secret.Vault, error) {
	c.vault.Swap(out.Header)
	if c.signature == nil {
		return c.vault, nil
	}
	if out.GetBody != nil && sigv4.IsHash(c.bodyHash) {
		copied, err := out.GetBody()
		if err != nil {
			return c.vault, err
		}
		body, err := io.ReadAll(copied)
		if err != nil {
			return c.vault, err
		}
		if c.bodyHash = sigv4.Hash(body); out.Header[sigv4.HashHeader] != nil {
			out.Header.Set(sigv4.HashHeader, c.bodyHash)
		}
	}
	// An error or a redirect may quote the signature, which works outside for minutes or days.
	return c.vault.Hiding(c.signature.Sign(out, path, c.bodyHash, c.key)), nil
}
