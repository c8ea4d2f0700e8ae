package match

import (
	"fmt"
	"strings"
	"testing"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

func parse(t *testing.T, text string) jv.Value {
	value, err := jv.ParseString(text)
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		want, got string
		result    Result
	}{
		{`40`, `40.00`, Yes}, {`40`, `"40.0"`, Yes}, {`"1001"`, `1001`, Yes}, {`true`, `"true"`, Yes}, {`40`, `400`, No},
		{`"1.0"`, `"1"`, Maybe}, {`"a@x"`, `"A@X"`, Maybe}, {`null`, `null`, Yes}, {`null`, `[]`, No}, {`""`, `null`, No}, {`""`, `{}`, No},
		{`"a"`, `["a"]`, Yes}, {`"a"`, `["b","a"]`, Maybe}, {`"a"`, `[]`, No}, {`["a"]`, `["b","a"]`, Maybe}, {`["a","c"]`, `["a"]`, No},
		{`[]`, `[]`, Yes}, {`[]`, `["a"]`, No}, {`{"a":1}`, `{"a":1,"b":2}`, Yes}, {`{"a":1}`, `1`, No},
		{`{"$lt":5}`, `5`, No}, {`{"$lte":5}`, `5`, Yes}, {`{"$gt":5}`, `"10"`, Yes}, {`{"$gte":5,"$lt":6}`, `6`, No},
		{`{"$gt":9007199254740992}`, `9007199254740993`, Yes}, {`{"$gt":5}`, `"$6,000"`, Maybe}, {`{"$lt":5}`, `null`, No},
		{`{"$gt":5}`, `[1,9]`, Maybe}, {`{"$gt":5}`, `{"value":9}`, Maybe},
		{`{"$lt":"2026-11-16"}`, `"2026-11-16T00:30:00+01:00"`, Yes}, {`{"$lt":"2026-11-16"}`, `"soon"`, Maybe},
		{`{"$lte":"2026-11-16"}`, `"2026-11-16T10:00:00Z"`, Yes}, {`{"$gt":"2026-11-16"}`, `"2026-11-16T10:00:00Z"`, No},
		{`{"$gt":"2026-11-16T09:00:00Z"}`, `"2026-11-16T10:00:00Z"`, Yes},
		{`"*@x.example"`, `"a@x.example"`, Maybe}, {`"*@x.example"`, `"a@y.example"`, No}, {`"*"`, `"read"`, No},
		{`{"$ne":"a"}`, `"b"`, Yes}, {`{"$ne":1}`, `"1"`, No}, {`{"$ne":"a"}`, `null`, Maybe}, {`{"$ne":null}`, `null`, No},
		{`{"$ne":"a"}`, `["a","b"]`, Maybe}, {`{"$ne":"a"}`, `["a"]`, No},
		{`{"$in":["a",2]}`, `"2"`, Yes}, {`{"$in":["a"]}`, `"b"`, No}, {`{"$in":["a"]}`, `["a","b"]`, Maybe}, {`{"$in":[null]}`, `null`, Yes},
		{`{"$contains":"fund"}`, `"A REFUND"`, Yes}, {`{"$contains":"a"}`, `["b","a"]`, Yes}, {`{"$contains":"@x"}`, `["a@x"]`, Maybe},
		{`{"$contains":{"n":1}}`, `[{"n":1,"m":2}]`, Yes}, {`{"$contains":"a"}`, `null`, No},
		{`{"$matches":"^re_[0-9]+$"}`, `"re_1"`, Yes}, {`{"$matches":"@x$"}`, `["a@x","b@y"]`, Maybe}, {`{"$matches":".*"}`, `null`, No},
		{`{"$eq":{"$gt":5}}`, `{"$gt":5}`, Yes}, {`{"$eq":{"$gt":5}}`, `6`, No},
	} {
		if got := Compare(parse(t, c.want), parse(t, c.got)); got != c.result {
			t.Errorf("%s against %s: %d, want %d", c.want, c.got, got, c.result)
		}
	}
}

func TestValidatePointsToTheRealSpelling(t *testing.T) {
	for pattern, want := range map[string]string{
		`{"<=":5000}`: `did you mean "$lte"`, `{">":1}`: `"$gt"`, `{"≥":1}`: `"$gte"`, `{"!=":1}`: `"$ne"`, `{"$le":1}`: `"$lte"`,
		`{"$LTE":1}`: `"$lte"`, `{"$regex":"a"}`: `"$matches"`, `[{"a":{"==":1}}]`: `"$eq"`, `{"$gt":1,"lt":2}`: `"$lt"`,
		`{"$lt":"five"}`: "takes a number", `{"$in":"a"}`: "takes a list", `{"$in":[]}`: "takes a list",
		`{"$gt":9,"$lt":5}`: "no value is both", `{"$gt":5,"$lte":5}`: "no value is both",
		`{"$gte":5,"$lte":5}`: "<nil>",
		`{"$matches":"("}`:    "missing closing", `{"$contains":""}`: "takes a text",
		`{"lte":5}`: "<nil>", `{"$ref":"a"}`: "<nil>", `{"$eq":{"$set":1}}`: "<nil>", `{"$lt":"{limit}"}`: "<nil>",
	} {
		if err := Validate(parse(t, `{"amount":`+pattern+`}`)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", pattern, err, want)
		}
	}
}

// A value that holds no operator matches itself, and Mismatches agrees with Fields.
func FuzzCompare(f *testing.F) {
	f.Add(`{"a":{"$in":[1,[2]],"$lt":3}}`, `{"a":[1,{"b":null}]}`)
	f.Fuzz(func(t *testing.T, pattern, value string) {
		want, _ := jv.ParseString(pattern)
		got, _ := jv.ParseString(value)
		if !HasComparison(got) && Compare(got, got) != Yes {
			t.Errorf("%s isn't itself", got)
		}
		if Validate(want) == nil && (Fields(want, got) == Yes) != (Mismatches(want, got) == nil) {
			t.Errorf("%s against %s", want, got)
		}
	})
}
