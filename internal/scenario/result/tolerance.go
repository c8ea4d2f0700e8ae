package result

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Tolerances say how much worse than in a baseline any one case may get. What is nil may get worse freely.
type Tolerances struct {
	// PassRate is a fall in percentage points. The others are rises, as shares of the baseline's mean.
	PassRate *Tolerance `json:"pass_rate,omitempty"`
	Calls    *Tolerance `json:"calls,omitempty"`
	Tokens   *Tolerance `json:"tokens,omitempty"`
	Cost     *Tolerance `json:"cost,omitempty"`
	Time     *Tolerance `json:"time,omitempty"`
}

// ByName holds each under its key.
func (t Tolerances) ByName() map[string]*Tolerance {
	return map[string]*Tolerance{
		"pass_rate": t.PassRate,
		"calls":     t.Calls,
		"tokens":    t.Tokens,
		"cost":      t.Cost,
		"time":      t.Time,
	}
}

// Tolerance is a share of 0 or more, spelled like 0.2 or 20%.
type Tolerance float64

// MarshalText implements encoding.TextMarshaler.
func (t Tolerance) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText refuses a bare number of 1 or more, which may have been meant as a percentage or a count.
func (t *Tolerance) UnmarshalText(text []byte) error {
	digits, percent := strings.CutSuffix(string(text), "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if err != nil || !(0 <= share && share < math.Inf(1)) || !percent && share >= 1 {
		return fmt.Errorf("want a percentage of 0 or more, such as 20%%, not %q", text)
	}
	if percent {
		share /= 100
	}
	*t = Tolerance(share)
	return nil
}

func (t Tolerance) String() string { return fmt.Sprintf("%.6g%%", 100*float64(t)) }
