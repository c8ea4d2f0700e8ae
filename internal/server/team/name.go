package team

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

// LongestMemberName is in characters.
const LongestMemberName = 100

// isJoiner is true of the invisible characters that ordinary spelling needs, as in Persian and Hindi.
func isJoiner(r rune) bool { return unicode.Is(unicode.Join_Control, r) }

// FoldName gives the same text for all the ways to type one name: letter case, spacing and Unicode forms aside.
func FoldName(name string) string {
	folded := strings.Map(func(r rune) rune {
		if isJoiner(r) {
			return ' '
		}
		return unicode.ToLower(unicode.ToUpper(r)) // by way of upper case, ς is σ and ı is i
	}, norm.NFKC.String(name))
	return strings.Join(strings.Fields(folded), "")
}

func checkMemberName(name string) error {
	unseen := func(r rune) bool { return !unicode.IsGraphic(r) && !isJoiner(r) }
	switch {
	case FoldName(name) == "", utf8.RuneCountInString(name) > LongestMemberName, name != strings.TrimSpace(name),
		!utf8.ValidString(name), strings.ContainsFunc(name, unseen):
		return refusal.Invalid.Errorf("%.100q can't name a person or a CI job; "+
			"use up to %d printable characters, with no space around them", name, LongestMemberName)
	case FoldName(name) == FoldName(operatorName):
		return refusal.Invalid.Errorf("%q stands for the server's command line; choose another name", name)
	}
	return nil
}
