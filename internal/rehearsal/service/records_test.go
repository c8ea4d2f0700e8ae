package service

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestChangesBetweenTwoStates(t *testing.T) {
	before, err := parseRecords(
		[]byte("\ufeff" + `{"keys": {"a": "1", "b": null}, "users": [{"id": 7, "n": 1}], "x": {"k": 1}}`))
	after, failure := parseRecords(
		[]byte(`{"keys": {"a": "2", "b": null, "c": [1]}, "users": {"7": {"id": 7, "n": 1}}}`))
	if err != nil || failure != nil {
		t.Fatal(err, failure)
	}
	path := filepath.Join(t.TempDir(), "saved")
	if err := (saved{Changes: before.changesTo(after)}).write(path); err != nil {
		t.Fatal(err)
	}
	changes, err := Changes(path, true)
	var got string
	for _, c := range changes {
		got += fmt.Sprintf("%s %s %s %s; ", c.Kind, c.Collection, c.ID, c.After)
	}
	const want = `changed keys a {"value":"2"}; added keys c {"value":[1]}; removed x k null; `
	if got != want || err != nil {
		t.Errorf("got %s %v", got, err)
	}
	if _, err := Changes(path, false); err == nil {
		t.Error("changes that were read before the end pass for all of them")
	}
}

func TestAStateThatCouldHideAChangeIsRefused(t *testing.T) {
	for text, problem := range map[string]string{
		``:                                "must print JSON",
		`Connected {}`:                    "must print JSON",
		`[]`:                              "object of collections",
		`{"a": null}`:                     "a collection is",
		`{"a": [{"name": "x"}]}`:          "record 1 has no `id`",
		`{"a": [{"id": 1}, {"id": "1"}]}`: "two records",
		`{"a.b": []}`:                     "dots",
	} {
		if _, err := parseRecords([]byte(text)); err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestTheStoredFormatOpens(t *testing.T) {
	changes, err := Changes(testenv.Repo(t, "e2e/testdata/formats/0.2/service/cache.changes.json"), false)
	if err != nil || len(changes) != 1 || changes[0].After.Get("value").Text() != "gold" {
		t.Errorf("%+v: %v", changes, err)
	}
}

func FuzzParseRecords(f *testing.F) {
	f.Add([]byte(`{"keys": {"a": "1"}, "users": [{"id": 7}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		found, err := parseRecords(text)
		if err != nil {
			return
		}
		count := 0
		for _, collection := range found {
			count += len(collection)
		}
		if found.changesTo(found) != nil || len(found.changesTo(nil)) != count {
			t.Errorf("%q", text)
		}
	})
}
