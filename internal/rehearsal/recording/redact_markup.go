package recording

import (
	"net/url"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/credential"
)

// markup removes credentials from all that isn't JSON: addresses, forms, multipart bodies, XML, HTML,
// GraphQL, YAML and settings. It walks the text itself, as patterns over a large body are slow.
func (r *redactor) markup(text string, layers int) string {
	var changes edits
	for i := 0; i < len(text); i++ {
		var found edit
		switch text[i] {
		case '=':
			found = r.assigned(text, i, layers)
		case ':':
			found = r.declared(text, i)
		case '>':
			found = r.element(text, i, layers)
		case ' ':
			if found = r.announced(text, i); found.end == 0 {
				found = r.argument(text, i)
			}
		}
		if found.end > 0 {
			changes, i = append(changes, found), max(i, found.end-1)
		}
	}
	return changes.apply(text)
}

func isNameByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c >= 0x80 || strings.IndexByte("_-.[]%$", c) >= 0
}

// nameBefore returns the name that ends at an offset, and the byte before it.
func nameBefore(text string, end int) (name string, before byte) {
	for end > 0 && strings.IndexByte(` "'\`, text[end-1]) >= 0 {
		end--
	}
	start := end
	for start > 0 && end-start < 200 && isNameByte(text[start-1]) {
		start--
	}
	if before = '\n'; start > 0 {
		before = text[start-1]
	}
	if plain, err := url.QueryUnescape(text[start:end]); err == nil {
		return plain, before
	}
	return text[start:end], before
}

// upTo returns the offset of the first of some bytes from an offset on, or of the end.
func upTo(text string, from int, stops string) int {
	if i := strings.IndexAny(text[from:], stops); i >= 0 {
		return from + i
	}
	return len(text)
}

// quotedAt finds the content of the string that follows an offset, after any spaces.
func quotedAt(text string, from int) (value edit, ok bool) {
	for from < len(text) && text[from] == ' ' {
		from++
	}
	for _, quote := range []string{`"""`, `\"`, "&quot;"} {
		if strings.HasPrefix(text[from:], quote) {
			size := strings.Index(text[from+len(quote):], quote)
			return edit{from + len(quote), from + len(quote) + size, Redacted}, size >= 0
		}
	}
	if from == len(text) || text[from] != '"' && text[from] != '\'' {
		return edit{}, false
	}
	window := text[:min(len(text), from+maxValue)]
	return edit{from + 1, min(stringEnd(window, from), upTo(window, from, "\n")), Redacted}, true
}

// maxValue is how far a quoted value is followed.
const maxValue = 256 << 10

func (r *redactor) take(certainty credential.Certainty, text string, value edit) edit {
	if value.end > value.start && r.takes(certainty, text[value.start:value.end]) {
		return edit{value.start, value.end, Redacted}
	}
	return edit{}
}

// assigned reads what has an equals sign: a parameter, an attribute, a setting or the name of a part.
func (r *redactor) assigned(text string, sign, layers int) edit {
	name, before := nameBefore(text, sign)
	if name == "" || strings.HasPrefix(text[sign+1:], "=") {
		return edit{}
	}
	certainty, lower := r.named(name), strings.ToLower(name)
	if lower == "name" && before == ' ' && strings.HasSuffix(text[:max(0, sign-len(" name"))], ";") {
		return r.part(text, sign, layers)
	} else if certainty == credential.Not && (lower == "value" || lower == "content") {
		certainty = r.ofTag(text, sign)
	}
	if certainty != credential.Not {
		if value, ok := quotedAt(text, sign+1+len(text[sign+1:])-len(strings.TrimPrefix(text[sign+1:], ">"))); ok {
			return r.take(certainty, text, value)
		}
	}
	inQuery := strings.IndexByte("?&#", before) >= 0 || strings.HasSuffix(text[:max(0, sign-len(name))], "&amp;") ||
		sign == len(name)
	stops := "&# \t\r\n\"'`<>\\"
	if !inQuery {
		stops = " \t\r\n\"'`<>;&"
	}
	start := sign + 1
	if strings.HasPrefix(text[start:], " ") && strings.HasSuffix(text[:sign], " ") {
		start++
	}
	if certainty == credential.Not && !inQuery {
		return edit{}
	}
	if certainty == credential.Not { // an address within the value has parameters of its own
		stops += "?"
	}
	value := edit{start, upTo(text, start, stops), Redacted}
	raw := text[value.start:value.end]
	switch {
	case inQuery && (lower == "sig" || lower == "token" || lower == "jwt"):
		certainty = credential.Surely
	case inQuery && certainty == credential.Not && (lower == "key" || lower == "code" || lower == "ticket"):
		certainty = credential.Perhaps
	case !inQuery && (isProgram(raw) || isMember(name) && before != '\n'):
		return edit{}
	}
	plain, err := url.QueryUnescape(raw)
	if found := r.take(certainty, text, value); found.end > 0 || err != nil || plain == raw {
		if found.end > 0 {
			r.seen.add(plain)
		}
		return found
	}
	if cleaned := r.clean(plain, layers); cleaned != plain {
		return edit{value.start, value.end, url.QueryEscape(cleaned)}
	}
	return edit{}
}

// isMember reports whether a name is a program's, such as this.token or e.password, rather than a setting's.
func isMember(name string) bool {
	object, _, dotted := strings.Cut(name, ".")
	return dotted && (len(object) == 1 || object == "this" || object == "self")
}

// isProgram reports whether a value without quotes is a variable, a call or a type.
func isProgram(value string) bool {
	words := []string{"string", "str", "null", "none", "nil", "true", "false", "undefined", "required", "password", "|",
		">"}
	return value == "" || strings.IndexByte("${[<*", value[0]) >= 0 ||
		strings.HasSuffix(strings.TrimRight(value, ",;"), ")") ||
		slices.Contains(words, strings.ToLower(strings.TrimRight(value, "!,;)")))
}

// declared reads what has a colon: a GraphQL argument, a line of YAML or of headers, or the password in an address.
func (r *redactor) declared(text string, colon int) edit {
	if strings.HasPrefix(text[colon:], "://") {
		authority := text[colon+3 : upTo(text, colon+3, "/?# \t\r\n\"'<>")]
		if split, sign := strings.IndexByte(authority, ':'),
			strings.LastIndexByte(authority, '@'); split >= 0 && split < sign {
			return r.take(credential.Surely, text, edit{start: colon + 3 + split + 1, end: colon + 3 + sign})
		}
		return edit{}
	}
	name, _ := nameBefore(text, colon)
	certainty := r.named(name)
	if certainty == credential.Not {
		return edit{}
	} else if value, ok := quotedAt(text, colon+1); ok {
		return r.take(certainty, text, value)
	} else if !strings.HasPrefix(text[colon:], ": ") {
		return edit{}
	}
	line := text[strings.LastIndexByte(text[max(0, colon-200):colon], '\n')+1+max(0, colon-200) : colon]
	stops := " \t\r\n,)}<"
	if !strings.ContainsAny(strings.TrimLeft(line, " \t-"), " (,{") {
		stops = "\r\n"
	}
	value := edit{start: colon + 2, end: upTo(text, colon+2, stops)}
	if raw := text[value.start:value.end]; raw != "" && len(raw) <= 3 && strings.Trim(raw, "|>+-") == "" {
		value = block(text, value.start, line)
	} else if isProgram(raw) ||
		stops != "\r\n" && !strings.ContainsAny(raw, "0123456789!@#%^&*") {
		return edit{}
	}
	return r.take(certainty, text, value)
}

// announced reads "Bearer X", and "password is X" where X is no plain word.
func (r *redactor) announced(text string, space int) edit {
	certainty := credential.Perhaps
	if strings.HasSuffix(text[:space], "assword is") {
		certainty = credential.Surely
	} else if !strings.HasSuffix(text[:space], "Bearer") {
		return edit{}
	}
	if value, ok := quotedAt(text, space); ok {
		return r.take(certainty, text, value)
	}
	word := strings.TrimRight(text[space+1:upTo(text, space+1, " \t\r\n\"'`<\\")], ".,")
	if isProgram(word) || !strings.ContainsAny(word, "0123456789@#%^&*_-") {
		return edit{}
	}
	return r.take(certainty, text, edit{start: space + 1, end: space + 1 + len(word)})
}
