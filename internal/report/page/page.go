// Package page builds HTML from anyone's text, and holds the look that Sandpit's pages share.
//
// Text becomes Markup only by being escaped. There are no templates: executing one finds methods by
// reflection, which keeps the linker from dropping any unused method in the whole binary.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/sandpit-project/sandpit/internal/termtext"
)

// Style is the style sheet, light and dark.
//
//go:embed style.css
var Style string

// Markup is HTML that is safe to write. The zero value is nothing.
type Markup struct{ html string }

func (m Markup) String() string { return m.html }

// IsZero reports whether there is nothing to show.
func (m Markup) IsZero() bool { return m.html == "" }

// Text escapes text, and spells out the characters that would hide or reorder it.
func Text(text string) Markup { return Markup{html.EscapeString(termtext.Block(text))} }

// Textf is Text for a format.
func Textf(format string, args ...any) Markup { return Text(fmt.Sprintf(format, args...)) }

// Join puts parts one after another.
func Join(parts ...Markup) Markup {
	var all strings.Builder
	for _, part := range parts {
		all.WriteString(part.html)
	}
	return Markup{all.String()}
}

// If is the parts where a condition holds, and else nothing.
func If(condition bool, parts ...Markup) Markup {
	if !condition {
		return Markup{}
	}
	return Join(parts...)
}

// Each draws the items one after another.
func Each[T any](items []T, draw func(T) Markup) Markup {
	parts := make([]Markup, len(items))
	for i, item := range items {
		parts[i] = draw(item)
	}
	return Join(parts...)
}

// name is unexported so that only a constant can name an element or an attribute.
type name string

// Element is a tag with its attributes.
type Element struct {
	tag        name
	attributes string
}

// Tag starts an element, with its classes.
func Tag(tag name, classes ...string) Element {
	if class := strings.TrimSpace(strings.Join(classes, " ")); class != "" {
		return Element{tag: tag}.With("class", class)
	}
	return Element{tag: tag}
}

// With adds an attribute. The value is escaped, but not judged: never pass another's text as a URL.
func (e Element) With(attribute name, value string) Element {
	e.attributes += " " + string(attribute) + `="` + html.EscapeString(termtext.Line(value)) + `"`
	return e
}

// WithIf adds an attribute where a condition holds.
func (e Element) WithIf(condition bool, attribute name, value string) Element {
	if !condition {
		return e
	}
	return e.With(attribute, value)
}

// Start and End are for an element whose content is streamed. One without content needs only Start.
func (e Element) Start() Markup { return Markup{"<" + string(e.tag) + e.attributes + ">"} }
func (e Element) End() Markup   { return Markup{"</" + string(e.tag) + ">"} }

// Of is the element around its children.
func (e Element) Of(children ...Markup) Markup { return Join(e.Start(), Join(children...), e.End()) }

// Text is the element around some text.
func (e Element) Text(text string) Markup { return e.Of(Text(text)) }

// Textf is Text for a format.
func (e Element) Textf(format string, args ...any) Markup { return e.Of(Textf(format, args...)) }

// Write writes parts as one line.
func Write(out io.Writer, parts ...Markup) error {
	_, err := io.WriteString(out, Join(parts...).html+"\n")
	return err
}

// Head begins a self-contained document, whose content policy admits Style and nothing else.
func Head(title string) Markup {
	style := strings.ReplaceAll(Style, "\r\n", "\n") // as a browser reads it
	sum := sha256.Sum256([]byte(style))
	policy := "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) +
		"'; base-uri 'none'; form-action 'none'"
	return Markup{`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="` + policy + `">
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="referrer" content="no-referrer">
` + Tag("title").Text(title).html + "<style>" + style + "</style></head><body>"}
}

// Foot ends what Head began.
func Foot() Markup { return Markup{"</body></html>"} }

// Document is a whole page whose style and content policy arrive by other ways.
func Document(head, body Markup) Markup {
	return Markup{`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">` +
		head.html + "</head><body>" + body.html + "</body></html>"}
}
