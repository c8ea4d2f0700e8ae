package gitfmt

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"sort"
)

const (
	fanoutAt      = 8
	namesAt       = fanoutAt + 256*4
	maxDeltaDepth = 4095
	maxCached     = 64 << 20
	maxPackCount  = 20_000_000
	offsetDelta   = 6
	nameDelta     = 7
)

var errDamagedPack = errors.New("the pack is damaged")

// pack reads a pack through its index of version 2.
type pack struct {
	format      Format
	index, data *os.File
	// limit bounds one object, and budget all that is inflated, since deltas can multiply without end.
	limit, budget int64
	cache         map[int64]Object
	cached        int
	inflater      io.ReadCloser
}

func (p *pack) close() {
	p.index.Close()
	p.data.Close()
}

// at returns zeros for what lies past the index's end, which then names nothing.
func (p *pack) at(offset int64, length int) []byte {
	buffer := make([]byte, length)
	_, _ = p.index.ReadAt(buffer, offset)
	return buffer
}

func (p *pack) upTo(firstByte int) int64 {
	if firstByte < 0 {
		return 0
	}
	return int64(binary.BigEndian.Uint32(p.at(fanoutAt+4*int64(firstByte), 4)))
}

func (p *pack) name(i int64) []byte { return p.at(namesAt+i*int64(p.format), int(p.format)) }

func (p *pack) offset(i, count int64) int64 {
	const large = 1 << 31
	table := namesAt + count*(int64(p.format)+4)
	offset := int64(binary.BigEndian.Uint32(p.at(table+4*i, 4)))
	if offset >= large {
		return int64(binary.BigEndian.Uint64(p.at(table+4*count+8*(offset-large), 8)))
	}
	return offset
}

func (p *pack) find(id ID) (int64, error) {
	raw, err := hex.DecodeString(string(id))
	if err != nil || len(raw) != int(p.format) || p.data == nil {
		return 0, ErrNoObject
	}
	low, high := p.upTo(int(raw[0])-1), p.upTo(int(raw[0]))
	i, found := sort.Find(int(high-low), func(i int) int { return bytes.Compare(raw, p.name(low+int64(i))) })
	if !found {
		return 0, ErrNoObject
	}
	return p.offset(low+int64(i), p.upTo(255)), nil
}

// open starts to read an entry. A delta has no kind, but a base. The content is good until the next call.
func (p *pack) open(offset int64) (kind string, size, base int64, content io.Reader, err error) {
	if offset < 12 {
		return "", 0, 0, nil, errDamagedPack
	}
	in := bufio.NewReader(io.NewSectionReader(p.data, offset, math.MaxInt64-offset))
	header, err := binary.ReadUvarint(in)
	size = int64(header&0xf | header>>7<<4)
	switch code := header >> 4 & 7; {
	case err != nil:
	case code == offsetDelta:
		base, err = readOffset(in)
		base = offset - base
	case code == nameDelta:
		raw := make([]byte, p.format)
		if _, err = io.ReadFull(in, raw); err == nil {
			base, err = p.find(idOf(raw))
		}
	case code >= 1 && code <= 4:
		kind = [...]string{"commit", "tree", "blob", "tag"}[code-1]
	default:
		err = errDamagedPack
	}
	if err = cmp.Or(err, p.spend(size)); err != nil {
		return "", 0, 0, nil, err
	}
	if p.inflater == nil {
		p.inflater, err = zlib.NewReader(in)
	} else {
		err = p.inflater.(zlib.Resetter).Reset(in, nil)
	}
	return kind, size, base, p.inflater, err
}

func (p *pack) spend(size int64) error {
	if size > p.budget {
		return errors.New("the pack inflates far beyond its size")
	}
	p.budget -= size
	return nil
}

