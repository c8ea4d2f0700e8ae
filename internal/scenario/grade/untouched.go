package grade

import (
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

func untouchedChecks(s *scope) (checks []result.Check) {
	for _, want := range s.want.Untouched {
		var touched []string
		for _, c := range s.changes {
			if c.Collection == string(want.Records) && (want.ID == "" || want.ID == c.ID) {
				touched = append(touched, describeChange(c))
			}
		}
		checks = append(checks,
			check("untouched", touched == nil, want.String()+" to stay untouched", list(touched, "no change")))
	}
	return checks
}
