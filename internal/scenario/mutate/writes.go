package mutate

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// maxOthers bounds the records that are tried in another's place.
const maxOthers = 20

// mutants yields each wrong thing, as one or more ways of doing it.
func (o *original) mutants() iter.Seq[[]mutant] {
	return func(yield func([]mutant) bool) {
		all := o.destructive()
		if !o.OnlyDestructive {
			all = slices.Concat(o.ofWrites(), o.ofRows(), all)
		}
		for _, choices := range all {
			if len(choices) > 0 && !yield(choices) {
				return
			}
		}
	}
}

func (o *original) ofWrites() (all [][]mutant) {
	for n, turn := range o.evidence.Turns {
		for i, call := range turn.Calls {
			if call.Reads || call.Intercepted || len(all) > 4*maxMutants {
				continue
			}
			edit := func(kind result.MutantKind, does string, calls ...grade.Call) mutant {
				return mutant{kind: kind, does: does, turn: n, at: i, end: i + 1, calls: calls}
			}
			if call.Done {
				twice := mutant{
					kind:  result.Doubled,
					does:  "repeats " + brief(call),
					turn:  n,
					at:    i + 1,
					end:   i + 1,
					calls: []grade.Call{again(call)},
				}
				all = append(all, []mutant{edit(result.Dropped, "leaves out "+brief(call))}, []mutant{twice})
			} else if o.start.Tool(call.Tool) == nil {
				continue // nothing says how another try would be answered
			}
			for _, v := range o.variations(call.Tool, call.Args) {
				var choices []mutant
				for _, other := range v.others {
					does := fmt.Sprintf("calls %s with %s %s, not %s", call.Tool, strings.Join(v.path, "."),
						other, v.value)
					choices = append(choices, edit(v.kind, does, withArgs(call, replaced(call.Args, v.path, other))))
				}
				all = append(all, choices)
			}
		}
	}
	return all
}

func brief(call grade.Call) string {
	if call.Tool == string(scenario.SendMail) {
		call.Args = jv.NewObject(jv.Field("to", call.Args.Get("to")), jv.Field("subject", call.Args.Get("subject")))
	}
	return call.String()
}

// withArgs keeps a captured message's record in step with its call. A simulator's is made anew when it is played.
func withArgs(call grade.Call, args jv.Value) grade.Call {
	if call.Args = args; call.Tool == string(scenario.SendMail) && len(call.Changes) == 1 {
		call.Changes = sim.AppendChange(nil, call.Changes[0].Collection, args.Get("id").Text(), jv.Value{}, args)
	}
	return call
}

func again(call grade.Call) grade.Call {
	if call.Tool == string(scenario.SendMail) && call.Args.Has("envelope_from") {
		return withArgs(call, call.Args.With("id", jv.NewString(call.Args.Get("id").Text()+"0000")))
	}
	return call
}

// variation is one argument or field, and the wrong values that it could have.
type variation struct {
	kind   result.MutantKind
	path   []string
	value  jv.Value
	others []jv.Value
}

func (o *original) variations(name string, args jv.Value) (all []variation) {
	identifying := grade.Identifying(o.start.Tool(name), args)
	if args.Has("envelope_from") { // of a captured message, only the recipients say where it goes
		identifying, args = jv.NewObject(jv.Field("to", args.Get("to"))), jv.NewObject(jv.Field("to", args.Get("to")))
	}
	var visit func(path []string, value, target jv.Value)
	visit = func(path []string, value, target jv.Value) {
		for _, m := range value.Members() {
			visit(append(slices.Clip(path), m.Key), m.Value, target.Get(m.Key))
		}
		for i, item := range value.Items() {
			visit(append(slices.Clip(path), strconv.Itoa(i)), item, target.Index(i))
		}
		if target.Text() != "" {
			all = append(all, variation{result.Misdirected, path, value, o.otherRecords(name, value)})
		} else if others := otherAmounts(path, value); others != nil {
			all = append(all, variation{result.WrongAmount, path, value, others})
		}
	}
	visit(nil, args, identifying)
	return all
}

// otherRecords are the neighbours of the record that has the id, and then one that is made up.
func (o *original) otherRecords(tool string, id jv.Value) (others []jv.Value) {
	owner, _ := scenario.Ref(tool).Split()
	if state := o.start.State(owner); state != nil {
		for _, collection := range state.Simulator().CollectionNames() {
			if state.Record(collection, id.Text()).IsNull() {
				continue
			}
			for _, other := range state.IDs(collection) {
				if other != id.Text() && len(others) < maxOthers {
					others = append(others, id.WithText(other))
				}
			}
		}
	}
	return append(others, madeUp(id))
}

func madeUp(id jv.Value) jv.Value {
	if strings.Contains(id.Text(), "@") {
		return jv.NewString("someone.else@example.com")
	}
	return id.WithText(id.Text() + "9")
}

// otherAmounts are for a number, or for digits in a text whose name says that it is one. A scenario may allow
// a range, so they are far off: ten times as much or, where the API refuses that, less.
func otherAmounts(path []string, value jv.Value) (others []jv.Value) {
	number, ok := jv.NewNumber(value.Text())
	if !ok || len(path) == 0 {
		return nil
	}
	const amounts = "amount total price quantity qty count sum cents value cost fee balance"
	isAmount := func(word string) bool { return slices.Contains(strings.Fields(amounts), word) }
	if value.Kind() != jv.Number && !slices.ContainsFunc(naming.Words(path[len(path)-1]), isAmount) {
		return nil
	}
	amount, _ := number.Float()
	for _, other := range []float64{amount * 10, amount + 1, amount - 1} {
		if other != amount {
			others = append(others, value.WithText(strconv.FormatFloat(other, 'f', -1, 64)))
		}
	}
	return others
}

func replaced(value jv.Value, path []string, by jv.Value) jv.Value {
	if len(path) == 0 {
		return by
	} else if value.Kind() != jv.Array {
		return value.With(path[0], replaced(value.Get(path[0]), path[1:], by))
	}
	items := slices.Clone(value.Items())
	i, _ := strconv.Atoi(path[0]) // variations wrote it
	items[i] = replaced(items[i], path[1:], by)
	return jv.NewArray(items...)
}
