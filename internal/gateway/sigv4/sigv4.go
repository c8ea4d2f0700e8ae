// Package sigv4 checks a request's AWS Signature Version 4 against one key, and signs it again with another.
// An SDK's signer won't do, as it chooses the headers and the path's form itself. Start at Parse.
package sigv4

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const (
	algorithm = "AWS4-HMAC-SHA256"
	// TokenHeader carries a session's token, as does a parameter of this name in a presigned URL.
	TokenHeader = "X-Amz-Security-Token"
	// HashHeader holds the body's hash, or a word for how the body is signed instead.
	HashHeader = "X-Amz-Content-Sha256"

	unsignedPayload = "UNSIGNED-PAYLOAD"
	// authority is signed in the place of host by some SDKs over HTTP/2, which the next hop may not be.
	authority = ":authority"
)

// Credentials sign requests. Token is empty for a lasting key.
type Credentials struct{ KeyID, Secret, Token string }

// Signature is what a request says of how it was signed.
type Signature struct {
	KeyID, Token string
	// Algorithm may be one that this package can't make, such as that of multi-region access points.
	Algorithm string

	time, scope, value string
	headers            []string
	presigned          bool
	// pathForm is the one with which the signature was verified.
	pathForm func(string) string
}

// Parse finds the signature in a request's header or query.
func Parse(r *http.Request) (s Signature, found bool) {
	var credential, headers string
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.HasPrefix(scheme, "AWS4-") {
		parts := map[string]string{}
		for part := range strings.SplitSeq(rest, ",") {
			name, value, _ := strings.Cut(strings.TrimSpace(part), "=")
			parts[name] = value
		}
		s = Signature{Algorithm: scheme, Token: r.Header.Get(TokenHeader), time: r.Header.Get("X-Amz-Date")}
		credential, headers, s.value = parts["Credential"], parts["SignedHeaders"], parts["Signature"]
		if date, err := http.ParseTime(r.Header.Get("Date")); s.time == "" && err == nil {
			s.time = date.Format("20060102T150405Z")
		}
	} else if strings.Contains(r.URL.RawQuery, "X-Amz-Signature=") {
		q := r.URL.Query()
		s = Signature{Algorithm: q.Get("X-Amz-Algorithm"), Token: q.Get(TokenHeader), time: q.Get("X-Amz-Date")}
		credential, headers = q.Get("X-Amz-Credential"), q.Get("X-Amz-SignedHeaders")
		s.value, s.presigned = q.Get("X-Amz-Signature"), true
	}
	s.KeyID, s.scope, found = strings.Cut(credential, "/")
	s.headers = strings.Split(headers, ";")
	return s, found
}

func (s Signature) forS3() bool { return strings.Contains(s.scope, "/s3") }

// StatedHash returns what the signature holds in the place of the body, or "" if that is the body's own hash.
func (s Signature) StatedHash(r *http.Request) string {
	if stated := r.Header.Get(HashHeader); stated != "" || !s.presigned || !s.forS3() {
		return stated
	}
	return unsignedPayload
}

// Verify reports whether the request, whose path was sent in those bytes, was signed with a secret key.
func (s *Signature) Verify(r *http.Request, path, bodyHash, secret string) bool {
	forms := []func(string) string{encodeNormalized, encodePath, asSent, encodeOnce}
	if s.forS3() {
		slices.Reverse(forms)
	}
	for _, s.pathForm = range forms {
		if hmac.Equal([]byte(s.value), []byte(s.compute(r, path, bodyHash, secret))) {
			return true
		}
	}
	return false
}

// Check says why a verified request can't be signed again, if it can't.
func (s Signature) Check(r *http.Request) error {
	stated := r.Header.Get(HashHeader)
	switch {
	case !slices.Contains(s.headers, "host") && !slices.Contains(s.headers, authority):
		return errors.New("its signature leaves out the host")
	case strings.HasPrefix(stated, "STREAMING-AWS4") && !isChunked(stated):
		return fmt.Errorf("a body of the kind %.60s can't be signed outside the sandbox", stated)
	}
	return nil
}

// Unsigned returns a copy of a request without its signature and what changes with it, to be judged by the rest.
func (s Signature) Unsigned(r *http.Request) *http.Request {
	r = r.Clone(r.Context())
	if !s.presigned {
		r.Header.Del("Authorization")
	}
	for _, name := range []string{TokenHeader, "X-Amz-Date", "Amz-Sdk-Invocation-Id", "Amz-Sdk-Request"} {
		r.Header.Del(name)
	}
	r.URL.RawQuery = without(r.URL.RawQuery, "X-Amz-Signature", "X-Amz-Credential", TokenHeader)
	return r
}

// Sign replaces a verified signature, over those of its headers that the request still has, and returns the new one.
func (s Signature) Sign(r *http.Request, path, bodyHash string, key Credentials) string {
	s.headers = slices.DeleteFunc(append(slices.Clone(s.headers), "host"), func(name string) bool {
		_, present := headerValue(r, name)
		return !present || name == authority
	})
	slices.Sort(s.headers)
	s.headers = slices.Compact(s.headers)
	credential, headers := key.KeyID+"/"+s.scope, strings.Join(s.headers, ";")
	if s.presigned {
		rest := without(r.URL.RawQuery, "X-Amz-Signature", "X-Amz-Credential", "X-Amz-SignedHeaders", TokenHeader)
		r.URL.RawQuery = rest + "&X-Amz-Credential=" + encode(credential) + "&X-Amz-SignedHeaders=" + encode(headers)
		if key.Token != "" {
			r.URL.RawQuery += "&" + TokenHeader + "=" + encode(key.Token)
		}
	} else if key.Token != "" {
		r.Header.Set(TokenHeader, key.Token)
	}
	s.value = s.compute(r, path, bodyHash, key.Secret)
	if s.presigned {
		r.URL.RawQuery += "&X-Amz-Signature=" + s.value
	} else {
		r.Header.Set("Authorization",
			fmt.Sprintf("%s Credential=%s, SignedHeaders=%s, Signature=%s", algorithm, credential, headers, s.value))
	}
	if isChunked(bodyHash) && r.Body != nil {
		r.Body = s.signChunks(r.Body, key.Secret)
	}
	return s.value
}

func (s Signature) compute(r *http.Request, path, bodyHash, secret string) string {
	lines := []string{r.Method, s.pathForm(path), canonicalQuery(without(r.URL.RawQuery, "X-Amz-Signature"))}
	for _, name := range s.headers {
		value, _ := headerValue(r, name)
		lines = append(lines, name+":"+value)
	}
	lines = append(lines, "", strings.Join(s.headers, ";"), bodyHash)
	return s.sign(secret, algorithm, Hash([]byte(strings.Join(lines, "\n"))))
}

func (s Signature) sign(secret, kind string, lines ...string) string {
	key := []byte("AWS4" + secret)
	text := strings.Join(append([]string{kind, s.time, s.scope}, lines...), "\n")
	for _, part := range append(strings.SplitN(s.scope, "/", 4), text) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return hex.EncodeToString(key)
}

// Hash returns a body's hash as a signature holds it.
func Hash(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

// IsHash tells a hash from the words that may stand in its place.
func IsHash(stated string) bool { return len(stated) == 2*sha256.Size }

func without(query string, names ...string) string {
	pairs := slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name)
		return slices.Contains(names, name)
	})
	return strings.Join(pairs, "&")
}
