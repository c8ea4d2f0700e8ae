package gitfmt

import (
	"strings"
	"unicode/utf8"
)

// Symbolic starts the value of a ref that names another.
const Symbolic = "ref: "

// ValidRefName reports whether git would accept name below refs/.
func ValidRefName(name string) bool {
	forbidden := func(r rune) bool { return r <= ' ' || r == 0x7f || strings.ContainsRune(`~^:?*[\`, r) }
	if !strings.HasPrefix(name, "refs/") || len(name) > 1024 || !utf8.ValidString(name) ||
		strings.ContainsFunc(name, forbidden) ||
		strings.Contains(name, "..") || strings.Contains(name, "@{") || strings.HasSuffix(name, ".") {
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return false
		}
	}
	return true
}

// ValidRefValue reports whether value is an object's name, or Symbolic and a ref's.
func (f Format) ValidRefValue(value string) bool {
	if name, ok := strings.CutPrefix(value, Symbolic); ok {
		return ValidRefName(name)
	}
	return f.IsID(value)
}

// PackedRefs reads packed-refs.
func PackedRefs(text string) map[string]string {
	refs := map[string]string{}
	for line := range strings.Lines(text) {
		if value, name, _ := strings.Cut(strings.TrimSpace(line), " "); ValidRefName(name) &&
			!strings.HasPrefix(line, "^") {
			refs[name] = value
		}
	}
	return refs
}

// PackedRef finds one ref in packed-refs, without reading the others.
func PackedRef(text, name string) string {
	at := strings.LastIndex(text, " "+name+"\n")
	if at < 0 {
		return ""
	}
	return text[strings.LastIndexByte(text[:at], '\n')+1 : at]
}

// WithoutPackedRefs returns packed-refs with some refs taken out.
func WithoutPackedRefs(text string, goes func(name, value string) bool) string {
	var out strings.Builder
	dropping := false
	for line := range strings.Lines(text) {
		// A line that starts with ^ belongs to the tag before it.
		if value, name, _ := strings.Cut(strings.TrimSpace(line), " "); !strings.HasPrefix(line, "^") {
			dropping = goes(name, value)
		}
		if !dropping {
			out.WriteString(line)
		}
	}
	return out.String()
}
