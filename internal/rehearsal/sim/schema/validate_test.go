package schema_test

import (
	"fmt"
	"strings"
	"testing"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
)

func TestEachKeywordTakesOneValueAndRefusesAnother(t *testing.T) {
	for _, c := range []struct{ schema, fits, misfits, says string }{
		{`{"multipleOf":0.01}`, `19.99`, `19.995`, "multiple"},
		{`{"const":1000000000000000000001}`, `1000000000000000000001`, `1000000000000000000002`, "must be"},
		{`{"uniqueItems":true}`, `[1,"1"]`, `[{"a":1},{"a":1}]`, ""},
		{`{"prefixItems":[{"type":"string"}],"items":{"type":"integer"}}`, `["a",1]`, `["a","b"]`, "[1]"},
		{`{"minProperties":1,"maxProperties":1}`, `{"a":1}`, `{"a":1,"b":2}`, ""},
		{`{"patternProperties":{"^x":{"type":"integer"}},"additionalProperties":false}`, `{"x1":1}`, `{"y":1}`, "y"},
		{`{"dependentRequired":{"card":["cvc"]}}`, `{"cvc":1}`, `{"card":1}`, "cvc"},
		{`{"if":{"required":["a"]},"then":{"required":["b"]},"else":{"required":["c"]}}`, `{"c":1}`, `{"a":1}`, "b"},
		{`{"not":{"type":"string"}}`, `1`, `"a"`, ""},
		{`{"properties":{"a":{"items":{"properties":{"n":{"minimum":1}}}}}}`, `{}`, `{"a":[{"n":0}]}`, "a[0].n"},
		{`{"pattern":"^(?!x)","maxLength":1}`, `"é"`, `"ab"`, ""},
	} {
		parse := func(text string) jv.Value {
			value, err := jv.ParseString(text)
			if err != nil {
				t.Fatal(err)
			}
			return value
		}
		s := new(schema.Library).Schema(parse(c.schema))
		if misfit := s.Validate(parse(c.fits)); misfit != nil {
			t.Errorf("%s refuses %s: %v", c.schema, c.fits, misfit)
		}
		if misfit := s.Validate(parse(c.misfits)); misfit == nil || !strings.Contains(fmt.Sprint(misfit), c.says) {
			t.Errorf("%s on %s: %v", c.schema, c.misfits, misfit)
		}
	}
}
