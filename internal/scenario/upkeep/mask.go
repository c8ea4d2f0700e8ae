package upkeep

import (
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/mask"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

// mask replaces the personal data in calls, and returns the turns without theirs. What the seeds hold
// stays: it is in the suite already, and a pseudonym for it would match no record.
func (w world) mask(masker *mask.Masker, calls []call, turns []string) []string {
	k := keeper{masker, map[string]bool{}}
	for _, simulator := range w.all {
		state := simulator.NewState(sim.Hooks{})
		for _, collection := range simulator.CollectionNames() {
			for _, id := range state.IDs(collection) {
				k.learn(state.Record(collection, id))
			}
		}
	}
	// Results come first, since their fields tell the masker who is who.
	for i := range calls {
		calls[i].result = k.value(calls[i].result)
	}
	for i := range calls {
		calls[i].args = k.value(calls[i].args)
	}
	masked := make([]string, len(turns))
	for i, turn := range turns {
		masked[i] = k.text(turn, masker.Text(turn))
	}
	return masked
}

// keeper masks all but the texts in the seeds.
type keeper struct {
	masker *mask.Masker
	seeded map[string]bool
}

func (k keeper) learn(value jv.Value) {
	if value.Kind() == jv.String {
		k.seeded[value.Text()] = true
	}
	if text := value.Text(); strings.ContainsAny(text, "0123456789 ") || text == strings.ToUpper(text) {
		k.masker.Keep(text) // an id or a product's name
	}
	for _, item := range value.Items() {
		k.learn(item)
	}
	for _, member := range value.Members() {
		k.learn(member.Value)
	}
}

func (k keeper) value(original jv.Value) jv.Value {
	if original.Kind() != jv.Object && original.Kind() != jv.Array {
		return jv.Value{} // neither arguments nor a record
	}
	return k.restore(original, k.masker.JSON(original))
}

func (k keeper) restore(original, masked jv.Value) jv.Value {
	switch {
	case original.Kind() != masked.Kind():
	case masked.Kind() == jv.String:
		return jv.NewString(k.text(original.Text(), masked.Text()))
	case masked.Kind() == jv.Array:
		restored := jv.NewArray()
		for i, item := range masked.Items() {
			restored.Append(k.restore(original.Index(i), item))
		}
		return restored
	case masked.Kind() == jv.Object:
		restored := jv.NewObject()
		for _, member := range masked.Members() {
			restored.Set(member.Key, k.restore(original.Get(member.Key), member.Value))
		}
		return restored
	}
	return masked
}

// text puts back the seeds' full names, addresses and the like, where the original had them.
func (k keeper) text(original, masked string) string {
	if original == masked || k.seeded[original] {
		return original
	}
	var lost []string
	for text := range k.seeded {
		if strings.ContainsAny(text, " @") && strings.Contains(original, text) && !strings.Contains(masked, text) {
			lost = append(lost, text)
		}
	}
	slices.Sort(lost)
	for _, text := range lost {
		if replacement := k.masker.Text(text); replacement != "" {
			masked = strings.ReplaceAll(masked, replacement, text)
		}
	}
	return masked
}
