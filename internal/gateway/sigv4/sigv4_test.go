package sigv4

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// The examples of Amazon S3's API reference, under "Transferring Payload in Multiple Chunks".
func TestChunksAreSignedAsInAmazonsExamples(t *testing.T) {
	chunk := func(size, signature string, length int) string {
		return size + chunkMark + signature + "\r\n" + strings.Repeat("a", length) + "\r\n"
	}
	zeros := strings.Repeat("0", 64)
	chunks := chunk("10000", zeros, 65536) + chunk("400", zeros, 1024)
	for seed, c := range map[string]struct{ body, last string }{
		"4f232c4386841ef735655705268965c44a0e4690baa4adea153f7db9fa80a0a9": {
			chunks + chunk("0", zeros, 0), "b6c6ea8a5354eaf15b3cb7646744f4275b71ea724fed81ceb9323e279d449df9",
		},
		"106e2a8a18243abcf37539882f36619c00e2dfc72633413f02d3b74544bfeb8e": {
			chunks + "0" + chunkMark + zeros + "\r\nx-amz-checksum-crc32c:sOO8/Q==\r\n" + trailerMark + zeros + "\r\n\r\n",
			"d81f82fc3505edab99d459891051a732e8730629a2e4a59689829ca17fe2e435",
		},
	} {
		s := Signature{time: "20130524T000000Z", scope: "20130524/us-east-1/s3/aws4_request", value: seed}
		got, err := io.ReadAll(s.signChunks(io.NopCloser(strings.NewReader(c.body)), "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"))
		if err != nil || len(got) != len(c.body) || !strings.HasSuffix(string(got), c.last+"\r\n\r\n") {
			t.Errorf("%v; the body ends in %q", err, got[max(0, len(got)-200):])
		}
	}
}

func TestABrokenChunkFailsTheUpload(t *testing.T) {
	for _, body := range []string{"", "plain\r\n", "5" + chunkMark + "0\r\nab", "200000" + chunkMark + "0\r\n"} {
		if _, err := io.ReadAll(Signature{}.signChunks(io.NopCloser(strings.NewReader(body)), "key")); err == nil {
			t.Errorf("%q passed", body)
		}
	}
}

// Whatever is signed verifies with that key, and with no other.
func FuzzSign(f *testing.F) {
	f.Add("AWS4-HMAC-SHA256 Credential=A/1/r/s3/aws4_request, SignedHeaders=host;x, Signature=0", "b=+&a", "/a//%2F/..", "1;chunk-signature=\r\na\r\n")
	f.Add("", "X-Amz-Signature=0&X-Amz-Credential=A%2Fs&X-Amz-SignedHeaders=host", "/", "")
	f.Fuzz(func(t *testing.T, authorization, query, path, body string) {
		r := &http.Request{Method: http.MethodPut, Host: "a.test", URL: &url.URL{RawQuery: query}, Header: http.Header{"Authorization": {authorization}}}
		s, found := Parse(r)
		if !found || s.Verify(r, path, unsignedPayload, "other") || s.Check(r) != nil {
			return
		}
		_, _ = io.Copy(io.Discard, s.signChunks(io.NopCloser(strings.NewReader(body)), "key"))
		selfSigned := strings.Contains(strings.ToLower(authorization+query), "authorization")
		s.Sign(r, path, unsignedPayload, Credentials{KeyID: "B", Secret: "key"})
		again, _ := Parse(r)
		if again.Verify(r, path, unsignedPayload, "other") || again.KeyID != "B" ||
			again.scope == s.scope && !selfSigned && !again.Verify(r, path, unsignedPayload, "key") {
			t.Errorf("%v %v", r.URL, r.Header)
		}
	})
}
