package base

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/workspace/stamp"
)

// record is a picture, and the stamps by which a start tells whether the host still looks like it.
// It is only a cache: without it, the next start copies the project again.
type record struct {
	Picture
	indexes []stamp.Index
	rules   string
	// boot is the one in which its highest layer was written.
	boot string
	// written is the bytes in all its layers, including those that higher ones cover.
	written int64
	// source is the file as it was read.
	source []byte
}

var recordHeader = fmt.Sprintf("sandpit base 1.%d\n", searchVersion)

// write puts each list on a line of its own, as quoted words, and then the indexes.
func (r *record) write(file string) error {
	facts := []string{r.rules, r.boot, fmt.Sprint(r.written), fmt.Sprint(r.InHistory), fmt.Sprint(r.InPacks)}
	lists := [][]string{facts, r.Layers, r.WorkTrees}
	for root := range r.indexes {
		lists = append(lists, r.Hidden[root], r.Cleaned[root])
	}
	out := []byte(recordHeader)
	for _, list := range lists {
		out = append(out, '-')
		for _, word := range list {
			out = strconv.AppendQuote(out, word)
		}
		out = append(out, '\n')
	}
	out = append(out, '\n')
	for _, index := range r.indexes {
		out = index.Append(out)
	}
	*r = decodeRecord(out) // which forgets what had changed
	return atomicfile.Write(file, out, 0o600)
}

// readRecord returns the zero record for a file that is missing or damaged.
func readRecord(file string) record {
	source, _ := os.ReadFile(file)
	return decodeRecord(source)
}

func decodeRecord(source []byte) record {
	rest, ok := bytes.CutPrefix(source, []byte(recordHeader))
	header, rest, _ := bytes.Cut(rest, []byte("\n\n"))
	var lists [][]string
	for line := range strings.SplitSeq(string(header), "\n") {
		var list []string
		for line = strings.TrimPrefix(line, "-"); line != ""; {
			quoted, err := strconv.QuotedPrefix(line)
			if err != nil {
				return record{}
			}
			word, _ := strconv.Unquote(quoted)
			list, line = append(list, word), line[len(quoted):]
		}
		lists = append(lists, list)
	}
	if !ok || len(lists) < 5 || len(lists[0]) != 5 || len(lists[1]) == 0 {
		return record{}
	}
	r := record{
		Picture: Picture{Layers: lists[1], WorkTrees: lists[2]}, rules: lists[0][0], boot: lists[0][1], source: source,
	}
	r.written, _ = strconv.ParseInt(lists[0][2], 10, 64)
	r.InHistory, _ = strconv.Atoi(lists[0][3])
	r.InPacks, _ = strconv.Atoi(lists[0][4])
	for lists = lists[3:]; len(lists) >= 2; lists = lists[2:] {
		index, more, err := stamp.Read(rest)
		if err != nil {
			return record{}
		}
		r.Hidden, r.Cleaned, r.indexes, rest = append(r.Hidden, lists[0]), append(r.Cleaned, lists[1]),
			append(r.indexes, index), more
	}
	return r
}

func (r record) index(root int) stamp.Index {
	if root >= len(r.indexes) {
		return nil
	}
	return r.indexes[root]
}
