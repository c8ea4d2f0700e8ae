package gateway

import (
	"io"
	"net/http"
	"slices"
	"strings"
)

// listedFields returns the headers and trailers that Connection reserves for one hop.
func listedFields(header http.Header) (names []string) {
	for _, listed := range header["Connection"] {
		for name := range strings.SplitSeq(listed, ",") {
			names = append(names, http.CanonicalHeaderKey(strings.TrimSpace(name)))
		}
	}
	return names
}

func dropFields(fields http.Header, names []string) {
	for _, name := range names {
		delete(fields, name)
	}
}

// dropHopHeaders returns the names that end at this hop, as trailers of those names must go too.
func dropHopHeaders(header http.Header) (names []string) {
	names = append(listedFields(header), "Connection", "Proxy-Connection", "Keep-Alive",
		"Proxy-Authenticate", "Proxy-Authorization", "Te", "Trailer", "Transfer-Encoding", "Upgrade")
	dropFields(header, names)
	return names
}

func markWebSocket(header http.Header) {
	header["Connection"], header["Upgrade"] = []string{"Upgrade"}, []string{"websocket"}
}

// dropListedFields takes out what Connection names before the request is judged, rather than on its way
// out: or it could strip a header that made the request a read, or that a person approved.
func dropListedFields(r *http.Request) {
	listed := slices.DeleteFunc(listedFields(r.Header), func(name string) bool {
		return name == "Upgrade" || name == "Te"
	})
	dropFields(r.Header, listed)
	if delete(r.Header, "Connection"); r.Header["Upgrade"] != nil {
		r.Header.Set("Connection", "Upgrade")
	}
	if r.Trailer != nil && len(listed) > 0 {
		r.Body = trailerFilter{r.Body, r.Trailer, listed}
	}
}

// trailerFilter drops trailers as they arrive, which is with a body's end.
type trailerFilter struct {
	io.ReadCloser
	trailer http.Header
	names   []string
}

func (f trailerFilter) Read(p []byte) (int, error) {
	n, err := f.ReadCloser.Read(p)
	if err != nil {
		dropFields(f.trailer, f.names)
	}
	return n, err
}
