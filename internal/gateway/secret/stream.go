package secret

import (
	"bytes"
	"errors"
	"io"
)

// A reply may be a part of something without saying so, and then start or end within a secret. Such a piece is
// recognised a block at a time: if each byte counted, an agent could have guesses echoed and see which are hidden.
const block = 8

// continues reports whether a few bytes beside a matching block could be more of the value.
func (f form) continues(rest []byte) bool {
	for _, c := range rest {
		alphanumeric := c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
		if !alphanumeric && c != '-' && c != '_' && bytes.IndexByte(f.real, c) < 0 {
			return false
		}
	}
	return true
}

// startAtEnd returns how many bytes at the end of data are a block or more of the value's start.
func (f form) startAtEnd(data []byte) int {
	for n := min(len(f.real)-1, len(data)); n >= block; n-- {
		tail, whole := data[len(data)-n:], n/block*block
		if tail[0] == f.real[0] && bytes.HasPrefix(f.real, tail[:whole]) && f.continues(tail[whole:]) {
			return n
		}
	}
	return 0
}

// endAtStart returns how many bytes at the start of data are two blocks or more of the value's end. One would
// be too few, as providers show a key's last characters.
func (f form) endAtStart(data []byte) int {
	for n := min(len(f.real)-1, len(data)); n >= 2*block; n-- {
		head, odd := data[:n], n%block
		if head[n-1] == f.real[len(f.real)-1] && bytes.HasSuffix(f.real, head[odd:]) && f.continues(head[:odd]) {
			return n
		}
	}
	return 0
}

// unsettled returns how many bytes at the end of data could be the start of a real value.
func (v Vault) unsettled(data []byte) (longest int) {
	for _, f := range v.forms {
		longest = max(longest, f.startAtEnd(data))
		for n := min(len(f.real)-1, len(data), block-1); n > longest; n-- {
			if bytes.HasPrefix(f.real, data[len(data)-n:]) {
				longest = n
			}
		}
	}
	return longest
}

// scrubPiece is Scrub for data that may be the first or last of a whole.
func (v Vault) scrubPiece(data []byte, first, last bool) {
	v.Scrub(data)
	for _, f := range v.forms {
		if first {
			copy(data, f.replacement[len(f.replacement)-f.endAtStart(data):])
		}
		if last {
			copy(data[len(data)-f.startAtEnd(data):], f.replacement)
		}
	}
}

// stream scrubs data that comes in pieces. It holds back only what could start a real value, so events aren't delayed.
type stream struct {
	vault  Vault
	buffer []byte
	held   int // at the buffer's end
	begun  bool
}

// next returns what is safe to pass on. It is valid until the next call.
func (s *stream) next(piece []byte, last bool) []byte {
	s.buffer = append(append(s.buffer[:0], s.buffer[len(s.buffer)-s.held:]...), piece...)
	s.vault.scrubPiece(s.buffer, !s.begun, last)
	if s.held = 0; !last {
		s.held = s.vault.unsettled(s.buffer)
	}
	s.begun = !last && (s.begun || len(s.buffer) > s.held)
	return s.buffer[:len(s.buffer)-s.held]
}

// Reader returns source with real values redacted.
func (v Vault) Reader(source io.Reader) io.Reader {
	return &reader{source: source, stream: stream{vault: v}}
}

type reader struct {
	source io.Reader
	stream stream
	ready  []byte
	err    error
}

func (r *reader) Read(p []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil && len(p) > 0 {
		var n int
		n, r.err = r.source.Read(p)
		last := errors.Is(r.err, io.EOF)
		if last && r.stream.held == 0 { // as with any short reply, which is so spared a buffer
			r.stream.vault.scrubPiece(p[:n], !r.stream.begun, true)
			return n, r.err
		}
		r.ready = r.stream.next(p[:n], last)
	}
	n := copy(p, r.ready)
	if r.ready = r.ready[n:]; len(r.ready) > 0 {
		return n, nil
	}
	return n, r.err
}
