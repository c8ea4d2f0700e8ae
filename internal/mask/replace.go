package mask

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/pseudonym"
	"github.com/sandpit-project/sandpit/internal/mask/screen"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// replacer puts pseudonyms into records. It is for one goroutine.
type replacer struct {
	*Masker
	// maker is usual, but for a value that needs tight.
	maker, usual, tight *pseudonym.Maker
	// issued are the pseudonyms for whole values of the record at hand.
	issued []sighting
	// recent holds what became of the codes and keys, which repeat.
	recent map[cell]outcome
	found  int64 // since it was last cleared
}

type outcome struct {
	value string
	found int64
}

func (m *Masker) replacer() *replacer {
	usual := pseudonym.New(m.key)
	return &replacer{
		Masker: m, maker: usual, usual: usual, tight: pseudonym.NewTight(m.key), recent: map[cell]outcome{},
	}
}

func (r *replacer) record(record []cell) {
	for i := range record {
		switch c := &record[i]; {
		case c.value == "", c.field.rule == Keep && (c.field.column == nil || c.field.column.Members == nil):
		case c.binary:
			c.value = r.bytes(c.field, c.value)
		case (c.field.rule == Code || c.field.rule == heading) && len(c.value) < 64:
			c.value = r.repeated(*c)
		default:
			c.value = r.fitted(c.field, c.value)
		}
	}
	for _, made := range r.known.fetched(r.issued) {
		if r.known.kindOf(made.sum) != "" {
			r.coincidences.Store(made.sum, true)
		}
	}
	r.issued = r.issued[:0]
}

func (r *replacer) repeated(c cell) string {
	const remembered = 5000
	known, ok := r.recent[c]
	if !ok {
		if len(r.recent) == remembered {
			clear(r.recent)
		}
		c.value, r.found = strings.Clone(c.value), 0
		known.value = r.fitted(c.field, c.value)
		r.recent[c] = outcome{known.value, r.found}
	} else if known.found > 0 {
		c.field.found.Add(known.found)
	}
	return known.value
}

func (r *replacer) value(f *field, value string) string {
	if f.rule.Whole() {
		return r.apply(f, value, partsOf(f, value), nil)
	}
	if plain, offsets := unescape(value); offsets != nil {
		spans := r.find(f, plain)
		decoded := slices.Clone(spans)
		for i := range spans {
			spans[i].Start, spans[i].End = offsets[spans[i].Start], offsets[spans[i].End]
		}
		return r.apply(f, value, spans, func(i int) string { return plain[decoded[i].Start:decoded[i].End] })
	}
	return r.apply(f, value, r.find(f, value), nil)
}

// fileName masks each part of a path, but for its ending.
func (r *replacer) fileName(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		ending := fileEnding(part)
		if detect.Value(part) == detect.Email {
			ending = ""
		}
		parts[i] = r.value(&field{rule: heading}, strings.TrimSuffix(part, ending)) + ending
	}
	return strings.Join(parts, "/")
}

// withoutRemains replaces what the pseudonym for a phone, a card, a date or a position has kept of a
// value that held more than that, as "ask Oduya on 555 0134" does.
func (r *replacer) withoutRemains(kind detect.Kind, original, made string) string {
	const longestPrefix = 8 // digits of a country and an area
	if kind != detect.Phone && kind != detect.Card && kind != detect.BirthDate && kind != detect.Coordinate {
		return made
	}
	same := 0
	for len(original) > 16 && same < min(len(original), len(made)) && original[same] == made[same] {
		same++
	}
	if kind == detect.Phone && digitsIn(made[:same]) > longestPrefix && digitsIn(original) > 15 {
		made = r.maker.For(detect.ID, made[:same]) + made[same:]
	}
	var spans []detect.Span
	if kind == detect.Coordinate && made == original && (digitsIn(original) > 4 || digitsIn(original) == 0) {
		spans = screen.All(made, nil)
	} else if strings.ContainsFunc(made, words.IsLetter) && !detect.Timestamp(made) {
		spans = slices.DeleteFunc(screen.Text(made, nil, r.known).Spans, func(span detect.Span) bool {
			part := made[span.Start:span.End]
			return span.Kind != detect.Name && digitsIn(part) > 0 || pseudonym.IsMonth(part) ||
				!strings.Contains(original, part)
		})
	}
	for _, span := range slices.Backward(spans) {
		made = made[:span.Start] + r.maker.For(span.Kind, made[span.Start:span.End]) + made[span.End:]
	}
	return made
}

// apply replaces the spans. If the text is percent-encoded, plain gives each span decoded.
func (r *replacer) apply(f *field, text string, spans []detect.Span, plain func(i int) string) string {
	var out strings.Builder
	end := 0
	for i, span := range spans {
		raw := text[span.Start:span.End]
		original := raw
		if plain != nil {
			original = plain(i)
		}
		made := ""
		if f.rule == BirthDateDayFirst && strings.ContainsAny(original, "0123456789") {
			made = r.maker.Date(original, true)
		} else {
			made = r.maker.For(span.Kind, original)
		}
		if f.rule.Whole() {
			made = r.withoutRemains(span.Kind, original, made)
		}
		if made != original {
			f.found.Add(1)
			r.found++
			r.noteCoincidences(f, made)
		}
		if raw != original {
			if made = url.QueryEscape(made); !strings.Contains(raw, "+") {
				made = strings.ReplaceAll(made, "+", "%20")
			}
		}
		if len(raw) == len(text) {
			return made
		}
		out.WriteString(text[end:span.Start])
		out.WriteString(made)
		end = span.End
	}
	if out.Len() == 0 {
		return text
	}
	return out.String() + text[end:]
}

// noteCoincidences remembers a pseudonym that happens to be someone else's original, as some among
// millions of phone numbers must be. In the output it is no leak.
func (r *replacer) noteCoincidences(f *field, made string) {
	if !f.rule.Whole() {
		r.known.search(made, func(_ detect.Span, sum fingerprint) { r.coincidences.Store(sum, true) })
	} else {
		sum, _, _ := fingerprintOf(made)
		r.issued = append(r.issued, sighting{sum: sum})
	}
}

// unescape decodes the %40 and + of URLs and forms. offsets maps the result back, and is nil if
// there was nothing to decode.
func unescape(text string) (plain string, offsets []int) {
	if !strings.Contains(text, "%") && (!strings.Contains(text, "+") || !strings.Contains(text, "=")) {
		return text, nil
	}
	out, inQuery := make([]byte, 0, len(text)), false
	for i := 0; i < len(text); i++ {
		offsets = append(offsets, i)
		c := text[i]
		if inQuery = c == '=' || inQuery && c > ' ' && c != '"'; c == '+' && inQuery && text[i-1] != '=' &&
			!strings.Contains(text[i:min(len(text), i+40)], "@") {
			c = ' '
		} else if c == '%' && i+2 < len(text) {
			if code, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c, i = byte(code), i+2
			}
		}
		out = append(out, c)
	}
	return string(out), append(offsets, len(text))
}
