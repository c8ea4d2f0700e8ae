//go:build breach

package wall

import (
	"os"
	"slices"
	"strings"
)

const breachVariable = "SANDPIT_BREACH"

// Up is false for the walls that SANDPIT_BREACH lists. This build exists to prove that `verify` notices.
func Up(wall Wall) bool {
	return !slices.Contains(strings.Split(os.Getenv(breachVariable), ","), string(wall))
}

// BreachEnv is what init's environment needs to agree with Up.
func BreachEnv() []string { return []string{breachVariable + "=" + os.Getenv(breachVariable)} }
