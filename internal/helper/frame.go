package helper

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"syscall"
)

// A frame is a kind, a length of four bytes, and that many bytes. Each direction closes with an end
// or a failure, so a stream that was cut is never taken for a whole one.
const (
	frameData    = 'd'
	frameEnd     = 'e'
	frameFailure = 'f'

	maxFailure = 16 << 10
)

// ErrCut is a helper whose other end went away.
var ErrCut = errors.New("it was cut short: the sandbox stopped, or something in it ended the job")

// Failure is what a helper reported. It wraps its Errno, so errors.Is knows fs.ErrNotExist and the like.
type Failure struct {
	Errno syscall.Errno
	Text  string
}

// Fail returns a failure of the kind that errno names.
func Fail(errno syscall.Errno, format string, args ...any) error {
	return &Failure{errno, fmt.Sprintf(format, args...)}
}

func (f *Failure) Error() string { return f.Text }
func (f *Failure) Unwrap() error { return f.Errno }

type frameWriter struct{ to io.Writer }

func (w frameWriter) frame(kind byte, body []byte) error {
	_, err := w.to.Write(append(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(body))), body...))
	return err
}

func (w frameWriter) Write(p []byte) (int, error) {
	if err := w.frame(frameData, p); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w frameWriter) finish(err error) error {
	if err == nil {
		return w.frame(frameEnd, nil)
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	text := err.Error()
	body, _ := json.Marshal(Failure{errno, text[:min(len(text), maxFailure/8)]}) // a number and a string
	return w.frame(frameFailure, body)
}

type frameReader struct {
	from io.Reader
	left int
	err  error
}

func (r *frameReader) Read(p []byte) (int, error) {
	for r.left == 0 && r.err == nil {
		r.err = r.nextFrame()
	}
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.from.Read(p[:min(len(p), r.left)])
	if r.left -= n; err != nil {
		r.err = ErrCut
	}
	return n, r.err
}

func (r *frameReader) nextFrame() error {
	var head [5]byte
	if _, err := io.ReadFull(r.from, head[:]); err != nil {
		return ErrCut
	}
	switch size := int(binary.BigEndian.Uint32(head[1:])); head[0] {
	case frameData:
		r.left = size
		return nil
	case frameEnd:
		return io.EOF
	case frameFailure:
		var failure Failure
		if json.NewDecoder(io.LimitReader(r.from, int64(min(size, maxFailure)))).Decode(&failure) == nil {
			return &failure
		}
	}
	return ErrCut
}
