package screen

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

type fate uint8

const (
	open fate = iota // stays, unless a later rule hides it
	kept
	hidden
)

// token is a run of letters or of digits.
type token struct {
	start, end int
	folded     string
	gap        string // what stands between the token before and this one
	class      words.Class
	usage      words.Usage
	size       int // in characters
	fate       fate
	kind       detect.Kind // of the span that hides it

	digits   bool
	unspaced bool // of a script whose words run into each other
	capital  bool
	shouted  bool // all capitals, and more than one
	known    bool // part of a name in the user's tables
}

// passage is a text being screened.
type passage struct {
	text    string
	tokens  []token
	outside token
	tables  Tables
	spans   []detect.Span
	// values are the first and last tokens of what follows a label.
	values [][2]int

	cased     bool // the writer uses capitals, so their absence means something
	hasLower  bool
	hasDigits bool
	languages words.Usage
	unlisted  bool
	elements  map[string]bool // the tags that are closed somewhere
}

type sort uint8

const (
	separator sort = iota
	digit
	letter
	unspaced
)

func sortOf(r rune, previous sort) sort {
	switch {
	case r < utf8.RuneSelf && r-'0' < 10 && r >= '0', r >= utf8.RuneSelf && unicode.IsDigit(r):
		return digit
	case !words.IsLetter(r):
		return separator
	case r < utf8.RuneSelf:
		return letter
	case previous < letter && unicode.IsMark(r): // as after an emoji
		return separator
	case words.Unspaced(r), previous == unspaced && unicode.In(r, unicode.Mark, unicode.Lm):
		return unspaced
	}
	return letter
}

func read(text string, found []detect.Span, tables Tables) *passage {
	p := &passage{text: text, tables: tables, tokens: make([]token, 0, len(text)/5+1),
		outside: token{fate: kept, gap: "\n\n"}}
	start, current := 0, separator
	for i, r := range text {
		if next := sortOf(r, current); next != current {
			p.add(start, i, current)
			start, current = i, next
		}
	}
	p.add(start, len(text), current)
	i := 0
	for _, span := range found {
		for ; i < len(p.tokens) && p.tokens[i].end <= span.End; i++ {
			if t := &p.tokens[i]; t.start >= span.Start {
				t.fate, t.kind = hidden, span.Kind
			}
		}
	}
	return p
}

func (p *passage) add(start, end int, sort sort) {
	if sort == separator {
		return
	}
	if start > 0 && p.text[start-1] == '\\' && startsWithEscape(p.text[start:end]) {
		if start++; start == end {
			return
		}
	}
	raw := p.text[start:end]
	t := token{start: start, end: end, folded: raw, size: utf8.RuneCountInString(raw), digits: sort == digit,
		unspaced: sort == unspaced}
	t.gap = p.text[p.at(len(p.tokens)-1).end:start]
	if p.hasDigits = p.hasDigits || t.digits; sort == letter {
		first, _ := utf8.DecodeRuneInString(raw)
		t.folded, t.capital = words.Fold(raw), unicode.IsUpper(first)
		t.shouted = t.capital && t.size > 1 && !strings.ContainsFunc(raw, unicode.IsLower)
		t.class = words.Of(t.folded)
		if p.tables != nil {
			t.usage, t.known = words.UsageOf(t.folded), t.size > 1 && p.tables.IsName(t.folded)
		}
		p.hasLower = p.hasLower || !t.capital
		p.cased = p.cased || t.capital && !t.shouted && t.size > 1
	}
	p.tokens = append(p.tokens, t)
}

// startsWithEscape tells the n of "line\nNext" from that of C:\nina.
func startsWithEscape(word string) bool {
	if !strings.Contains("nrt", word[:1]) {
		return false
	}
	return len(word) == 1 || 'A' <= word[1] && word[1] <= 'Z' ||
		words.UsageOf(word[1:]).Is(words.Common) && words.UsageOf(word) == 0
}

// at returns token i, or an empty one outside the passage.
func (p *passage) at(i int) *token {
	if i < 0 || i >= len(p.tokens) {
		return &p.outside
	}
	return &p.tokens[i]
}

// after returns what follows token i, up to the next token or the end.
func (p *passage) after(i int) string {
	if i+1 < len(p.tokens) {
		return p.tokens[i+1].gap
	}
	return p.text[p.at(i).end:]
}

// lastBefore returns the last token from i on that starts before an offset, or i-1.
func (p *passage) lastBefore(i, offset int) int {
	for i < len(p.tokens) && p.tokens[i].start < offset {
		i++
	}
	return i - 1
}

