// Package gitfmt reads and writes git's formats, with limits that make it safe on hostile
// input. It opens no file itself, and never runs git. Start at Store, for objects, or at ReadIndex.
package gitfmt

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"strings"
)

// Format is a repository's hash function, given as the length of its digests.
type Format int

const (
	SHA1   Format = sha1.Size
	SHA256 Format = sha256.Size
)

// FormatNamed reads the setting extensions.objectFormat.
func FormatNamed(name string) Format {
	if name == "sha256" {
		return SHA256
	}
	return SHA1
}

func (f Format) newHash() hash.Hash {
	if f == SHA256 {
		return sha256.New()
	}
	return sha1.New()
}

// ID is an object's name in hexadecimal.
type ID string

// IsID reports whether text is a whole object name.
func (f Format) IsID(text string) bool { return len(text) == 2*int(f) && IsHex(text) }

// IsHex reports whether text has only the digits of an object's name.
func IsHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }

// Null is the name of no object, as logs spell it.
func (f Format) Null() ID { return ID(strings.Repeat("0", 2*int(f))) }

func idOf(raw []byte) ID { return ID(hex.EncodeToString(raw)) }

// Git's modes for an entry.
const (
	ModeFile       = 0o100644
	ModeExecutable = 0o100755
	ModeLink       = 0o120000
	ModeSubmodule  = 0o160000
	ModeTree       = 0o40000
)

// FileMode is git's mode for a regular file with these permissions.
func FileMode(perm uint32) uint32 {
	if perm&0o100 != 0 {
		return ModeExecutable
	}
	return ModeFile
}

// validName reports whether git would check out one part of a path.
func validName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.EqualFold(name, ".git") && !strings.Contains(name, "/")
}
