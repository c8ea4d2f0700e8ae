package credential

import (
	"bytes"
	"crypto/x509"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// chunk is how much of a file is searched at a time, and head how much it takes to tell a compiled one.
	chunk, head = 1 << 20, 8000
	// maxSettings is the largest file in which any random-looking value of a name such as "key" counts.
	maxSettings = 64 << 10
)

// Origin is who wrote a file. It decides how much evidence makes the file a secret.
type Origin int

const (
	// Person is anyone unknown. In settings, a likely password is enough.
	Person Origin = iota
	// Team is what git tracks. There, only a name that surely means a password makes its value one.
	Team
	// Tool is a build or a cache, in which random-looking values are usual. It takes a known format.
	Tool
	// Package is a published package, whose code is full of examples and is needed whole.
	Package
)

var buffers = sync.Pool{New: func() any { return new([chunk]byte) }}

// File returns the kind of secret that a file holds, or "". It opens the file only if it must, and then reads all of
// it.
func File(name string, origin Origin, open func() (io.ReadCloser, error)) (kind string, _ error) {
	if IsSecretByName(name, origin) {
		return "its name", nil
	} else if origin == Package && oneOf(path.Ext(plainName(name)), codeExtensions) {
		return "", nil
	}
	file, err := open()
	if err != nil {
		return "", err
	}
	defer file.Close()
	if origin == Person {
		return new(unpacker).search(name, origin, file)
	}
	return search(name, origin, file)
}

// Content is File for what is in memory.
func Content(name string, origin Origin, content []byte) (kind string) {
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	kind, _ = File(name, origin, open) // which can't fail
	return kind
}

func search(name string, origin Origin, file io.Reader) (kind string, _ error) {
	buffer := buffers.Get().(*[chunk]byte)
	defer buffers.Put(buffer)
	in := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	kept, err := io.ReadFull(in, buffer[:head])
	if isCompiled(buffer[:kept], origin) {
		return "", nil
	}
	for first := true; ; first, kept = false, copy(buffer[:], buffer[chunk-2*maxToken:]) {
		n := 0
		if err == nil {
			n, err = io.ReadFull(in, buffer[kept:])
		}
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return "", err
		}
		if kind := kindIn(name, origin, buffer[:kept+n], first && err != nil); kind != "" || err != nil {
			return kind, nil
		}
	}
}

// kindIn judges a file's text, which is whole or a part.
func kindIn(name string, origin Origin, text []byte, whole bool) string {
	base := plainName(name)
	style := styleOf(base)
	found := find(name, text, origin == Person && style == settings && whole && len(text) <= maxSettings)
	if isPackageData(name, origin) {
		found = slices.DeleteFunc(found, func(m Match) bool { return m.Kind != privateKey })
	}
	switch {
	case len(found) > 0:
		return found[0].Kind
	case hasLogin(base, text):
		return "registry-login"
	case origin > Team:
		return ""
	case whole && isBinaryKey(text):
		return privateKey
	case hasPassword(text, style):
		return "password"
	}
	return ""
}

// IsSecretByName reports whether a file is a secret whatever it holds.
func IsSecretByName(name string, origin Origin) bool {
	return secretName(name) && !isPackageData(name, origin)
}

// isPackageData reports whether a package may need a file at run time, so that only a private key makes it a secret.
func isPackageData(name string, origin Origin) bool {
	return origin == Package && (path.Ext(name) == ".json" || oneOf(path.Ext(name), codeExtensions) ||
		strings.Contains(name, ".dist-info/"))
}

// isCompiled reports whether a file is a program or other binary output, whose strings are those of its source.
func isCompiled(start []byte, origin Origin) bool {
	return bytes.HasPrefix(start, []byte("\x7fELF")) || bytes.HasPrefix(start, []byte("!<arch>\n")) ||
		origin > Team && bytes.IndexByte(start, 0) >= 0
}

// isBinaryKey reports whether a file is a private key in DER.
func isBinaryKey(content []byte) bool {
	const sequence = 0x30
	if len(content) == 0 || content[0] != sequence {
		return false
	}
	_, notPKCS8 := x509.ParsePKCS8PrivateKey(content)
	_, notRSA := x509.ParsePKCS1PrivateKey(content)
	_, notEC := x509.ParseECPrivateKey(content)
	return notPKCS8 == nil || notRSA == nil || notEC == nil
}
