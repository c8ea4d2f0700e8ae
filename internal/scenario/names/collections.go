package names

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/mail"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// recordsRead bounds those of one collection that are looked at for the names of its fields.
const recordsRead = 5000

type collectionKey struct {
	simulator *sim.Simulator
	name      string
}

// collection checks a reference to one, or to a table or the mail, and returns its fields if it is to just one.
func (k *check) collection(ref scenario.Ref) *shape {
	owner, name := ref.Split()
	simulator := k.simulators[owner]
	switch {
	case k.isVariable(string(ref)):
		k.variables(string(ref))
	case simulator != nil && slices.Contains(simulator.CollectionNames(), name):
		return k.withOverlay(ref, k.fieldsOf(simulator, name))
	case simulator != nil:
		if !slices.ContainsFunc(simulator.CollectionNames(), scenario.Ref(name).Matches) {
			k.fail("%s has no collection %q; %s", owner, name, suggest(name, simulator.CollectionNames()))
		}
	case owner == policy.MailService && k.hasMail():
		if !scenario.Ref(name).Matches(mail.Collection) {
			k.fail("%s has no collection %q; did you mean %q?", owner, name, mail.Collection)
		}
		return mailShape()
	case slices.Contains(scenario.ServicesOf(k.policy), owner):
		return k.table(owner, name)
	default:
		k.noSimulator(ref)
	}
	return nil
}

// withOverlay adds the fields that the scenario's own records bring.
func (k *check) withOverlay(ref scenario.Ref, fields *shape) *shape {
	s := *fields
	for _, record := range k.scenario.Records[ref] {
		for _, m := range record.Members() {
			s.names = append(slices.Clip(s.names), m.Key)
		}
	}
	return &s
}

// fieldsOf gathers a collection's fields from its seed, from the tools that write to it, and from the rules.
func (c *Checker) fieldsOf(simulator *sim.Simulator, collection string) *shape {
	return c.fields.get(collectionKey{simulator, collection}, func() *shape {
		s := &shape{names: []string{cmp.Or(simulator.Collections[collection].ID, "id")}}
		s.sample, s.open = sampleOf(simulator, collection)
		var byRules []string
		for _, tool := range simulator.AllTools() {
			action, subject := tool.Action()
			if action == "rule" && tool.Writes() {
				s.open, byRules = s.open || shapeOf(tool.InputSchema()).open, append(byRules, tool.ArgumentNames()...)
			} else if subject == collection && action != "rule" {
				s.addFieldsOf(tool)
			}
		}
		for _, m := range s.sample.Members() {
			s.names = append(s.names, m.Key)
		}
		slices.Sort(s.names)
		s.names = slices.Compact(s.names)
		s.takes = func(name string) bool { return slices.Contains(byRules, name) || c.rulesMention(simulator, name) }
		return s
	})
}

func (s *shape) addFieldsOf(tool *sim.Tool) {
	s.names = append(s.names, tool.OutputSchema().Properties()...)
	for _, m := range slices.Concat(tool.Set.Members(), tool.Defaults.Members()) {
		s.names = append(s.names, m.Key)
	}
	if tool.Create+tool.Update == "" {
		return
	}
	input := tool.InputSchema()
	s.names, s.open = append(s.names, tool.ArgumentNames()...), s.open || shapeOf(input).open
	for _, holder := range []string{tool.Body, tool.Fields} {
		if held := shapeOf(input.Property(holder)); holder != "" {
			s.names, s.open = append(s.names, held.names...), s.open || held.open
		}
	}
}

