// Package hello finds the server name in a TLS ClientHello, without taking part in the handshake.
package hello

import (
	"errors"
	"io"
)

// MaxSize bounds a hello with its record headers. Real ones are under 4 KiB.
const MaxSize = 64 << 10

const (
	recordHeader    = 5
	handshakeRecord = 22
	clientHello     = 1
	serverNameType  = 0
	protocolsType   = 16
)

// ErrMalformed is returned for what starts like TLS but is not one well-formed hello.
var ErrMalformed = errors.New("the TLS hello is malformed")

// IsRecordType reports whether a stream's first byte could start a TLS record.
func IsRecordType(first byte) bool { return first >= 20 && first <= 24 }

// Read takes exactly the records of one hello from r, however they are cut up. It returns their bytes
// and the server name, which is empty if the hello has none.
func Read(r io.Reader) (raw []byte, serverName string, err error) {
	var message []byte
	for len(message) < 4 || len(message) < 4+number(message[1:4]) {
		header := make([]byte, recordHeader)
		if _, err := io.ReadFull(r, header); err != nil {
			return nil, "", err
		}
		size := number(header[3:])
		if header[0] != handshakeRecord || size == 0 || len(raw)+recordHeader+size > MaxSize {
			return nil, "", ErrMalformed
		}
		body := make([]byte, size)
		if _, err := io.ReadFull(r, body); err != nil {
			return nil, "", err
		}
		raw, message = append(append(raw, header...), body...), append(message, body...)
		if message[0] != clientHello {
			return nil, "", ErrMalformed
		}
	}
	if len(message) != 4+number(message[1:4]) {
		return nil, "", ErrMalformed
	}
	serverName, ok := findName(message[4:])
	if !ok {
		return nil, "", ErrMalformed
	}
	return raw, serverName, nil
}

// OffersHTTP reports whether a hello, as Read returned it, lists HTTP among its protocols.
func OffersHTTP(raw []byte) bool {
	var message []byte
	for records := (cursor{rest: raw}); len(records.rest) > 0; {
		records.take(3) // type and version
		message = append(message, records.vector(2)...)
	}
	hello := cursor{rest: message}
	hello.take(4)
	hello.skipToExtensions()
	for extensions := (cursor{rest: hello.vector(2)}); len(extensions.rest) > 0; {
		kind, extension := number(extensions.take(2)), cursor{rest: extensions.vector(2)}
		for protocols := (cursor{rest: extension.vector(2)}); kind == protocolsType && len(protocols.rest) > 0; {
			if name := string(protocols.vector(1)); name == "h2" || name == "http/1.1" || name == "http/1.0" {
				return true
			}
		}
	}
	return false
}

func (c *cursor) skipToExtensions() {
	c.take(2 + 32) // version and random
	c.vector(1)    // session
	c.vector(2)    // cipher suites
	c.vector(1)    // compression methods
}

// findName refuses a hello with two names, of which a server might pick either.
func findName(body []byte) (name string, ok bool) {
	hello := cursor{rest: body}
	if hello.skipToExtensions(); hello.done() {
		return "", true
	}
	extensions := cursor{rest: hello.vector(2)}
	for len(extensions.rest) > 0 {
		kind, extension := number(extensions.take(2)), cursor{rest: extensions.vector(2)}
		if kind != serverNameType {
			continue
		}
		names := cursor{rest: extension.vector(2)}
		nameType, found := number(names.take(1)), names.vector(2)
		if name != "" || nameType != 0 || len(found) == 0 || !names.done() || !extension.done() {
			return "", false
		}
		name = string(found)
	}
	return name, hello.done() && extensions.done()
}

type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) take(n int) []byte {
	if n > len(c.rest) {
		c.rest, c.short = nil, true
		return nil
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) vector(lengthSize int) []byte { return c.take(number(c.take(lengthSize))) }

func (c *cursor) done() bool { return len(c.rest) == 0 && !c.short }

func number(bigEndian []byte) (n int) {
	for _, b := range bigEndian {
		n = n<<8 | int(b)
	}
	return n
}