// upTo returns the offset of the first of some characters at or after an offset, or of the end.
// It looks no further than any value is long.
func (p *passage) upTo(offset int, stops string) int {
	const longest = 1000
	window := p.text[offset:min(len(p.text), offset+longest)]
	if i := strings.IndexAny(window, stops); i >= 0 {
		return offset + i
	}
	return offset + len(window)
}

func (p *passage) keep(first, last int) {
	for i := first; i <= last; i++ {
		if t := p.at(i); t.fate == open {
			t.fate = kept
		}
	}
}

// hide makes tokens first to last one span.
func (p *passage) hide(first, last int, kind detect.Kind) {
	if code := p.text[p.tokens[first].start:p.tokens[last].end]; kind == detect.ID && len(code) == 36 &&
		strings.Count(code, "-") == 4 {
		kind = detect.UUID
	}
	for i := first; i <= last; i++ {
		p.tokens[i].fate, p.tokens[i].kind = hidden, kind
	}
	p.spans = append(p.spans, detect.Span{Start: p.tokens[first].start, End: p.tokens[last].end, Kind: kind})
}

// hideWord gives a token the pseudonym that it has in a column of names or addresses. A long run of an
// unspaced script is replaced as a whole, or a text would be a cipher that counting characters breaks.
func (p *passage) hideWord(i int) {
	const longestName = 4
	if t := p.at(i); t.fate == hidden || t == &p.outside {
		return
	} else if t.digits || t.unspaced && t.size > longestName {
		p.hide(i, i, detect.ID)
	} else {
		p.hide(i, i, detect.Name)
	}
}

func (p *passage) opensSentence(i int) bool {
	before := p.at(i - 1)
	abbreviated := before.class.Is(words.Honorific) || before.size == 1 && before.capital && before.folded != "i" ||
		before.class.Is(words.StreetFirst) && before.size <= 3
	return i == 0 || strings.ContainsAny(p.tokens[i].gap, "\n\\!?:\"*“«#|(>=•¿¡") ||
		strings.Contains(p.tokens[i].gap, ". ") && !abbreviated || strings.Contains(p.tokens[i].gap, " - ")
}

// casedAt reports whether the sentence around token i is written with capitals. In a chat, only some are.
func (p *passage) casedAt(i int) bool {
	for limit := i - 30; p.cased && i > limit && !p.opensSentence(i); {
		i--
	}
	t := p.at(i)
	return p.cased && (t.capital || t.digits || !p.opensSentence(i) || !strings.ContainsAny(t.gap, "\n:>") && i > 0)
}

// chooseLanguages settles whose words are ordinary here. A word of a language that the text isn't in
// is more likely a name.
func (p *passage) chooseLanguages() {
	var hits [32]int
	total, english, best, strange := 0, 0, 0, 0
	for i := range p.tokens {
		t := &p.tokens[i]
		p.unlisted = p.unlisted || t.fate == open && !t.digits && t.size > 1 && !isListedScript(t.folded)
		if t.fate != open || t.digits || t.size < 2 || t.capital && t.nameLike() && !t.usage.Is(words.Common) {
			continue
		}
		if total++; t.usage.Is(words.InEnglish) && (t.size > 3 || isFunctionWord(t.folded)) {
			english++
			continue
		}
		if !t.capital && t.size > 3 && t.gap == " " && !t.usage.Is(words.InAnyLanguage|words.Term) {
			strange++
		}
		for bit, rest := 0, t.usage&words.InAnyLanguage&^words.InEnglish; rest != 0; bit, rest = bit+1, rest>>1 {
			if hits[bit] += int(rest & 1); hits[bit] > hits[best] {
				best = bit
			}
		}
	}
	p.languages = words.InEnglish
	if count := hits[best]; count > 0 && (count >= 2 && count*2 > english || count == total) {
		p.languages |= 1 << best
	}
	p.unlisted = p.unlisted || strange >= 3 && strange > english+hits[best]
}

func isListedScript(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return first < utf8.RuneSelf || unicode.In(first, unicode.Latin, unicode.Cyrillic)
}

// isTitled reports whether most words have a capital, as in a list of names.
func isTitled(tokens []token) bool {
	balance := 0
	for i := range tokens {
		if tokens[i].capital {
			balance++
		} else if !tokens[i].digits {
			balance--
		}
	}
	return balance > 0
}
