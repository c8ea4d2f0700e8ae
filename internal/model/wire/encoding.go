// Package wire is what watching HTTP traffic takes: content encodings, AWS's event stream, and a
// response writer that shows what passes through it.
package wire

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/sandpit-project/sandpit/internal/textfile"
)

// ErrTooLarge is wrapped by the error for a body past its limit.
var ErrTooLarge = errors.New("the body is larger than the limit")

// ReadBody reads a body and undoes its Content-Encoding. The limit holds before and after. With
// an error it returns what could be read, such as the start of a stream that was cut.
func ReadBody(body io.Reader, contentEncoding string, limit int64) ([]byte, error) {
	data, err := readAll(body, limit)
	for _, encoding := range slices.Backward(strings.Split(contentEncoding, ",")) {
		if err != nil || len(data) == 0 {
			break
		}
		data, err = decode(data, strings.ToLower(strings.TrimSpace(encoding)), limit)
	}
	return data, err
}

func readAll(r io.Reader, limit int64) ([]byte, error) {
	if r == nil {
		return nil, nil
	}
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%w of %s", ErrTooLarge, textfile.Size(limit))
	}
	return data, err
}

func decode(data []byte, encoding string, limit int64) ([]byte, error) {
	switch encoding {
	case "", "identity":
		return data, nil
	case "gzip", "x-gzip":
		r, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		return readAll(r, limit)
	case "deflate":
		if r, err := zlib.NewReader(bytes.NewReader(data)); err == nil {
			return readAll(r, limit)
		}
		// Some servers leave out the zlib wrapper.
		return readAll(flate.NewReader(bytes.NewReader(data)), limit)
	case "br":
		return readAll(brotli.NewReader(bytes.NewReader(data)), limit)
	case "zstd":
		r, err := zstd.NewReader(bytes.NewReader(data),
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(64<<20))
		if err != nil {
			return nil, err
		}
		defer r.Close()
		return readAll(r, limit)
	}
	return nil, fmt.Errorf("unknown content encoding %q", encoding)
}
