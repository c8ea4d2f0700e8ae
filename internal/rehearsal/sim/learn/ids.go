package learn

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/draft"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
)

// learnIDs finds how new records get their ids.
func (l *learner) learnIDs() {
	var reused, skipped bool
	for _, name := range l.collectionNames() {
		for _, c := range l.creates(name) {
			id, _ := whole(jv.NewString(c.id))
			highest, ever := l.highest(c, name)
			reused, skipped = reused || id == highest+1 && highest < ever, skipped || id != highest+1
		}
	}
	for _, name := range l.collectionNames() {
		creates := l.creates(name)
		if len(creates) == 0 || all(creates, func(c *call) bool { return c.given.Has(l.Collections[name].IDField()) }) {
			continue
		}
		l.change(name, func(c *sim.Collection) {
			example := l.tables[name].version(creates[0].id,
				creates[0].episode, creates[0].at+1).record.Get(c.IDField())
			follows := all(creates, func(made *call) bool {
				highest, _ := l.highest(made, name)
				return made.id == fmt.Sprint(highest+1)
			})
			again := slices.ContainsFunc(creates, func(made *call) bool {
				highest, ever := l.highest(made, name)
				return highest < ever
			})
			if _, numbered := whole(example); !numbered {
				c.NewID, l.unpredictable[name] = cmp.Or(draft.IDFormat(example), c.NewID), true
			} else if example.Kind() == jv.Number && follows && (again || (reused || areBare(creates)) && !skipped) {
				c.NewID, c.LastID = "highest", 0
			} else {
				c.NewID = map[jv.Kind]string{jv.Number: "number"}[example.Kind()]
				l.learnCounter(name, c, creates)
			}
		})
	}
}

// areBare reports whether creates added nothing to their records but an id. Such a store is unlikely to keep a counter.
func areBare(creates []*call) bool {
	return all(creates, func(made *call) bool { return made.after.Len() == made.own().Len()+made.scope().Len()+1 })
}

func (l *learner) creates(name string) []*call {
	made := l.callsOf(func(c *call) bool { return c.tool.Create == name && c.id != "" })
	return made[:min(len(made), maxSamples)]
}

// highest returns the highest number among a collection's ids before a call, and the highest that there has been.
func (l *learner) highest(c *call, name string) (live, ever int64) {
	t := l.tables[name]
	for _, id := range slices.Concat(t.order, t.in(c.episode).added) {
		n, _ := strconv.ParseInt(id, 10, 64)
		if v := t.version(id, c.episode, c.at); !v.record.IsNull() {
			live, ever = max(live, n), max(ever, n)
		} else if v.at >= 0 {
			ever = max(ever, n)
		}
	}
	return live, ever
}

// gap is the numbers that were passed over before a create, and the changes that may have taken them.
type gap struct {
	missing int64
	taken   map[string]int64
}

// learnCounter finds where a counter starts, and the other changes that move it on.
func (l *learner) learnCounter(name string, c *sim.Collection, creates []*call) {
	var gaps []gap
	for i, made := range creates[1:] {
		if before := creates[i]; before.episode == made.episode {
			a, _ := whole(jv.NewString(before.id))
			b, _ := whole(jv.NewString(made.id))
			gaps = append(gaps, gap{b - a - 1, l.takenBetween(name, before.at, made.at)})
		}
	}
	c.IDsTakenBy = explainGaps(gaps)
	if unexplained := keep(gaps, func(g gap) bool { return g.missing != 0 }); len(unexplained) > 0 {
		if l.unpredictable[name] = true; len(unexplained)*4 > len(gaps) {
			c.IDsTakenBy = nil
		}
	}
	first := creates[0]
	c.LastID, _ = whole(jv.NewString(first.id))
	began := sort.Search(first.at, func(i int) bool { return l.calls[i].episode >= first.episode })
	taken := l.takenBetween(name, began-1, first.at)
	for _, entry := range c.IDsTakenBy {
		c.LastID -= taken[entry]
	}
	c.LastID = max(c.LastID-1, 0)
}

// takenBetween counts, for each possible entry of ids_taken_by, what the calls between two would take.
func (l *learner) takenBetween(name string, from, to int) map[string]int64 {
	taken := map[string]int64{}
	for _, c := range l.calls[from+1 : to] {
		if c.tool == nil || c.failed || c.id == "" || !c.tool.Writes() || c.tool.Collection() == name {
			continue
		}
		other := c.tool.Collection()
		before, after := c.before, l.stored(other, l.tables[other].version(c.id, c.episode, c.at+1).record)
		entries := []string{"new " + other}
		if !before.IsNull() {
			before = l.stored(other, before)
		}
		for _, member := range after.Members() {
			sent := naming.Among(naming.Keys(c.given), member.Key, member.Key+"id") != ""
			if sent || !c.tool.Remove.IsNull() && member.Value.Kind() == jv.Array {
				entries = append(entries, other+"."+member.Key, "new "+other+"."+member.Key)
			}
		}
		for _, entry := range entries {
			taken[entry] += sim.IDsTaken(entry, other, before, after)
		}
	}
	return taken
}

// maxEntries bounds the entries of which every set is tried.
const maxEntries = 12

// explainGaps picks the fewest entries that fill the most gaps exactly, and takes them off the gaps.
func explainGaps(gaps []gap) (entries []string) {
	totals := map[string]int64{}
	for _, g := range gaps {
		for entry, taken := range g.taken {
			if totals[entry] += taken; taken > g.missing {
				totals[entry] = math.MinInt32
			}
		}
	}
	possible := keep(slices.Sorted(maps.Keys(totals)), func(entry string) bool { return totals[entry] > 0 })
	slices.SortStableFunc(possible, func(a, b string) int { return cmp.Compare(totals[b], totals[a]) })
	possible = possible[:min(len(possible), maxEntries)]
	left := func(g gap, set uint) int64 {
		for i, entry := range possible {
			g.missing -= g.taken[entry] * int64(set>>i&1)
		}
		return g.missing
	}
	open, best, least := keep(gaps, func(g gap) bool { return g.missing != 0 }), uint(0), math.MaxInt
	for set := range uint(1) << len(possible) {
		cost := 0
		for i, entry := range possible {
			changed, onCreate := strings.CutPrefix(entry, "new ")
			at := slices.Index(possible, changed)
			// Giving a field its first value seldom counts unless changing it does.
			alone := at < 0 && totals[changed] < 0 || at >= 0 && set>>at&1 == 0
			switch {
			case set>>i&1 == 0:
			case onCreate && strings.Contains(entry, ".") && alone:
				cost += 3
			default:
				cost++
			}
		}
		for _, g := range spread(open, maxSamples/4) {
			if left(g, set) != 0 {
				cost += 4
			}
		}
		if cost < least {
			best, least = set, cost
		}
	}
	for i := range gaps {
		gaps[i].missing = left(gaps[i], best)
	}
	for i, entry := range possible {
		if best>>i&1 == 1 {
			entries = append(entries, entry)
		}
	}
	return entries
}
