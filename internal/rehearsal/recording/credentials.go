package recording

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/lazy"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const (
	// minOpaque is the length from which a word is taken for a key, where its name alone doesn't say.
	minOpaque = 16
	// minPassword is the length from which a password is removed where it has no name, if it isn't a plain word.
	minPassword = 8
	// maxSeen bounds the credentials that are remembered. The oldest go first.
	maxSeen = 200
)

var (
	credentialHeader = lazy.Regexp(`(?i)auth|cookie|secret|credential|signature|api-?key|([a-z]-key|session)$`)
	harmlessHeader   = lazy.Regexp(`(?i)-authenticate$|^idempotency-key$|(page|next|continuation)-?token$`)
	keyHeader        = lazy.Regexp(`(?i)(authorization|api-?key|token)$`)
	sessionCookie    = lazy.Regexp(`(?i)(?:^|; *)[^=;]*(?:sess|token|auth|sid|jwt)[^=;]*=([^;]+)`)
)

func isCredentialHeader(name string) bool {
	return !harmlessHeader().MatchString(name) &&
		(credentialHeader().MatchString(name) || credential.Named(name) != credential.Not ||
			strings.HasSuffix(strings.ToLower(name), "token"))
}

var protocolKey = lazy.Regexp(`(?i)((?:bearer|token|api-?key|authorization)(?:, *|\.))[^, ]{6,}`)

// withoutProtocolKey cleans the header in which browsers, which can set no other, give a WebSocket its key.
func withoutProtocolKey(name, value string) string {
	if !strings.EqualFold(name, "Sec-WebSocket-Protocol") {
		return value
	}
	return protocolKey().ReplaceAllString(value, "${1}"+Redacted)
}

// seen remembers credentials that were known by their names, to remove them where they have none. It may be nil.
type seen struct {
	mu      sync.Mutex
	values  []string
	changes int
}

func opaque(value string) bool {
	return len(value) >= minOpaque && !strings.ContainsAny(value, " \t\n")
}

// isOwn reports whether a value is a placeholder for a secret, or the mark of a removed one.
func isOwn(value string) bool { return strings.Contains(strings.ToLower(value), "sandpit") }

func (s *seen) add(value string) {
	mixed := strings.ContainsAny(value, "0123456789") && strings.Trim(value, "0123456789.:-") != "" &&
		!strings.Contains(value, " ")
	if s == nil || !opaque(value) && (len(value) < minPassword || !mixed) || isOwn(value) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, spelling := range []string{value, url.QueryEscape(value), strings.ReplaceAll(value, "/", `\/`),
		strings.ReplaceAll(value, `\/`, "/")} {
		if !slices.Contains(s.values, spelling) {
			s.values = append(s.values[max(len(s.values)-maxSeen+1, 0):], strings.Clone(spelling))
			s.changes++
		}
	}
}

func (s *seen) now() (values []string, changes int) {
	if s == nil {
		return nil, 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.values, s.changes
}

func (s *seen) addHeaders(header http.Header) {
	for name, values := range header {
		for _, value := range values {
			if strings.HasSuffix(name, "Cookie") {
				for _, cookie := range sessionCookie().FindAllStringSubmatch(value, -1) {
					if opaque(cookie[1]) {
						s.add(cookie[1])
					}
				}
			} else if key := value[strings.LastIndexByte(value, ' ')+1:]; keyHeader().MatchString(name) &&
				!harmlessHeader().MatchString(name) && opaque(key) {
				s.add(key)
			}
		}
	}
}

// withoutTokens removes private keys and the tokens of a known format.
func withoutTokens(text string) string {
	var changes edits
	for _, token := range credential.Find([]byte(text)) {
		// A token that ends among the escapes of a JSON string must leave those whole.
		if found := strings.TrimRight(text[token.Start:token.End], "\\\r\n "); !isOwn(found) &&
			!strings.Contains(found, `"`) {
			changes = append(changes, edit{token.Start, token.Start + len(found), Redacted})
		}
	}
	return changes.apply(text)
}

type edit struct {
	start, end int
	with       string
}

type edits []edit

// apply makes the edits. Of two that overlap, the first wins.
func (e edits) apply(text string) string {
	if len(e) == 0 {
		return text
	}
	slices.SortStableFunc(e, func(a, b edit) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, change := range e {
		if change.start >= done {
			out.WriteString(text[done:change.start] + change.with)
			done = change.end
		}
	}
	return out.String() + text[done:]
}

// maxLayers is how deep formats may lie within each other, as GraphQL in JSON in a form does.
const maxLayers = 6

// redactor removes the values that are named like credentials, by the same names in every format.
type redactor struct {
	seen  *seen
	names map[string]credential.Certainty
}

func (s *seen) redactor() *redactor { return &redactor{s, map[string]credential.Certainty{}} }

func (r *redactor) named(name string) credential.Certainty {
	certainty, known := r.names[name]
	if !known {
		certainty = credential.Named(name)
		r.names[name] = certainty
	}
	return certainty
}

// takes reports whether a value under such a name is a credential, and remembers it if so.
func (r *redactor) takes(certainty credential.Certainty, value string) bool {
	key := value[strings.LastIndexByte(value, ' ')+1:] // after a scheme such as Bearer
	if value == "" || value == Redacted || certainty == credential.Not ||
		certainty == credential.Perhaps && (!opaque(key) || strings.Count(value, " ") > 1) {
		return false
	}
	if certainty == credential.Perhaps {
		value = key
	}
	r.seen.add(value)
	return true
}

// clean cleans text of any format, and as many layers of formats within it.
func (r *redactor) clean(text string, layers int) string {
	switch start := strings.TrimLeft(text, " \t\r\n"); {
	case layers == 0 || !strings.ContainsAny(text, ":=> \n"):
		return text
	case isJSONStart(start):
		r.nameVariables(text)
		return r.json(text, layers-1)
	case strings.HasPrefix(start, "data:") && strings.Contains(start, "\n") || strings.Contains(start, "\ndata:"):
		var out strings.Builder
		for line := range strings.Lines(text) {
			if data, ok := strings.CutPrefix(line, "data:"); ok {
				line = "data:" + r.clean(data, layers)
			} else {
				line = r.markup(line, layers-1)
			}
			out.WriteString(line)
		}
		return out.String()
	}
	return r.markup(r.columns(text), layers-1)
}

// isJSONStart tells JSON from GraphQL's `{ login(...) }` and a log's `[INFO]`.
func isJSONStart(text string) bool {
	if text != "" && text[0] >= utf8.RuneSelf {
		text = strings.TrimSpace(textfile.Decode(text))
	}
	inner := strings.TrimLeft(text, "{[ \t\r\n")
	return len(inner) < len(text) && inner != "" &&
		(inner[0] == '"' || text[0] == '[' && strings.Contains(inner, `":`)) ||
		len(text) > 1 && text[0] == '"' && stringEnd(text, 0) == len(strings.TrimRight(text, "\r\n"))-1
}
