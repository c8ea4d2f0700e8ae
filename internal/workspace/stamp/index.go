// Package stamp finds which files of a folder may have changed, as git does: by their sizes, times and inodes.
// That only says where to look. Whether a file did change, and whose change it is, is decided by content.
// Start at Scanner.
package stamp

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Index holds each folder of a tree by its path.
type Index map[string]*Folder

// Folder is the entries of one, sorted by name.
type Folder struct {
	Entries []Entry
	// Gone are the entries that the earlier index had, and this one hasn't.
	Gone []Entry
	// Unread is why it couldn't be listed.
	Unread error

	// Its list of names holds while these do. They are 0 if that isn't sure.
	inode uint64
	ctime int64
}

// Entry is one name in a folder.
type Entry struct {
	Name               string
	Kind               tree.Kind
	Size, Mtime, Ctime int64
	Inode              uint64
	Perm               uint32
	// Marks are the caller's. They pass from one index to the next.
	Marks uint8
	// Changed means that it may differ from what the earlier index saw.
	Changed bool
	// racy means that it was written so recently that another write could have left its times as they are.
	racy bool
}

// Find returns the entry for a path, or nil.
func (x Index) Find(name string) *Entry {
	folder := x[path.Dir(name)]
	if folder == nil {
		return nil
	}
	at, found := slices.BinarySearchFunc(folder.Entries, path.Base(name), byName)
	if !found {
		return nil
	}
	return &folder.Entries[at]
}

func byName(e Entry, name string) int { return strings.Compare(e.Name, name) }

// Changed lists the paths that may differ from the earlier index, with all that lay in folders which are gone.
func (x Index) Changed(earlier Index) (names []string) {
	for dir, folder := range x {
		for _, e := range folder.Entries {
			if e.Changed {
				names = append(names, tree.Join(dir, e.Name))
			}
		}
		for _, e := range folder.Gone {
			names = append(names, tree.Join(dir, e.Name))
		}
	}
	unread := tree.SetOf(slices.Collect(maps.Keys(x.Unread())))
	for dir, folder := range earlier {
		for i := 0; x[dir] == nil && !unread.Covers(dir) && i < len(folder.Entries); i++ {
			names = append(names, tree.Join(dir, folder.Entries[i].Name))
		}
	}
	return names
}

// Unread returns the folders that couldn't be listed, and why.
func (x Index) Unread() map[string]error {
	unread := map[string]error{}
	for dir, folder := range x {
		if folder.Unread != nil {
			unread[dir] = folder.Unread
		}
	}
	return unread
}

var kinds = []tree.Kind{tree.File, tree.Dir, tree.Link, tree.Special}

const (
	folderSize = 24
	entrySize  = 38
	racyBit    = 0x80
)

var order = binary.LittleEndian

// Append adds the index to out, in a form that is quick to read back.
func (x Index) Append(out []byte) []byte {
	start := len(out)
	out = append(out, make([]byte, 8)...)
	for dir, folder := range x {
		out = order.AppendUint32(order.AppendUint32(out, uint32(len(dir))), uint32(len(folder.Entries)))
		out = append(order.AppendUint64(order.AppendUint64(out, folder.inode), uint64(folder.ctime)), dir...)
		for _, e := range folder.Entries {
			for _, number := range [...]uint64{uint64(e.Size), uint64(e.Mtime), uint64(e.Ctime), e.Inode} {
				out = order.AppendUint64(out, number)
			}
			kind := byte(slices.Index(kinds, e.Kind))
			if e.racy {
				kind |= racyBit
			}
			out = append(order.AppendUint16(order.AppendUint16(out, uint16(e.Perm)), uint16(len(e.Name))),
				kind, e.Marks)
			out = append(out, e.Name...)
		}
	}
	order.PutUint32(out[start:], uint32(len(out)-start-8))
	order.PutUint32(out[start+4:], crc32.ChecksumIEEE(out[start+8:]))
	return out
}

// ErrDamaged reports bytes that Append didn't write.
var ErrDamaged = errors.New("the list of file stamps is damaged")

// Read takes one index from the start of data, and returns the rest.
func Read(data []byte) (_ Index, rest []byte, _ error) {
	if len(data) < 8 || int(order.Uint32(data)) > len(data)-8 {
		return nil, nil, ErrDamaged
	}
	body, rest := data[8:8+order.Uint32(data)], data[8+order.Uint32(data):]
	if crc32.ChecksumIEEE(body) != order.Uint32(data[4:]) {
		return nil, nil, ErrDamaged
	}
	x, text := Index{}, string(body) // all names share this one string
	for at := 0; at < len(body); {
		if len(body)-at < folderSize {
			return nil, nil, ErrDamaged
		}
		length, count := int(order.Uint32(body[at:])), int(order.Uint32(body[at+4:]))
		if length+count*entrySize > len(body)-at-folderSize {
			return nil, nil, ErrDamaged
		}
		folder := &Folder{
			Entries: make([]Entry, count), inode: order.Uint64(body[at+8:]), ctime: int64(order.Uint64(body[at+16:])),
		}
		x[text[at+folderSize:at+folderSize+length]], at = folder, at+folderSize+length
		for i := range folder.Entries {
			b := body[at:]
			if len(b) < entrySize || len(b) < entrySize+int(order.Uint16(b[34:])) || int(b[36]&^racyBit) >= len(kinds) {
				return nil, nil, ErrDamaged
			}
			end := at + entrySize + int(order.Uint16(b[34:]))
			folder.Entries[i], at = Entry{
				Name: text[at+entrySize : end], Kind: kinds[b[36]&^racyBit], Marks: b[37], racy: b[36]&racyBit != 0,
				Size: int64(order.Uint64(b)), Mtime: int64(order.Uint64(b[8:])), Ctime: int64(order.Uint64(b[16:])),
				Inode: order.Uint64(b[24:]), Perm: uint32(order.Uint16(b[32:])),
			}, end
		}
	}
	return x, rest, nil
}
