// Package credential recognises secrets: private keys and known formats of token in text (Find), and files
// that hold them (File). The formats are those of Gitleaks, kept in rules.json.
package credential

import (
	"bytes"
	"cmp"
	"slices"
	"sync"
)

// Match is a secret at text[Start:End]. Kind names its format.
type Match struct {
	Kind       string
	Start, End int
}

const (
	// reach is how far from its keyword a token may begin, and maxToken how long it may be.
	reach    = 96
	maxToken = 16 << 10
	// Keywords of up to shortKeyword bytes occur by chance. No token is shorter than longWord.
	shortKeyword = 4
	longWord     = 20
)

type keyword struct {
	text    []byte
	matcher *matcher
}

// index finds every rule's keywords in one pass, by their first two bytes.
type index struct {
	lower [256]byte
	// bucketOf is 0 for a pair of bytes that starts no keyword.
	bucketOf [1 << 16]uint8
	buckets  []bucket
}

type bucket struct {
	keywords []keyword
	// third marks the bytes that can come next.
	third [256]bool
}

var loadIndex = sync.OnceValue(func() *index {
	x := &index{buckets: make([]bucket, 1)}
	for b := range x.lower {
		if x.lower[b] = byte(b); 'A' <= b && b <= 'Z' {
			x.lower[b] += 'a' - 'A'
		}
	}
	for _, m := range loadMatchers() {
		for _, word := range m.Keywords {
			pair := int(word[0])<<8 | int(word[1])
			if x.bucketOf[pair] == 0 {
				x.bucketOf[pair], x.buckets = uint8(len(x.buckets)), append(x.buckets, bucket{})
			}
			b := &x.buckets[x.bucketOf[pair]]
			b.keywords = append(b.keywords, keyword{[]byte(word), m})
			for next := range b.third {
				b.third[next] = b.third[next] || len(word) == 2 || word[2] == byte(next)
			}
		}
	}
	return x
})

// Find returns the private keys and the tokens of a known format in text, in order and without overlap.
func Find(text []byte) []Match { return find("", text, false) }

// find is Find for the content of a file. With guess, a random-looking value of a name such as "password" counts too.
func find(file string, text []byte, guess bool) (found []Match) {
	x := loadIndex()
	searched := map[*matcher]int{} // up to where a matcher's keywords have been dealt with
	for at := 0; at+2 < len(text); at++ {
		b := &x.buckets[x.bucketOf[int(x.lower[text[at]])<<8|int(x.lower[text[at+1]])]]
		if !b.third[x.lower[text[at+2]]] {
			continue
		}
		for _, word := range b.keywords {
			m, end := word.matcher, at+len(word.text)
			if end > len(text) || !bytes.EqualFold(text[at:end], word.text) || at < searched[m] {
				continue
			}
			if m.ID == assigned && !guess || m.ID != assigned && isChance(text, at, end) {
				continue
			}
			span := reach
			if m.multiline {
				span = maxToken
			}
			// Looking twice as far as need be lets one search serve the keywords that follow closely.
			from, to := wordStart(text, max(at-reach, 0), reach), wordEnd(text, min(end+2*span, len(text)), maxToken)
			searched[m] = max(end+span, (end+to)/2)
			found = append(found, m.find(file, text, from, to)...)
		}
	}
	return withoutOverlap(found)
}

// isChance reports whether a short keyword lies in an ordinary word, or deep in base 64.
func isChance(text []byte, at, end int) bool {
	if end-at > shortKeyword {
		return false
	}
	notBase64 := func(b byte) bool { return !isAlphanumeric(b) && b != '+' && b != '/' }
	return end-at < shortKeyword && wordEnd(text, at, longWord)-wordStart(text, at, longWord) < longWord ||
		at >= longWord && text[at-1] != '/' && !slices.ContainsFunc(text[at-longWord:at], notBase64)
}

func isAlphanumeric(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' }

func inToken(b byte) bool {
	return isAlphanumeric(b) || bytes.IndexByte([]byte("_-+/=.~:"), b) >= 0
}

func wordStart(text []byte, at, most int) int {
	for limit := max(at-most, 0); at > limit && inToken(text[at-1]); {
		at--
	}
	return at
}

func wordEnd(text []byte, at, most int) int {
	for limit := min(at+most, len(text)); at < limit && inToken(text[at]); {
		at++
	}
	return at
}

func withoutOverlap(found []Match) (kept []Match) {
	slices.SortFunc(found, func(a, b Match) int {
		return cmp.Or(a.Start-b.Start, b.End-a.End, cmp.Compare(a.Kind, b.Kind))
	})
	for _, m := range found {
		if last := len(kept) - 1; last >= 0 && m.Start < kept[last].End {
			kept[last].End = max(kept[last].End, m.End)
		} else {
			kept = append(kept, m)
		}
	}
	return kept
}
