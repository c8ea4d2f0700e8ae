package credential

import (
	"bytes"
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
	// chunk is how much of a file is searched at a time.
	chunk = 1 << 20
	// maxSettings is the largest file that may be a person's settings.
	maxSettings = 64 << 10
)

// Origin is who wrote a file. It decides how much evidence makes the file a secret.
type Origin int

const (
	// Person is anyone unknown. A likely password is enough.
	Person Origin = iota
	// Tool is a build or a cache, in which random-looking values are usual. It takes a known format.
	Tool
	// Package is a published package, whose code is full of examples and is needed whole.
	Package
)

var buffers = sync.Pool{New: func() any { return new([chunk]byte) }}

// File returns the kind of secret that a file holds, or "". It opens the file only if it must, and then reads all of it.
func File(name string, origin Origin, open func() (io.ReadCloser, error)) (kind string, _ error) {
	base := strings.ToLower(path.Base(name))
	extension := path.Ext(base)
	if IsSecretByName(name, origin) {
		return "its name", nil
	} else if origin == Package && oneOf(extension, codeExtensions) {
		return "", nil
	}
	file, err := open()
	if err != nil {
		return "", err
	}
	defer file.Close()
	buffer := buffers.Get().(*[chunk]byte)
	defer buffers.Put(buffer)
	in := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	for kept := 0; ; kept = copy(buffer[:], buffer[chunk-2*maxToken:]) {
		n, err := io.ReadFull(in, buffer[kept:])
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return "", err
		}
		text := buffer[:kept+n]
		if kept == 0 && isCompiled(text, origin) {
			return "", nil
		}
		isSettings := origin == Person && len(text) <= maxSettings && !isLockFile(base) &&
			(extension == "" || extension == base || oneOf(extension, settingExtensions))
		found := find(name, text, isSettings)
		if isSettings {
			found = append(found, inURLs(text, true)...)
		}
		if isPackageData(name, origin) {
			found = slices.DeleteFunc(found, func(m Match) bool { return m.Kind != privateKey })
		}
		if len(found) > 0 {
			return found[0].Kind, nil
		} else if kept == 0 && hasLogin(base, text) {
			return "registry-login", nil
		} else if err != nil {
			return "", nil
		}
	}
}

// IsSecretByName reports whether a file is a secret whatever it holds.
func IsSecretByName(name string, origin Origin) bool {
	return secretName(name) && !isPackageData(name, origin) && (origin != Package || !oneOf(path.Ext(name), codeExtensions))
}

// isPackageData reports whether a package may need a file at run time, so that only a private key makes it a secret.
func isPackageData(name string, origin Origin) bool {
	return origin == Package && (path.Ext(name) == ".json" || strings.Contains(name, ".dist-info/"))
}

// isCompiled reports whether a file is a program or other binary output, whose strings are those of its source.
func isCompiled(start []byte, origin Origin) bool {
	return bytes.HasPrefix(start, []byte("\x7fELF")) || bytes.HasPrefix(start, []byte("!<arch>\n")) ||
		origin != Person && bytes.IndexByte(start[:min(len(start), 8000)], 0) >= 0
}

func isLockFile(name string) bool {
	return strings.Contains(name, "-lock.") || name == "npm-shrinkwrap.json"
}

// hasLogin finds the credentials in a package manager's settings, which a build needs if they have none.
func hasLogin(name string, text []byte) bool {
	if name != ".npmrc" && name != ".yarnrc.yml" {
		return false
	}
	return bytes.Contains(text, []byte("_auth")) || bytes.Contains(text, []byte("_password")) || bytes.Contains(text, []byte("npmAuth"))
}
