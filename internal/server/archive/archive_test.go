package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

func file(name string, size int64) tar.Header {
	return tar.Header{Name: name, Size: size, Mode: 0o4755}
}

func link(name, to string) tar.Header {
	return tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: to}
}

func tarred(headers ...tar.Header) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, h := range headers {
		_ = w.WriteHeader(&h)
		_, _ = w.Write(bytes.Repeat([]byte("x"), int(h.Size)))
	}
	w.Close()
	return out.Bytes()
}

func gzipped(plain []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(plain)
	w.Close()
	return out.Bytes()
}

func zipped(headers ...tar.Header) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, h := range headers {
		header := &zip.FileHeader{Name: h.Name, Method: zip.Deflate}
		header.SetMode(h.FileInfo().Mode())
		content, _ := w.CreateHeader(header)
		_, _ = content.Write([]byte(strings.Repeat("x", int(h.Size)) + h.Linkname))
	}
	w.Close()
	return out.Bytes()
}

var small = Limits{Bytes: 1000, Entries: 8}

func TestEachFormatUnpacksAlike(t *testing.T) {
	entries := []tar.Header{{Name: "./", Typeflag: tar.TypeDir}, file("./lib/tool", 1000), link("bin/tool", "../lib/tool")}
	for format, packed := range map[string][]byte{
		"tar": tarred(entries...), "tar.gz": gzipped(tarred(entries...)), "zip": zipped(entries...),
		"zip from Windows": zipped(file(`lib\tool`, 1000), entries[2]),
	} {
		dir := t.TempDir()
		if err := Unpack(bytes.NewReader(packed), dir, small); err != nil {
			t.Fatal(format, err)
		}
		top, _ := os.ReadDir(dir)
		if info, err := os.Stat(filepath.Join(dir, "bin", "tool")); err != nil || info.Size() != 1000 || info.Mode()&(fs.ModeSetuid|0o100) != 0o100 || len(top) != 2 {
			t.Errorf("%s: got %v, %v, and %v", format, info, err, top)
		}
	}
}

func TestBadArchivesAreRefusedByCause(t *testing.T) {
	refused := func(packed []byte, limits Limits, why string) {
		t.Helper()
		top := t.TempDir()
		dir := filepath.Join(top, "project")
		_ = os.Mkdir(dir, 0o700)
		err := Unpack(bytes.NewReader(packed), dir, limits)
		if beside, _ := os.ReadDir(top); err == nil || !strings.Contains(refusal.Of(err).Message, why) || len(beside) != 1 {
			t.Errorf("got %v and %v, want %s", err, beside, why)
		}
	}
	for _, c := range []struct {
		why     string
		entries []tar.Header
	}{
		{"lies outside", []tar.Header{file("../escaped", 1)}},
		{"lies outside", []tar.Header{file("/escaped", 1)}},
		{"may lead outside", []tar.Header{link("a", "..")}},
		{"may lead outside", []tar.Header{link("a/b", "../../c")}},
		{"may lead outside", []tar.Header{link("a", "/usr")}},
		{"may lead outside", []tar.Header{link("here", "."), link("up", "here/..")}},
		{"is a file or a link", []tar.Header{link("a", "."), link("a/b", "../c")}},
		{"comes twice", []tar.Header{link("a", "b"), file("a", 1)}},
		{"more than 1000", []tar.Header{file("a", 600), file("b", 401)}},
		{"8 entries", []tar.Header{file("1/2/3/4/5/6/7/8/9/a", 1)}},
		{"too long", []tar.Header{file(strings.Repeat("n", 300), 1)}},
		{"device, pipe or socket", []tar.Header{{Name: "a", Typeflag: tar.TypeFifo}}},
	} {
		refused(tarred(c.entries...), small, c.why)
		refused(zipped(c.entries...), small, c.why)
	}
	whole := gzipped(tarred(file("a", 900)))
	refused(whole[:len(whole)-4], small, "can't be read")
	refused(nil, small, "it is empty")
	refused(gzipped(make([]byte, 1<<20)), small, "more than")
	refused(tarred(tar.Header{Name: "a", Typeflag: tar.TypeLink, Linkname: "../b"}), small, "hard link")
	refused(tarred(file("a", 600), tar.Header{Name: "b", Typeflag: tar.TypeLink, Linkname: "a"}), small, "more than")
}
