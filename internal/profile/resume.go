package profile

import (
	"regexp"
	"slices"
	"strings"
)

// Resumes reports whether the agent's command goes on with an earlier conversation. It also returns the starts of the
// ids that the command names: with none, that is taken to be the latest.
func (p Profile) Resumes(command []string) (ids []string, resumes bool) {
	words := []string{"--continue", "-c", "--resume", "-r", "--session"}
	if p.Command == "codex" { // its -c is for settings
		words = []string{"resume"}
	}
	at := slices.IndexFunc(command, func(word string) bool {
		flag, _, _ := strings.Cut(word, "=")
		return slices.Contains(words, flag)
	})
	if at < 0 {
		return nil, false
	}
	isID := regexp.MustCompile(`^(?:--\w+=)?([0-9a-f]{8})[0-9a-f-]*$`)
	for _, word := range command[at:] {
		if id := isID.FindStringSubmatch(word); id != nil {
			ids = append(ids, id[1])
		}
	}
	return ids, true
}
