// Package reads tells an HTTP request that only reads from one that may write. In doubt, it is a write.
// Start at IsRead.
package reads

import (
	"bytes"
	"compress/gzip"
	"io"
	"mime"
	"net/http"
	"path"
	"strings"

	"github.com/sandpit-project/sandpit/internal/gateway/strictjson"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// IsRead reports whether a request only reads. It calls body only if the answer depends on it.
func IsRead(r *http.Request, at policy.RequestPath, body func() ([]byte, error)) (bool, error) {
	name := strings.ToLower(path.Base(at.String()))
	isGraphQL := strings.Contains(name, "graphql") || name == "gql"
	if policy.IsReadMethod(r.Method) && (!isGraphQL || r.ContentLength == 0) {
		return !mutatesByQuery(r.URL.RawQuery, isGraphQL), nil
	}
	// A query string or an odd path could make the server do something other than what the body says.
	if r.Method != http.MethodPost || r.URL.RawQuery != "" || !at.Plain() {
		return false, nil
	}
	media, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	charset := parameters["charset"]
	if len(r.Header["Content-Type"]) != 1 || charset != "" && !strings.EqualFold(charset, "utf-8") {
		return false, nil
	}
	var judge func([]byte) bool
	switch encoding := strings.Join(r.Header["Content-Encoding"], ","); {
	case name == "git-upload-pack" && media == "application/x-git-upload-pack-request":
		judge = func(body []byte) bool { return isFetch(body, encoding) }
	case at.String() == "/-/npm/v1/security/advisories/bulk", at.String() == "/-/npm/v1/security/audits/quick":
		return true, nil
	case encoding != "":
		return false, nil
	case strings.HasSuffix(at.String(), "/info/lfs/objects/batch") && media == "application/vnd.git-lfs+json":
		judge = isLFSDownload
	case isGraphQL && media == "application/json":
		judge = isQueryBatch
	case isGraphQL && media == "application/graphql":
		judge = func(body []byte) bool { return isQuery(string(body)) }
	default:
		return false, nil
	}
	content, err := body()
	return err == nil && judge(content), err
}

// StartsPush reports whether a read is the first step of a git push. Git shows a refusal's text only at this step.
func StartsPush(r *http.Request) bool {
	return strings.HasSuffix(r.URL.Path, "/info/refs") && r.URL.Query().Get("service") == "git-receive-pack"
}

// OverridesMethod reports whether a request asks to be taken for another method, as some frameworks allow.
func OverridesMethod(r *http.Request) bool {
	for name := range r.Header {
		switch strings.ToLower(strings.ReplaceAll(name, "_", "-")) {
		case "x-http-method-override", "x-http-method", "x-method-override":
			return true
		}
	}
	// Parsing is spared where the name can't be there, plain or escaped.
	return strings.ContainsAny(r.URL.RawQuery, "_%") && r.URL.Query().Has("_method")
}

func isFetch(body []byte, encoding string) bool {
	if encoding == "gzip" {
		unzipped, err := gzip.NewReader(bytes.NewReader(body))
		if err != nil {
			return false
		}
		body, _ = io.ReadAll(io.LimitReader(unzipped, 64))
	}
	if len(body) < 4 {
		return false
	}
	starts := []string{"want ", "command=fetch", "command=ls-refs", "command=bundle-uri", "command=object-info"}
	for _, start := range starts {
		if bytes.HasPrefix(body[4:], []byte(start)) {
			return true
		}
	}
	return string(body) == "0000" // git's probe before a large request
}

func isLFSDownload(body []byte) bool {
	request, err := strictjson.Parse(body)
	return err == nil && request.String("operation") == "download"
}
