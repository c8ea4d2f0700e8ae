package gitconfig

import (
	"slices"
	"strings"
)

// Merge makes in the host's text the changes that a sandbox made to base, key by key. All else stays as it is
// written, credentials included. keepHost is asked about a key that both changed, with the values of each side.
func (s Source) Merge(base, host, sandbox string,
	keepHost func(key string, host, sandbox []string) bool) (string, error) {
	before, _ := Parse(base)
	real, err := Parse(host)
	if err != nil {
		return "", err
	}
	after, err := Parse(sandbox)
	if err != nil {
		return "", err
	}
	seen, changed := s.Inside(real), map[string]bool{}
	for _, e := range slices.Concat(before, after) {
		if _, decided := changed[e.Key()]; !decided {
			was, theirs, ours := before.All(e.Key()), seen.All(e.Key()), after.All(e.Key())
			changed[e.Key()] = !slices.Equal(was, ours) && !slices.Equal(theirs, ours) &&
				(slices.Equal(was, theirs) || !keepHost(e.Key(), theirs, ours))
		}
	}
	var out strings.Builder
	at, whole := 0, map[string]string{}
	for _, e := range real {
		shown, ok := s.inside(e)
		if !ok {
			continue
		}
		// A remote that was renamed keeps its credentials.
		whole[shown.Name+" "+shown.Value] = e.Value
		if changed[shown.Key()] && !slices.ContainsFunc(after, shown.same) {
			out.WriteString(strings.TrimRight(host[at:e.start], " \t"))
			at = e.end
		}
	}
	if out.WriteString(host[at:]); out.Len() > 0 && !strings.HasSuffix(out.String(), "\n") {
		out.WriteByte('\n')
	}
	var added Config
	for _, e := range after {
		if changed[e.Key()] && !slices.ContainsFunc(seen, e.same) {
			if value, known := whole[e.Name+" "+e.Value]; known {
				e.Value = value
			}
			added = append(added, e)
		}
	}
	return out.String() + added.String(), nil
}
