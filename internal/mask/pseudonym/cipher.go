// Package pseudonym makes the keyed pseudonym for a value. A pseudonym depends on the key and the value
// alone, never on what else was seen, so separate runs with one key agree. Each is made by a
// permutation, so different values keep different pseudonyms without a table of those given out.
// Start at New.
package pseudonym

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"strings"
)

const (
	rounds   = 8
	maxBlock = 1 << 62 // the largest number that is permuted at once
)

// Maker makes pseudonyms. It is for one goroutine.
type Maker struct {
	block   cipher.Block
	scratch [aes.BlockSize]byte
	// Recent results of word, Date and domain, whose inputs repeat.
	words, dates, domains memo
	tight                 bool
}

// New returns a Maker for a key of any length.
func New(key []byte) *Maker {
	derived := sha256.Sum256(append([]byte("sandpit mask 1\x00"), key...))
	block, _ := aes.NewCipher(derived[:16]) // the size is right
	return &Maker{block: block, words: memo{}, dates: memo{}, domains: memo{}}
}

// NewTight returns a Maker whose pseudonyms are no longer than their originals, for columns of a fixed
// length. They read less well than the usual ones.
func NewTight(key []byte) *Maker {
	m := New(key)
	m.tight = true
	return m
}

// Bytes returns noise of the same length as a binary value.
func (m *Maker) Bytes(value string) string {
	sum, noise := sha256.Sum256([]byte(value)), make([]byte, len(value))
	cipher.NewCTR(m.block, sum[:aes.BlockSize]).XORKeyStream(noise, noise)
	return string(noise)
}

// Another returns a choice other than the ith of some number of them, and never the same for two.
func (m *Maker) Another(i, choices int) int { return int(m.next(uint64(i), uint64(choices), 0)) }

const memoSize = 30_000

type memo map[string]string

func (known memo) get(original string, compute func(string) string) string {
	made, ok := known[original]
	if !ok {
		if len(known) >= memoSize {
			clear(known)
		}
		original = strings.Clone(original) // or it would keep its whole chunk in memory
		made = compute(original)
		known[original] = made
	}
	return made
}

// mix is the keyed random function that everything else is made of.
func (m *Maker) mix(a, b uint64) uint64 {
	binary.LittleEndian.PutUint64(m.scratch[:8], a)
	binary.LittleEndian.PutUint64(m.scratch[8:], b)
	m.block.Encrypt(m.scratch[:], m.scratch[:])
	return binary.LittleEndian.Uint64(m.scratch[:8])
}

func (m *Maker) hash(text string) (sum uint64) {
	for _, r := range text {
		sum = m.mix(sum, uint64(r))
	}
	return sum
}

// shuffle is a permutation of the numbers below size, or its inverse: a Feistel network on the
// next power of two, repeated until the result is in range.
func (m *Maker) shuffle(x, size, tweak uint64, inverse bool) uint64 {
	width := max(2, bits.Len64(size-1))
	widths := [2]int{width / 2, width - width/2}
	for {
		halves := [2]uint64{x & (1<<widths[0] - 1), x >> widths[0]}
		for round := range uint64(rounds) {
			if inverse {
				round = rounds - 1 - round
			}
			side := round % 2
			halves[side] ^= m.mix(tweak^size, round<<32|halves[1-side]) & (1<<widths[side] - 1)
		}
		if x = halves[1]<<widths[0] | halves[0]; x < size {
			return x
		}
	}
}

// next returns what follows x on one secret cycle through all numbers below size. So it never
// returns x, and repeating it until a test passes permutes the numbers that pass that test.
func (m *Maker) next(x, size, tweak uint64) uint64 {
	return m.shuffle((m.shuffle(x, size, tweak, false)+1)%size, size, tweak, true)
}

// scramble replaces each rune that has an alphabet by one of the same alphabet, in place.
func (m *Maker) scramble(runes []rune, alphabetOf func(i int, r rune) alphabet) {
	var tweak uint64
	var alphabets [62]alphabet
	var places [62]int
	for i := 0; i < len(runes); {
		x, size, count := uint64(0), uint64(1), 0
		for ; i < len(runes); i++ {
			letters := alphabetOf(i, runes[i])
			radix := uint64(len(letters))
			if radix < 2 {
				continue
			}
			if size > maxBlock/radix {
				break
			}
			x, size = x*radix+letters.index(runes[i]), size*radix
			alphabets[count], places[count], count = letters, i, count+1
		}
		y := m.next(x, size, tweak)
		for count--; count >= 0; count-- {
			radix := uint64(len(alphabets[count]))
			runes[places[count]], y = alphabets[count][y%radix], y/radix
		}
		tweak = m.mix(tweak, x)
	}
}
