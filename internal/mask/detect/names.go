package detect

import (
	"strings"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/mask/words"
)

const (
	listedName = words.Given | words.Family
	notAName   = words.English | words.Place | words.People | words.Calendar | words.Honorific | words.Company

	// After these, a proper noun is a person's name.
	introductions = "name is,name s,named,call me,called,ten la,ten toi la,ich heisse,ich heiße,m appelle,me llamo"
	greetings     = "dear,hi,hello,hey,thanks,thank you,regards,sincerely,cheers,i am,i m,this is,said,says,asked,told,ask,tell,by,with,cc,attn,anh,chi,ong,ba,em"
	personVerbs   = "said says asked told wrote called replied lives lived thinks wants who"
)

func (w *word) named() bool { return w.known || w.class.Is(listedName) }

// surelyNamed is a name that is no ordinary word as well.
func (w *word) surelyNamed() bool { return w.named() && !w.class.Is(notAName) }

// unusual is a word that no list explains.
func (w *word) unusual() bool {
	return !w.Digits && !w.class.Is(notAName) && utf8.RuneCountInString(w.folded) > 1
}

// LooksLikeName reports whether a whole value reads as a person's name.
func LooksLikeName(value string) bool {
	if len(value) > 80 || words.Of(words.Fold(value)).Is(words.Place) {
		return false
	}
	p := read(value, nil)
	named := false
	for i := range p.words {
		w := &p.words[i]
		if w.Digits || strings.ContainsAny(w.gap, "_/&@") || w.class.Is(words.English) && len(w.folded) > 1 &&
			!w.class.Is(listedName|words.Vietnamese|words.VietFamily|words.Particle|words.Honorific) && !named {
			return false
		}
		named = named || w.surelyNamed() ||
			w.class.Is(words.Given|words.VietFamily) && p.word(i+1).class.Is(words.Family|words.Vietnamese)
	}
	return named && len(p.words) <= 5
}

// nameInID takes mia_li_5207, li.mia or mia_5207.
func (p *passage) nameInID(i int) {
	w, next := p.word(i), p.word(i+1)
	joint := next.gap
	if w.Digits || next.taken || joint != "_" && joint != "." && joint != "-" || joint != "_" && w.capital {
		return
	}
	numbered := func(j int) bool { return p.word(j).Digits && (p.word(j).gap == joint || p.word(j).gap == "") }
	vietnamese := w.class.Is(words.VietFamily) && !w.class.Is(words.English) && next.class.Is(words.Vietnamese)
	switch {
	case w.named() && next.named() && (w.surelyNamed() || next.surelyNamed() || numbered(i+2)), vietnamese:
	case w.surelyNamed() && len(w.folded) > 2 && joint == "_" && (next.Digits || next.unusual() && numbered(i+2)):
	case w.unusual() && next.surelyNamed() && joint == "_" && numbered(i+2):
	default:
		return
	}
	last := i + 1
	for more := p.word(last + 1); more.gap == joint &&
		(more.surelyNamed() || vietnamese && more.class.Is(words.Vietnamese)); more = p.word(last + 1) {
		last++
	}
	if numbered(last + 1) {
		last++
	}
	p.take(i, last, Username)
}

// name takes a person's name that starts at word i.
func (p *passage) name(i int) {
	w := p.word(i)
	if w.class.Is(words.Honorific) && w.capital && p.word(i+1).capital && len(p.word(i+1).gap) <= 2 {
		p.take(i, i, Title)
		return
	}
	if w.Digits || w.gap == "" && i > 0 || w.gap == "'" && len(w.folded) <= 2 || w.gap == "_" {
		return
	}
	introduced := p.after(i, introductions) && len(w.gap) <= 2 ||
		p.word(i-1).class.Is(words.Honorific) && p.word(i-1).taken && len(w.gap) <= 2
	last := p.nameEnd(i)
	second := p.word(min(i+1, last))
	sure, unusual := false, 0
	for j := i; j <= last; j++ {
		sure = sure || p.words[j].surelyNamed()
		if p.words[j].unusual() {
			unusual++
		}
	}
	var found bool
	switch {
	case !w.capital && p.cased:
		found = w.surelyNamed() && (last > i || w.known && len(w.folded) > 3) || introduced && w.unusual()
	case !w.capital:
		found = w.surelyNamed() && (len(w.folded) > 3 || last > i) || introduced && w.unusual() ||
			last > i && w.class.Is(words.Given) && second.named()
	case w.shouted:
		found = w.surelyNamed() && len(w.folded) > 3 || last > i && w.named() && second.named()
	case introduced:
		found = len(w.folded) > 1 || last > i
	case w.class.Is(words.VietFamily) && last > i && second.class.Is(words.Vietnamese):
		found = true
	case w.class.Is(notAName): // Will, Grace, Baker
		found = w.named() && (last > i && (sure || second.named() || w.class.Is(words.Given) && unusual > 0) ||
			(w.known || w.class.Is(words.Given)) && p.after(i, greetings))
	case last > i:
		found = sure || unusual > 1 || len(second.folded) == 1 && !second.Digits
	default:
		next := p.word(i + 1)
		found = sure ||
			w.unusual() && (p.after(i, greetings) || among(next.folded, personVerbs) || hasFamilyEnding(w.folded))
	}
	if found {
		p.take(i, last, Name)
	}
}

