package gateway

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// span is the one range of bytes that a request asks for. With no first, it is the last so many;
// with no last, all the rest.
type span struct{ first, last int64 }

const unstated = -1

var errUnsearchablePart = errors.New("the reply is a part that can't be searched for secrets; ask for the whole")

// rangeLines prefers Azure's own header, as its storage does.
func rangeLines(header http.Header) []string {
	if lines := header["X-Ms-Range"]; mentionsBytes(lines) {
		return lines
	}
	return header["Range"]
}

func mentionsBytes(lines []string) bool {
	return strings.Contains(strings.ToLower(strings.Join(lines, ",")), "bytes")
}

// hasByteRange leaves alone the ranges by which some APIs page through records,
// and those that say where a PUT writes.
func hasByteRange(r *http.Request) bool {
	reads := r.Method == http.MethodGet || r.Method == http.MethodPost || r.Method == "QUERY"
	return reads && mentionsBytes(rangeLines(r.Header))
}

// isBytePart reports whether a reply holds bytes cut from a whole, however they were asked for.
func isBytePart(r *http.Request, reply *http.Response) bool {
	partial, asked := reply.StatusCode == http.StatusPartialContent, mentionsBytes(rangeLines(r.Header))
	starts := func(name, with string) bool { return strings.HasPrefix(strings.ToLower(reply.Header.Get(name)), with) }
	switch {
	case r.Method == http.MethodHead || reply.ContentLength == 0:
		return false
	case partial:
		return asked || starts("Content-Range", "bytes") || starts("Content-Type", "multipart/byteranges")
	default:
		// Some servers send a part as a 200. In the answer to an upload, the header describes what was stored.
		return reply.StatusCode == http.StatusOK && (asked || r.Method == http.MethodGet) &&
			starts("Content-Range", "bytes")
	}
}

func askedSpan(header http.Header) (span, bool) {
	text, inBytes := strings.CutPrefix(strings.Join(rangeLines(header), ","), "bytes=")
	first, last, dashed := strings.Cut(text, "-")
	valid := inBytes && dashed && text != "-"
	offset := func(digits string) int64 {
		if digits == "" {
			return unstated
		}
		n, err := strconv.ParseUint(digits, 10, 62)
		valid = valid && err == nil
		return int64(n)
	}
	s := span{offset(first), offset(last)}
	return s, valid && (s.last == unstated || s.first <= s.last)
}

// widenRange asks for enough on both sides of a range to see whole a secret that it cuts through, or the
// agent could fetch one in pieces. Other ranges are dropped, as a server may ignore any.
func widenRange(header http.Header, margin int64) {
	s, ok := askedSpan(header)
	// A checksum of the wider part is of no use, and Azure refuses one of more than 4 MiB.
	dropFields(header, []string{"X-Ms-Range", "X-Ms-Range-Get-Content-Md5", "X-Ms-Range-Get-Content-Crc64"})
	switch {
	case !ok:
		header.Del("Range")
	case s.first == unstated:
		header.Set("Range", fmt.Sprintf("bytes=-%d", s.last+margin))
	case s.last == unstated:
		header.Set("Range", fmt.Sprintf("bytes=%d-", max(0, s.first-margin)))
	default:
		header.Set("Range", fmt.Sprintf("bytes=%d-%d", max(0, s.first-margin), s.last+margin))
	}
}

// isWhole reports whether a body of this length, sent with no word of a range, is more than the part s or all there is.
func (s span) isWhole(length int64) bool {
	switch {
	case s.first == 0 && s.last == unstated:
		return true
	case length < 0 || s.last == unstated:
		return false
	case s.first == unstated:
		return length != s.last
	}
	return length > s.last+1-s.first || s.first == 0 && length <= s.last
}

// part is what a reply says that it holds, of a whole of that size.
type part struct {
	span
	size int64
}

func partOf(reply *http.Response) (p part, ok bool) {
	var total string
	_, err := fmt.Sscanf(reply.Header.Get("Content-Range"), "bytes %d-%d/%s", &p.first, &p.last, &total)
	if err != nil || p.first < 0 || p.last < p.first || p.last >= 1<<62 {
		return p, false
	}
	if p.size, err = strconv.ParseInt(total, 10, 64); err != nil {
		p.size = unstated
	}
	return p, reply.ContentLength < 0 || reply.ContentLength == p.length()
}

func (s span) length() int64 { return max(0, s.last+1-s.first) }

// mayEnd reports whether s reaches the last margin of a part that may or may not be the end of the whole.
func (s span) mayEnd(got part, margin int64) bool {
	return got.size == unstated && (s.first == unstated || s.last == unstated || s.last > got.last-margin)
}

// within returns what may be passed on of s, given the part that came. A server may send another part than it
// was asked for, and a margin at each cut of that part may hold a piece of a secret.
func (s span) within(got part, margin int64) (_ span, ok bool) {
	if s.mayEnd(got, margin) {
		return s, false
	}
	if s.first == unstated {
		s = span{max(0, got.size-s.last), unstated}
	}
	reachesEnd := got.last+1 == got.size
	if got.first > 0 {
		got.first += margin
	}
	if !reachesEnd {
		got.last -= margin
	}
	if s.last == unstated || s.last > got.last {
		s.last = got.last
	}
	return s, s.first >= got.first && (reachesEnd || s.first <= s.last)
}

// narrow cuts the scrubbed content of a widened range back to what the agent asked for.
func (reply *response) narrow(r *http.Request, got part, margin int64) error {
	asked, valid := askedSpan(r.Header)
	widened := valid && hasByteRange(r)
	if got.span == (span{0, got.size - 1}) && (!widened || reply.StatusCode == http.StatusOK) {
		return nil // nothing was cut off
	}
	want, safe := asked.within(got, margin)
	if !widened || !safe {
		return errUnsearchablePart
	}
	return reply.cut(got.first, part{want, got.size})
}

// cut makes a reply, whose content starts at that offset, one of the wanted part.
func (reply *response) cut(offset int64, want part) error {
	total := strconv.FormatInt(want.size, 10)
	if want.size == unstated {
		total = "*"
	}
	reply.Header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%s", want.first, want.last, total))
	if reply.ContentLength = want.length(); reply.ContentLength == 0 {
		reply.StatusCode, reply.content = http.StatusRequestedRangeNotSatisfiable, http.NoBody
		reply.Header.Set("Content-Range", "bytes */"+total)
	}
	reply.Header.Set("Content-Length", strconv.FormatInt(reply.ContentLength, 10))
	dropChecksums(reply.Header) // one of the wider part would tell of a secret in its margin
	if _, err := io.CopyN(io.Discard, reply.content, want.first-offset); err != nil && reply.ContentLength > 0 {
		return errUnsearchablePart
	}
	reply.content = &exactReader{reply.content, reply.ContentLength}
	return nil
}

// exactReader gives so many bytes, and fails if its source has fewer.
type exactReader struct {
	source io.Reader
	left   int64
}

func (r *exactReader) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	n, err := r.source.Read(p[:min(int64(len(p)), r.left)])
	if r.left -= int64(n); r.left > 0 && errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
