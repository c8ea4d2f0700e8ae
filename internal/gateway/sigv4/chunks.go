package sigv4

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
)

const (
	// maxChunk bounds what is held to be signed. SDKs send 64 to 128 KiB.
	maxChunk = 1 << 20

	chunkMark, trailerMark = ";chunk-signature=", "x-amz-trailer-signature:"
)

var errChunk = errors.New("the body isn't signed chunks of up to 1 MiB")

func isChunked(stated string) bool {
	return strings.TrimSuffix(stated, "-TRAILER") == "STREAMING-"+algorithm+"-PAYLOAD"
}

// chunkSigner replaces the chain of signatures in an upload. Their length is fixed, so the body's length holds.
type chunkSigner struct {
	io.Closer
	source    *bufio.Reader
	signature Signature // the latest of the chain
	secret    string

	ready, trailers bytes.Buffer
	inTrailer       bool
	err             error
}

func (s Signature) signChunks(body io.ReadCloser, secret string) io.ReadCloser {
	return &chunkSigner{Closer: body, source: bufio.NewReader(body), signature: s, secret: secret}
}

func (c *chunkSigner) Read(p []byte) (int, error) {
	for c.ready.Len() == 0 && c.err == nil {
		c.err = c.next()
	}
	if c.ready.Len() == 0 {
		return 0, c.err
	}
	return c.ready.Read(p)
}

func (c *chunkSigner) chain(kind string, hashes ...string) string {
	c.signature.value = c.signature.sign(c.secret, algorithm+kind, append([]string{c.signature.value}, hashes...)...)
	return c.signature.value
}

func (c *chunkSigner) next() error {
	raw, err := c.source.ReadSlice('\n')
	line := string(raw)
	if c.inTrailer {
		c.trailer(line)
		if c.trailers.Len() > maxChunk {
			return errChunk
		}
		return err
	}
	digits, _, marked := strings.Cut(line, chunkMark)
	size, badSize := strconv.ParseUint(digits, 16, 32)
	if err != nil || !marked || badSize != nil || size > maxChunk {
		return errChunk
	}
	ending := len("\r\n")
	if c.inTrailer = size == 0; c.inTrailer {
		ending = 0
	}
	data := make([]byte, int(size)+ending)
	if _, err := io.ReadFull(c.source, data); err != nil {
		return errChunk
	}
	c.ready.WriteString(digits + chunkMark + c.chain("-PAYLOAD", Hash(nil), Hash(data[:size])) + "\r\n")
	c.ready.Write(data)
	return nil
}

func (c *chunkSigner) trailer(line string) {
	field := strings.TrimRight(line, "\r\n")
	if strings.HasPrefix(field, trailerMark) {
		line = trailerMark + c.chain("-TRAILER", Hash(c.trailers.Bytes())) + line[len(field):]
	} else if field != "" {
		c.trailers.WriteString(field + "\n")
	}
	c.ready.WriteString(line)
}
