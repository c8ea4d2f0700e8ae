package sim

import (
	"fmt"
	"math/big"
	"strings"

	"go.starlark.net/starlark"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// Limits on what a rule hands back. They also end a list that holds itself.
const (
	maxRuleDepth = 200
	maxIntDigits = 1000
)

// converter carries values into a rule and out again. A Starlark float has no digits of its own, so
// it remembers how each was spelled: 18.50 comes back as 18.50.
type converter struct {
	spellings map[float64]jv.Value
	converted int
	spent     budget
}

func (c *converter) toStarlark(value jv.Value) starlark.Value {
	c.converted++
	c.spent += itemSize
	switch value.Kind() {
	case jv.Bool:
		return starlark.Bool(value.Bool())
	case jv.String:
		return starlark.String(value.Text())
	case jv.Number:
		return c.number(value)
	case jv.Array:
		items := make([]starlark.Value, value.Len())
		for i, item := range value.Items() {
			items[i] = c.toStarlark(item)
		}
		return starlark.NewList(items)
	case jv.Object:
		c.spent += dictSize + entrySize*budget(value.Len())
		dict := starlark.NewDict(value.Len())
		for _, member := range value.Members() {
			_ = dict.SetKey(starlark.String(member.Key), c.toStarlark(member.Value)) // a new dict takes any string
		}
		return dict
	}
	return starlark.None
}

func (c *converter) number(value jv.Value) starlark.Value {
	if digits := value.Text(); !strings.ContainsAny(digits, ".eE") && len(digits) <= maxIntDigits {
		if small, ok := value.Int(); ok {
			return starlark.MakeInt64(small)
		}
		large, _ := new(big.Int).SetString(digits, 10)
		return starlark.MakeBigInt(large)
	}
	if c.spellings == nil {
		c.spellings = map[float64]jv.Value{}
	}
	nearest, _ := value.Float()
	c.spellings[nearest] = value
	return starlark.Float(nearest)
}

// toJSON converts value. old is what stood in its place, whose spelling an unchanged number keeps.
func (c *converter) toJSON(value starlark.Value, old jv.Value) (jv.Value, error) {
	return c.toJSONAt(0, value, old)
}

func (c *converter) toJSONAt(depth int, value starlark.Value, old jv.Value) (jv.Value, error) {
	if c.converted++; depth > maxRuleDepth || c.converted > MaxSteps {
		return jv.Value{}, fmt.Errorf("more than %d levels or %d values; does it hold itself?", maxRuleDepth, MaxSteps)
	}
	// A string that is shared here is spelled out each time in the answer.
	if err := c.spent.spend(entrySize + sizeOf(value)); err != nil {
		return jv.Value{}, err
	}
	switch value := value.(type) {
	case starlark.NoneType:
		return jv.Value{}, nil
	case starlark.Bool:
		return jv.NewBool(bool(value)), nil
	case starlark.String:
		return jv.NewString(string(value)), nil
	case starlark.Int, starlark.Float:
		return c.spell(value, old)
	case *starlark.Dict:
		members := make([]jv.Member, 0, value.Len())
		for key, item := range value.Entries() {
			name, ok := starlark.AsString(key)
			if !ok {
				return jv.Value{}, fmt.Errorf("the key %s is not a string; wrap it in str()", key)
			}
			c.spent += budget(len(name))
			converted, err := c.toJSONAt(depth+1, item, old.Get(name))
			if err != nil {
				return jv.Value{}, err
			}
			members = append(members, jv.Field(name, converted))
		}
		return jv.NewObject(members...), nil
	case starlark.Indexable:
		array := jv.NewArray()
		for i := range value.Len() {
			converted, err := c.toJSONAt(depth+1, value.Index(i), old.Index(i))
			if err != nil {
				return jv.Value{}, err
			}
			array.Append(converted)
		}
		return array, nil
	}
	return jv.Value{}, fmt.Errorf("JSON has no %s", value.Type())
}

func (c *converter) spell(number starlark.Value, old jv.Value) (jv.Value, error) {
	if f, isFloat := number.(starlark.Float); isFloat {
		if before, ok := old.Float(); ok && before == float64(f) {
			return old, nil
		}
		if spelled, ok := c.spellings[float64(f)]; ok {
			return spelled, nil
		}
		if spelled := jv.NewFloat(float64(f)); strings.ContainsAny(spelled.Text(), ".e") {
			return spelled, nil
		}
	}
	spelled, ok := jv.NewNumber(number.String())
	if !ok {
		return jv.Value{}, fmt.Errorf("JSON has no %s", number)
	}
	return spelled, nil
}
