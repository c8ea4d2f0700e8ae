package mask

import (
	"math"
	"math/bits"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/sandpit-project/sandpit/internal/mask/screen"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

const (
	maxProbes = 64
	// A number with fewer digits stays in text anyway.
	shortestKeptNumber = 4
)

// kept remembers the ids, codes and product names that stay, so that they stay in text too. A wrong yes
// would let something through, so this is no Bloom filter but a table of 32-bit checks. When it is
// full it forgets, and more is replaced.
type kept struct {
	slots []atomic.Uint32
	// starts has a bit for the first word of each value that has several.
	starts [1 << 15]atomic.Uint32
	// numbers counts the plain numbers of each length.
	numbers [20]atomic.Int64
}

func newKept(inputSize int64) *kept {
	return &kept{slots: make([]atomic.Uint32, max(1<<18, inputSize/96, min(inputSize/32, 1<<21)))}
}

// slot finds a value, and with add puts it in. It reports whether the value was there.
func (k *kept) slot(sum fingerprint, add bool) bool {
	hash := spread(uint64(sum))
	at, _ := bits.Mul64(hash, uint64(len(k.slots)))
	check := uint32(hash) | 1
	for range maxProbes {
		slot := &k.slots[at]
		if slot.Load() == 0 && (!add || slot.CompareAndSwap(0, check)) {
			return false
		} else if slot.Load() == check {
			return true
		}
		at = (at + 1) % uint64(len(k.slots))
	}
	return false
}

func (k *kept) start(sum fingerprint) (*atomic.Uint32, uint32) {
	hash := spread(uint64(sum))
	return &k.starts[hash>>5%uint64(len(k.starts))], 1 << (hash % 32)
}

func (k *kept) add(value string) {
	sum, tokens, size := fingerprintOf(value)
	number := tokens == 1 && digitsIn(value) > 0
	if tokens == 0 || tokens > maxKeptTokens || number && size < shortestKeptNumber || k.slot(sum, true) {
		return
	}
	if number {
		k.numbers[min(size, len(k.numbers)-1)].Add(1)
	} else if first, _ := words.Next(value, 0); tokens > 1 {
		word, bit := k.start(noText.addToken(value[first.Start:first.End]))
		word.Or(bit)
	}
}

func (k *kept) has(value string) bool {
	sum, _, _ := fingerprintOf(value)
	return k.slot(sum, false)
}

// maxKeptTokens allows for a UUID, whose letters and digits alternate.
const maxKeptTokens = 40

// startOf returns the length of the longest kept value that text starts with.
func (k *kept) startOf(text string, cued bool) (length int) {
	sum := noText
	token, ok := words.Next(text, 0)
	for i := 0; ok && i < maxKeptTokens; i++ {
		sum = sum.addToken(text[token.Start:token.End])
		word, bit := k.start(sum)
		several := i > 0 || word.Load()&bit != 0
		next, more := words.Next(text[:min(len(text), token.End+200)], token.End)
		whole := !more || next.Start > token.End || text[token.Start] >= 0x80
		if whole && (i > 0 || !token.Digits || cued || k.sparse(token.End)) && k.slot(sum, false) {
			length = token.End
		}
		ok, token = several && more && next.Start-token.End <= maxGap, next
	}
	return length
}

// sparse reports whether so few numbers of this length are ids that a match is no accident. The shortest
// are given the benefit of the doubt, as a small shop's orders use up most of them.
func (k *kept) sparse(digits int) bool {
	return digits == shortestKeptNumber ||
		float64(k.numbers[min(digits, len(k.numbers)-1)].Load())*100 < math.Pow10(digits)
}

func (k *kept) learn(record []cell) {
	for _, c := range record {
		switch f := c.field; {
		case c.binary || c.value == "":
		case f.rule == Product && len(f.dedications(c.value)) == 0, f.rule == RowID && screen.IsPlainID(c.value):
			k.add(c.value)
		case f.rule == Code && f.codes[c.value] && !f.codesKept.Swap(true):
			for code := range f.codes {
				k.add(code)
			}
		case f.key == "url" && (f.parent.key == "http" || f.parent.key == "request"): // a replay answers by host
			if address, err := url.Parse(c.value); err == nil && address.Host != "" {
				k.add(address.Hostname())
			}
		case f.rule == Scan && strings.EqualFold(f.key, "content-type"):
			if _, boundary, ok := strings.Cut(c.value, "boundary="); ok && boundary != "" {
				k.add(boundary)
			}
		}
	}
}
