package gitfmt

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// IndexEntry is one path in the index.
type IndexEntry struct {
	Path     string
	Stage    int
	Mode     uint32
	ID       ID
	Extended uint16   // the intent-to-add and skip-worktree bits
	Assumed  bool     // to be unchanged
	Cached   [40]byte // the file's times and such, which git refreshes at will
}

// Same reports whether two entries stage the same thing.
func (e IndexEntry) Same(other IndexEntry) bool {
	return e.Path == other.Path && e.Stage == other.Stage && e.Mode == other.Mode && e.ID == other.ID &&
		e.Extended == other.Extended
}

// Skipped reports whether git doesn't look at the entry's file.
func (e IndexEntry) Skipped() bool { return e.Extended&skipWorktreeBit != 0 }

// Intended reports whether the entry only announces a file, whose content git doesn't have.
func (e IndexEntry) Intended() bool { return e.Extended&intentToAddBit != 0 }

const (
	maxIndexEntries = 5_000_000
	maxIndexPaths   = 1 << 30 // bytes, which version 4 can spell in far fewer
	maxPathLength   = 4096
	modeAt          = 24
	assumedBit      = 0x8000
	extendedBit     = 0x4000
	skipWorktreeBit = 0x4000
	intentToAddBit  = 0x2000
)

var errDamagedIndex = errors.New("git's index is damaged")

// scanIndex visits the entries of an index of version 2, 3 or 4, and leaves in at its extensions.
// fixed is part of in's own bytes.
func (f Format) scanIndex(in *bytes.Buffer, visit func(fixed, path []byte, extended uint16)) error {
	header := in.Next(12)
	if len(header) < 12 || string(header[:4]) != "DIRC" {
		return errDamagedIndex
	}
	version, count := binary.BigEndian.Uint32(header[4:]), binary.BigEndian.Uint32(header[8:])
	if version < 2 || version > 4 || count > maxIndexEntries {
		return fmt.Errorf("git's index has version %d and %d entries, which is not supported", version, count)
	}
	path, total := []byte(nil), 0
	for range count {
		fixed := in.Next(40 + int(f) + 2)
		if len(fixed) < 40+int(f)+2 {
			return errDamagedIndex
		}
		length, extended := len(fixed), uint16(0)
		if binary.BigEndian.Uint16(fixed[length-2:])&extendedBit != 0 {
			if binary.Read(in, binary.BigEndian, &extended) != nil {
				return errDamagedIndex
			}
			length += 2
		}
		strip := int64(len(path))
		if version == 4 {
			var err error
			if strip, err = readOffset(in); err != nil || strip > int64(len(path)) {
				return errDamagedIndex
			}
		}
		suffix := in.Next(bytes.IndexByte(in.Bytes(), 0) + 1)
		if len(suffix) == 0 {
			return errDamagedIndex
		}
		path = append(path[:len(path)-int(strip)], suffix[:len(suffix)-1]...)
		if total += len(path); len(path) > maxPathLength || total > maxIndexPaths {
			return errDamagedIndex
		}
		if version < 4 {
			in.Next(7 - (length+len(path))%8) // a short file fails at the next read
		}
		visit(fixed, path, extended)
	}
	return nil
}

// readOffset reads the variable-length number of index version 4 and of a pack's deltas.
func readOffset(in io.ByteReader) (int64, error) {
	value := int64(-1)
	for range 8 {
		b, err := in.ReadByte()
		if err != nil {
			return 0, err
		}
		if value = (value+1)<<7 | int64(b&0x7f); b&0x80 == 0 {
			return value, nil
		}
	}
	return 0, errors.New("a number is too long")
}

// ReadIndex returns all entries. shared reads the other file of a split index, by its name in the git folder.
// It refuses paths that lead out of the work tree or into .git.
func (f Format) ReadIndex(index []byte, shared func(name string) ([]byte, error)) (entries []IndexEntry, err error) {
	in := bytes.NewBuffer(index)
	err = f.scanIndex(in, func(fixed, path []byte, extended uint16) {
		flags := binary.BigEndian.Uint16(fixed[len(fixed)-2:])
		entries = append(entries, IndexEntry{
			Path: string(path), Stage: int(flags >> 12 & 3), Mode: binary.BigEndian.Uint32(fixed[modeAt:]),
			ID: idOf(fixed[40 : 40+f]), Extended: extended, Assumed: flags&assumedBit != 0, Cached: [40]byte(fixed),
		})
	})
	for err == nil && in.Len() >= 8+int(f) {
		name, body := string(in.Next(4)), in.Next(int(binary.BigEndian.Uint32(in.Next(4))))
		if name == "link" {
			entries, err = f.joinSplit(entries, body, shared)
		}
	}
	if err != nil {
		return nil, err
	}
	for i, entry := range entries {
		for part := range strings.SplitSeq(strings.TrimSuffix(entry.Path, "/"), "/") {
			if !validName(part) {
				return nil, fmt.Errorf("git's index holds the forbidden path %q", entry.Path)
			}
		}
		if i > 0 && indexOrder(entries[i-1], entry) >= 0 {
			return nil, errDamagedIndex
		}
	}
	return entries, nil
}

func indexOrder(a, b IndexEntry) int { return cmp.Or(strings.Compare(a.Path, b.Path), a.Stage-b.Stage) }

// EncodeIndex writes an index without any of the optional caches.
func (f Format) EncodeIndex(entries []IndexEntry) []byte {
	entries = slices.SortedFunc(slices.Values(entries), indexOrder)
	out := binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x02"), uint32(len(entries)))
	sparse := false
	for _, entry := range entries {
		start := len(out)
		binary.BigEndian.PutUint32(entry.Cached[modeAt:], entry.Mode)
		out, _ = hex.AppendDecode(append(out, entry.Cached[:]...), []byte(entry.ID))
		flags := uint16(entry.Stage<<12 | min(len(entry.Path), 0xfff))
		if entry.Assumed {
			flags |= assumedBit
		}
		if entry.Extended == 0 {
			out = binary.BigEndian.AppendUint16(out, flags)
		} else {
			out[7] = 3
			out = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(out, flags|extendedBit), entry.Extended)
		}
		out = append(out, entry.Path...)
		out = append(out, bytes.Repeat([]byte{0}, 8-(len(out)-start)%8)...)
		sparse = sparse || entry.Mode == ModeTree
	}
	if sparse {
		out = append(out, "sdir\x00\x00\x00\x00"...)
	}
	sum := f.newHash()
	sum.Write(out)
	return sum.Sum(out)
}

// IndexDigest identifies what entries stage, and stays the same when git refreshes them.
func IndexDigest(entries []IndexEntry) string {
	sum := sha256.New()
	for _, e := range entries {
		fmt.Fprintf(sum, "%o %s %d %d %s\x00", e.Mode, e.ID, e.Stage, e.Extended, e.Path)
	}
	return hex.EncodeToString(sum.Sum(nil))
}
