package plain

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// wordsOf splits a name in snake, kebab or camel case.
func wordsOf(name string) []string {
	var spaced strings.Builder
	letters := []rune(Clip(name, 2*nameSize))
	for i, r := range letters {
		if i > 0 && unicode.IsUpper(r) &&
			(unicode.IsLower(letters[i-1]) ||
				i+1 < len(letters) && unicode.IsUpper(letters[i-1]) && unicode.IsLower(letters[i+1])) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return strings.ContainsRune(" _-./", r) })
}

// Label turns a field's name, such as placed_at, into "Placed at".
func Label(name string) string { return Capital(strings.Join(wordsOf(name), " ")) }

// Capital makes text begin a sentence.
func Capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// Singular names one record of a collection, such as "order" for orders.
func Singular(collection string) string {
	name := strings.Join(wordsOf(strings.TrimPrefix(collection, "public.")), " ")
	ends := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
	}
	switch {
	case ends("ies"):
		return name[:len(name)-3] + "y"
	case ends("sses", "xes", "ches", "shes", "tuses"):
		return name[:len(name)-2]
	case ends("ss", "us", "is"):
		return name
	}
	return strings.TrimSuffix(name, "s")
}

// regularVerbs are those, common in tools' names, whose past ends in -ed.
const regularVerbs = " accept activate add adjust apply approve archive assign attach authorize block book calculate " +
	"call capture change charge check " +
	"clear close comment compare complete confirm convert copy count create credit deactivate decline delete deploy " +
	"disable download edit email enable " +
	"escalate exchange execute export fetch follow forward generate grant import insert install invite issue list " +
	"load lock mark merge modify move notify " +
	"open order place post publish pull push query record refund register reject release remove rename renew reopen " +
	"replace reply report request reschedule " +
	"reserve resolve restart restore resume return review revoke save schedule search share sign start subscribe " +
	"suspend sync track trigger unlock unsubscribe " +
	"update upgrade upload validate verify view void "

// tenses returns a verb's two forms, or nothing for a word that isn't a known one.
func tenses(word string) (present, past string) {
	switch word {
	case "get", "retrieve", "lookup", "show", "describe":
		return "look up", "looked up"
	case "find":
		return "look for", "looked for"
	case "patch":
		return "update", "updated"
	case "read", "set", "put", "reset":
		return word, word
	case "cancel", "ship", "stop", "submit", "transfer", "drop", "tag", "flag", "log", "commit":
		return word, word + word[len(word)-1:] + "ed"
	}
	for _, pair := range [...][2]string{
		{"send", "sent"}, {"write", "wrote"}, {"pay", "paid"}, {"make", "made"},
		{"run", "ran"}, {"buy", "bought"}, {"sell", "sold"}, {"think", "thought"},
	} {
		if word == pair[0] {
			return word, pair[1]
		}
	}
	switch {
	case !strings.Contains(regularVerbs, " "+word+" "):
		return "", ""
	case strings.HasSuffix(word, "y") && word != "deploy":
		return word, word[:len(word)-1] + "ied"
	}
	return word, strings.TrimSuffix(word, "e") + "ed"
}
