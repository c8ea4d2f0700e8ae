package sim

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // some APIs sign with it
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
)

// Signature is an HMAC under the receiver's secret.
type Signature struct {
	// Of is the template of what is signed.
	Of       string `json:"of"`
	Hash     string `json:"hash,omitempty"`
	Encoding string `json:"encoding,omitempty"`
}

// Validate implements config.Validator.
func (s Signature) Validate() error {
	switch {
	case s == Signature{}:
		return nil
	case !slices.Contains(template.Mentioned(jv.NewString(s.Of)), "body"):
		return errors.New(`say what the signature is "of", with {body} in it, as in "{sent}.{body}"`)
	case s.hash() == nil:
		return fmt.Errorf("hash: use sha256, sha512 or sha1, not %q", s.Hash)
	case !slices.Contains([]string{"", "hex", "base64"}, s.Encoding):
		return fmt.Errorf("encoding: use hex or base64, not %q", s.Encoding)
	}
	return checkNames(jv.NewString(s.Of), deliveryNames+" body")
}

func (s Signature) hash() func() hash.Hash {
	hashes := map[string]func() hash.Hash{"sha256": sha256.New, "sha512": sha512.New, "sha1": sha1.New}
	return hashes[cmp.Or(s.Hash, "sha256")]
}

func (s Signature) sign(key []byte, names template.Names) string {
	mac := hmac.New(s.hash(), key)
	mac.Write([]byte(names.Text(s.Of)))
	if s.Encoding == "base64" {
		return base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	return hex.EncodeToString(mac.Sum(nil))
}

func (w Webhooks) isStandard() bool { return w.Signature == Signature{} }

func (w Webhooks) headersOf(t EventType) map[string]string {
	headers := map[string]string{"Content-Type": "application/json"}
	if w.isStandard() {
		headers["Webhook-Id"], headers["Webhook-Timestamp"] = "msg_{event_id}", "{sent}"
		headers["Webhook-Signature"] = "v1,{signature}"
	}
	for _, given := range []map[string]string{w.Headers, t.Headers} {
		for name, value := range given {
			headers[http.CanonicalHeaderKey(name)] = value
		}
	}
	return headers
}

func (w Webhooks) checkHeaders(t EventType) error {
	headers, values := w.headersOf(t), jv.NewArray()
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(headers[name]) {
			return fmt.Errorf("the header %q can't be sent; write it on one line", name)
		}
		values.Append(jv.NewString(headers[name]))
	}
	if !slices.Contains(template.Mentioned(values), "signature") {
		return errors.New(`no header holds the signature; add one, as in headers: {X-Signature: "{signature}"}`)
	}
	return checkNames(values, deliveryNames+" signature")
}

// Key returns what a receiver's secret stands for.
func (w Webhooks) Key(secret string) ([]byte, error) {
	if !w.isStandard() {
		return []byte(secret), nil
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil {
		return nil, errors.New("a Standard Webhooks secret is base64, such as whsec_bWFkZSB1cA==; " +
			"for another scheme, give the simulator's `webhooks` a `signature`")
	}
	return key, nil
}

// Sign returns the headers that go with Body.Bytes. Receivers refuse an old delivery, so sent is the real time.
func (e Event) Sign(secret string, sent time.Time) (http.Header, error) {
	key, err := e.webhooks.Key(secret)
	if err != nil {
		return nil, err
	}
	values := e.values.With("sent", jv.NewInt(sent.Unix())).With("sent_ms", jv.NewInt(sent.UnixMilli()))
	signature, headers := e.webhooks.Signature, e.webhooks.headersOf(e.webhooks.Events[e.Name])
	if e.webhooks.isStandard() {
		signature = Signature{Of: headers["Webhook-Id"] + ".{sent}.{body}", Encoding: "base64"}
	}
	signed := signature.sign(key, namesIn(values.With("body", jv.NewString(string(e.Body.Bytes())))))
	header, names := http.Header{}, namesIn(values.With("signature", jv.NewString(signed)))
	for name, value := range headers {
		header.Set(name, names.Text(value))
	}
	return header, nil
}
