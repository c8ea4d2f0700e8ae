package recording

import (
	"html"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/lazy"
)

var namingAttribute = lazy.Regexp(`(?i)\s(?:name|key|id|type)\s*=\s*\\?["']?([^"'\s>\\]+)`)

// ofTag is what the tag around an offset says of its value, as <input name="password" value="x"> does.
func (r *redactor) ofTag(text string, at int) (certainty credential.Certainty) {
	const longestTag = 2000
	from := max(0, at-longestTag)
	opening := strings.LastIndexAny(text[from:at], "<>")
	if opening < 0 || text[from+opening] == '>' {
		return credential.Not
	}
	tag := text[from+opening : upTo(text[:min(len(text), at+maxValue)], at, ">")]
	if !strings.Contains(tag, "=") {
		return credential.Not
	}
	for _, attribute := range namingAttribute().FindAllStringSubmatch(tag, -1) {
		certainty = max(certainty, r.named(attribute[1]))
	}
	return certainty
}

// element reads the text after a tag, which its name, its attributes or the <name> before it may call a credential.
func (r *redactor) element(text string, closing, layers int) edit {
	from := max(0, closing-2000)
	opening := from + strings.LastIndexByte(text[from:closing], '<')
	if opening < from || text[closing-1] == '/' || strings.IndexByte(text[opening:closing], '>') >= 0 {
		return edit{}
	}
	name, certainty := text[opening+1:upTo(text, opening, " \t\r\n>")], credential.Not
	value := edit{start: closing + 1}
	switch {
	case name == "/name" || name == "/key" || name == "/Name" || name == "/Key": // XML-RPC and property lists
		certainty = r.named(text[from+strings.LastIndexByte(text[from:opening], '>')+1 : opening])
		for tags := 0; tags < 2 && certainty != credential.Not; tags++ {
			if rest := strings.TrimLeft(text[value.start:], " \t\r\n"); strings.HasPrefix(rest, "<") &&
				!strings.HasPrefix(rest, "</") {
				value.start = min(len(text), upTo(text, value.start, ">")+1)
			}
		}
	case strings.HasPrefix(name, "/"):
		return edit{}
	case !slices.Contains([]string{"label", "div", "span", "a", "p", "button", "input", "form", "td", "th"}, name):
		certainty = max(r.named(name), r.ofTag(text, closing))
	}
	value.end = upTo(text, value.start, "<")
	if rest, ok := strings.CutPrefix(strings.TrimLeft(text[value.start:], " \t\r\n"), "<![CDATA["); ok {
		value.start = len(text) - len(rest)
		content, _, _ := strings.Cut(rest, "]]>")
		value.end = value.start + len(content)
	}
	raw := text[value.start:value.end]
	if certainty != credential.Not && strings.TrimSpace(raw) != "" {
		return r.take(certainty, text, value)
	} else if strings.Contains(raw, "&lt;") {
		if plain := html.UnescapeString(raw); r.clean(plain, layers) != plain {
			return edit{value.start, value.end, html.EscapeString(r.clean(plain, layers))}
		}
	}
	return edit{}
}

// part reads one of a multipart body, whose name follows an offset.
func (r *redactor) part(text string, sign, layers int) edit {
	name := strings.Trim(text[sign+1:upTo(text, sign, ";\r\n")], `"`)
	head := text[sign:min(len(text), sign+2000)]
	blank := strings.Index(head, "\n\r\n") + len("\n\r\n")
	if bare := strings.Index(head, "\n\n"); bare >= 0 && (blank < 3 || bare < blank) {
		blank = bare + len("\n\n")
	} else if blank < 3 {
		return edit{}
	}
	content, _, _ := strings.Cut(text[sign+blank:], "\n--")
	content = strings.TrimSuffix(content, "\r")
	value := edit{start: sign + blank, end: sign + blank + len(content)}
	if found := r.take(r.named(name), text, value); found.end > 0 || content == "" {
		return found
	}
	return edit{value.start, value.end, r.clean(content, layers)}
}
