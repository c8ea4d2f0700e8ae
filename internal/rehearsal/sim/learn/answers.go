package learn

import (
	"maps"
	"net/http"
	"slices"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
)

// Limits on the answers that are kept as they were recorded.
const maxAnswers, maxAnswerSize = 50, 64 << 10

// keepAnswers gives the reads that the simulator can't work out their recorded answers, for as long as those are
// known to hold.
func (l *learner) keepAnswers(loud []*call) {
	groups, order := map[string][]*call{}, []string(nil)
	wanted := keep(loud, func(c *call) bool {
		return c.tool != nil && isRead(c.tool) && !l.fixed[c.tool.Name]
	})
	for _, c := range wanted {
		key := c.Tool + c.Args.String()
		if groups[key] == nil {
			order = append(order, key)
		}
		groups[key] = append(groups[key], c)
	}
	for _, key := range order {
		calls := groups[key]
		first, tool := calls[0], calls[0].tool
		same := keep(calls, func(c *call) bool { return c.status == first.status && jv.Equal(c.answer, first.answer) })
		answer := sim.Answer{Body: data(first.answer)}
		if len(same) == len(calls) {
			answer.Despite = l.harmless(calls)
		}
		if first.Args.Len() > 0 {
			answer.Args = data(first.Args)
		}
		if first.http == nil && first.failed {
			answer.Status = sim.Status(max(first.status, http.StatusBadRequest))
		} else if first.status != http.StatusOK || first.failed {
			answer.Status = sim.Status(first.status)
		}
		earlier := l.callsOf(func(c *call) bool {
			return c.episode == first.episode && c.at < first.at && !c.failed && !isRead(c.tool)
		})
		// The answer must be that of the start, and so can't come after a write which may have caused it.
		aside := func(c *call) bool {
			name := c.tool.Collection()
			return slices.Contains(answer.Despite, name) &&
				c.tool.Delete == "" && (c.tool.Create != "" || name != tool.Collection())
		}
		known := slices.ContainsFunc(tool.Answers, func(a sim.Answer) bool {
			return jv.Equal(a.Args.Value, answer.Args.Value)
		})
		if all(earlier, aside) && !known &&
			len(tool.Answers) < maxAnswers && len(first.answer.Bytes()) <= maxAnswerSize {
			tool.Answers = append(slices.Clip(tool.Answers), answer)
		}
	}
}

// harmless lists the collections that were made and changed between calls which all had one answer. A record
// that wasn't found stays so whatever happens to others.
func (l *learner) harmless(calls []*call) (collections []string) {
	first, last := calls[0], calls[len(calls)-1]
	for _, name := range l.collectionNames() {
		writes := l.callsOf(func(c *call) bool {
			references := l.Collections[c.tool.Collection()].References
			updates := slices.ContainsFunc(slices.Collect(maps.Keys(c.tool.Updates)), func(field string) bool {
				return references[field].To == name
			})
			return (c.tool.Collection() == name || updates) && c.tool.Writes() && !c.failed
		})
		between := keep(writes, func(c *call) bool {
			return c.at > first.at && c.at < last.at && c.episode == last.episode
		})
		tried := all(writes, func(c *call) bool {
			return c.tool.Delete != "" || slices.ContainsFunc(between, func(other *call) bool {
				return other.tool.Create == c.tool.Create
			})
		})
		parent := slices.ContainsFunc(slices.Collect(maps.Values(l.Collections[first.tool.Collection()].References)),
			func(r sim.Reference) bool { return r.To == name })
		if len(between) > 0 && tried || first.status == http.StatusNotFound &&
			name != first.tool.Collection() && !parent && first.tool.Collection() != "" {
			collections = append(collections, name)
		}
	}
	return collections
}

// isRead goes by a tool's name where nothing else says.
func isRead(tool *sim.Tool) bool {
	words := naming.Words(tool.Name)
	return !tool.Writes() || tool.HTTP.Method == "" && tool.Collection() == "" && len(words) > 0 &&
		naming.Is(words[0], "get list search find read fetch lookup calculate describe")
}
