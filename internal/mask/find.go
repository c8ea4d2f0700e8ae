package mask

import (
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/screen"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
)

// find returns what must go from a value of a field whose rule isn't a kind, in order. What is
// recognised comes first, since it has a pseudonym of its own kind, and then all that isn't shown harmless.
func (m *Masker) find(f *field, text string) []detect.Span {
	spans := m.judge(f, text)
	if !strings.Contains(text, recording.Redacted) {
		return spans
	}
	// A replay knows this mark as it is spelled.
	return slices.DeleteFunc(spans, func(span detect.Span) bool {
		const size = len(recording.Redacted)
		return span.End-span.Start <= size &&
			strings.Contains(text[max(0, span.End-size):min(len(text), span.Start+size)], recording.Redacted)
	})
}

func (m *Masker) judge(f *field, text string) []detect.Span {
	switch core := strings.TrimSpace(text); {
	case f.rule == Keep || detect.Blank(core):
		return nil
	case f.rule == definitionString:
		return m.peopleIn(text)
	case f.rule == Product && !f.numeric():
		return detect.Merge(append(m.recognise(text, false), f.dedications(text)...))
	case f.rule == Plain && shapeOf(core) != otherShape,
		f.rule != Text && f.rule != Replace && f.rule != Plain && f.numeric() && m.stays(f, core):
		return detect.Merge(m.knownIn(text))
	case f.rule == Text || f.rule == Plain && strings.Count(core, " ") >= 2:
		result := screen.Text(text, m.recognise(text, true), m.known)
		if result.Unlisted {
			m.unlisted.Store(true)
		}
		return result.Spans
	case m.stays(f, core):
		return m.recognise(text, false)
	case f.numeric():
		return screen.All(text, detect.Merge(m.knownIn(text)))
	default:
		return screen.All(text, m.recognise(text, strings.Count(core, " ") >= 2))
	}
}

// stays reports whether the field's rule leaves a value, but for what is recognised in it.
func (m *Masker) stays(f *field, value string) bool {
	switch f.rule {
	case Scan, Product:
		return true
	case heading:
		return !f.namesSomeone(value)
	case RowID:
		return screen.IsPlainID(value)
	case Code:
		return f.codes[value] || screen.IsStandardCode(value) || !detect.Quantity(value) && m.known.kept.has(value)
	}
	return false
}

// namesSomeone remembers the headings that don't, since every JSON object repeats them.
func (f *field) namesSomeone(name string) bool {
	if _, seen := f.headings.Load(name); seen {
		return false
	}
	named := screen.NamesSomeone(name)
	if !named {
		f.headings.Store(strings.Clone(name), true)
	}
	return named
}

func (m *Masker) knownIn(text string) (spans []detect.Span) {
	m.known.search(text, func(span detect.Span, _ fingerprint) { spans = append(spans, span) })
	return spans
}

// recognise finds what is known from other fields, what has a telling shape, and in language what reads as personal.
func (m *Masker) recognise(text string, language bool) []detect.Span {
	spans := m.knownIn(text)
	if !language || !readsAsLanguage(text) {
		spans = append(append(spans, detect.Patterns(text)...), detect.NamesInIDs(text, m.known.IsName)...)
		return withTokens(text, detect.Merge(spans))
	}
	for _, span := range screen.Reconsider(text, detect.Prose(text, m.known.IsName), m.known) {
		if span.Kind == detect.Date && m.known.isBirthDate(text[span.Start:span.End]) {
			span.Kind = detect.BirthDate
		}
		if span.Kind.Personal() && (span.Kind != detect.Name || !m.inProductName(text, span)) {
			spans = append(spans, span)
		}
	}
	return withTokens(text, detect.Merge(spans))
}

// inProductName reports whether what reads as a name is part of a longer one from the user's tables,
// as in "Oliver Armchair".
func (m *Masker) inProductName(text string, span detect.Span) bool {
	for start, tries := span.Start, 0; tries < 3; tries++ {
		if end := start + m.known.Kept(text[start:], false); end >= span.End && strings.Contains(text[start:end], " ") {
			return true
		} else if start < 2 || text[start-1] != ' ' {
			break
		}
		from := max(0, start-40)
		start = from + strings.LastIndexByte(text[from:start-1], ' ') + 1
	}
	return false
}

// withTokens adds the tokens of a known format, where no span has them as a secret already.
func withTokens(text string, spans []detect.Span) []detect.Span {
	const shortestToken = 16
	run := 0
	for i := 0; i < len(text) && run < shortestToken; i++ {
		if run++; text[i] <= ' ' {
			run = 0
		}
	}
	if run < shortestToken {
		return spans
	}
	found := len(spans)
	for _, token := range credential.Find([]byte(text)) {
		next, _ := slices.BinarySearchFunc(spans[:found], token.Start+1, func(span detect.Span, at int) int {
			return span.End - at
		})
		if next == found || spans[next].Start >= token.End || spans[next].Kind != detect.Secret {
			spans = append(spans, detect.Span{Start: token.Start, End: token.End, Kind: detect.Secret})
		}
	}
	return detect.Merge(spans)
}
