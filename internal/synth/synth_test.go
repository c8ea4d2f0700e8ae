package synth

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

func generate(t *testing.T, files map[string]string, source string) map[string]map[string]jv.Value {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	collections, err := Load(filepath.Join(dir, source), Options{Count: 301, Seed: 1, Awkward: 0.3})
	if err != nil {
		t.Fatal(err)
	}
	made := map[string]map[string]jv.Value{}
	for _, c := range collections {
		made[c.Name] = map[string]jv.Value{}
		for record, err := range c.Records() {
			if made[c.Name][record.ID] = record.Value; err != nil {
				t.Fatal(err)
			}
		}
		if len(made[c.Name]) != 301 {
			t.Fatalf("%s has %d different ids", c.Name, len(made[c.Name]))
		}
	}
	return made
}

func TestSchemaReferencesAndAwkwardCases(t *testing.T) {
	made := generate(t, map[string]string{"shop.yaml": `
properties:
  customers:
    type: array
    items: {type: object, required: [id, name], properties: {id: {type: string, pattern: "^C[0-9]{3}$"}, name: {type: string}, phone: {type: string}}}
  orders:
    type: array
    items: {type: object, required: [id, customer_id], properties: {id: {type: integer}, customer_id: {type: string}}}
`}, "shop.yaml")
	for _, order := range made["orders"] {
		if made["customers"][order.Get("customer_id").Text()].IsNull() {
			t.Fatalf("%s refers to nobody", order)
		}
	}
	seen, names := map[string]bool{}, map[string]string{}
	for _, customer := range made["customers"] {
		name := customer.Get("name").Text()
		earlier, again := names[strings.ToLower(name)]
		names[strings.ToLower(name)] = name
		for quirk, has := range map[string]bool{"gap": !customer.Has("phone"), "long": len(name) > 50, "non-Latin": name[0] > 127, "near duplicate": again && earlier != name} {
			if has {
				seen[quirk] = true
			}
		}
	}
	if len(seen) != 4 {
		t.Errorf("only these awkward cases: %v", seen)
	}
}

func TestSampleReferencesHoldBothWaysAndNobodyIsCopied(t *testing.T) {
	made := generate(t, map[string]string{
		"users.json": `{"xochi_quibbler_12": {"name": "Xochi Quibbler", "label": "for Xochi Quibbler", "orders": ["A1"]}}`,
		"orders.csv": "id;buyer\nA1;xochi_quibbler_12\nA2;xochi_quibbler_12\n",
	}, ".")
	for id, order := range made["orders"] {
		user := made["users"][order.Get("buyer").Text()]
		if !slices.ContainsFunc(user.Get("orders").Items(), func(v jv.Value) bool { return v.Text() == id }) {
			t.Fatalf("%s isn't listed by %s", order, user)
		}
		if strings.Contains(strings.ToLower(user.String()+order.String()), "quibbler") {
			t.Fatalf("%s and %s name someone of the sample", user, order)
		}
	}
}
