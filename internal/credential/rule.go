package credential

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/lazy"
)

// rulesJSON is written by scripts/credentialrules.
//
//go:embed rules.json
var rulesJSON []byte

// Rule describes one format of token.
type Rule struct {
	ID    string `json:"id"`
	Regex string `json:"regex"`
	// Group is the part of a match that is secret. 0 means the first group that took part, or else all of it.
	Group int `json:"group,omitempty"`
	// Keywords are in lower case. The regex runs only around them.
	Keywords []string `json:"keywords"`
	// Path, if set, is a regex for the files in which the rule holds.
	Path string `json:"path,omitempty"`
	// Entropy is the least that a secret has, in bits for each byte.
	Entropy float64 `json:"entropy,omitempty"`
	// NotSecrets and NotMatches are regexes, and Stopwords are parts, of what only looks like a secret.
	NotSecrets []string `json:"not_secrets,omitempty"`
	NotMatches []string `json:"not_matches,omitempty"`
	Stopwords  []string `json:"stopwords,omitempty"`
}

const (
	privateKey = "private-key"
	// assigned is the rule for any random-looking value that is given to a name such as "password".
	assigned = "generic-api-key"
)

// keyRules find a private key by its start, so that part of one counts, and a program that only names the header
// doesn't.
var keyRules = []Rule{
	{ID: privateKey, Keywords: []string{"-----begin", "---- begin"},
		Regex: `(?s)----[- ]BEGIN[ A-Z0-9_-]{0,100}PRIVATE KEY` +
			`(?: BLOCK)?[- ]----.{0,200}?[A-Za-z0-9+/]{32}(?:.*?----[- ]END[ A-Z0-9_-]{0,100}----|[A-Za-z0-9+/=\s\\]*)`},
	{
		ID: privateKey, Keywords: []string{"putty-user-key-file"},
		Regex: `(?s)PuTTY-User-Key-File-\d: .*?Private-Lines: [A-Za-z0-9+/=\s]+`,
	},
	// The same header in base 64, as Kubernetes keeps it.
	{ID: privateKey, Keywords: []string{"ls0tls1crudjti"}, Regex: `LS0tLS1CRUdJTi[A-Za-z0-9+/]{0,16}` +
		`(?:UFJJVkFURSBLRV|BSSVZBVEUgS0VZ|QUklWQVRFIEtFW)[A-Za-z0-9+/=]{40,}`},
	// A service account's JSON in base 64, where the key may begin at any of three offsets.
	{ID: privateKey, Keywords: []string{"s0vzls0tls1cbk1j", "tfws0tls0txg5ns", "lrvktls0tlvxutu"},
		Regex: `(?:S0VZLS0tLS1cbk1J|tFWS0tLS0tXG5NS|LRVktLS0tLVxuTU)[A-Za-z0-9+/]{40,}`},
	// A JSON Web Key's private part.
	{ID: privateKey, Keywords: []string{`"kty"`}, Regex: `(?s)"d"\s*:\s*"([\w-]{40,})"`},
}

// moreRules are for what agents themselves sign in with, which Gitleaks lacks.
var moreRules = []Rule{
	{ID: "anthropic-token", Keywords: []string{"sk-ant-"}, Regex: `\b(sk-ant-[a-z]{3,5}\d\d-[\w-]{80,})`, Entropy: 4},
	{ID: "openrouter-key", Keywords: []string{"sk-or-v1-"}, Regex: `\b(sk-or-v1-[0-9a-f]{64})\b`, Entropy: 3},
	{ID: "groq-key", Keywords: []string{"gsk_"}, Regex: `\b(gsk_[A-Za-z0-9]{52})\b`, Entropy: 4},
	{ID: "xai-key", Keywords: []string{"xai-"}, Regex: `\b(xai-[A-Za-z0-9]{80})\b`, Entropy: 4},
	{ID: "google-client-secret", Keywords: []string{"gocspx-"}, Regex: `\b(GOCSPX-[\w-]{28})`, Entropy: 4},
	{ID: "google-access-token", Keywords: []string{"ya29."}, Regex: `\b(ya29\.[\w.-]{60,})`, Entropy: 4},
}

// matcher is a rule that compiles when it is first needed, as most never are.
type matcher struct {
	Rule
	multiline bool

	once                                sync.Once
	regex, path, notSecrets, notMatches *regexp.Regexp
}

func loadMatchers() (matchers []*matcher) {
	var rules []Rule
	if err := json.Unmarshal(rulesJSON, &rules); err != nil {
		panic(err) // a test reads the same bytes
	}
	rules = slices.DeleteFunc(rules, func(r Rule) bool { return r.ID == privateKey })
	for _, rule := range slices.Concat(rules, keyRules, moreRules) {
		matchers = append(matchers, &matcher{Rule: rule, multiline: strings.Contains(rule.Regex, "(?s")})
	}
	return matchers
}

func (m *matcher) compile() {
	anyOf := func(patterns ...string) *regexp.Regexp {
		if len(patterns) == 0 {
			return nil
		}
		return regexp.MustCompile("(?:" + strings.Join(patterns, ")|(?:") + ")")
	}
	m.regex, m.path = anyOf(m.Regex), anyOf(m.Path)
	m.notSecrets, m.notMatches = anyOf(m.NotSecrets...), anyOf(m.NotMatches...)
}

// find searches text[from:to].
func (m *matcher) find(file string, text []byte, from, to int) (found []Match) {
	if m.once.Do(m.compile); !m.path.MatchString(file) {
		return nil
	}
	window := text[from:to]
	if found = m.findIn(window, from); m.ID != assigned && !m.multiline && bytes.ContainsAny(window, "\\%\x1b") {
		blank := func(escape []byte) []byte { return bytes.Repeat([]byte(" "), len(escape)) }
		found = append(found, m.findIn(escapes().ReplaceAllFunc(window, blank), from)...)
	}
	return found
}

// escapes end in a letter or a digit, and so hide that a word begins after them: in JSON, a URL or a coloured log.
var escapes = lazy.Regexp(`\\[nrt]|\\u00[0-7][[:xdigit:]]|%[0-7][[:xdigit:]]|\x1b\[[0-9;]*m`)

// findIn searches the part of a text that begins at from.
func (m *matcher) findIn(window []byte, from int) (found []Match) {
	for _, at := range m.regex.FindAllSubmatchIndex(window, -1) {
		group := m.Group
		for i := 1; group == 0 && 2*i < len(at); i++ {
			if at[2*i] < at[2*i+1] {
				group = i
			}
		}
		if start, end := at[2*group], at[2*group+1]; start >= 0 && m.isSecret(window[at[0]:at[1]], window[start:end]) {
			found = append(found, Match{m.ID, from + start, from + end})
		}
	}
	return found
}

func (m *matcher) isSecret(match, secret []byte) bool {
	lower := bytes.ToLower(secret)
	return entropy(secret) > m.Entropy && !isPlaceholder(lower) &&
		(m.notSecrets == nil || !m.notSecrets.Match(secret)) && (m.notMatches == nil || !m.notMatches.Match(match)) &&
		!slices.ContainsFunc(m.Stopwords, func(word string) bool { return bytes.Contains(lower, []byte(word)) })
}

// isPlaceholder reports whether a value is a variable that stands for a secret.
func isPlaceholder(value []byte) bool {
	return len(value) == 0 || bytes.IndexByte([]byte("$%{<"), value[0]) >= 0
}

func entropy(text []byte) (bits float64) {
	var counts [256]int
	for _, b := range text {
		counts[b]++
	}
	for _, count := range counts {
		if share := float64(count) / float64(len(text)); count > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
