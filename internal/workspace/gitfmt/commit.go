package gitfmt

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	maxParents = 100
	maxSubject = 200
)

// Commit is one, read.
type Commit struct {
	ID      ID
	Tree    ID
	Parents []ID
	// Author and Committer are as git writes them: a name, an address, a time and a zone.
	Author, Committer string
	// Encoding is that of Message, if not UTF-8.
	Encoding, Message string
	// Time is the committer's.
	Time int64
	// Signed means that it has a signature, which may be anyone's.
	Signed bool
}

// Subject is the start of the message's first line.
func (c Commit) Subject() string {
	subject, _, _ := strings.Cut(c.Message, "\n")
	return subject[:min(len(subject), maxSubject)]
}

// Commit reads a commit.
func (s *Store) Commit(id ID) (Commit, error) {
	if known, ok := s.commits[id]; ok {
		return known, nil
	}
	content, err := s.read(id, "commit", maxMetadata)
	if err != nil {
		return Commit{}, err
	}
	c := Commit{ID: id}
	header, message, _ := strings.Cut(string(content), "\n\n")
	for line := range strings.SplitSeq(header, "\n") {
		switch field, value, _ := strings.Cut(line, " "); {
		case field == "tree" && c.Tree == "" && s.Format.IsID(value):
			c.Tree = ID(value)
		// Git takes a parent only from the lines that follow the tree.
		case field == "parent" && c.Author == "" && s.Format.IsID(value) && len(c.Parents) < maxParents:
			c.Parents = append(c.Parents, ID(value))
		case field == "author" && c.Author == "":
			c.Author = value
		case field == "committer" && c.Committer == "":
			c.Committer = value
		case field == "encoding":
			c.Encoding = value
		case strings.HasPrefix(field, "gpgsig"):
			c.Signed = true
		}
	}
	if words := strings.Fields(c.Committer); len(words) >= 2 {
		c.Time, _ = strconv.ParseInt(words[len(words)-2], 10, 64)
	}
	if c.Message = message; s.commits == nil {
		s.commits = map[ID]Commit{}
	}
	if len(content) < 64<<10 { // many huge ones would fill the memory
		s.commits[id] = c
	}
	return c, nil
}

// AddCommit makes a commit, whose time is no earlier than its parents'. The same input gives the same commit.
func (s *Store) AddCommit(c Commit) ID {
	for _, id := range c.Parents {
		if parent, _ := s.Commit(id); parent.Time > c.Time && c.Time > 0 {
			who := c.Committer[:strings.LastIndexByte(c.Committer, '>')+1]
			c.Time, c.Committer = parent.Time, fmt.Sprint(who, " ", parent.Time,
				c.Committer[strings.LastIndexByte(c.Committer, ' '):])
		}
	}
	return s.Add(c.Object())
}

// Object writes a commit's fields, without a signature.
func (c Commit) Object() Object {
	var out strings.Builder
	fmt.Fprintf(&out, "tree %s\n", c.Tree)
	for _, id := range c.Parents {
		fmt.Fprintf(&out, "parent %s\n", id)
	}
	fmt.Fprintf(&out, "author %s\ncommitter %s\n", c.Author, c.Committer)
	if c.Encoding != "" {
		fmt.Fprintf(&out, "encoding %s\n", c.Encoding)
	}
	return Object{"commit", []byte(out.String() + "\n" + c.Message)}
}

// WithSignature returns a commit with a signature of its content.
func (f Format) WithSignature(commit Object, signature []byte) Object {
	field := "gpgsig"
	if f != SHA1 {
		field = "gpgsig-sha256"
	}
	header, message, _ := strings.Cut(string(commit.Content), "\n\n")
	value := strings.ReplaceAll(strings.TrimSuffix(string(signature), "\n"), "\n", "\n ")
	return Object{"commit", []byte(header + "\n" + field + " " + value + "\n\n" + message)}
}

// Retag returns a commit's new name, or a tag like the given one of its commit's new name.
// A signed tag stays as it is.
func (s *Store) Retag(id ID, rename func(commit ID) ID) ID {
	if kind, _ := s.Kind(id); kind == "commit" {
		return rename(id)
	} else if kind != "tag" {
		return id
	}
	content, _ := s.read(id, "tag", maxMetadata)
	line, rest, _ := strings.Cut(string(content), "\n")
	target := ID(strings.TrimPrefix(line, "object "))
	if !strings.HasPrefix(rest, "type commit\n") || strings.Contains(rest, "\n-----BEGIN ") ||
		rename(target) == target {
		return id
	}
	return s.Add(Object{"tag", []byte("object " + string(rename(target)) + "\n" + rest)})
}

// TreeOf returns a commit's tree. No commit has the tree "", which is empty.
func (s *Store) TreeOf(id ID) (ID, error) {
	if id == "" {
		return "", nil
	}
	c, err := s.Commit(id)
	return c.Tree, err
}

// Peel follows tags to what they name.
func (s *Store) Peel(id ID) ID {
	for range 10 {
		if kind, _ := s.Kind(id); kind != "tag" {
			break
		}
		content, _ := s.read(id, "tag", maxMetadata)
		line, _, _ := strings.Cut(string(content), "\n")
		id = ID(strings.TrimPrefix(line, "object "))
	}
	return id
}
