package tree

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Node is what a path holds.
type Node struct {
	Kind Kind   `json:"type,omitempty"`
	Perm uint32 `json:"perm,omitempty"`
	Size int64  `json:"size,omitempty"`
	// Digest identifies the content of a file or link.
	Digest string `json:"digest,omitempty"`
}

// Node describes the entry, but for its digest.
func (info Info) Node() Node {
	switch info.Kind {
	case File:
		return Node{Kind: info.Kind, Perm: info.Perm, Size: info.Size}
	case Dir:
		return Node{Kind: info.Kind, Perm: info.Perm}
	}
	return Node{Kind: info.Kind}
}

// Identify fills in the digest.
func (n *Node) Identify(t *Tree, name string) (err error) {
	switch {
	case n.Digest != "":
	case n.Kind == File:
		n.Digest, err = t.Digest(name)
	case n.Kind == Link:
		var target string
		target, err = t.Readlink(name)
		n.Digest = LinkDigest(target)
	}
	return err
}

// LinkDigest identifies a link by its target.
func LinkDigest(target string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(target))) }

// NodeAt describes name, with its digest.
func (t *Tree) NodeAt(name string) (Node, error) {
	info, err := t.Stat(name)
	node := info.Node()
	err = errors.Join(err, node.Identify(t, name))
	return node, err
}

// CopyNode copies a file or a link.
func (t *Tree) CopyNode(from *Tree, source, name string, node Node) error {
	if node.Kind == File {
		return t.CopyFile(from, source, name, node.Perm)
	}
	target, err := from.Readlink(source)
	if err != nil {
		return err
	}
	return t.Symlink(target, name)
}

// Key names a path in one of several trees, in a form that JSON keeps whatever its bytes.
type Key string

// KeyOf makes a key.
func KeyOf(root int, name string) Key { return Key(strconv.Itoa(root) + strconv.Quote(name)) }

// Split takes a key apart.
func (k Key) Split() (root int, name string) {
	at := strings.IndexByte(string(k), '"')
	if at < 0 {
		return 0, "."
	}
	root, _ = strconv.Atoi(string(k[:at]))
	name, _ = strconv.Unquote(string(k[at:]))
	return root, name
}
