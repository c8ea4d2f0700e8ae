package sandbox

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const maxNameLength = 64

// CheckName accepts what can name a sandbox or a snapshot.
func CheckName(name string) error {
	allowed := func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("-_.", r)
	}
	if name == "" || len(name) > maxNameLength || strings.ContainsAny(name[:1], "-.") ||
		strings.ContainsFunc(name, func(r rune) bool { return !allowed(r) }) {
		return fmt.Errorf(
			"%q can't be a name; use up to %d letters, digits, dots, dashes and underscores, and start with a letter or digit", name, maxNameLength)
	}
	return nil
}

func makeName(attempt int) string {
	pick := func(words string) string {
		list := strings.Fields(words)
		return list[rand.IntN(len(list))]
	}
	name := pick(
		"amber bold brisk calm clear cool dry fair fine keen light mild neat pale plain quiet red soft still warm") +
		"-" +
		pick(
			"bay beach cove crab delta dune gull heron isle kelp otter pebble reef seal shell shoal shore tern tide wave")
	if attempt > 1 {
		name += fmt.Sprint("-", rand.IntN(100*attempt*attempt))
	}
	return name
}
