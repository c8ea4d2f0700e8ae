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
	if !bytes.Contains(text, []byte("://")) {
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
	var out []byte
	at := 0
	for _, m := range withoutOverlap(append(Find(text), inURLs(text, false)...)) {
		out, at = append(out, text[at:m.Start]...), m.End
	}
	return append(out, text[at:]...)
}
