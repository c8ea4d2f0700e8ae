package files

import (
	"archive/tar"
	"bytes"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// An archive writes nothing beside its folder and no more than the limit, and a refused one leaves nothing.
func FuzzUnpack(f *testing.F) {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, header := range []tar.Header{
		{Name: "a/b"}, {Name: "a/up", Typeflag: tar.TypeSymlink, Linkname: ".."}, {Name: "a/up/c"}, {Name: "../outside"},
	} {
		if err := archive.WriteHeader(&header); err != nil {
			f.Fatal(err)
		}
		f.Add(packed.String())
	}
	f.Fuzz(func(t *testing.T, packed string) {
		const limit = 1 << 10
		top := t.TempDir()
		dir := filepath.Join(top, "in")
		refusal := unpack(dir, strings.NewReader(packed), limit, io.Discard)
		_ = filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
			if err != nil || path == top || path == dir {
				return nil //nolint:nilerr // a path may be too long to walk
			}
			if refusal != nil || !strings.HasPrefix(path, dir+"/") || info.Mode().IsRegular() && info.Size() > limit {
				t.Errorf("it left %s, of %d bytes, and said %v", path, info.Size(), refusal)
			}
			return nil
		})
	})
}
