package cluster

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAPodGivesUpWithoutItsClient(t *testing.T) {
	t.Setenv("JOB_COMPLETION_INDEX", "0")
	t.Setenv("HOME", t.TempDir())
	if err := Pod(t.TempDir()).Run(t.Context(), time.Millisecond, "", io.Discard); err == nil || !strings.Contains(err.Error(), "hasn't been heard from") {
		t.Errorf("got %v", err)
	}
	released := Pod(t.TempDir())
	if err := released.Release(); err != nil || released.Run(t.Context(), time.Millisecond, "", io.Discard) != nil {
		t.Errorf("a pod that was released fails: %v", err)
	}
}

func tarOf(t testing.TB, headers ...tar.Header) []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, header := range headers {
		if err := archive.WriteHeader(&header); err != nil {
			t.Fatal(err)
		}
	}
	archive.Close()
	return out.Bytes()
}

func zip(plain []byte) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	_, _ = zipped.Write(plain)
	zipped.Close()
	return out.Bytes()
}

// Bundle leaves nothing beside its folder, and nothing at all if it is refused.
func FuzzBundle(f *testing.F) {
	link := tar.Header{Name: "files/up", Typeflag: tar.TypeSymlink, Linkname: "../.."}
	f.Add(tarOf(f, tar.Header{Name: "files/a/b"}, link))
	f.Add(tarOf(f, link, tar.Header{Name: "files/up/outside"}))
	f.Fuzz(func(t *testing.T, bundle []byte) {
		pod := Pod(t.TempDir())
		want := []string{pod.path(luggageDir), pod.path(visitedFile)}
		err := pod.Receive(bytes.NewReader(zip(bundle)))
		if err != nil {
			want = nil
		}
		if got, _ := filepath.Glob(pod.path("*")); !slices.Equal(got, want) {
			t.Errorf("it left %q, and said %v", got, err)
		}
	})
}

func TestBundleArrivesWholeAndInItsFolder(t *testing.T) {
	pack := func(headers ...tar.Header) []byte { return zip(tarOf(t, headers...)) }
	good := pack(tar.Header{Name: "files/a/b"})
	for _, c := range []struct {
		bundle []byte
		want   string
	}{
		{good, ""},
		{good[:len(good)-3], "unexpected EOF"},
		{pack(tar.Header{Name: "../outside"}), "escapes"},
		{pack(tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: t.TempDir()}, tar.Header{Name: "link/a/outside"}), "escapes"},
	} {
		pod := Pod(t.TempDir())
		err := pod.Receive(bytes.NewReader(c.bundle))
		if arrived := c.want == ""; pod.has(luggageDir) != arrived || (err == nil) != arrived || !arrived && !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
