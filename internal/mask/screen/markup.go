package screen

import (
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

var isHTML = words.NewSet(`html head body title meta link script style div span p a b i u em strong small sub sup br hr
	img ul ol li dl dt dd h table thead tbody tfoot tr td th caption pre code blockquote label button input form option
	select textarea header footer nav main section article aside figure figcaption font center doctype xml cdata`)

// markup keeps the names of elements and attributes, and judges the text of an XML element as a field's.
func (p *passage) markup(i int) {
	t := &p.tokens[i]
	if t.folded == "name" && strings.HasSuffix(t.gap, "; ") && p.after(i) == `="` {
		p.formPart(i)
		return
	}
	if t.digits && strings.HasSuffix(t.gap, "&#") && strings.HasPrefix(p.after(i), ";") {
		t.fate = kept // one character, of which a pseudonym might be none that XML allows
		return
	}
	opening := strings.TrimRight(t.gap, "/?![")
	if !strings.HasSuffix(opening, "<") || t.digits {
		return
	}
	name := p.text[t.start:p.upTo(t.start, " \t\r\n/>[")]
	end := p.upTo(t.start, "<>")
	if !isHTML(t.folded) && !p.closed(name) && !strings.HasSuffix(p.text[:end], "/") || strings.Contains(name, "@") {
		return
	}
	last := p.lastBefore(i, t.start+len(name))
	p.keep(i, last)
	for j := last + 1; j < len(p.tokens) && p.tokens[j].start < end && !strings.Contains(name, "CDATA"); j++ {
		attribute := p.text[p.tokens[j].start:p.upTo(p.tokens[j].start, " =\"'>")]
		if !strings.HasSuffix(p.tokens[j].gap, " ") ||
			!strings.HasPrefix(p.text[p.tokens[j].start+len(attribute):], "=") {
			continue
		}
		stop := p.tokens[j].start + len(attribute)
		if strings.HasPrefix(attribute, "xmlns") || attribute == "encoding" {
			stop = p.upTo(stop, " >")
		}
		p.keep(j, p.lastBefore(j, stop))
	}
	if first := p.lastBefore(i, end) + 1; len(opening) < len(t.gap) || end == len(p.text) {
		return
	} else if isHTML(strings.ToLower(strings.TrimRight(name, "123456"))) {
		p.values = append(p.values, [2]int{first, p.lastBefore(first, p.upTo(end, "<"))})
	} else {
		p.element(name[strings.LastIndexByte(name, ':')+1:], first, end+1)
	}
}

func (p *passage) closed(name string) bool {
	if p.elements == nil {
		p.elements = map[string]bool{}
		for i := range p.tokens {
			if t := &p.tokens[i]; strings.HasSuffix(t.gap, "</") {
				p.elements[p.text[t.start:p.upTo(t.start, " >")]] = true
			}
		}
	}
	return p.elements[name] || p.ordinary(&token{usage: words.UsageOf(strings.ToLower(name))})
}

// element judges the text that starts at an offset, whose first token is first.
func (p *passage) element(name string, first, offset int) {
	if strings.HasPrefix(p.text[offset:], "<![CDATA[") {
		first, offset = first+1, offset+len("<![CDATA[")
	}
	end := p.upTo(offset, "<")
	last := p.lastBefore(first, end)
	value := strings.TrimSuffix(strings.TrimSpace(p.text[offset:end]), "]]>")
	if last < first || !strings.HasPrefix(p.text[end:], "</") || p.judge(name, first, last) {
		return
	}
	if !IsSentence(value) && !IsStandardCode(value) && !detect.Quantity(value) &&
		p.tables.Kept(value, true) < len(value) {
		for i := first; i <= last; i++ {
			if strings.HasSuffix(strings.TrimSuffix(p.tokens[i].gap, "#"), "&") {
				p.tokens[i].fate = kept
			}
		}
		p.hideAll(first, last)
	}
}

// formPart judges a part of a multipart form by its name, which follows token i.
func (p *passage) formPart(i int) {
	start := p.at(i + 1).start
	if i+1 >= len(p.tokens) {
		return
	}
	end := p.upTo(start, `"`)
	if strings.HasPrefix(p.text[end:], "\"\r\n\r\n") {
		first := p.lastBefore(i, end) + 1
		p.judge(p.text[start:end], first, p.lastBefore(first, p.upTo(end+5, "\r")))
	}
}

var (
	isCardSyntax = words.NewSet("begin end version prodid rev kind dtstart dtend dtstamp tzid rrule transp " +
		"calscale sequence")
	isCardPersonal = words.NewSet("n fn nickname adr label org geo uid impp related x photo sound key location")
	isCardOther    = words.NewSet("tel email url note title role categories gender lang tz attendee organizer " +
		"summary description")
)

// cardLines reads the lines of a vCard or a calendar, such as "BDAY;VALUE=date:19850312".
func (p *passage) cardLines() {
	if !strings.Contains(p.text, "BEGIN:V") && !strings.Contains(p.text, "END:V") &&
		!strings.Contains(p.text, "begin:v") {
		return
	}
	for i := 0; i < len(p.tokens); i++ {
		if i > 0 && !strings.HasSuffix(p.tokens[i].gap, "\n") {
			continue
		}
		start := i
		if p.tokens[i].folded == "item" { // item1.ADR
			i = min(i+2, len(p.tokens)-1)
		}
		property, colon := p.tokens[i].folded, p.upTo(p.tokens[i].start, ":\n")
		if !strings.HasPrefix(p.text[colon:], ":") {
			continue
		}
		end := p.upTo(colon, "\n")
		for strings.HasPrefix(p.text[end:], "\n ") { // a folded line
			end = p.upTo(end+1, "\n")
		}
		first := p.lastBefore(i, colon) + 1
		last := p.lastBefore(first, end)
		switch {
		case isCardSyntax(property):
			p.keep(first, last)
		case (property == "bday" || property == "anniversary") && last >= first:
			p.hideOpen(first, last, detect.BirthDate)
		case isCardPersonal(property):
			p.hideAll(first, last)
		case !isCardOther(property):
			continue
		}
		for j := start; j < first && p.tokens[j].folded != "cn" && p.tokens[j].folded != "label" || j <= i; j++ {
			p.keep(j, j)
		}
	}
}

// tableCells judges the cells of a table that is drawn with bars, as Markdown's are, by their headings.
func (p *passage) tableCells() {
	if !strings.Contains(p.text, "|") {
		return
	}
	var headings []string
	offset, i := 0, 0
	for line := range strings.Lines(p.text) {
		cells := strings.Split(line, "|")
		if len(cells) < 2 && !strings.Contains(line, "-+-") {
			headings = nil
		} else if headings == nil && len(cells) > 1 {
			headings, cells = cells, nil
		}
		at := offset
		for column, cell := range cells[:min(len(cells), len(headings))] {
			first := p.lastBefore(i, at) + 1
			at += len(cell) + 1
			i = p.lastBefore(first, at) + 1
			p.judge(strings.Trim(headings[column], " *\r\n"), first, i-1)
		}
		offset += len(line)
	}
}
