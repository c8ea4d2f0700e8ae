package gitfmt

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// Stat is what git's index remembers of a file, to tell without reading it that it is unchanged.
// Times are in nanoseconds, and the other numbers are cut to 32 bits.
type Stat struct {
	Ctime, Mtime               int64
	Dev, Inode, UID, GID, Size uint32
}

func statOf(cached []byte) Stat {
	field := func(i int) uint32 { return binary.BigEndian.Uint32(cached[4*i:]) }
	moment := func(i int) int64 { return int64(field(i))*1e9 + int64(field(i+1)) }
	return Stat{moment(0), moment(2), field(4), field(5), field(7), field(8), field(9)}
}

// Stat returns what the entry remembers.
func (e IndexEntry) Stat() Stat { return statOf(e.Cached[:]) }

// Restamp returns an index with the stats that replace puts in the place of those given. Its entries stay the same.
func (f Format) Restamp(index []byte, replace func(paths []string, stats []Stat)) []byte {
	out := slices.Clone(index)
	var paths []string
	var stats []Stat
	var places [][]byte
	in := bytes.NewBuffer(out)
	err := f.scanIndex(in, func(fixed, path []byte, _ uint16) {
		paths, stats, places = append(paths, string(path)), append(stats, statOf(fixed)), append(places, fixed)
	})
	if err != nil || in.Len() < int(f) {
		return index
	}
	replace(paths, stats)
	for i, s := range stats {
		mode := binary.BigEndian.Uint32(places[i][modeAt:])
		for field, value := range [...]uint32{
			uint32(s.Ctime / 1e9), uint32(s.Ctime % 1e9), uint32(s.Mtime / 1e9), uint32(s.Mtime % 1e9),
			s.Dev, s.Inode, mode, s.UID, s.GID, s.Size,
		} {
			binary.BigEndian.PutUint32(places[i][4*field:], value)
		}
	}
	sum := f.newHash()
	sum.Write(out[:len(out)-int(f)])
	return sum.Sum(out[:len(out)-int(f)])
}
