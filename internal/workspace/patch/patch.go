// Package patch writes one file's change as git does, so that `git apply` takes it.
// Start at Make.
package patch

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/textdiff"
)

// Side is a file before or after.
type Side struct {
	Path string
	// Mode is git's, or 0 if there is no file.
	Mode    uint32
	Content []byte
	// Omitted marks content that is too large to show.
	Omitted bool
}

// File is the patch for one path.
type File struct {
	Text           string
	Added, Removed int
	Binary         bool
	// Hunks are those of Text.
	Hunks []textdiff.Hunk
}

// Takes reports whether git accepts a path. It refuses what Windows would take for .git, and .gitmodules as a link.
func Takes(path string, isLink bool) bool {
	for part := range strings.FieldsFuncSeq(strings.ToLower(path), func(r rune) bool { return r == '/' || r == '\\' }) {
		part, _, _ = strings.Cut(part, ":")
		part = strings.TrimRight(part, ". ")
		if part == ".git" || part == "git~1" || isLink && gitfmt.IsModulesFile(part) {
			return false
		}
	}
	return true
}

// Make compares two sides. With literal, a binary file's content is included, and not only mentioned.
func Make(before, after Side, format gitfmt.Format, literal bool) File {
	if before.Mode != 0 && after.Mode != 0 && (before.Mode == gitfmt.ModeLink) != (after.Mode == gitfmt.ModeLink) {
		gone, made := Make(before, Side{Path: before.Path}, format, literal), Make(Side{Path: after.Path}, after,
			format, literal)
		return File{
			Text: gone.Text + made.Text, Added: made.Added, Removed: gone.Removed, Binary: gone.Binary || made.Binary,
		}
	}
	omitted := before.Omitted || after.Omitted
	sameContent := !omitted && bytes.Equal(before.Content, after.Content)
	if sameContent && before.Mode == after.Mode && before.Path == after.Path {
		return File{}
	}
	var out strings.Builder
	from, to := quote("a/"+before.Path), quote("b/"+after.Path)
	fmt.Fprintf(&out, "diff --git %s %s\n", from, to)
	mode := ""
	switch {
	case before.Mode == 0:
		from = "/dev/null"
		fmt.Fprintf(&out, "new file mode %o\n", after.Mode)
	case after.Mode == 0:
		to = "/dev/null"
		fmt.Fprintf(&out, "deleted file mode %o\n", before.Mode)
	case before.Mode != after.Mode:
		fmt.Fprintf(&out, "old mode %o\nnew mode %o\n", before.Mode, after.Mode)
	default:
		mode = fmt.Sprintf(" %o", after.Mode)
	}
	if before.Path != after.Path {
		fmt.Fprintf(&out, "rename from %s\nrename to %s\n", quote(before.Path), quote(after.Path))
	}
	file := File{Binary: omitted || textdiff.IsBinary(before.Content) || textdiff.IsBinary(after.Content)}
	if !omitted && (!sameContent || before.Mode == 0 || after.Mode == 0) {
		length := 7
		if file.Binary && literal {
			length = 2 * int(format)
		}
		fmt.Fprintf(&out, "index %s..%s%s\n", before.id(format)[:length], after.id(format)[:length], mode)
	}
	switch {
	case sameContent:
	case file.Binary && (omitted || !literal):
		fmt.Fprintf(&out, "Binary files %s and %s differ\n", from, to)
	case file.Binary:
		out.WriteString("GIT binary patch\n")
		writeLiteral(&out, after.Content)
		writeLiteral(&out, before.Content)
	default:
		fmt.Fprintf(&out, "--- %s\n+++ %s\n", endName(from), endName(to))
		file.Hunks = textdiff.Hunks(before.Content, after.Content)
		for _, hunk := range file.Hunks {
			out.WriteString(hunk.Text)
			file.Added, file.Removed = file.Added+hunk.Added, file.Removed+hunk.Removed
		}
	}
	file.Text = out.String()
	return file
}

func (s Side) id(format gitfmt.Format) string {
	if s.Mode == 0 {
		return string(format.Null())
	}
	return string(format.BlobID(s.Content))
}

// endName marks where a name with spaces ends.
func endName(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}

// quote spells a name in ASCII, as a C string where it needs to be one.
func quote(name string) string {
	var out strings.Builder
	for _, b := range []byte(name) {
		switch {
		case b == '"' || b == '\\':
			out.Write([]byte{'\\', b})
		case b < ' ' || b > '~':
			fmt.Fprintf(&out, `\%03o`, b)
		default:
			out.WriteByte(b)
		}
	}
	if out.Len() == len(name) {
		return name
	}
	return `"` + out.String() + `"`
}

// writeLiteral writes deflated content in git's base 85, each line led by a letter that gives its length.
func writeLiteral(out *strings.Builder, content []byte) {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	var packed bytes.Buffer
	deflate := zlib.NewWriter(&packed)
	_, _ = deflate.Write(content) // a buffer can't fail
	deflate.Close()
	fmt.Fprintf(out, "literal %d\n", len(content))
	for packed.Len() > 0 {
		var line [52]byte
		n := copy(line[:], packed.Next(len(line)))
		out.WriteByte(digits[9+n])
		for i := 0; i < n; i += 4 {
			var group [5]byte
			for value, place := binary.BigEndian.Uint32(line[i:]), 4; place >= 0; value, place = value/85, place-1 {
				group[place] = digits[value%85]
			}
			out.Write(group[:])
		}
		out.WriteByte('\n')
	}
	out.WriteByte('\n')
}
