package learn

import (
	"math"
	"slices"
	"time"
)

// learnWithResets tries whether the service started afresh for each conversation, never, or where an id came twice.
func learnWithResets(start Start, exchanges []exchange) (best *learner, _ []exchange, err error) {
	most := math.MinInt
	try := func(resets func(int) bool) {
		divided := withEpisodes(exchanges, resets)
		if err != nil || best != nil && slices.EqualFunc(divided, best.exchanges, func(a, b exchange) bool {
			return a.episode == b.episode
		}) {
			return
		}
		var l *learner
		var score Score
		if l, err = learn(start, divided); err == nil {
			score, err = l.scoreOn(divided, 0, func(int, outcome) {})
		}
		if worth := score.Right + score.Incomplete - score.Wrong; err == nil && worth > most {
			best, most = l, worth
		}
	}
	try(func(i int) bool { return exchanges[i].boundary })
	try(func(int) bool { return false })
	if err != nil {
		return nil, nil, err
	}
	if pauses := best.restarts(); len(pauses) > 0 {
		marked := best.exchanges
		try(func(i int) bool { return pauses[i] || marked[i].episode != marked[i-1].episode })
	}
	return best, best.exchanges, err
}

// restarts finds the longest pause before each create that gave out the id of a record which was still there.
func (l *learner) restarts() map[int]bool {
	pauses, since := map[int]bool{}, 0
	calls := l.callsOf(func(c *call) bool {
		return c.tool.Create != "" && !c.before.IsNull() && c.tool.Idempotency == ""
	})
	for _, c := range calls {
		versions := keep(l.tables[c.tool.Create].in(c.episode).versions[c.id], func(v version) bool {
			return v.at < c.at
		})
		if len(versions) == 0 || versions[len(versions)-1].at < since {
			continue
		}
		pause := func(i int) time.Duration { return l.calls[i].time.Sub(l.calls[i-1].time) }
		since = c.at
		for i := c.at; i > versions[len(versions)-1].at; i-- {
			if pause(i) > pause(since) {
				since = i
			}
		}
		pauses[since] = true
	}
	return pauses
}
