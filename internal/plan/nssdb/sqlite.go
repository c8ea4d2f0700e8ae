package nssdb

import (
	"encoding/binary"
	"slices"
)

// SQLite's file format, for one table that fits in one page. Running SQLite for this would slow every start.

const (
	smallestPage, largestPage = 512, 65536
	fileHeader, pageHeader    = 100, 8
)

func varint(n int) []byte {
	spelled := []byte{byte(n & 0x7f)}
	for n >>= 7; n > 0; n >>= 7 {
		spelled = slices.Insert(spelled, 0, byte(n&0x7f|0x80))
	}
	return spelled
}

// record joins values, given each one's serial type. It has fewer than 40.
func record(types []int, values ...[]byte) []byte {
	var header []byte
	for _, t := range types {
		header = append(header, varint(t)...)
	}
	return slices.Concat(varint(len(header)+1), header, slices.Concat(values...))
}

// row is a number and some blobs, of which nil is NULL.
func row(id int, blobs [][]byte) []byte {
	const null, twoBytes, emptyBlob = 0, 2, 12
	types := []int{twoBytes}
	for _, blob := range blobs {
		if blob == nil {
			types = append(types, null)
		} else {
			types = append(types, emptyBlob+2*len(blob))
		}
	}
	return record(types, binary.BigEndian.AppendUint16(nil, uint16(id)), slices.Concat(blobs...))
}

// room is enough for a page of rows, none of which then overflows.
func room(rows [][]byte) int {
	const perRow, reserve = 8, 35
	size := pageHeader + reserve
	for _, r := range rows {
		size += perRow + len(r)
	}
	return size
}

// fillLeaf writes a table's leaf page, whose own header lies at start.
func fillLeaf(page []byte, start int, rows [][]byte) {
	const tableLeaf = 13
	top := len(page)
	for i, r := range rows {
		cell := slices.Concat(varint(len(r)), varint(i+1), r)
		top -= len(cell)
		copy(page[top:], cell)
		binary.BigEndian.PutUint16(page[start+pageHeader+2*i:], uint16(top))
	}
	page[start] = tableLeaf
	binary.BigEndian.PutUint16(page[start+3:], uint16(len(rows)))
	binary.BigEndian.PutUint16(page[start+5:], uint16(top))
}

func oneTable(name, schema string, rows [][]byte) []byte {
	size := smallestPage
	for size < room(rows) {
		size *= 2
	}
	file := make([]byte, 2*size)
	copy(file, "SQLite format 3\x00")
	// The page size, where 1 is the largest; the versions for writing and reading; and the fixed fractions of a page.
	copy(file[16:], []byte{byte(size >> 8), byte(size >> 16), 1, 1, 0, 64, 32, 32})
	const schemaFormat, textEncoding = 47, 59
	file[schemaFormat], file[textEncoding] = 4, 1

	text := func(s string) int { return 13 + 2*len(s) }
	const oneByte, rootPage = 1, 2
	table := record([]int{text("table"), text(name), text(name), oneByte, text(schema)},
		[]byte("table"+name+name), []byte{rootPage}, []byte(schema))
	fillLeaf(file[:size], fileHeader, [][]byte{table})
	fillLeaf(file[size:], 0, rows)
	return file
}
