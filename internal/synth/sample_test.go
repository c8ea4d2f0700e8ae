package synth

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestASampleLendsNoPeople(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"a.csv": "id,x\n1,xochi quibbler\n",
		"b.csv": "id,CUSTNAME,last_name,slug,phone_e164\n1,Xochi Quibbler,Quibbler,Quibbler,17805550142\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	collections, err := Load(dir, Options{Count: 20, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	names := map[string]bool{}
	for _, c := range collections {
		for record, err := range c.Records() {
			if text := strings.ToLower(record.Value.String()); err != nil || strings.Contains(text, "quibbler") || strings.Contains(text, "5550142") {
				t.Fatalf("got %s (%v)", text, err)
			}
			names[record.Value.Get("CUSTNAME").Text()] = true
		}
	}
	if len(names) < 15 {
		t.Errorf("20 records have only these names: %v", names)
	}
}
