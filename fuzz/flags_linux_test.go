package fuzz

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/sandpit-project/sandpit/internal/relay"
)

// A publication that is taken is made of digits, names ports that exist, and reads back the same.
func FuzzPublication(f *testing.F) {
	seed(f, "3000", "8080:3000", "0:80", "0", "65536", "+80", "1:2:3", "0.0.0.0:80")
	shape := regexp.MustCompile(`^(\d+:)?\d+$`)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := relay.ParsePublication(text)
		if err != nil {
			return
		}
		again, err := relay.ParsePublication(fmt.Sprintf("%d:%d", got.HostPort, got.Port))
		if err != nil || again != got || !shape.MatchString(text) || got.Port < 1 || max(got.Port, got.HostPort) > 65535 {
			t.Fatalf("%q is read as %+v, and that as %+v, %v", text, got, again, err)
		}
	})
}
