package fuzz

import (
	"encoding/binary"
	"hash/crc32"
	"reflect"
	"slices"
	"testing"

	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/stamp"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

func settingsOf(c gitconfig.Config) (settings [][4]string) {
	for _, e := range c {
		settings = append(settings, [4]string{e.Section, e.Subsection, e.Name, e.Value})
	}
	return settings
}

// Git's settings are written so that they read back the same. Otherwise a value could smuggle in a key.
func FuzzGitSettings(f *testing.F) {
	f.Add("\ufeff[Core]\r\n\tbare\r\n\tName = \" a;b \" c # note\r\n")
	f.Add("[remote \"a\\\"b\"] url = x\\\n y\\n[core]\\t\\b\n[a.B]\nc=\"\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		c, _ := gitconfig.Parse(text)
		again, err := gitconfig.Parse(c.String())
		if err != nil || !slices.Equal(settingsOf(again), settingsOf(c)) {
			t.Fatalf("%q became %q: %v", settingsOf(c), settingsOf(again), err)
		}
	})
}

// An index of stamps is refused, or is written back with the same entries. The checksum is made to fit.
func FuzzStamps(f *testing.F) {
	entries := []stamp.Entry{{Name: "a", Kind: tree.File, Size: 3}, {Name: "d", Kind: tree.Dir}}
	f.Add(stamp.Index{".": {Entries: entries}, "d": {}}.Append(nil)[8:])
	f.Fuzz(func(t *testing.T, body []byte) {
		header := binary.LittleEndian.AppendUint32(nil, uint32(len(body)))
		header = binary.LittleEndian.AppendUint32(header, crc32.ChecksumIEEE(body))
		index, _, err := stamp.Read(append(header, body...))
		if err != nil {
			return
		}
		again, rest, err := stamp.Read(index.Append(nil))
		if err != nil || len(rest) > 0 || !reflect.DeepEqual(again, index) {
			t.Fatalf("%v became %v: %v", index, again, err)
		}
	})
}
