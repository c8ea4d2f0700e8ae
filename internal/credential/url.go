package credential

import (
	"bytes"
	"regexp"
	"sync"
)

var userInfo = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b([a-z][a-z0-9+.-]*)://(([^\s/:@"']*)(?::([^\s/"']*))?@)([^\s/@:"']+)`)
})

// inURLs finds what stands before the @ of each URL that has a password, or over HTTP any user, as that may be a token.
// With sure, only a password that looks real counts, and only at a host of the internet.
func inURLs(text []byte, sure bool) (found []Match) {
	if !bytes.Contains(text, []byte("://")) || !bytes.Contains(text, []byte("@")) {
		return nil
	}
	for _, at := range userInfo().FindAllSubmatchIndex(text, -1) {
		scheme, host, password := text[at[2]:at[3]], text[at[10]:at[11]], text[max(at[8], 0):max(at[9], 0)]
		secret := len(password) > 0 || bytes.Contains(bytes.ToLower(scheme), []byte("http"))
		if sure {
			secret = len(password) >= 8 && !isPlaceholder(password) && !bytes.EqualFold(password, []byte("password")) &&
				bytes.Contains(host, []byte(".")) && !bytes.HasPrefix(host, []byte("127."))
		}
		if secret {
			found = append(found, Match{"url-password", at[4], at[5]})
		}
	}
	return found
}

// Remove returns text without its known tokens, and without the credentials in its URLs.
func Remove(text []byte) []byte {
	found := inURLs(text, false)
	// Most settings have no long word, and so spare a sandbox's start the loading of the rules.
	for word := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r != '-' && r != '_' && !isAlphanumeric(byte(r)) }) {
		if len(word) >= longWord {
			found = append(found, Find(text)...)
			break
		}
	}
	var out []byte
	at := 0
	for _, m := range withoutOverlap(found) {
		out, at = append(out, text[at:m.Start]...), m.End
	}
	return append(out, text[at:]...)
}
