package query

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

func parse(t *testing.T, text string) jv.Value {
	t.Helper()
	value, err := jv.ParseString(text)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// Whatever was written, an indexed selection is what a scan and a sort of every record would give.
func TestSelectionsEqualAScan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	record := func() jv.Value {
		return parse(t, fmt.Sprintf(`{"a":%d,"b":"%d","tags":[%d,%d]}`,
			random.IntN(3), random.IntN(40), random.IntN(4), random.IntN(4)))
	}
	var ids []string
	var all []Row
	records := map[string]jv.Value{}
	for i := range 900 {
		ids = append(ids, fmt.Sprint(i))
		records[ids[i]] = record()
		all = append(all, Row{i, ids[i], records[ids[i]]})
	}
	layer := NewLayer(NewIndex(ids, records))
	choices := []Condition{
		Is("a", jv.NewString("1")), Is("tags", jv.NewInt(2)), Is("b", jv.NewInt(7)), {[]string{"b"}, ">", jv.NewInt(9)},
	}
	for range 300 {
		i := random.IntN(len(all) + 200)
		if i >= len(all) {
			i, all = len(all), append(all, Row{Position: len(all), ID: fmt.Sprint(len(all))})
		}
		if all[i].Record = record(); random.IntN(3) == 0 {
			all[i].Record = jv.Value{}
		}
		var conditions []Condition
		for range random.IntN(3) {
			conditions = append(conditions, choices[random.IntN(len(choices))])
		}
		order := Order{ParseKeys([]string{"", "-b", "a,b desc"}[random.IntN(3)]), random.IntN(2) == 0}
		want := slices.DeleteFunc(slices.Clone(all), func(row Row) bool {
			meets, _ := Meets(row, conditions)
			return !meets || row.Record.IsNull()
		})
		slices.SortFunc(want, order.Compare)
		got, err := layer.Select(conditions, order, all[i])
		if err != nil || got.Len() != len(want) {
			t.Fatalf("%v %v: %d records, want %d; %v", conditions, order, got.Len(), len(want), err)
		}
		for at := 0; at < len(want); at += 1 + random.IntN(9) {
			if row := got.At(at); row.ID != want[at].ID ||
				!jv.Equal(row.Record, want[at].Record) || got.Before(row) != at {
				t.Fatalf("%v %v: at %d is %v, want %v", conditions, order, at, row, want[at])
			}
		}
		layer.Put(all[i].ID, all[i].Record)
	}
}

func TestFiltersCompareByMeaning(t *testing.T) {
	row := Row{
		Record: parse(t,
			`{"at":"Mon, 02 Mar 2026 09:30:00 +0000","unix":1772443800,"tags":[{"n":"a"},{"n":"b"}],"none":[]}`),
	}
	for _, c := range []struct {
		field, value string
		want         bool
	}{
		{"at >=", "2026-03-02T10:00:00+01:00", true}, {"at >", "2026-03-02T10:00:00Z", false},
		{"at", "2026-03-02", true}, {"at <=", "2026-03-02", true}, {"at <", "2026-03-02", false},
		{"unix >", "2026-03-01", true}, {"unix <", "1772443800", false},
		{"tags.n", "b,c", true}, {"tags.n has_all", "b,c", false}, {"tags.n has_all", "b, a", true},
		{"none,tags.n", "a", true}, {"* contains", "MAR", true}, {"* contains", "tags", false},
	} {
		conditions, _ := Filter{Field: c.field, Split: ","}.Conditions(jv.NewString(c.value))
		if got, err := Meets(row, conditions); got != c.want || err != nil {
			t.Errorf("%s %s: %t, %v", c.field, c.value, got, err)
		}
	}
}
