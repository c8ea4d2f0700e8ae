package detect

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// Known reports whether a folded word is part of a name in the structured data. It may be nil.
type Known func(folded string) bool

// word is a token with what the rules ask of it.
type word struct {
	words.Token
	folded  string
	gap     string // what stands between the word before and this one
	class   words.Class
	capital bool // starts with a capital
	shouted bool // all capitals, and more than one
	known   bool
	taken   bool // by a span already
}

// passage is text being read. Each rule takes the words that it explains.
type passage struct {
	text    string
	words   []word
	outside word
	spans   []Span
	cased   bool // the writer uses capitals, so their absence means something
}

func read(text string, known Known) *passage {
	p := &passage{text: text, words: make([]word, 0, len(text)/5+1), outside: word{taken: true, gap: "\n\n\n"}}
	end := 0
	for token, ok := words.Next(text, 0); ok; token, ok = words.Next(text, token.End) {
		raw := text[token.Start:token.End]
		w := word{Token: token, folded: raw, gap: text[end:token.Start]}
		if first, size := utf8.DecodeRuneInString(raw); !token.Digits {
			w.folded = words.Fold(raw)
			w.class, w.capital = words.Of(w.folded), unicode.IsUpper(first)
			w.shouted = w.capital && len(raw) > size && raw == strings.ToUpper(raw)
			w.known = known != nil && len(raw) > 1 && known(w.folded)
			p.cased = p.cased || w.capital && !w.shouted
		}
		p.words, end = append(p.words, w), token.End
	}
	return p
}

// word returns word i, or a taken, empty one outside the passage.
func (p *passage) word(i int) *word {
	if i < 0 || i >= len(p.words) {
		return &p.outside
	}
	return &p.words[i]
}

// take makes words first to last a span.
func (p *passage) take(first, last int, kind Kind) {
	for i := first; i <= last; i++ {
		p.words[i].taken = true
	}
	p.spans = append(p.spans, Span{p.words[first].Start, p.words[last].End, kind})
}

// takeSpans adds spans that were found in the text as a whole.
func (p *passage) takeSpans(spans []Span) {
	i := 0
	for _, span := range Merge(spans) {
		for i < len(p.words) && p.words[i].End <= span.Start {
			i++
		}
		for j := i; j < len(p.words) && p.words[j].Start < span.End; j++ {
			p.words[j].taken = true
		}
		p.spans = append(p.spans, span)
	}
}

// after reports whether the words before word i end in one of the comma-separated phrases.
func (p *passage) after(i int, phrases string) bool {
	last := p.word(i - 1).folded
	if last == "" || !endsAPhrase(phrases, last) {
		return false
	}
	for phrase := range strings.SplitSeq(phrases, ",") {
		for j := i - 1; ; j-- {
			space := strings.LastIndexByte(phrase, ' ')
			if p.word(j).folded != phrase[space+1:] {
				break
			}
			if space < 0 {
				return true
			}
			phrase = phrase[:space]
		}
	}
	return false
}

func endsAPhrase(phrases, word string) bool {
	for from := 0; ; from++ {
		found := strings.Index(phrases[from:], word)
		if from += found; found < 0 {
			return false
		} else if end := at(phrases, from+len(word)); (end == 0 || end == ',') && at(phrases, from-1) <= ',' {
			return true
		}
	}
}

func (p *passage) opensSentence(i int) bool {
	return i == 0 || strings.ContainsAny(p.words[i].gap, ".!?:\n\"*“-#|(") && !p.word(i-1).class.Is(words.Honorific)
}

// Prose finds what Patterns does, and reads the language for names, addresses and birth dates.
// It also returns the kinds that are left alone. Spans may overlap.
func Prose(text string, known Known) []Span {
	p := read(text, known)
	p.takeSpans(Patterns(text))
	for _, rule := range []func(int){p.nameInID, p.link, p.announcedCode, p.date, p.address, p.looseNumber,
		p.organization, p.placeOrPeople, p.name, p.otherProperNoun} {
		for i := range p.words {
			if !p.words[i].taken {
				rule(i)
			}
		}
	}
	return p.spans
}

// NamesInIDs finds names inside ids, paths and file names, such as mia_li_5207.
func NamesInIDs(text string, known Known) []Span {
	if !strings.ContainsAny(text, "_.-") {
		return nil
	}
	p := read(text, known)
	for i := range p.words {
		if !p.words[i].taken {
			p.nameInID(i)
		}
	}
	return p.spans
}

