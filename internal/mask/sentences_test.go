package mask

import (
	"crypto/sha256"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/words"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

type sentence struct {
	text        string
	identifying []detect.Span
}

// score counts a span as replaced only if all its words and numbers are, but for words such as Street
// and Suite and the joining words between the parts of an address. Every word outside the spans should
// stay, those of places, dates and companies too.
func score(t *testing.T, sentences []sentence) (replaced, stayed float64) {
	m, generic := New(testKey), words.NewSet("the corner of and at dot bearer")
	var spans, gone, others, kept int
	for _, s := range sentences {
		found := m.find(&field{rule: Text}, s.text)
		within := func(spans []detect.Span, token words.Token) int {
			return slices.IndexFunc(spans, func(span detect.Span) bool {
				return span.Start <= token.Start && token.End <= span.End
			})
		}
		left := map[int]string{}
		var lost []string
		for token, ok := words.Next(s.text, 0); ok; token, ok = words.Next(s.text, token.End) {
			word := s.text[token.Start:token.End]
			label, hidden := within(s.identifying, token), within(found, token) >= 0
			if label >= 0 && !hidden && !generic(words.Fold(word)) &&
				!words.Of(words.Fold(word)).Is(words.Street|words.Unit|words.Honorific) {
				left[label] += " " + word
			} else if label < 0 {
				if others++; hidden {
					lost = append(lost, word)
				} else {
					kept++
				}
			}
		}
		spans, gone = spans+len(s.identifying), gone+len(s.identifying)-len(left)
		for label, rest := range left {
			t.Logf("left%s of %q", rest, s.text[s.identifying[label].Start:s.identifying[label].End])
		}
		if lost != nil {
			t.Logf("lost %v", lost)
		}
	}
	replaced, stayed = float64(gone)/float64(spans), float64(kept)/float64(others)
	t.Logf("%d of %d spans replaced (%.1f%%), and %d of %d other words stay (%.1f%%)", gone, spans, 100*replaced, kept,
		others, 100*stayed)
	return replaced, stayed
}

// The sentences are split by their template. The rules were written against one part.
func TestPublicSentences(t *testing.T) {
	raw, err := os.ReadFile(testenv.Data(t, "pii", "sentences.json"))
	must(t, err)
	var all []struct {
		Text  string `json:"full_text"`
		Spans []struct {
			Type  string `json:"entity_type"`
			Start int    `json:"start_position"`
			End   int    `json:"end_position"`
		}
	}
	must(t, json.Unmarshal(raw, &all))
	harmless := words.NewSet("GPE ORGANIZATION DATE_TIME TITLE NRP AGE DOMAIN_NAME")
	var parts [2][]sentence
	for _, each := range all {
		s, runes := sentence{text: each.Text}, []rune(each.Text)
		template := []rune(each.Text)
		for _, span := range each.Spans {
			clear(template[span.Start:span.End])
			if !harmless(strings.ToLower(span.Type)) {
				s.identifying = append(s.identifying,
					detect.Span{Start: len(string(runes[:span.Start])), End: len(string(runes[:span.End]))})
			}
		}
		letters := slices.DeleteFunc([]rune(strings.ToLower(string(template))), func(r rune) bool {
			return r > unicode.MaxASCII || !unicode.IsLetter(r)
		})
		part := sha256.Sum256([]byte(string(letters)))[0] % 2
		parts[part] = append(parts[part], s)
	}
	for i, name := range []string{"tuned", "held-out"} {
		t.Run(name, func(t *testing.T) {
			if replaced, stayed := score(t, parts[i]); replaced < 0.97 || stayed < 0.9 {
				t.Error("want 97% of the spans replaced, and 90% of the other words left")
			}
		})
	}
}

// Chats, logs and letters. In a language without a word list, few words are expected to stay.
func TestOtherSentences(t *testing.T) {
	unlisted := words.NewSet("zh ja ko th ar hi fi el he cs any")
	parts := map[string][]sentence{}
	for _, name := range []string{"sentences", "earlier", "tickets", "messages"} {
		raw, err := os.ReadFile("testdata/" + name + ".txt")
		must(t, err)
		for _, line := range strings.Split(strings.TrimSpace(string(raw)), "\n")[1:] {
			language, marked, _ := strings.Cut(strings.ReplaceAll(line, `\n`, "\n"), "\t")
			var s sentence
			for piece := range strings.SplitSeq(marked, "«") {
				value, rest, labelled := strings.Cut(piece, "»")
				if labelled {
					s.identifying = append(s.identifying,
						detect.Span{Start: len(s.text), End: len(s.text) + len(value)})
				}
				s.text += value + rest
			}
			part := name + "-listed"
			if unlisted(language) {
				part = name + "-any"
			}
			parts[part] = append(parts[part], s)
		}
	}
	for name, sentences := range parts {
		t.Run(name, func(t *testing.T) {
			if replaced, stayed := score(t, sentences); replaced < 0.97 ||
				stayed < 0.9 && strings.HasSuffix(name, "listed") {
				t.Error("want 97% of the spans replaced, and 90% of the other words left")
			}
		})
	}
}
