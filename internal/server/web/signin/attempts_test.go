package signin

import (
	"fmt"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

func TestGuessesAreLimited(t *testing.T) {
	service := New(&team.DB{}) // a refusal comes before any look at the database
	try := func(person, from string, refused bool) func() {
		t.Helper()
		forgive, err := service.attempts.count(person, from)
		if refusal.OverQuota.Is(err) != refused {
			t.Fatalf("%s from %s: %v", person, from, err)
		}
		return forgive
	}
	for i := range attemptsForOne {
		try("shop/ann", fmt.Sprint("address ", i), false)
	}
	if _, err := service.SignIn(t.Context(), "Shop", "ANN", "", "a new address"); !refusal.OverQuota.Is(err) {
		t.Errorf("one more guess: %v", err)
	}
	for i := range attemptsFromOne {
		try("shop/right", "office", false)()
		try(fmt.Sprint("shop/", i), "office", false)
	}
	try("shop/bo", "office", true)
	try("shop/bo", "home", false)

	for _, tally := range service.attempts.tallies {
		tally.since = tally.since.Add(-attemptWindow)
	}
	service.attempts.swept = time.Time{}
	try("shop/ann", "office", false)
}
