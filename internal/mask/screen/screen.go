// Package screen finds what in a text isn't shown to be harmless. Where package detect asks whether
// something is personal, this one asks whether it is an ordinary word, an amount, a date or something
// that the user's own tables vouch for, and marks everything else. Start at Text.
package screen

import (
	"cmp"
	"slices"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
)

// Tables is what the rest of the input says about a text.
type Tables interface {
	// IsName reports whether a folded word is part of someone's name.
	IsName(folded string) bool
	// Kept returns the length of the id, code or product name that text starts with, or 0.
	// Without a cue, such as the word "order" before it, a number that could be anything's doesn't count.
	Kept(text string, cued bool) int
}

// Result is what to replace in a text, in order.
type Result struct {
	Spans []detect.Span
	// Unlisted is set for a language that has no word list.
	Unlisted bool
}

// Text adds to found, which is in order and stays as it is, all else that must go from free text.
func Text(text string, found []detect.Span, tables Tables) Result {
	p := read(text, found, tables)
	p.chooseLanguages()
	p.cardLines()
	p.tableCells()
	p.apply(p.markup, p.announced, p.spokenEmail)
	for i := range p.tokens { // a value of which only the start was recognised goes too
		if p.tokens[i].fate != kept {
			p.labelled(i)
			p.profile(i)
		}
	}
	p.apply(p.vouchedFor, p.date, p.code, p.number, p.spelledOut, p.place, p.word)
	p.repeats()
	p.spread()
	p.clusters()
	return Result{p.result(found), p.unlisted}
}

// All is Text for a value of which no word or number may stay.
func All(text string, found []detect.Span) []detect.Span {
	p := read(text, found, nil)
	p.hideAll(0, len(p.tokens)-1)
	return p.result(found)
}

// apply runs each rule on the tokens that no earlier one has decided.
func (p *passage) apply(rules ...func(i int)) {
	for _, rule := range rules {
		for i := range p.tokens {
			if p.tokens[i].fate == open {
				rule(i)
			}
		}
	}
}

// hideAll hides tokens first to last, each in its own shape. An address keeps words such as Street.
func (p *passage) hideAll(first, last int) {
	address := false
	for i := first; i <= last; i++ {
		address = address || p.tokens[i].isStreet() && last-first >= 2 && p.hasDigits
	}
	for i := first; i <= last; i++ {
		t := &p.tokens[i]
		if t.fate != open {
			continue
		}
		if end, _ := p.dateEnd(i); end > i {
			p.hide(i, end, detect.BirthDate)
			p.keep(end+1, p.timeEnd(end+1))
		} else if end := p.exponentEnd(i); end > i {
			p.hideWord(i)
			p.keep(i+1, end)
		} else if end := p.codeEnd(i); end > i && p.mixed(i, end) {
			p.hide(i, end, detect.ID)
		} else if t.digits && p.isDegrees(i) {
			p.hide(i, i+1, detect.Coordinate)
		} else if end := p.runEnd(i); t.digits && p.digitCount(i, end) >= longNumber {
			p.hideNumber(i, end)
		} else if address && t.isAddressWord() || isShapeWord(t.folded) && p.at(i+1).digits {
			t.fate = kept
		} else {
			p.hideWord(i)
		}
	}
}

// result joins the new spans to those found before, which win where they overlap.
func (p *passage) result(found []detect.Span) []detect.Span {
	if len(p.spans) == 0 {
		return found
	}
	all, next := slices.Clone(found), 0
	for _, span := range detect.Merge(p.spans) {
		for next < len(found) && found[next].End <= span.Start {
			next++
		}
		for _, other := range found[next:] {
			if other.Start >= span.End {
				break
			} else if other.Start > span.Start {
				all = append(all, detect.Span{Start: span.Start, End: other.Start, Kind: span.Kind})
			}
			span.Start = other.End
		}
		if span.Start < span.End {
			all = append(all, span)
		}
	}
	slices.SortFunc(all, func(a, b detect.Span) int { return cmp.Compare(a.Start, b.Start) })
	return all
}
