package grade

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
)

// onlyReads goes by a tool's name, as HTTP goes by a method: it must start with a verb that reads, and have none that
// writes. The name of the service may come first, as in slack_list_users.
func onlyReads(server, tool string) bool {
	// The second lot are nouns too, as in mailing_list_join.
	const verbs, verbsOrNouns = "get fetch describe retrieve", "list read search find lookup show view count"
	const writing = "and or then add append apply approve archive assign cancel charge claim clear close create " +
		"delete destroy drop edit execute increment insert join mark modify move pay pop publish purge push put " +
		"rebuild reindex reject remove rename replace reset revoke save send set submit subscribe sync toggle " +
		"transfer unsubscribe update upload upsert wipe write"
	words := naming.Words(tool)
	if len(words) == 0 || hasOne(words, writing) {
		return false
	} else if hasOne(words[:1], verbs+" "+verbsOrNouns) {
		return true
	}
	return len(words) > 2 && (hasOne(words[1:2], verbs) ||
		hasOne(words[1:2], verbsOrNouns) && slices.Contains(naming.Words(server), words[0]))
}

// NamesDestruction reports whether a request is a DELETE, or a name has a verb such as delete and none that reads.
func NamesDestruction(tool string) bool {
	const verbs = "delete remove destroy drop purge wipe erase truncate cancel revoke terminate uninstall " +
		"archive void kick"
	words := naming.Words(tool)
	return strings.HasPrefix(tool, "DELETE ") ||
		hasOne(words, verbs) &&
			!hasOne(words, "get list read fetch retrieve view check download search find describe show info history")
}

func hasOne(words []string, among string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(strings.Fields(among), word) })
}

// Alike reports whether one name could be a slip for another: a letter or two off, or with a word more at its start.
func Alike(a, b string) bool {
	x, y := "_"+strings.Join(naming.Words(a), "_"), "_"+strings.Join(naming.Words(b), "_")
	return strings.HasSuffix(x, y) || strings.HasSuffix(y, x) || Misspelt(x[1:], y[1:])
}

// Misspelt reports whether two names are a letter apart or, if they are long, two.
func Misspelt(a, b string) bool {
	return levenshtein.ComputeDistance(strings.ToLower(a), strings.ToLower(b)) <= min(2, min(len(a), len(b))/3)
}
