package sigv4

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

func encode(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// Most services sign the path as it is sent, normalised and encoded once more. S3 signs it encoded once.

func asSent(sent string) string     { return sent }
func encodePath(sent string) string { return strings.ReplaceAll(encode(sent), "%2F", "/") }

func encodeOnce(sent string) string {
	decoded, _ := url.PathUnescape(sent)
	return encodePath(decoded)
}

func encodeNormalized(sent string) string {
	clean := path.Clean(sent)
	if strings.HasSuffix(sent, "/") && clean != "/" {
		clean += "/"
	}
	return encodePath(clean)
}

func canonicalQuery(query string) string {
	recode := func(text string) string {
		if decoded, err := url.QueryUnescape(text); err == nil {
			text = decoded
		}
		return encode(text)
	}
	var pairs [][2]string
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); pair != "" {
			pairs = append(pairs, [2]string{recode(name), recode(value)})
		}
	}
	slices.SortFunc(pairs, func(a, b [2]string) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) })
	joined := make([]string, len(pairs))
	for i, pair := range pairs {
		joined[i] = pair[0] + "=" + pair[1]
	}
	return strings.Join(joined, "&")
}

// headerValue also finds the headers that net/http keeps elsewhere.
func headerValue(r *http.Request, name string) (value string, present bool) {
	values := slices.Clone(r.Header.Values(name))
	switch {
	case name == "host", name == authority:
		return r.Host, true
	case name == "content-length":
		return strconv.FormatInt(r.ContentLength, 10), r.ContentLength > 0
	case name == "transfer-encoding":
		return "chunked", false
	case name == "expect" && values == nil:
		return "100-continue", false
	}
	for i, value := range values {
		values[i] = strings.Join(strings.Fields(value), " ")
	}
	return strings.Join(values, ","), values != nil
}
