package sim_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

func TestSeededAmountsCompareAsNumbers(t *testing.T) {
	const definition = "version: 1\nname: a\nseed: data\ntools:\n  find: {list: bills, filters: {min: 'amount >='}, " +
		"reply: 'found {count}'}\n"
	for _, c := range []struct {
		cells   string
		outcome sim.Outcome
		want    string
	}{
		{"1;9,5\n2;100,25\n3;1300,75\n", sim.OK, "found 2"},
		{"1;9,5\n2;100,25\n3;1,300.75\n", sim.OK, "found 2"},
		{"1;9,5\n2;100,25\n3;n/a\n", sim.OK, "found 1"},
		{"1;9,50 €\n2;1.300,75 €\n3;\n", sim.OK, "found 1"},
		{"1;9,5\n2;100,25\n3;ask Bo\n", sim.Broken, "ask Bo"},
	} {
		dir := t.TempDir()
		check(t, os.Mkdir(filepath.Join(dir, "data"), 0o755))
		check(t, os.WriteFile(filepath.Join(dir, sim.FileName), []byte(definition), 0o644))
		check(t, os.WriteFile(filepath.Join(dir, "data", "bills.csv"), []byte("id;amount\n"+c.cells), 0o644))
		simulator, err := sim.Load(dir)
		check(t, err)
		call(t, simulator.NewState(sim.Hooks{}), "find", `{"min":50}`, c.outcome, c.want)
	}
}
