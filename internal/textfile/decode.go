package textfile

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns bytes into text: UTF-8, or whatever a byte-order mark says. Nothing is guessed, so
// other bytes come through as they are, and Check names them.
func Decode[T string | []byte](raw T) T {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), []byte(raw)) // neither can fail
	return T(text)
}

// NewReader is Decode for a stream. Without a byte-order mark, the stream is in the given encoding.
func NewReader(r io.Reader, unmarked encoding.Encoding) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unmarked.NewDecoder()))
}

// DecodeUTF8 is Decode for a protocol that allows no other encoding, such as an event stream.
func DecodeUTF8(raw []byte) []byte {
	text, _ := unicode.UTF8BOM.NewDecoder().Bytes(raw) // it replaces what it can't read
	return text
}

// Marked returns the encoding that writes text back with the byte-order mark that start has, if any.
func Marked(start []byte, unmarked encoding.Encoding) encoding.Encoding {
	for _, form := range []encoding.Encoding{
		unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		if mark, _ := form.NewEncoder().Bytes(nil); bytes.HasPrefix(start, mark) {
			return form
		}
	}
	return unmarked
}

// NotTextError says where decoded bytes stop being text.
type NotTextError struct {
	Line int
	// Zero is set for a zero byte, as binary files have, and UTF-16 without a byte-order mark.
	Zero bool
}

// Cause words the problem without its line.
func (e *NotTextError) Cause() string {
	if e.Zero {
		return "this has zero bytes, so it is binary, or UTF-16 without a byte-order mark"
	}
	return "this is not UTF-8"
}

func (e *NotTextError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause()) }

// Check returns a *NotTextError unless text is UTF-8 without zero bytes.
func Check(text []byte) error {
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return nil
	}
	problem := &NotTextError{Line: 1}
	for line := range bytes.Lines(text) {
		if problem.Zero = bytes.IndexByte(line, 0) >= 0; problem.Zero || !utf8.Valid(line) {
			break
		}
		problem.Line++
	}
	return problem
}
