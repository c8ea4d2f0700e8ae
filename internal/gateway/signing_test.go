package gateway

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/sandpit-project/sandpit/internal/gateway/sigv4"
	"github.com/sandpit-project/sandpit/internal/gateway/sigv4/sigv4test"
	"github.com/sandpit-project/sandpit/internal/journal"
)

var awsKey = aws.Credentials{AccessKeyID: "ASIAMADEUP0123456789", SecretAccessKey: "made/up+secret0123456789", SessionToken: "made/up+session=="}

// withAWSKey serves a file to requests that are signed with the real key. At /quote, it gives what it was sent.
func withAWSKey(r *rig, rule string) (placeholders aws.Credentials) {
	r.serve(func(w http.ResponseWriter, r *http.Request) {
		if err := sigv4test.Verify(r, must(io.ReadAll(r.Body)), awsKey); err != nil {
			http.Error(w, "unverified: "+err.Error(), http.StatusUnauthorized)
		} else if r.URL.Path == "/quote" {
			fmt.Fprint(w, r.RequestURI, r.Header)
		} else {
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader("verified"))
		}
	})
	r.config.Secrets = map[string]string{"ID": awsKey.AccessKeyID, "KEY": awsKey.SecretAccessKey, "TOKEN": awsKey.SessionToken}
	r.start("network: [%s, {host: other.test, mode: read-only}]\n"+
		"secrets: {ID: {hosts: [aws.test]}, KEY: {hosts: [aws.test]}, TOKEN: {hosts: [aws.test]}}", rule)
	given := r.Placeholders()
	return aws.Credentials{AccessKeyID: given["ID"], SecretAccessKey: given["KEY"], SessionToken: given["TOKEN"]}
}

// signed is send, with the SDK's signature.
func (r *rig) signed(key aws.Credentials, service, line, body string, headers ...string) reply {
	method, address, _ := strings.Cut(line, " ")
	request := must(http.NewRequest(method, address, strings.NewReader(body)))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Add(name, value)
	}
	hash := request.Header.Get(sigv4.HashHeader)
	if hash == "" {
		hash = sigv4.Hash([]byte(body))
	}
	check(r.t, sigv4test.Signer(service).SignHTTP(r.t.Context(), key, request, hash, service, "eu-west-1", time.Now()))
	for _, name := range []string{"Authorization", "X-Amz-Date", sigv4.TokenHeader} {
		headers = append(headers, name+": "+request.Header.Get(name))
	}
	return r.send(method+" "+request.URL.String(), body, headers...)
}

func TestAWSRequestsAreSignedAgainWithTheRealKey(t *testing.T) {
	r := newRig(t)
	key := withAWSKey(r, "{host: aws.test, credentials: issued}")
	for _, c := range []struct{ service, line, body, header string }{
		{"sts", "POST https://aws.test/", "Action=GetCallerIdentity", "Content-Type: application/x-www-form-urlencoded"},
		{"dynamodb", "POST https://aws.test/", "{}", "Accept-Encoding: br,  gzip"},
		{"bedrock", "POST https://aws.test/model/arn%3Aaws%3A1%3Aprofile%2Fx/invoke", "{}", "Connection: keep-alive"},
		{"execute-api", "GET https://aws.test/a%20b/?b=1%202&a=&a-b=%2B&a=1", "", "X-Two: a"},
		{"s3", "GET https://aws.test/a//b%2B%C3%A9", "", "X-Amz-Content-Sha256: " + sigv4.Hash(nil)},
		{"s3", "PUT https://aws.test/file?uploads=", "content", "X-Amz-Content-Sha256: UNSIGNED-PAYLOAD"},
		{"s3", "PUT https://aws.test/file", "content", "X-Amz-Content-Sha256: " + sigv4.Hash([]byte("content"))},
	} {
		r.want(r.signed(key, c.service, c.line, c.body, c.header), 200, "verified")
	}
	r.want(r.signed(key, "s3", "GET https://aws.test/file", "", "Range: bytes=1-3"), 206, "eri")
	r.event(journal.KindRequest, journal.Allow, `"secrets":["ID","KEY","TOKEN"]`)

	r.want(r.signed(key, "s3", "GET https://other.test/", ""), 401, "the session's token is \"sandpit")
	r.want(r.signed(key, "s3", "GET http://aws.test/", ""), 403, "only sent over TLS")
	r.want(r.signed(key, "transcribe", "POST https://aws.test/", "", "X-Amz-Content-Sha256: STREAMING-AWS4-HMAC-SHA256-EVENTS"), 403, "can't be signed")
	theirs := aws.Credentials{AccessKeyID: "AKIATHEIRS", SecretAccessKey: "theirs"}
	r.want(r.signed(theirs, "s3", "GET https://aws.test/", ""), 403, "credential that Sandpit didn't issue")
	theirs.AccessKeyID = key.AccessKeyID
	r.want(r.signed(theirs, "s3", "GET https://aws.test/", ""), 403, "isn't one that Sandpit can make again")
}

func TestNeitherAnAWSKeyNorItsSignatureComesBack(t *testing.T) {
	r := newRig(t)
	key := withAWSKey(r, "{host: aws.test, credentials: issued}")
	request := must(http.NewRequest(http.MethodGet, "https://aws.test/quote?X-Amz-Expires=60", nil))
	presigned, _, err := sigv4test.Signer("s3").PresignHTTP(t.Context(), key, request, "UNSIGNED-PAYLOAD", "s3", "eu-west-1", time.Now())
	check(t, err)
	for _, got := range []reply{r.send("GET "+presigned, ""), r.signed(key, "s3", "GET https://aws.test/quote", "")} {
		r.want(got, 200, "Signature="+strings.Repeat("x", 64))
		if strings.Contains(got.body, "MADEUP") || strings.Contains(got.body, "session") {
			t.Errorf("got %s", got.body)
		}
	}
}

func TestWhatMiddlewareChangesIsSigned(t *testing.T) {
	r := newRig(t)
	r.config.Wrap = func(_ string, next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewBufferString("longer")), nil }
			r.URL.Path, r.URL.RawPath, r.Body, r.ContentLength = "/model/b:0", "/model/b%3A0", must(r.GetBody()), 6
			r.Header.Del("Content-Encoding")
			next.ServeHTTP(w, r)
		})
	}
	key := withAWSKey(r, "aws.test")
	for _, header := range []string{"Content-Encoding: gzip", "X-Amz-Content-Sha256: " + sigv4.Hash([]byte("a"))} {
		r.want(r.signed(key, "bedrock", "POST https://aws.test/model/a", "a", header), 200, "verified")
	}
}
