package gitfmt

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// joinSplit applies an index's entries to the shared index that its link extension names (core.splitIndex).
func (f Format) joinSplit(own []IndexEntry, link []byte, shared func(string) ([]byte, error)) ([]IndexEntry, error) {
	if len(link) < int(f) || shared == nil {
		return nil, errDamagedIndex
	} else if idOf(link[:f]) == f.Null() {
		return own, nil
	}
	content, err := shared("sharedindex." + string(idOf(link[:f])))
	if err != nil {
		return nil, err
	}
	entries, err := f.ReadIndex(content, nil)
	if err != nil {
		return nil, err
	}
	in := bytes.NewBuffer(link[f:])
	deleted, replaced := readBitmap(in, len(entries)), readBitmap(in, len(entries))
	var joined []IndexEntry
	for i, entry := range entries {
		if replaced[i] {
			if len(own) == 0 {
				return nil, errDamagedIndex
			}
			own[0].Path = entry.Path
			entry, own = own[0], own[1:]
		}
		if !deleted[i] {
			joined = append(joined, entry)
		}
	}
	joined = slices.Concat(own, joined) // of two entries for one path, its own wins
	slices.SortStableFunc(joined, indexOrder)
	return slices.CompactFunc(joined, func(a, b IndexEntry) bool { return indexOrder(a, b) == 0 }), nil
}

// readBitmap reads the first size bits of a bitmap in EWAH's form: each marker word gives a run of equal words,
// and how many plain ones follow.
func readBitmap(in *bytes.Buffer, size int) []bool {
	bits, at := make([]bool, size), 0
	header := in.Next(8)
	if len(header) < 8 {
		return bits
	}
	words := in.Next(8 * int(binary.BigEndian.Uint32(header[4:])))
	in.Next(4)
	for plain := uint64(0); len(words) >= 8 && at < size; words = words[8:] {
		word := binary.BigEndian.Uint64(words)
		if plain > 0 {
			for bit := 0; bit < 64 && at < size; bit, at = bit+1, at+1 {
				bits[at] = word>>bit&1 != 0
			}
			plain--
			continue
		}
		for run := word >> 1 & 0xffffffff * 64; run > 0 && at < size; run, at = run-1, at+1 {
			bits[at] = word&1 != 0
		}
		plain = word >> 33
	}
	return bits
}
