package names

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/match"
)

// misspelling returns the known name that another is a letter or two from, or "". A known one is from none.
func misspelling(name string, known []string) string { return firstAlike(name, known, grade.Misspelt) }

// near also takes order_id for id.
func near(name string, known []string) string {
	return cmp.Or(misspelling(name, known), firstAlike(name, known, grade.Alike))
}

func firstAlike(name string, known []string, alike func(a, b string) bool) string {
	at := slices.IndexFunc(known, func(other string) bool { return alike(name, other) })
	if at < 0 || slices.Contains(known, name) {
		return ""
	}
	return known[at]
}

// suggest ends an error about an unknown name.
func suggest(name string, known []string) string {
	const most = 30
	advice, other := config.Suggest(name, known), near(name, known)
	switch {
	case len(known) == 0:
		return "it has none"
	case !strings.HasPrefix(advice, "use one of"):
		return advice
	case other != "":
		return fmt.Sprintf("did you mean %q?", other)
	case len(known) > most:
		return config.Suggest(name, known[:most]) + ", …"
	}
	return advice
}

var placeholders = sync.OnceValue(
	func() *regexp.Regexp { return regexp.MustCompile(`\{([\pL_][\pL\d_-]*)(\.[\pL\d_.-]+)?\}`) })

// variables finds a slip in the name of one of the matrix's, which would be left as it stands.
func (k *check) variables(text string) {
	matrix := k.scenario.Matrix
	for _, found := range placeholders().FindAllStringSubmatch(text, -1) {
		placeholder, name := found[0], found[1]
		unfilled := func(value sim.Data) bool {
			return scenario.Variables{name: value.Value}.FillText(placeholder) == placeholder
		}
		if slices.ContainsFunc(matrix[name], unfilled) {
			k.fail("%s: a value of %s in the matrix has no such field", placeholder, name)
		} else if other := near(name, slices.Sorted(maps.Keys(matrix))); other != "" {
			k.fail("%s: the matrix has no such variable; did you mean %q?", placeholder, other)
		}
	}
}

// unfilled finds a value that is nothing but the name of a variable which the scenario lacks.
func (k *check) unfilled(subject string, want jv.Value) {
	found := placeholders().FindStringSubmatch(want.Text())
	if found != nil && found[0] == want.Text() && k.scenario.Matrix[found[1]] == nil {
		k.fail("%s: no matrix has the variable %s; add it, or to mean this very text write {%s: %s}", subject, found[0],
			match.Eq, want)
	}
}
