package mask

import (
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/pseudonym"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

const (
	maxTokens = 12 // of an original that is looked for in text
	maxGap    = 3  // bytes between two of them
)

// known remembers the originals in a Bloom filter, so that memory doesn't grow with each row. It
// may wrongly say yes, but never wrongly no.
type known struct {
	blocks [][8]atomic.Uint64
	// kinds has a bit for each of searchedKinds that has an original of that build. It spares most
	// text the filter, which is slow because it is too large for the processor's cache.
	kinds [builds]atomic.Uint32

	kept *kept
	// release frees the filter, after which nothing may use it.
	release func()
}

func newKnown(inputSize int64) *known {
	size := max(4<<20, min(inputSize/2, 128<<20), inputSize/8)
	k := &known{kept: newKept(inputSize), release: func() {}}
	if size > 32<<20 && inputSize > 64<<20 {
		k.blocks, k.release = mapBlocks(int(size / 64))
	} else {
		k.blocks = make([][8]atomic.Uint64, size/64)
	}
	return k
}

func spread(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// probe keeps all that is known of one value in one cache line.
func (k *known) probe(sum fingerprint, tag detect.Kind) (*[8]atomic.Uint64, uint64) {
	block, _ := bits.Mul64(spread(uint64(sum)), uint64(len(k.blocks)))
	return &k.blocks[block], spread(uint64(sum.add(string(tag))) + 1)
}

// sighting is a value that waits for the filter, with its kind or its field.
type sighting struct {
	sum   fingerprint
	kind  detect.Kind
	field *field
}

// fetched starts to read the lines of a record's values all at once. One by one, each would wait for
// memory, and the longer the larger the input is.
func (k *known) fetched(values []sighting) []sighting {
	for _, value := range values {
		block, _ := k.probe(value.sum, anyOriginal)
		block[0].Load()
	}
	return values
}

func (k *known) add(sum fingerprint, tag detect.Kind) {
	block, choice := k.probe(sum, tag)
	for i := range block {
		if bit := uint64(1) << (choice >> (6 * i) & 63); block[i].Load()&bit == 0 {
			block[i].Or(bit)
		}
	}
}

func (k *known) has(sum fingerprint, tag detect.Kind) bool {
	block, choice := k.probe(sum, tag)
	for i := range block {
		if block[i].Load()&(1<<(choice>>(6*i)&63)) == 0 {
			return false
		}
	}
	return true
}

// Tags beside the kinds.
const (
	anyOriginal detect.Kind = ""
	nameWord    detect.Kind = "word"
	anyLogin    detect.Kind = "login"
)

var searchedKinds = [...]detect.Kind{
	detect.Email, detect.Name, detect.Username, detect.Address, detect.Card, detect.IBAN,
	detect.NationalID, detect.Phone, detect.IP, detect.Secret, detect.ID,
}

func (k *known) addOriginal(sum fingerprint, kind detect.Kind) {
	if i := slices.Index(searchedKinds[:], kind); i >= 0 && k.kinds[sum.build()].Load()&(1<<i) == 0 {
		k.kinds[sum.build()].Or(1 << i)
	}
	k.add(sum, anyOriginal)
	k.add(sum, kind)
}

func (k *known) kindOf(sum fingerprint) detect.Kind {
	if possible := k.kinds[sum.build()].Load(); possible != 0 && k.has(sum, anyOriginal) {
		for i, kind := range searchedKinds {
			if possible&(1<<i) != 0 && k.has(sum, kind) {
				return kind
			}
		}
	}
	return ""
}

// Kept implements screen.Tables.
func (k *known) Kept(text string, cued bool) int { return k.kept.startOf(text, cued) }

// IsName implements screen.Tables.
func (k *known) IsName(folded string) bool { return k.has(noText.add(folded), nameWord) }

func (k *known) isBirthDate(text string) bool {
	date, ok := pseudonym.ParseDate(text, false)
	return ok && k.has(fingerprint(date.Date.Unix()), detect.BirthDate)
}

// distinctive reports whether a value could only be in a text because it is that value. A lone first
// name, a short number or a postcode could be there by chance.
func distinctive(kind detect.Kind, value string, tokens, size int) bool {
	switch kind {
	case detect.Postcode, detect.BirthDate, detect.Coordinate:
		return false
	case detect.Name, detect.Address:
		return tokens >= 2 && size >= 4 && strings.ContainsFunc(value, words.IsLetter)
	case detect.Username, detect.Secret:
		return size >= 5 && (kind == detect.Username || size >= 8) && !words.Of(words.Fold(value)).Is(words.English) &&
			(size >= 7 || !detect.Quantity(value))
	case detect.IP:
		return size >= 7 && !strings.Contains(value, "/")
	case detect.Email:
		return tokens >= 3
	}
	return size >= 7
}

// search calls found for each known original in text.
func (k *known) search(text string, found func(detect.Span, fingerprint)) {
	if len(text) < 5 || detect.Timestamp(text) {
		return
	}
	var buffer [32]words.Token
	tokens := buffer[:0]
	for token, ok := words.Next(text, 0); ok; token, ok = words.Next(text, token.End) {
		tokens = append(tokens, token)
	}
	for i, first := range tokens {
		if i > 0 && tokens[i-1].End == first.Start && text[first.Start] < utf8.RuneSelf &&
			text[first.Start-1] < utf8.RuneSelf {
			continue // the middle of a code
		}
		sum, digits := noText, true
		for j := i; j < min(len(tokens), i+maxTokens) && (j == i || tokens[j].Start-tokens[j-1].End <= maxGap); j++ {
			sum, digits = sum.addToken(text[tokens[j].Start:tokens[j].End]), digits && tokens[j].Digits
			match := text[first.Start:tokens[j].End]
			// Joined or split differently, ordinary words and amounts can spell an original by chance.
			if len(match) < 5 || digits && (j > i || len(match) < 10) && detect.Quantity(match) {
				continue
			}
			kind := k.kindOf(sum)
			chance := kind == detect.Name && (j == i && len(match) < 9 || strings.ContainsAny(match, "/;|")) ||
				kind == detect.IP && strings.Count(match, ".")+strings.Count(match, ":") < 2
			if kind != "" && !chance {
				found(detect.Span{Start: first.Start, End: tokens[j].End, Kind: kind}, sum)
			}
		}
	}
}
