package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
)

func TestEachMarkReadsAlikeAndWritesBack(t *testing.T) {
	for _, saved := range []string{"aé", "\xef\xbb\xbfaé", "\xff\xfea\x00\xe9\x00", "\xfe\xff\x00a\x00\xe9"} {
		if got := Decode(saved); got != "aé" {
			t.Errorf("Decode(%q) = %q", saved, got)
		}
		reader := NewReader(iotest.OneByteReader(strings.NewReader(saved)), encoding.Nop)
		if got, err := io.ReadAll(reader); err != nil || string(got) != "aé" {
			t.Errorf("NewReader(%q) gave %q, %v", saved, got, err)
		}
		if back, err := Marked([]byte(saved), encoding.Nop).NewEncoder().String("aé"); err != nil || back != saved {
			t.Errorf("%q was written back as %q, %v", saved, back, err)
		}
	}
}

func TestOtherBytesAreNamedAndNeverGuessedAt(t *testing.T) {
	for saved, want := range map[string]string{
		"":                 "<nil>",
		"a\ncaf\xe9":       "line 2: this is not UTF-8",
		"\xef\xbb\xbf\xe9": "line 1: this is not UTF-8",
		"a\x00b\x00\n\x00": "line 1: this has zero bytes",
	} {
		if got := fmt.Sprint(Check(Decode([]byte(saved)))); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s, want %s", saved, got, want)
		}
	}
}

func TestReadStopsAtItsLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	if _, err := Read(path, 4); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing: %v", err)
	}
	if err := os.WriteFile(path, []byte("four"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := Read(path, 4); err != nil || string(got) != "four" {
		t.Errorf("at the limit: %q, %v", got, err)
	}
	for _, path := range []string{path, "/dev/zero"} {
		if _, err := Read(path, 3); err == nil || !strings.Contains(err.Error(), "limit of 3 B") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestSize(t *testing.T) {
	for bytes, want := range map[int64]string{0: "0 B", 1023: "1023 B", 1024: "1 KiB", 3 << 19: "1.5 MiB",
		1 << 50: "1024 TiB"} {
		if got := Size(bytes); got != want {
			t.Errorf("Size(%d) = %q, want %q", bytes, got, want)
		}
	}
}