func (p *passage) link(i int) {
	if w := p.words[i]; among(w.folded, "http https") && p.word(i+1).gap == "://" ||
		w.folded == "www" && p.word(i+1).gap == "." {
		end := skip(p.text, w.Start, func(c byte) bool { return c > ' ' && c != '"' && c != '<' && c != ')' })
		for j := i; j < len(p.words) && p.words[j].End <= end; j++ {
			p.words[j].taken = true
		}
		p.spans = append(p.spans, Span{w.Start, w.Start + len(strings.TrimRight(p.text[w.Start:end], ".,;?!")), URL})
	}
}

// date takes a date with its time of day, as a birth date if the words before it say so.
func (p *passage) date(i int) {
	w, second, third := p.word(i), p.word(i+1), p.word(i+2)
	isDay := func(w *word) bool { return w.Digits && len(w.folded) <= 2 }
	isYear := func(w *word) bool { return w.Digits && len(w.folded) == 4 && among(w.folded[:2], "19 20") }
	isMonth := func(w *word) bool { return w.class.Is(words.Calendar) && !strings.HasSuffix(w.folded, "day") }
	past := func(j int) int { // skips "th" and "of"
		for among(p.word(j).folded, "st nd rd th of") {
			j++
		}
		return j
	}
	last := i
	switch month := past(i + 1); {
	case !w.Digits && !w.class.Is(words.Calendar):
		return
	case second.Digits && third.Digits && second.gap == third.gap && among(second.gap, "- / .") &&
		(isYear(w) || isDay(w)) && isDay(second) && p.word(i+3).gap != second.gap:
		last = i + 2
	case isDay(w) && isMonth(p.word(month)) && len(p.word(month).gap) == 1:
		last = month
	case isMonth(w) && isDay(second) && len(second.gap) <= 2:
		last = past(i+2) - 1
	case isYear(w) && p.after(i, "in,of,since,until,from,by,a,year,born") && !second.class.Is(words.Street):
	case w.class.Is(words.Calendar) && w.capital && !w.known &&
		(!isMonth(w) || p.after(i, "in,of,since,until,last,next")):
	default:
		return
	}
	if next := p.word(last + 1); isYear(next) && among(strings.TrimSpace(next.gap)+"_", "_ ,_ -_") && next.gap != "\n" {
		last++
	}
	kind := Date
	if cued(p.text[max(0, w.Start-32):w.Start], "born birth birthday birthdate dob sinh geboren") &&
		(last > i || w.Digits) {
		kind = BirthDate
	}
	for p.word(last+1).Digits && kind == Date && (p.word(last+2).gap == ":" || p.word(last+1).gap == ":") {
		last++
	}
	p.take(i, last, kind)
}

// looseNumber takes an age, a postcode after its cue, or digits that are grouped as a phone's are.
func (p *passage) looseNumber(i int) {
	w := p.words[i]
	if !w.Digits || w.gap == "" && i > 0 {
		return
	}
	const maxGroups = 13 // more than any number that it takes
	last := i
	for next := p.word(last + 1); last < i+maxGroups && next.Digits && !next.taken &&
		(next.gap == " " || next.gap == "-" || next.gap == ") "); next = p.word(last + 1) {
		last++
	}
	run, unit := p.text[w.Start:p.words[last].End], p.word(i+1).folded
	switch digits := countDigits(run); {
	case last > i && digits >= 7 && digits <= 12 && !Quantity(run) && !strings.ContainsAny(w.gap, "$€£#_-") &&
		p.word(last+1).gap != "":
		p.take(i, last, Phone)
	case digits >= 3 && p.after(i, "zip,zip is,zip code,zip code is,postcode,postcode is,postal code,postal code is"):
		p.take(i, last, Postcode)
	case digits <= 2 && (among(unit, "year years") && p.word(i+2).folded == "old" || among(unit, "y yo tuoi") ||
		p.after(i, "age,aged,age of,turned,turns")):
		p.take(i, i, Age)
	}
}

// announcedCode takes the code in "the password is x7!kq" or "passport no. C03005988".
func (p *passage) announcedCode(i int) {
	kind, start := NationalID, p.word(i-1).End
	switch {
	case p.after(i, "password is,password was,passcode is,pin is,mat khau la,passwort ist,passe est,contrasena es"):
		kind = Secret
	case !p.after(i, "passport,passport no,passport number,passport is,passport number is,ho chieu,ho chieu "+
		"so,dni,dni es,nif"):
		return
	}
	start = skip(p.text, start, func(c byte) bool { return strings.IndexByte(" .:#\"'", c) >= 0 })
	code := strings.TrimRight(p.text[start:skip(p.text, start, func(c byte) bool { return c > ' ' })], `.,;)"'`)
	if digits := countDigits(code); digits >= 6 || kind == Secret && digits > 0 && len(code) >= 4 {
		for ; i < len(p.words) && p.words[i].Start < start+len(code); i++ {
			p.words[i].taken = true
		}
		p.spans = append(p.spans, Span{start, start + len(code), kind})
	}
}
