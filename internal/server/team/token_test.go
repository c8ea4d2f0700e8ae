package team

import (
	"testing"

	"github.com/sandpit-project/sandpit/internal/state"
)

func TestATokenDoesNotOutlastItsMakersRight(t *testing.T) {
	for how, demote := range map[string]func(*DB) error{
		"removed": func(db *DB) error { return db.RemoveMember(Operator("shop"), "Mal") },
		"demoted": func(db *DB) error { return db.SetRole(Operator("shop"), "Mal", Reviewer) },
	} {
		need := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		db, err := Open(state.Dir(t.TempDir()))
		need(err)
		defer db.Close()
		need(db.AddTeam("shop", DefaultSettings()))
		maker, _, err := db.CreateToken(Operator("shop"), Caller{Name: "Mal", Role: Admin}, DefaultTokenLife)
		need(err)
		stays := map[string]bool{}
		for holder, wanted := range map[Caller]bool{
			{Name: "Ann", Role: Reviewer}: false, {Name: "deploy", Role: Admin, CI: true}: false,
			{Name: "nightly", Role: Developer, CI: true}: true,
		} {
			token, _, err := db.CreateToken(maker.Caller, holder, DefaultTokenLife)
			need(err)
			stays[token.ID] = wanted
		}
		need(demote(db))
		for id, wanted := range stays {
			if token, err := db.ValidToken(id); (err == nil) != wanted {
				t.Errorf("%s: %+v, %v", how, token, err)
			}
		}
	}
}
