// Package sigv4test checks requests as AWS does, with the signer of AWS's own SDK.
package sigv4test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// Signer signs for a service.
func Signer(service string) *v4.Signer {
	return v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = service == "s3" })
}

// Verify says why a request that a server got, with that body, wasn't signed with a key.
func Verify(r *http.Request, body []byte, key aws.Credentials) error {
	query := r.URL.Query()
	stated, date := r.Header.Get("Authorization"), r.Header.Get("X-Amz-Date")
	presigned := query.Has("X-Amz-Signature")
	if presigned {
		date = query.Get("X-Amz-Date")
		stated = fmt.Sprintf("Credential=%s, SignedHeaders=%s, Signature=%s",
			query.Get("X-Amz-Credential"), query.Get("X-Amz-SignedHeaders"), query.Get("X-Amz-Signature"))
	}
	const form = `Credential=\w+/\d+/([^/]+)/([^/]+)/aws4_request, ?SignedHeaders=([^,]+), ?Signature=(\w+)`
	parts := regexp.MustCompile(form).FindStringSubmatch(stated)
	when, err := time.Parse("20060102T150405Z", date)
	if parts == nil || err != nil {
		return fmt.Errorf("no signature in %q at %q", stated, date)
	}
	region, service := parts[1], parts[2]
	hash := fmt.Sprintf("%x", sha256.Sum256(body))
	if claimed := r.Header.Get("X-Amz-Content-Sha256"); len(claimed) == len(hash) && claimed != hash {
		return fmt.Errorf("the body's hash is %s, not %s", hash, claimed)
	} else if claimed != "" {
		hash = claimed
	} else if presigned && service == "s3" {
		hash = "UNSIGNED-PAYLOAD"
	}
	if token := r.Header.Get("X-Amz-Security-Token") + query.Get("X-Amz-Security-Token"); token != key.SessionToken {
		return fmt.Errorf("the session's token is %q", token)
	}
	query.Del("X-Amz-Signature")
	address := &url.URL{Host: r.Host, Path: r.URL.Path, RawPath: r.URL.RawPath, RawQuery: query.Encode()}
	again := &http.Request{Method: r.Method, URL: address, Host: r.Host, Header: http.Header{}}
	for name := range strings.SplitSeq(parts[3], ";") {
		if name == "content-length" {
			again.ContentLength = r.ContentLength
		} else if name != "host" {
			again.Header[http.CanonicalHeaderKey(name)] = r.Header.Values(name)
		}
	}
	var want string
	if presigned {
		want, _, err = Signer(service).PresignHTTP(r.Context(), key, again, hash, service, region, when)
	} else {
		err = Signer(service).SignHTTP(r.Context(), key, again, hash, service, region, when)
		want = again.Header.Get("Authorization")
	}
	if err == nil && (!strings.Contains(want, "Signature="+parts[4]) ||
		!strings.Contains(stated, key.AccessKeyID+"/")) {
		err = fmt.Errorf("got %s, want %s", stated, want)
	}
	return err
}
