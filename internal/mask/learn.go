package mask

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/pseudonym"
	"github.com/sandpit-project/sandpit/internal/mask/words"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
)

// originals calls found for each value of a record that identifies someone, and for the full
// names that its separate name fields make.
func originals(record []cell, found func(fingerprint, detect.Kind), part func(*field, detect.Kind, string)) {
	var buffer [4]string
	names := buffer[:0]
	note := func(kind detect.Kind, value string) {
		if sum, tokens, size := fingerprintOf(value); distinctive(kind, value, tokens, size) {
			found(sum, kind)
		}
	}
	for _, c := range record {
		var spans []detect.Span
		if c.binary {
			continue
		} else if c.field.rule.Whole() {
			spans = partsOf(c.field, c.value)
		} else if c.field.rule == Text && readsAsLanguage(c.value) {
			spans = detect.Prose(c.value, nil)
		}
		for _, span := range spans {
			value := c.value[span.Start:span.End]
			if !span.Kind.Personal() || detect.Blank(value) || value == recording.Redacted {
				continue
			}
			// A guess from language isn't sure enough to be hunted through every other field.
			if c.field.rule.Whole() || span.Kind != detect.Name && span.Kind != detect.Address {
				note(span.Kind, value)
			}
			part(c.field, span.Kind, value)
			if span.Kind == detect.Name && c.field.rule.Whole() && len(names) < cap(names) {
				names = append(names, value)
			}
			if _, local, ok := strings.Cut(value, " "); ok && span.Kind == detect.Phone && value[0] == '+' {
				note(detect.Phone, local)
			}
		}
	}
	for i, first := range names {
		for _, second := range names[i+1:] {
			note(detect.Name, first+" "+second)
			note(detect.Name, second+" "+first)
		}
	}
}

// learn remembers a record's originals, to find them in text and in the output, and what text may keep.
func (k *known) learn(record []cell) {
	k.kept.learn(record)
	k.learnNumbers(record)
	values := make([]sighting, 0, 16)
	originals(record, func(sum fingerprint, kind detect.Kind) {
		values = append(values,
			sighting{sum: sum, kind: kind})
	}, func(f *field, kind detect.Kind, value string) {
		switch kind {
		case detect.BirthDate:
			if date, ok := pseudonym.ParseDate(value, f.rule == BirthDateDayFirst); ok {
				k.add(fingerprint(date.Date.Unix()), detect.BirthDate)
			}
		case detect.Name, detect.Username:
			if kind == detect.Username && f.rule.Whole() {
				sum, _, _ := fingerprintOf(value)
				k.add(sum, anyLogin)
			}
			for token, ok := words.Next(value, 0); ok; token, ok = words.Next(value, token.End) {
				word := words.Fold(value[token.Start:token.End])
				// An ordinary word counts as a name only where a name field says so.
				if sure := kind == detect.Name && f.rule.Whole(); !token.Digits &&
					(sure || words.Of(word)&^(words.Given|words.Family) == 0) {
					k.add(noText.add(word), nameWord)
				}
			}
		}
	})
	for _, value := range k.fetched(values) {
		k.addOriginal(value.sum, value.kind)
	}
}

// partsOf divides the value of a field whose every value is personal. Most have one part.
func partsOf(f *field, value string) []detect.Span {
	kind := f.rule.kind()
	switch {
	case kind == detect.Secret && slices.Contains(strings.FieldsFunc(strings.ToLower(value), isSeparator), "redacted"):
		return nil
	case kind == detect.Secret && strings.HasSuffix(strings.ToLower(f.key), "cookie") && strings.Contains(value, "="):
		return cookieValues(value, strings.EqualFold(f.key, "set-cookie"))
	case kind == detect.Email && strings.ContainsAny(strings.TrimSpace(value), " ,;<{\n"),
		kind == detect.IP && strings.Contains(value, ","):
		// A list, or "Mia Li <mia@shop.example>".
		var spans []detect.Span
		end := 0
		for _, span := range detect.Merge(detect.Patterns(value)) {
			spans, end = append(spans, detect.Span{Start: end, End: span.Start, Kind: detect.Name}, span), span.End
		}
		return append(spans, detect.Span{Start: end, End: len(value), Kind: detect.Name})
	case (kind == detect.Username || kind == detect.Name || kind == detect.Phone) && strings.Contains(value, "@") &&
		detect.Value(value) == detect.Email:
		kind = detect.Email
	}
	return []detect.Span{{End: len(value), Kind: kind}}
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func cookieValues(header string, firstOnly bool) (spans []detect.Span) {
	at := 0
	for pair := range strings.SplitSeq(header, ";") {
		if sign := strings.IndexByte(pair, '='); sign >= 0 && (at == 0 || !firstOnly) {
			spans = append(spans, detect.Span{Start: at + sign + 1, End: at + len(pair), Kind: detect.Secret})
		}
		at += len(pair) + 1
	}
	return spans
}

// readsAsLanguage is false for scripts and style sheets, in which capitals say nothing of names.
func readsAsLanguage(text string) bool {
	return len(text) < 200 || (strings.Count(text, "{")+strings.Count(text, ");"))*150 < len(text) ||
		strings.Count(text, " ")*10 > len(text)
}
