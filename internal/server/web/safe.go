package web

import (
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

// The safe defaults, which every request and reply passes through.

const (
	// Nothing inline, nothing from elsewhere, and no frame around it.
	contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	maxFormSize = 256 << 10
	// csrfField carries a secret of the session in each form, which another site can't know.
	csrfField = "guard"
)

func setSafeHeaders(header http.Header) {
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	// With no-referrer, a browser would send our own forms with "Origin: null".
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
}

// admit checks where a request is aimed and where it comes from, and reads its form.
func (s *Site) admit(w http.ResponseWriter, r *http.Request) error {
	if !s.config.OwnHost(r.Host) {
		return refusal.Forbidden.Errorf("this server doesn't go by the name in the address bar")
	}
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return nil
	}
	if !sameOrigin(r) {
		return refusal.Forbidden.Errorf("that form came from another site, so nothing was done")
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxFormSize)
	err := r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refusal.TooLarge.Errorf("a form takes at most %d KiB of text; go back and shorten it", maxFormSize>>10)
	} else if err != nil {
		return refusal.Invalid.Errorf("the form couldn't be read; go back and send it again")
	}
	return nil
}

// sameOrigin wants a browser's word that the form is ours. Another port of this host, where an
// agent's own server may be published, is another origin.
func sameOrigin(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site == "same-origin"
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err == nil && origin.Host != "" && strings.EqualFold(origin.Host, r.Host)
}

func checkCSRF(v *request) error {
	if v.Method != http.MethodPost ||
		subtle.ConstantTimeCompare([]byte(v.PostFormValue(csrfField)), []byte(v.csrf)) == 1 {
		return nil
	}
	return refusal.Forbidden.Errorf(
		"that form isn't from this sign-in, so nothing was done; go back, reload the page and try again")
}

// sessionCookie is the cookie for a secret, which a lifetime below zero removes.
func (s *Site) sessionCookie(r *http.Request, secret string, lifetime time.Duration) *http.Cookie {
	secure := r.TLS != nil || s.config.BehindTLS
	// Cookies know no ports, so two servers on one host need two names.
	name := "sandpit" + (&url.URL{Host: r.Host}).Port()
	if secure {
		name = "__Host-" + name
	}
	return &http.Cookie{Name: name, Value: secret, Path: "/", MaxAge: int(lifetime / time.Second),
		HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode}
}

// ownPath returns an address that a visitor supplied if it stays on this site, and else the first page.
func ownPath(address string) string {
	if !strings.HasPrefix(address, "/") || strings.HasPrefix(address, "//") ||
		strings.ContainsFunc(address, func(r rune) bool { return r == '\\' || r <= ' ' }) {
		return "/"
	}
	return address
}
