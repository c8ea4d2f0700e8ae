package secret

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// separators lie between the scheme, names and values of a credential.
const separators = " \t=\",;:"

// Carried names the secrets whose placeholders Swap would replace.
func (v Vault) Carried(header http.Header) []string {
	return v.swaps(header, func(string, int, string) {})
}

// Swap puts real values in the place of placeholders in credential headers.
func (v Vault) Swap(header http.Header) {
	v.swaps(header, func(name string, i int, value string) { header[name][i] = value })
}

func (v Vault) swaps(header http.Header, visit func(name string, i int, value string)) (carried []string) {
	for _, e := range v.entries {
		for name, values := range header {
			for i, value := range values {
				if swapped, ok := e.swap(name, value); ok {
					visit(name, i, swapped)
					carried = append(carried, e.name)
				}
			}
		}
	}
	return slices.Compact(carried)
}

func (e entry) lists(header string) bool {
	return slices.ContainsFunc(e.Headers, func(listed string) bool { return strings.EqualFold(listed, header) })
}

func (e entry) swap(header, value string) (string, bool) {
	switch header {
	case "Authorization", "X-Api-Key", "Api-Key", "Apikey", "X-Goog-Api-Key", "X-Auth-Token", "Private-Token":
	default:
		if !e.lists(header) {
			return "", false
		}
	}
	if user, password, ok := basic(value); ok && (user == e.placeholder || password == e.placeholder) {
		scheme, _, _ := strings.Cut(value, " ")
		pair := e.reveal(user) + ":" + e.reveal(password)
		return scheme + " " + base64.StdEncoding.EncodeToString([]byte(pair)), true
	}
	before, after, found := strings.Cut(value, e.placeholder)
	if !found || !isWholeValue(before, after) {
		return "", false
	}
	if strings.HasSuffix(before, `"`) {
		return before + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(e.real) + after, true
	}
	return before + e.real + after, true
}

func (e entry) reveal(text string) string {
	if text == e.placeholder {
		return e.real
	}
	return text
}

// isWholeValue reports whether what lies between two texts is a credential of its own: after a scheme, as a
// parameter's value, or as half of a pair. The agent mustn't have a server work on a text that holds the secret.
func isWholeValue(before, after string) bool {
	trimmed := strings.TrimRight(before, " \t")
	if strings.HasSuffix(before, `="`) {
		return strings.HasPrefix(after, `"`)
	}
	afterScheme := trimmed != before && !strings.ContainsAny(trimmed, separators)
	starts := before == "" || afterScheme || strings.HasSuffix(trimmed, "=") || strings.HasSuffix(trimmed, ":")
	return starts && (after == "" || strings.ContainsAny(after[:1], ",;:"))
}

func basic(value string) (user, password string, ok bool) {
	scheme, encoded, _ := strings.Cut(value, " ")
	if !strings.EqualFold(scheme, "Basic") {
		return "", "", false
	}
	pair, err := base64.RawStdEncoding.DecodeString(strings.Trim(encoded, " ="))
	user, password, ok = strings.Cut(string(pair), ":")
	return user, password, ok && err == nil
}

// Foreign names a header or query parameter that holds a credential other than these placeholders, or returns "".
func (v Vault) Foreign(r *http.Request) string {
	for name, values := range r.Header {
		listed := slices.ContainsFunc(v.entries, func(e entry) bool { return e.lists(name) })
		for _, value := range values {
			if (listed || IsCredentialName(name)) && value != "" && !v.issued(name, value) {
				return "the " + name + " header"
			}
		}
	}
	for pair := range strings.FieldsFuncSeq(r.URL.RawQuery, func(c rune) bool { return c == '&' || c == ';' }) {
		name, _, _ := strings.Cut(pair, "=")
		if decoded, err := url.QueryUnescape(name); err != nil || IsCredentialName(decoded) {
			return "the query"
		}
	}
	return ""
}

func (v Vault) issued(header, value string) bool {
	parts := strings.FieldsFunc(value, func(c rune) bool { return strings.ContainsRune(separators, c) })
	if user, password, ok := basic(value); ok {
		parts = []string{user, password}
	}
	// Some hosts take a token in any part of a credential, so the rest must look like names.
	for _, part := range parts {
		if _, name := v.Reveal(part); name == "" && len(part) >= 20 && !strings.Contains(part, "@") {
			return false
		}
	}
	return slices.ContainsFunc(v.entries, func(e entry) bool {
		_, ok := e.swap(header, value)
		return ok
	})
}

// IsCredentialName reports whether a header, parameter or variable is named like one that holds a credential.
func IsCredentialName(name string) bool {
	name = strings.NewReplacer("-", "", "_", "", "$", "").Replace(strings.ToLower(name))
	for _, harmless := range []string{"idempotencykey", "websocketkey", "pagetoken", "nexttoken", "continuationtoken"} {
		if strings.HasSuffix(name, harmless) {
			return false
		}
	}
	for _, ending := range strings.Fields("authorization auth cookie token key secret password credential signature") {
		if strings.HasSuffix(name, ending) {
			return true
		}
	}
	return name == "sig"
}
