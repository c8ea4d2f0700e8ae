package recording

import (
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// stringEnd returns the offset of the quote that closes the string at an offset, or of the end.
func stringEnd(text string, opening int) int {
	for i := opening + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case text[opening]:
			return i
		}
	}
	return len(text)
}

// container is an object or an array that is being read.
type container struct {
	key string
	// outer is what the container's own key says, and pair what its "name" says of its "value".
	outer, pair credential.Certainty
	isArray     bool
	// value is where that member's string is, in case it comes before the name.
	value edit
}

// json removes credentials from JSON, JSON Lines or what is left of either when it breaks off. It
// reads the tokens itself, so that all else stays as it is spelled.
func (r *redactor) json(text string, layers int) string {
	var changes, named edits
	stack := []container{{}}
	for i := 0; i < len(text); i++ {
		top := &stack[len(stack)-1]
		switch c := text[i]; {
		case c == '{' || c == '[':
			stack = append(stack, container{outer: r.certainty(top), isArray: c == '['})
		case (c == '}' || c == ']') && len(stack) > 1:
			if top.value.end > 0 && r.takes(top.pair, text[top.value.start:top.value.end]) {
				named = append(named, top.value)
			}
			stack = stack[:len(stack)-1]
		case c == '"':
			end := stringEnd(text, i)
			if strings.HasPrefix(strings.TrimLeft(text[min(end+1, len(text)):], " \t\r\n"), ":") {
				top.key = unquoted(text[i+1 : end])
			} else if cleaned := r.jsonString(top, text, i+1, end, layers); cleaned != text[i+1:end] {
				changes = append(changes, edit{i + 1, end, cleaned})
			}
			i = end
		case '0' <= c && c <= '9':
			end := len(text) - len(strings.TrimLeft(text[i:], "0123456789.eE+-"))
			if end-i >= 3 && text[max(0, i-1)] != '-' && r.certainty(top) == credential.Surely &&
				!strings.EqualFold(top.key, "pass") {
				changes = append(changes, edit{i, end, `"` + Redacted + `"`})
			}
			i = end - 1
		}
	}
	return append(named, changes...).apply(text)
}

// certainty is that of the value that comes next in a container.
func (r *redactor) certainty(in *container) credential.Certainty {
	parts := []string{"value", "text", "plain", "hash", "current", "new", "old", "first", "second", "confirm", "data",
		"#text", "$"}
	if in.isArray || in.outer != credential.Not && slices.Contains(parts, strings.ToLower(in.key)) {
		return in.outer
	}
	return r.named(in.key)
}

func unquoted(raw string) string {
	if !strings.Contains(raw, `\`) {
		return raw
	} else if value, err := jsonvalue.ParseString(`"` + raw + `"`); err == nil {
		return value.Text()
	}
	return raw
}

// jsonString returns the clean spelling of the string text[start:end].
func (r *redactor) jsonString(in *container, text string, start, end, layers int) string {
	raw := text[start:end]
	certainty := r.certainty(in)
	if certainty == credential.Not && layers == 0 {
		return raw
	}
	value := unquoted(raw)
	if r.takes(certainty, value) {
		r.seen.add(raw)
		return Redacted
	}
	switch strings.ToLower(in.key) {
	case "name", "key", "field", "id", "type":
		if len(value) < 80 {
			in.pair = max(in.pair, r.named(value))
		}
	case "value":
		in.value = edit{start, end, Redacted}
	}
	cleaned := r.clean(value, layers)
	if cleaned == value {
		return raw
	}
	quoted := jsonvalue.NewString(cleaned).String()
	return quoted[1 : len(quoted)-1]
}