// nameEnd returns the last word of the name that would start at word i.
func (p *passage) nameEnd(i int) int {
	first, last := p.word(i), i
	for j := i + 1; j < i+5; j++ {
		w, before := p.word(j), p.word(j-1)
		initial := utf8.RuneCountInString(w.folded) == 1 && w.gap != "'" && w.gap != "’"
		joined := w.gap == " " || w.gap == "-" || w.gap == "\u00a0" ||
			utf8.RuneCountInString(before.folded) == 1 && among(strings.TrimSpace(w.gap), ". ' ’")
		switch {
		case w.taken || w.Digits || !joined:
			return last
		case initial && w.capital == first.capital || w.class.Is(words.Particle) && !w.capital:
			// part of the name only if more of it follows
		case w.capital != first.capital || initial:
			return last
		case w.unusual() || w.named() && (w.capital || before.surelyNamed()):
			last = j
		case w.capital && (w.class.Is(words.Vietnamese) ||
			last == i && before.folded != "i" && (j > i+1 || first.class.Is(words.Given) && first.surelyNamed())):
			last = j
		default:
			return last
		}
	}
	return last
}

func hasFamilyEnding(folded string) bool {
	for _, ending := range [...]string{
		"sson", "sen", "dottir", "ova", "eva", "ov", "ev", "enko", "ski", "ska", "sky", "wicz", "vic", "escu", "nen",
		"poulos", "ez", "mann", "shvili",
	} {
		if len(folded) > len(ending)+2 && strings.HasSuffix(folded, ending) {
			return true
		}
	}
	return false
}

// capitalRun returns the last of the capitalised words that start at word i.
func (p *passage) capitalRun(i int) int {
	for next := p.word(i + 1); next.capital && !next.taken && among("_"+strings.TrimSpace(next.gap), "_ _- _&") &&
		!strings.Contains(next.gap, "\n"); next = p.word(i + 1) {
		i++
	}
	return i
}

func (p *passage) organization(i int) {
	w := p.word(i)
	if !w.capital || p.opensSentence(i) && len(w.folded) <= 3 && w.class.Is(words.English) ||
		p.word(i-1).capital && !p.word(i-1).taken && i > 8 && w.gap == " " {
		return
	}
	last := p.capitalRun(i)
	if p.after(i, "work for,works for,worked for,working for,work at,works at,worked at,working at,employed by") {
		p.take(i, last, Organization)
		return
	}
	for ; last > i; last-- {
		// A run that holds a given name may be "Ann Lee Consulting", which names a person.
		if p.words[last].class.Is(words.Company) && !w.known && !w.class.Is(words.Given) {
			p.take(i, last, Organization)
			return
		}
	}
}

func (p *passage) placeOrPeople(i int) {
	w := p.word(i)
	if w.Digits || !w.capital && (p.cased || w.class.Is(words.English)) || p.after(i, introductions) ||
		p.word(i-1).surelyNamed() && w.gap == " " {
		return
	}
	phrase, last := w.folded, -1
	for j := i; j < i+3 && !p.word(j).taken; j++ {
		if words.Of(phrase).Is(words.Place) && (j > i || !w.known) {
			last = j
		}
		phrase += " " + p.word(j+1).folded
	}
	if last >= 0 {
		p.take(i, last, Place)
	} else if w.class.Is(words.People) && !w.known {
		p.take(i, i, People)
	}
}

// otherProperNoun sorts the capitalised words that are left by the word before them.
func (p *passage) otherProperNoun(i int) {
	w := p.word(i)
	if !w.capital || !w.unusual() || w.shouted && len(w.folded) <= 4 || w.gap == "" && i > 0 || p.word(i+1).gap == "" ||
		p.word(i+1).gap == "_" {
		return
	}
	switch next := p.word(i + 1); {
	case p.after(i, "in,from,to,near,visit,visited"):
		p.take(i, p.capitalRun(i), Place)
	case p.after(i, "at"):
		p.take(i, p.capitalRun(i), Organization)
	case !w.shouted && next.folded == "s" && (next.gap == "'" || next.gap == "’"):
		p.take(i, i, Name)
	case !w.shouted && strings.HasPrefix(w.gap, ", ") && among(p.text[w.End:min(w.End+1, len(p.text))], "! ?"): // "Well done, Timmie!"
		p.take(i, i, Name)
	}
}
