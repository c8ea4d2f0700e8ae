package credential

import (
	"bytes"
	"strings"

	"github.com/sandpit-project/sandpit/internal/lazy"
)

var (
	userInfo  = lazy.Regexp(`(?i)\b([a-z][a-z0-9+.-]*)://(([^\s/:@"']*)(?::([^\s/"]*))?@)([^\s/@:"']+)`)
	parameter = lazy.Regexp(`[?&]([\w-]+)=([^\s&"']+)`)
)

// login is what stands before the @ of a URL.
type login struct {
	Match
	scheme, password, host []byte
}

func loginsIn(text []byte) (logins []login) {
	const around = maxToken
	for from := 0; ; {
		next := bytes.Index(text[from:], []byte("://"))
		if next < 0 {
			return logins
		}
		start, rest := max(from, from+next-longWord), from+next+len("://")
		end := min(rest+around, len(text))
		if slash := bytes.IndexAny(text[rest:end], "/\n"); slash >= 0 {
			end = rest + slash
		}
		if from = rest; bytes.IndexByte(text[rest:end], '@') < 0 {
			continue
		}
		url := text[start:end]
		if at := userInfo().FindSubmatchIndex(url); at != nil {
			logins = append(logins, login{
				Match:  Match{"url-password", start + at[4], start + at[5]},
				scheme: url[at[2]:at[3]], password: url[max(at[8], 0):max(at[9], 0)], host: url[at[10]:at[11]],
			})
		}
	}
}

// isReal reports whether a login looks like a real one. In settings, any long password at a named host does.
func (l login) isReal(s style) bool {
	host := string(l.host)
	if host == "localhost" || strings.HasPrefix(host, "127.") || bytes.ContainsAny(l.password, "',") {
		return false
	}
	return isOpaque(l.password) && !strings.Contains(host, "example") ||
		s == settings && len(l.password) >= 8 && !isPlaceholder(l.password) && strings.Contains(host, ".") &&
			!bytes.EqualFold(l.password, []byte("password"))
}

// inURLs finds each login that has a password, or over HTTP any user, as that may be a token. It also finds the values
// of parameters that are named for a credential.
func inURLs(text []byte) (found []Match) {
	for _, l := range loginsIn(text) {
		if len(l.password) > 0 || bytes.Contains(bytes.ToLower(l.scheme), []byte("http")) {
			found = append(found, l.Match)
		}
	}
	for word, at := []byte(nil), 0; bytes.IndexByte(text[at:], '?') >= 0; at += len(word) {
		at += bytes.IndexByte(text[at:], '?')
		if word = text[at:]; bytes.ContainsAny(word, " \t\n") {
			word = word[:bytes.IndexAny(word, " \t\n")]
		}
		for _, p := range parameter().FindAllSubmatchIndex(word, -1) {
			if Named(string(word[p[2]:p[3]])) != Not {
				found = append(found, Match{"url-parameter", at + p[4], at + p[5]})
			}
		}
	}
	return found
}

// Remove returns text without its known tokens, and without the credentials in its URLs.
func Remove(text []byte) []byte {
	found := inURLs(text)
	// Most settings have no long word, and so spare a sandbox's start the loading of the rules.
	parts := func(r rune) bool { return r != '-' && r != '_' && !isAlphanumeric(byte(r)) }
	for word := range bytes.FieldsFuncSeq(text, parts) {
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