func (p *pack) read(offset int64, depth int) (Object, error) {
	if found, ok := p.cache[offset]; ok {
		return found, nil
	}
	kind, size, baseAt, in, err := p.open(offset)
	if err != nil || depth > maxDeltaDepth {
		return Object{}, cmp.Or(err, errDamagedPack)
	}
	var base Object
	if kind == "" {
		// The base comes first, so that a long chain holds one delta at a time.
		if base, err = p.read(baseAt, depth+1); err != nil {
			return Object{}, err
		}
		if _, _, _, in, err = p.open(offset); err != nil {
			return Object{}, err
		}
	}
	found := Object{Kind: cmp.Or(kind, base.Kind)}
	if found.Content, err = readExactly(in, size, p.limit); err == nil && kind == "" {
		found.Content, err = p.applyDelta(base.Content, found.Content)
	}
	if err != nil {
		return Object{}, err
	}
	if p.cached += len(found.Content) + 64; p.cache == nil || p.cached > maxCached {
		p.cache, p.cached = map[int64]Object{}, len(found.Content)
	}
	p.cache[offset] = found
	return found, nil
}

func (p *pack) applyDelta(base, delta []byte) ([]byte, error) {
	in := bytes.NewBuffer(delta)
	baseSize, _ := binary.ReadUvarint(in)
	size, err := binary.ReadUvarint(in)
	if err != nil || baseSize != uint64(len(base)) {
		return nil, errDamagedPack
	} else if size > uint64(p.limit) {
		return nil, tooLarge(int64(size), p.limit)
	}
	if err := p.spend(int64(size)); err != nil {
		return nil, err
	}
	out := make([]byte, 0, size)
	for in.Len() > 0 {
		op := in.Next(1)[0]
		var piece []byte
		if op&0x80 == 0 {
			if piece = in.Next(int(op)); op == 0 || len(piece) != int(op) {
				return nil, errDamagedPack
			}
		} else {
			var fields [8]byte // four bytes of offset and three of length, each present if its bit is set
			for bit := range 7 {
				if op>>bit&1 != 0 {
					if fields[bit], err = in.ReadByte(); err != nil {
						return nil, errDamagedPack
					}
				}
			}
			from, length := int(binary.LittleEndian.Uint32(fields[:])),
				cmp.Or(int(binary.LittleEndian.Uint32(fields[4:])), 0x10000)
			if from+length > len(base) {
				return nil, errDamagedPack
			}
			piece = base[from : from+length]
		}
		if len(out)+len(piece) > int(size) {
			return nil, errDamagedPack
		}
		out = append(out, piece...)
	}
	if len(out) != int(size) {
		return nil, errDamagedPack
	}
	return out, nil
}

// VerifyPack checks both files' checksums, and that every name in the index leads to an object of that name.
func (f Format) VerifyPack(index, data *os.File) error {
	info, err := data.Stat()
	if err != nil {
		return err
	}
	p := &pack{format: f, index: index, data: data, limit: MaxInMemory}
	p.budget = p.allowance()
	count := p.upTo(255)
	var header [12]byte
	_, err = data.ReadAt(header[:], 0)
	if err != nil || string(p.at(0, 8)) != "\xfftOc\x00\x00\x00\x02" || string(header[:4]) != "PACK" ||
		int64(binary.BigEndian.Uint32(header[8:])) != count || count > min(maxPackCount, info.Size()) ||
		!f.checksumHolds(index) || !f.checksumHolds(data) {
		return errDamagedPack
	}
	entries := make([][2]int64, count)
	for i := range count {
		entries[i] = [2]int64{p.offset(i, count), i}
	}
	slices.SortFunc(entries, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	for _, entry := range entries {
		kind, size, _, content, err := p.open(entry[0])
		if err == nil && kind == "" {
			var found Object
			found, err = p.read(entry[0], 0)
			kind, size, content = found.Kind, int64(len(found.Content)), bytes.NewReader(found.Content)
		}
		if err != nil {
			return err
		}
		name := idOf(p.name(entry[1]))
		if err := f.verify(name, kind, size, content); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (f Format) checksumHolds(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || info.Size() < int64(f) || info.Size() > 4*maxObject {
		return false
	}
	sum, stated := f.newHash(), make([]byte, f)
	_, err = io.Copy(sum, io.NewSectionReader(file, 0, info.Size()-int64(f)))
	_, short := file.ReadAt(stated, info.Size()-int64(f))
	return err == nil && short == nil && bytes.Equal(sum.Sum(nil), stated)
}
