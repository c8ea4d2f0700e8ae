package gateway

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// fetchScrubbed is fetch for a host that has secrets. It asks for the reply in a form that can be searched for them.
func (f *forwarder) fetchScrubbed(r *http.Request) (response, error) {
	margin, widened := int64(exchangeOf(r).credentials.vault.Longest()), r.Clone(r.Context())
	widened.Trailer = r.Trailer // which arrives with the body's end
	dropFields(widened.Header, []string{"Sec-Websocket-Extensions", "Request-Range"})
	widened.Header.Set("Accept-Encoding", "identity")
	if httpguts.HeaderValuesContainsToken(r.Header["Accept-Encoding"], "gzip") && rangeLines(r.Header) == nil {
		widened.Header.Set("Accept-Encoding", "gzip")
	}
	if hasByteRange(r) {
		widenRange(widened.Header, margin)
	}
	reply, err := f.fetch(widened)
	if err != nil {
		return reply, err
	}
	sent, ranged := askedSpan(widened.Header)
	ranged = ranged && hasByteRange(r)
	asked, _ := askedSpan(r.Header)
	switch got, readable := partOf(reply.Response); {
	case !isBytePart(r, reply.Response):
		hasContent := reply.StatusCode == http.StatusOK && reply.ContentLength != 0
		if ranged && hasContent && !sent.isWhole(reply.ContentLength) {
			reply.Body.Close() // it may be the part, though it doesn't say so
			return f.fetchWhole(widened)
		}
		err = reply.scrub()
	case !readable:
		err = errUnsearchablePart
	case ranged && asked.mayEnd(got, margin):
		reply.Body.Close()
		return f.cutFromWhole(widened, asked, got)
	default:
		// The end of a body that is shorter than it claims is no safe cut.
		reply.content = &exactReader{reply.content, got.length()}
		if err = reply.scrub(); err == nil && reply.Uncompressed {
			err = errUnsearchablePart
		} else if err == nil {
			err = reply.narrow(r, got, margin)
		}
	}
	return reply.orClose(err)
}

func (reply response) orClose(err error) (response, error) {
	if err != nil {
		reply.Body.Close()
	}
	return reply, err
}

// fetchWhole asks again with no range, if the request is one that can be repeated.
func (f *forwarder) fetchWhole(r *http.Request) (response, error) {
	if r.Method != http.MethodGet || r.ContentLength != 0 {
		return response{}, errUnsearchablePart
	}
	dropFields(r.Header, []string{"Range", "If-Range"})
	reply, err := f.fetch(r)
	if err != nil {
		return reply, err
	}
	if isBytePart(r, reply.Response) {
		return reply.orClose(errUnsearchablePart)
	}
	return reply.orClose(reply.scrub())
}

// cutFromWhole serves the last part of a file of no stated size, where a cut can't be told from the end.
func (f *forwarder) cutFromWhole(r *http.Request, asked span, got part) (response, error) {
	reply, err := f.fetchWhole(r)
	if err != nil || reply.StatusCode != http.StatusOK || reply.Uncompressed {
		return reply, err
	}
	want := part{span{asked.first, got.last}, unstated}
	if asked.first == unstated {
		want.first = max(0, got.last+1-asked.last)
	} else if asked.last != unstated {
		want.last = min(asked.last, got.last)
	}
	reply.StatusCode = http.StatusPartialContent
	return reply.orClose(reply.cut(0, want))
}

// scrub redacts secrets in the reply's header and content.
func (reply *response) scrub() error {
	reply.vault.ScrubHeader(reply.Header)
	bodiless := reply.StatusCode == http.StatusNotModified || reply.StatusCode == http.StatusSwitchingProtocols
	if bodiless || reply.ContentLength == 0 || reply.Request.Method == http.MethodHead {
		return nil
	}
	switch encoding := strings.ToLower(strings.Join(reply.Header["Content-Encoding"], ",")); encoding {
	case "", "identity":
	case "gzip":
		dropFields(reply.Header, []string{"Content-Encoding", "Content-Length"})
		dropChecksums(reply.Header)
		reply.ContentLength, reply.Uncompressed = -1, true
		unzipped, err := gzip.NewReader(reply.content)
		if reply.content = unzipped; errors.Is(err, io.EOF) {
			reply.content = http.NoBody
		} else if err != nil {
			return err
		}
	default:
		return fmt.Errorf("the reply's encoding, %.32q, can't be searched for secrets", encoding)
	}
	reply.content = reply.vault.Reader(reply.content)
	return nil
}

func dropChecksums(header http.Header) {
	dropFields(header, []string{"Content-Md5", "Content-Digest", "X-Ms-Content-Crc64", "X-Amz-Crc32"})
	maps.DeleteFunc(header, func(name string, _ []string) bool { return strings.HasPrefix(name, "X-Amz-Checksum-") })
}
