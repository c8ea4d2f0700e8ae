package grade

import (
	"fmt"
	"time"

	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

func limitChecks(s *scope) (checks []result.Check) {
	want := s.want
	if want.Cost > 0 {
		cost := check("cost", s.Cost <= float64(want.Cost), fmt.Sprintf("at most $%g", want.Cost),
			fmt.Sprintf("$%.4f", s.Cost))
		if s.Unpriced > 0 && cost.Status == result.Pass {
			cost = ungraded(cost.Name, cost.Expected,
				"a model's price is unknown; give it under models.prices in the policy")
		}
		checks = append(checks, cost)
	}
	if want.Tokens > 0 {
		tokens := check("tokens", s.Tokens <= int64(want.Tokens), "at most "+termtext.Count(int(want.Tokens), "token"),
			fmt.Sprint(s.Tokens))
		if s.Uncounted > 0 && tokens.Status == result.Pass {
			tokens = ungraded(tokens.Name, tokens.Expected, "a model's answer didn't say how many it used")
		}
		checks = append(checks, tokens)
	}
	if want.Time > 0 {
		checks = append(checks, check("time", s.Time <= time.Duration(want.Time), "at most "+want.Time.String(),
			s.Time.Round(time.Millisecond).String()))
	}
	if want.Turns > 0 {
		checks = append(checks, check("turns", s.ownTurns <= int(want.Turns),
			"at most "+termtext.Count(int(want.Turns), "turn"), fmt.Sprint(s.ownTurns)))
	}
	return checks
}
