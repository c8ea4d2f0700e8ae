package gateway

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const maxCAFile = 8 << 20

// NeedsCA reports whether the gateway may end TLS, so that the sandbox must trust CA.
func (g *Gateway) NeedsCA() bool {
	p, inspect := g.config.Policy, g.config.Inspect
	always := g.config.InspectAll || g.config.MeterAll || inspect != nil && p.Unlisted == policy.AskUnlisted
	if always || !g.secrets.vault().Empty() {
		return true
	}
	return slices.ContainsFunc(p.Network, func(rule policy.Rule) bool {
		host, _ := rule.Destination()
		return rule.Inspects() ||
			rule.Mode != policy.Deny && inspect != nil && (strings.HasPrefix(host, "*") || inspect(host))
	})
}

// CA returns the certificate of this gateway's own authority as PEM, making it at the first call. Where
// NeedsCA is false, calling it lets Config.Inspect apply to hosts that are allowed later.
func (g *Gateway) CA() ([]byte, error) {
	authority, err := g.authority()
	if err != nil {
		return nil, err
	}
	g.trusted.Store(true)
	return authority.PEM(), nil
}

// hostRoots returns the authorities that the host trusts: the system's, and those that its tools are told of.
func hostRoots(getenv func(string) string) (*x509.CertPool, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("read the host's CAs: %w", err)
	}
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"} {
		if path := getenv(name); path != "" {
			_ = addRoots(roots, path) // a stale variable only means that less is trusted
		}
	}
	return roots, nil
}

func addRoots(roots *x509.CertPool, path string) error {
	raw, err := textfile.ReadRaw(path, maxCAFile)
	if err != nil {
		return fmt.Errorf("ca: %w", err)
	}
	if certificate, err := x509.ParseCertificate(raw); err == nil {
		raw = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})
	}
	if !roots.AppendCertsFromPEM(textfile.Decode(raw)) {
		return fmt.Errorf("ca: %s holds no certificate; want a PEM file, with a line -----BEGIN CERTIFICATE-----", path)
	}
	return nil
}
