package names

import (
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/lazy"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/scenario"
)

// maxSeedRead bounds what is read of a database's seed. A dump makes its tables before it fills them.
const maxSeedRead = 4 << 20

var (
	createTable = lazy.Regexp(`(?is)\bcreate\s+(?:unlogged\s+)?table\s+(?:if\s+not\s+exists\s+)?([\w."]+)([^;]*)`)
	columnStart = lazy.Regexp(`[(,]\s*("[^"]+"|[A-Za-z_]\w*)`)
)

// tablesIn returns the tables that a seed makes, with their columns. A seed that it can't read has none.
func (c *Checker) tablesIn(seed policy.Path) map[string][]string {
	return c.tables.get(seed, func() map[string][]string {
		file, err := os.Open(string(seed))
		if err != nil {
			return nil
		}
		defer file.Close()
		text, _ := io.ReadAll(io.LimitReader(file, maxSeedRead)) // starting the database says what is wrong with it
		tables := map[string][]string{}
		for _, table := range createTable().FindAllStringSubmatch(string(text), -1) {
			name := strings.TrimPrefix(folded(table[1]), "public.")
			tables[name] = []string{}
			for _, column := range columnStart().FindAllStringSubmatch(table[2], -1) {
				tables[name] = append(tables[name], folded(column[1]))
			}
		}
		return tables
	})
}

// folded is a name as PostgreSQL takes it.
func folded(name string) string {
	if strings.Contains(name, `"`) {
		return strings.ReplaceAll(name, `"`, "")
	}
	return strings.ToLower(name)
}

// Tables names those that the seeds of a policy's databases make, as DATABASE.TABLE.
func (c *Checker) Tables(p policy.Policy) (names []string) {
	for _, rule := range scenario.RulesOf(p) {
		if rule.Postgres == "" && !rule.Program.ShowsState() {
			continue
		}
		tables := slices.Collect(maps.Keys(c.tablesIn(rule.Postgres)))
		if tables == nil {
			tables = []string{"any_table"}
		}
		for _, table := range tables {
			names = append(names, rule.Service()+"."+table)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// table refuses only a near miss, since the agent or a migration may make tables and columns of its own.
func (k *check) table(database, name string) *shape {
	rules := scenario.RulesOf(k.policy)
	rule := rules[slices.IndexFunc(rules, func(rule policy.Rule) bool { return rule.Service() == database })]
	if rule.Program != nil && !rule.Program.ShowsState() {
		k.fail("the service %s shows no records; give it a `state` command", database)
	}
	tables := k.tablesIn(rule.Postgres)
	if columns, known := tables[name]; known {
		return &shape{names: columns, open: true}
	}
	// A change of the schema is a record of the collection "tables".
	other := misspelling(name, slices.Sorted(maps.Keys(tables)))
	if other != "" && !scenario.Ref(name).IsPattern() && name != "tables" {
		k.fail("%s has no table %q; did you mean %q?", database, name, other)
	}
	return nil
}
