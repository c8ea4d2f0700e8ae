package web

import (
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/server/shown"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// form posts its content to an address on this site.
func (v *request) form(action string, content ...page.Markup) page.Markup {
	return v.namedForm("", action, content...)
}

// boundForm is a form whose decision holds only for the state that the page shows. Its handler checks v.shown.
func (v *request) boundForm(action string, state shown.State, content ...page.Markup) page.Markup {
	return v.form(action, bind(state), page.Join(content...))
}

// bind makes the form around it a bound one.
func bind(state shown.State) page.Markup { return hidden("shown", state.Encode()) }

// shown is the state that a bound form was drawn for.
func (v *request) shown() shown.State { return shown.Decode(v.PostFormValue("shown")) }

// namedForm is a form to which controls outside it can belong.
func (v *request) namedForm(id, action string, content ...page.Markup) page.Markup {
	return page.Tag("form").WithIf(id != "", "id",
		id).With("method", "post").With("action", action).Of(hidden(csrfField, v.csrf), page.Join(content...))
}

// hidden carries an id or a hash. Free text wouldn't come back as it was, since odd characters are spelled out.
func hidden(name, value string) page.Markup {
	return page.Tag("input").With("type", "hidden").With("name", name).With("value", value).Start()
}

// button sends its form. Its classes may be primary, danger and small.
func button(label string, classes ...string) page.Markup {
	return page.Tag("button", append(classes, "button")...).Text(label)
}

func linkButton(to, label string, classes ...string) page.Markup {
	return page.Tag("a", append(classes, "button")...).With("href", to).Text(label)
}

// labelled puts a label, and a hint if there is one, above a control.
func labelled(label, hint string, control page.Markup) page.Markup {
	return page.Tag("label", "field").Of(
		page.Tag("span").Text(label), page.If(hint != "", page.Tag("span", "quiet").Text(hint)), control)
}

// input is one line that must be filled in. End it with Start.
func input(name string) page.Element {
	return page.Tag("input").With("name", name).With("required", "")
}

// textArea is a few lines that must be filled in. End it with Text.
func textArea(name string) page.Element {
	return page.Tag("textarea").With("name", name).With("rows", "3").With("required", "")
}

// choice offers values with their labels, which alternate.
func choice(name, chosen string, pairs ...string) page.Markup {
	var options []page.Markup
	for i := 0; i+1 < len(pairs); i += 2 {
		options = append(options,
			page.Tag("option").With("value", pairs[i]).WithIf(pairs[i] == chosen, "selected", "").Text(pairs[i+1]))
	}
	return page.Tag("select").With("name", name).Of(options...)
}

func checkbox(form, name, value, label string) page.Markup {
	return page.Tag("label", "check").Of(
		page.Tag("input").With("type", "checkbox").With("form", form).With("name", name).With("value", value).Start(),
		page.Tag("span").Text(label))
}

// unfold is a button that opens a small form below itself, with no script.
func unfold(label string, content ...page.Markup) page.Markup {
	return page.Tag("details", "unfold").Of(page.Tag("summary", "button").Text(label), page.Tag("div").Of(content...))
}

// alert shows an error, with what that quotes in backticks as code.
func alert(text string) page.Markup {
	var parts []page.Markup
	for i, part := range strings.Split(text, "`") {
		parts = append(parts, page.If(i%2 == 0, page.Text(part)), page.If(i%2 == 1, page.Tag("code").Text(part)))
	}
	return page.If(text != "", page.Tag("p", "notice bad").With("role", "alert").Of(parts...))
}

func card(content ...page.Markup) page.Markup { return page.Tag("div", "card padded").Of(content...) }
func row(content ...page.Markup) page.Markup  { return page.Tag("div", "row").Of(content...) }

// empty stands where a list would be, and says what to do next.
func empty(title, next string, more ...page.Markup) page.Markup {
	return page.Tag("div", "empty").Of(
		page.Tag("p").Of(page.Tag("strong").Text(title)), page.Quiet(next), page.Join(more...))
}

// date is a moment in full. Every time on these pages is in UTC, so that people who share one mean the same.
func date(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") }

// ago says roughly how long ago something was, and exactly when on hovering.
func ago(t time.Time) page.Markup {
	text := t.UTC().Format("2 Jan 2006")
	switch since := time.Since(t); {
	case since < 0:
	case since < time.Minute:
		text = "just now"
	case since < 7*24*time.Hour:
		text = span(since) + " ago"
	}
	return page.Tag("time").With("datetime", t.UTC().Format(time.RFC3339)).With("title", date(t)).Text(text)
}

// span is a length of time in its largest unit.
func span(d time.Duration) string {
	switch {
	case d < time.Minute:
		return termtext.Count(int(d.Seconds()), "second")
	case d < time.Hour:
		return termtext.Count(int(d.Minutes()), "minute")
	case d < 24*time.Hour:
		return termtext.Count(int(d.Hours()), "hour")
	}
	return termtext.Count(int(d.Hours()/24), "day")
}
