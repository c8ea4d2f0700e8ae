package screen

import (
	"strconv"
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/pseudonym"
)

// RecentYear is the first year in which a date that nothing explains is taken for an event, not a birth.
const RecentYear = 2015

// date keeps a date or a time, but for a day long ago, which may be someone's birth.
func (p *passage) date(i int) {
	last, year := p.dateEnd(i)
	if last < 0 {
		p.keep(i, p.timeEnd(i))
		return
	}
	version := p.at(i).gap == "/" && p.after(last) == "/" && p.at(i+1).gap == "-" // of an API, in its address
	if end := p.timeEnd(last + 1); end > last || year >= RecentYear || year < 1900 || version {
		p.keep(i, max(last, end))
	} else {
		p.hide(i, last, detect.BirthDate)
	}
}

// dateEnd returns the last token and the year of the whole date that starts at token i, or -1.
func (p *passage) dateEnd(i int) (last, year int) {
	first, second, third := p.at(i), p.at(i+1), p.at(i+2)
	if !p.hasDigits || !first.digits && (!second.digits || first.size < 3) || first.digits && first.size > 4 ||
		i > 0 && first.gap == "" && !p.at(i-1).unspaced {
		return -1, 0
	}
	last = i + 2
	if first.digits && second.digits {
		mark := second.gap
		continues := func(gap string, t *token) bool { return t.digits && gap == mark }
		if !third.digits || third.gap != mark || mark != "-" && mark != "/" && mark != "." ||
			first.size < 4 && third.size != 2 && third.size != 4 ||
			continues(p.at(i+3).gap, p.at(i+3)) || continues(first.gap, p.at(i-1)) {
			return -1, 0
		}
	} else {
		for last < i+5 && p.at(last).size > 0 && (!p.at(last).digits || p.at(last).size != 4) {
			last++
		}
		if !p.isSpelledDate(i, last) {
			return -1, 0
		}
	}
	spelling, ok := pseudonym.ParseDate(p.text[first.start:p.at(last).end], false)
	if !ok || p.at(last).fate != open {
		return -1, 0
	}
	return last, spelling.Date.Year()
}

// isSpelledDate reports whether tokens read as "3rd of March 1984" or "March 3, 1984".
func (p *passage) isSpelledDate(first, last int) bool {
	months, days := 0, 0
	for i := first; i < last; i++ {
		switch t := p.at(i); {
		case len(p.at(i+1).gap) > 2:
			return false
		case t.digits:
			days++
		case pseudonym.IsMonth(p.text[t.start:t.end]):
			months++
		case i == first || t.size > 2:
			return false
		}
	}
	return months == 1 && days == 1 && p.at(last).digits && p.at(last).size == 4
}

// timeEnd returns the last token of the time of day that starts at token i, or i-1.
func (p *passage) timeEnd(i int) int {
	last := i
	if p.at(i).folded == "t" {
		last++
	}
	if p.at(last+1).gap != ":" {
		return i - 1
	}
	hour, err := strconv.Atoi(p.at(last).folded)
	if minute := p.at(last + 1); err != nil || hour > 24 || minute.gap != ":" || !minute.digits || minute.size != 2 ||
		p.inHardwareAddress(last+1) && !p.endsAsTime(last) {
		return i - 1
	}
	for start := last; last < start+5 && p.at(last+1).digits && len(p.at(last+1).gap) == 1 &&
		strings.Contains(":.,+-", p.at(last+1).gap); {
		if next := p.at(last + 1); next.size > 4 && (last != start+2 || next.gap != "." && next.gap != ",") {
			break
		}
		last++
	}
	if p.at(last+1).folded == "z" {
		last++
	}
	return last
}

// endsAsTime tells the times in "09:14:55 - 09:20:00" from a hardware address, whose groups all touch.
func (p *passage) endsAsTime(i int) bool { return p.at(i+3).gap != ":" && p.at(i).gap != ":" }