// sampleOf has each field that a seeded record has. Its value is null where records differ in kind.
func sampleOf(simulator *sim.Simulator, collection string) (_ jv.Value, cutShort bool) {
	state, values, mixed := simulator.NewState(sim.Hooks{}), map[string]jv.Value{}, map[string]bool{}
	ids := state.IDs(collection)
	for _, id := range ids[:min(len(ids), recordsRead)] {
		for _, m := range state.Record(collection, id).Members() {
			if old := values[m.Key]; old.IsNull() {
				values[m.Key] = m.Value
			} else if !m.Value.IsNull() && old.Kind() != m.Value.Kind() {
				mixed[m.Key] = true
			}
		}
	}
	var members []jv.Member
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if mixed[name] {
			values[name] = jv.Value{}
		}
		members = append(members, jv.Field(name, values[name]))
	}
	return jv.NewObject(members...), len(ids) > recordsRead
}

// rulesMention reports whether a simulator's rules have a name in quotes, or as a keyword argument.
func (c *Checker) rulesMention(simulator *sim.Simulator, name string) bool {
	rules := c.rules.get(simulator, func() string {
		text, _ := textfile.Read(scenario.FileOf(simulator, simulator.Rules), config.MaxSize) // it may have none
		return strings.Join(strings.Fields(strings.ReplaceAll(string(text), "'", `"`)), "")
	})
	name = strings.Join(strings.Fields(name), "")
	return strings.Contains(rules, `"`+name+`"`) || strings.Contains(rules, "("+name+"=") ||
		strings.Contains(rules, ","+name+"=")
}

// overlay checks records that are laid over a seed. They may bring new fields, so only a near miss is a problem.
func (k *check) overlay(ref scenario.Ref, records map[string]sim.Data) {
	owner, name := ref.Split()
	if k.simulators[owner] == nil && !k.isVariable(string(ref)) {
		k.noSimulator(ref)
		return
	} else if k.collection(ref) == nil {
		return
	}
	fields := *k.fieldsOf(k.simulators[owner], name)
	fields.open = true
	for _, id := range slices.Sorted(maps.Keys(records)) {
		for _, m := range records[id].Members() {
			k.fieldName(ref, &fields, m.Key)
		}
	}
}

func (k *check) fieldName(collection scenario.Ref, fields *shape, name string) {
	k.pattern(string(collection), field, fields, jv.NewObject(jv.Field(name, jv.Value{})))
}

// exemption checks an entry of may_change: a collection, a field, a tool, a request or some files.
func (k *check) exemption(ref scenario.Ref) {
	owner, name := ref.Split()
	_, _, _, isRequest := ref.Request()
	pattern, isFiles := ref.Files()
	switch simulator := k.simulators[owner]; {
	case isFiles && !doublestar.ValidatePattern(pattern):
		k.fail("may_change: %q is no pattern of files; write it like ./logs/**", ref)
	case isRequest:
		k.request(ref, jv.Value{})
	case isFiles, simulator != nil && simulator.Tools[name] != nil, k.serverTool(ref, jv.Value{}):
	default:
		parts := strings.SplitN(string(ref), ".", 4)
		collection := scenario.Ref(strings.Join(parts[:min(2, len(parts))], "."))
		if fields := k.collection(collection); len(parts) > 2 {
			k.fieldName(collection, fields, parts[2])
		}
	}
}

// UnreadSeeds names the collections that have records, in a seed or in a scenario, which no tool can show.
func (c *Checker) UnreadSeeds(simulator *sim.Simulator, scenarios []*scenario.Scenario) (unread []string) {
	used, state := map[string]bool{}, simulator.NewState(sim.Hooks{})
	for _, tool := range simulator.AllTools() {
		_, subject := tool.Action()
		used[subject] = used[subject] || tool.Rule == ""
	}
	for _, name := range simulator.CollectionNames() {
		isLaid := func(one *scenario.Scenario) bool { return one.Records[scenario.Ref(simulator.Name+"."+name)] != nil }
		if !used[name] && !c.rulesMention(simulator, name) &&
			(len(state.IDs(name)) > 0 || slices.ContainsFunc(scenarios, isLaid)) {
			unread = append(unread, name)
		}
	}
	return unread
}
