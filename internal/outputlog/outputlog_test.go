package outputlog

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestALogKeepsItsEndAndAReaderSaysWhatItMissed(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "output.log")
	w, err := Append(path, 2)
	check(err)
	defer w.Close()
	open := func() (*Reader, *strings.Builder) {
		out := new(strings.Builder)
		r, err := Open(path, func() { out.WriteString("…") })
		check(err)
		t.Cleanup(func() { r.Close() })
		return r, out
	}
	follower, followed := open()
	sleeper, slept := open()
	for i, letter := range "abcdefghi" {
		_, err := w.Write([]byte{byte(letter)})
		check(err)
		check(follower.CopyTo(followed))
		if want, asked := map[int]string{3: "abcd", 8: "…ghi"}[i]; asked {
			r, out := open()
			if check(r.CopyTo(out)); out.String() != want {
				t.Errorf("a new reader got %q, want %q", out, want)
			}
		}
	}
	check(sleeper.CopyTo(slept))
	files, _ := os.ReadDir(filepath.Dir(path))
	if followed.String() != "abcdefghi" || slept.String() != "ab…ghi" || len(files) != 2 {
		t.Errorf("%q and %q, from %v", followed, slept, files)
	}
}
