package overview

import (
	"testing"

	"github.com/sandpit-project/sandpit/internal/model"
)

func TestCostIsNeverUnderstated(t *testing.T) {
	paid, unpriced := model.Call{Cost: new(1.25)}, model.Call{}
	for want, calls := range map[string][]model.Call{
		"-":          {{Cost: new(3.0), Rehearsed: true}, {Refused: "over the limit"}},
		"$2.50":      {paid, paid},
		"<$0.01":     {{Cost: new(0.001)}},
		"over $1.25": {paid, unpriced},
		"unknown":    {unpriced},
	} {
		var totals Totals
		for _, call := range calls {
			totals.addCall(call, nil)
		}
		if got := totals.CostText(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
