package page

import "strings"

// Tone is the colour of a verdict. The words always say it too.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Bad     Tone = "bad"
	Caution Tone = "caution"
	Plain   Tone = "plain"
	Info    Tone = "info"
)

// Badge is a short verdict.
func Badge(tone Tone, text string) Markup { return Tag("span", "badge", string(tone)).Text(text) }

// Figure is a headline number, for a parent of the class "figures".
func Figure(label, value, detail string) Markup {
	return Tag("div", "figure").Of(Tag("dt").Text(label), Tag("dd", "value").Text(value),
		Tag("dd", "quiet").Text(detail))
}

// Facts lists labels with their values, which alternate. A pair with an empty value is left out.
func Facts(pairs ...string) Markup {
	var rows []Markup
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			rows = append(rows, Tag("dt").Text(pairs[i]), Tag("dd").Text(pairs[i+1]))
		}
	}
	return Tag("dl", "facts").Of(rows...)
}

// Table lays rows of cells under their headings, and scrolls by itself on a narrow screen.
func Table(label string, headings []string, rows [][]Markup) Markup {
	var head, body []Markup
	for _, heading := range headings {
		head = append(head, Tag("th").With("scope", "col").Text(heading))
	}
	for _, row := range rows {
		cells := make([]Markup, len(row))
		for i, cell := range row {
			cells[i] = Tag("td").Of(cell)
		}
		body = append(body, Tag("tr").Of(cells...))
	}
	return Tag("div", "card scroll").With("role", "region").With("aria-label", label).With("tabindex", "0").Of(
		Tag("table").Of(Tag("thead").Of(Tag("tr").Of(head...)), Tag("tbody").Of(body...)))
}

// Quiet is a paragraph of secondary text, or nothing.
func Quiet(text string) Markup { return If(text != "", Tag("p", "quiet").Text(text)) }

// Block is text in which spaces and lines matter, or nothing.
func Block(text string) Markup {
	text = strings.Trim(text, "\n")
	return If(strings.TrimSpace(text) != "", Tag("pre").Text(text))
}

// Link leads to an address that the caller has built.
func Link(address, text string) Markup { return Tag("a").With("href", address).Text(text) }

// Details folds away what most readers don't need, such as ids and JSON.
func Details(summary string, content ...Markup) Markup {
	all := Join(content...)
	return If(!all.IsZero(), Tag("details", "more").Of(Tag("summary").Text(summary), all))
}

// List is a bulleted list, or nothing.
func List(items []string, classes ...string) Markup {
	return If(len(items) > 0, Tag("ul", classes...).Of(Each(items, Tag("li").Text)))
}

// Callout sets apart some lines that must be read, if there are any.
func Callout(tone Tone, items ...Markup) Markup {
	return If(len(items) > 0,
		Tag("ul", "callout", string(tone)).Of(Each(items, func(item Markup) Markup { return Tag("li").Of(item) })))
}

// Section is content under a heading.
func Section(heading string, content ...Markup) Markup {
	return Tag("section").Of(Tag("h2").Text(heading), Join(content...))
}
