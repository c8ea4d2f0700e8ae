package detect

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A heading with one of these words is about a value, and doesn't hold it.
const aboutWords = `is has id ids type kind status state verified valid count flag length format source at ` +
	`city town country region province model brand price product item company file san ty`

// Hint says what a heading mentions anywhere, as HOMEPHONE, "Họ tên KH" and 手机号码 do. It is
// weaker than Label, so the values must bear it out.
func Hint(heading string) Kind {
	parts := labelWords(heading)
	if len(parts) == 0 || len(parts) > 8 ||
		slices.ContainsFunc(parts, func(part string) bool { return among(part, aboutWords) }) {
		return ""
	}
	best := ""
	for label, kind := range labels() {
		longer := len(label) > len(best) || len(label) == len(best) && label < best
		if longer && (kind.Personal() || kind == MaybeName) && mentions(parts, label) {
			best = label
		}
	}
	if best == "" && among(parts[0], "home work office contact") &&
		(len(parts) == 1 || among(parts[1], "no nr num number")) {
		return Phone
	}
	return labels()[best]
}

func mentions(parts []string, label string) bool {
	for i, part := range parts {
		for run := label; i < len(parts) && strings.HasPrefix(run, parts[i]); i++ {
			if run = run[len(parts[i]):]; run == "" {
				return true
			}
		}
		if label[0] >= utf8.RuneSelf && utf8.RuneCountInString(label) > 1 && strings.Contains(part, label) ||
			(len(label) > 3 && !among(label, "fname lname") || among(label, "dob ssn")) &&
				(strings.HasPrefix(part, label) || strings.HasSuffix(part, label)) {
			return true
		}
	}
	return false
}
