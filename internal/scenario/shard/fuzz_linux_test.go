package shard

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"testing"

	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// A shard that is read to its end names a share that exists, and is refused once its end is cut off.
func FuzzShard(f *testing.F) {
	f.Add(
		`{"version":1,"verdict":"passed","planned":2,"repeats":1,"shard":{"number":1,"of":2}}`,
		"journals/0/journal.head",
		`{"index":0}`+"\n",
		uint8(3),
	)
	f.Fuzz(func(t *testing.T, run, name, trials string, cut uint8) {
		var packed bytes.Buffer
		zipped, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
		archive := tar.NewWriter(zipped)
		for _, file := range [][2]string{{result.RunFile, run}, {name, ""}, {"journals/0/journal.jsonl", ""}, {result.TrialsFile, trials}} {
			if archive.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))}) == nil {
				_, _ = io.WriteString(archive, file[1])
			}
		}
		_ = errors.Join(archive.Close(), zipped.Close()) // what can't be packed is just a damaged shard
		read := func(file []byte) (s reader, err error) {
			if err = s.start(bufio.NewReader(bytes.NewReader(file))); err == nil {
				err = s.journals(func(string, []byte, io.Reader) error { return nil })
			}
			if err == nil {
				err = s.trials(func(result.Trial) error { return nil })
			}
			return s, err
		}
		whole, err := read(packed.Bytes())
		if err != nil {
			return
		}
		if share := whole.run.Shard.Share; !share.Has(share.Number-1) ||
			share.Len(whole.run.Planned) > whole.run.Planned {
			t.Fatalf("took the share %+v", share)
		}
		if _, err := read(packed.Bytes()[:packed.Len()-1-int(cut)]); err == nil {
			t.Fatalf("took it without its last %d bytes", 1+int(cut))
		}
	})
}
