package recording

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
)

// Index is a recording arranged for replay: JSON values filed under keys, and then a sorted table of
// those keys. A replay reads only what a request needs, so the recording's size costs nothing. Any
// number of replays may share one.
type Index struct {
	data    io.ReaderAt
	table   extent
	summary extent
}

// extent is a stretch of an index.
type extent struct{ Offset, Size int64 }

// row files one value under the hash of a key. The rows of one key keep the recording's order.
type row struct {
	Key   [16]byte
	Value extent
}

// footer ends an index.
type footer struct{ Table, Summary extent }

const rowSize, footerSize = 32, 32

func hashKey(parts ...string) [16]byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return [16]byte(sum[:16])
}

// indexWriter keeps its first error, and then writes no more.
type indexWriter struct {
	out     io.Writer
	written int64
	rows    []row
	err     error
}

func (w *indexWriter) Write(p []byte) (n int, _ error) {
	if w.err == nil {
		n, w.err = w.out.Write(p)
		w.written += int64(n)
	}
	return n, w.err
}

func store[T any](w *indexWriter, value T) extent {
	start, encoder := w.written, json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	w.err = cmp.Or(encoder.Encode(value), w.err)
	return extent{start, w.written - start}
}

func (w *indexWriter) file(value extent, key ...string) {
	w.rows = append(w.rows, row{hashKey(key...), value})
}

func (w *indexWriter) finish(summary extent) error {
	slices.SortStableFunc(w.rows, func(a, b row) int { return bytes.Compare(a.Key[:], b.Key[:]) })
	end := footer{Table: extent{w.written, int64(len(w.rows)) * rowSize}, Summary: summary}
	return cmp.Or(binary.Write(w, binary.BigEndian, w.rows), binary.Write(w, binary.BigEndian, end))
}

func readIndex(data io.ReaderAt, size int64) (*Index, error) {
	var end footer
	if err := binary.Read(io.NewSectionReader(data, size-footerSize, footerSize), binary.BigEndian, &end); err != nil {
		return nil, err
	}
	if end.Table.Offset < 0 || end.Table.Size < 0 || end.Table.Offset+end.Table.Size+footerSize != size {
		return nil, errors.New("the index is cut short")
	}
	return &Index{data, end.Table, end.Summary}, nil
}

// find returns up to limit of the values filed under a key.
func (x *Index) find(limit int, key ...string) (found []extent, err error) {
	wanted, count := hashKey(key...), int(x.table.Size/rowSize)
	at := func(i int) (r row) {
		section := io.NewSectionReader(x.data, x.table.Offset+int64(i)*rowSize, rowSize)
		err = cmp.Or(err, binary.Read(section, binary.BigEndian, &r))
		return r
	}
	first := sort.Search(count, func(i int) bool { r := at(i); return bytes.Compare(r.Key[:], wanted[:]) >= 0 })
	for i := first; i < count && len(found) < limit; i++ {
		r := at(i)
		if r.Key != wanted {
			break
		}
		found = append(found, r.Value)
	}
	return found, err
}

func load[T any](x *Index, from extent) (value T, err error) {
	err = json.NewDecoder(io.NewSectionReader(x.data, from.Offset, from.Size)).Decode(&value)
	return value, err
}
