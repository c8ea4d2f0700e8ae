package sim

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/sandpit-project/sandpit/internal/textfile"
)

// MaxRuleMemory limits the values that one call of a rule makes, kept or not. Sizes are estimated, so
// that a rule meets the limit at the same place in every run.
const MaxRuleMemory = 256 << 20

const (
	itemSize, entrySize, dictSize = 32, 96, 512

	budgetKey = "budget"
)

// budget is a number of bytes. It is a float so that no product overflows.
type budget float64

func (b *budget) spend(size budget) error {
	if *b += size; *b > MaxRuleMemory {
		return fmt.Errorf("more than %s of values; check the sizes that the arguments ask for",
			textfile.Size(MaxRuleMemory))
	}
	return nil
}

func budgetOf(thread *starlark.Thread) *budget { return thread.Local(budgetKey).(*budget) }

// sizeOf is what a copy of a value takes, without the values in it.
func sizeOf(value starlark.Value) (size budget) {
	switch value := value.(type) {
	case starlark.String, starlark.Bytes:
		return budget(starlark.Len(value))
	case starlark.Int:
		if _, small := value.Int64(); !small {
			words := budget(len(value.BigInt().Bits()))
			return words * (words + 8) // squared, like the time to multiply or print it
		}
	case *starlark.Dict, *starlark.Set:
		return dictSize + entrySize*budget(starlark.Len(value))
	case starlark.Sequence:
		return itemSize * budget(uint(value.Len())) //nolint:gosec // the length of a vast range overflows
	case starlark.Iterable:
		for range starlark.Elements(value) {
			size += itemSize
		}
	}
	return size
}

// printedSize counts the values in a value too, as often as they occur. It stops past the limit.
func printedSize(value starlark.Value, depth int) budget {
	size := itemSize + sizeOf(value)
	if depth > maxRuleDepth {
		return MaxRuleMemory
	}
	if dict, ok := value.(*starlark.Dict); ok {
		for key, item := range dict.Entries() {
			if size += printedSize(key, depth+1) + printedSize(item, depth+1); size > MaxRuleMemory {
				break
			}
		}
	} else if items, ok := value.(starlark.Iterable); ok && size <= MaxRuleMemory {
		for item := range starlark.Elements(items) {
			if size += printedSize(item, depth+1); size > MaxRuleMemory {
				break
			}
		}
	}
	return size
}

func budgetedValue(
	thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple,
) (starlark.Value, error) {
	return args[0], budgetOf(thread).spend(sizeOf(args[0]))
}

// budgetedOperator pays for an operation before it is done. An assignment then does it itself.
func budgetedOperator(
	thread *starlark.Thread, self *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple,
) (starlark.Value, error) {
	code, _ := starlark.AsInt32(args[0])             // meter wrote it
	op, x, y := syntax.Token(code), args[1], args[2] //nolint:gosec // likewise
	assigning, size := self.Name() == meterAssign, sizeOf(y)
	if inPlace := assigning && (x.Type() == "list" || x.Type() == "dict"); !inPlace {
		size += sizeOf(x)
	}
	if format, ok := x.(starlark.String); ok && op == syntax.PERCENT {
		size += printedSize(y, 0) * budget(1+strings.Count(string(format), "%("))
	}
	for _, pair := range [][2]starlark.Value{{x, y}, {y, x}} {
		if times, ok := pair[1].(starlark.Int); ok && op == syntax.STAR && starlark.Len(pair[0]) > 0 {
			size += sizeOf(pair[0]) * budget(max(times.Float(), 0))
		}
	}
	if err := budgetOf(thread).spend(size); err != nil || assigning {
		return y, err
	}
	return starlark.Binary(op, x, y)
}

func budgetedCall(
	thread *starlark.Thread, self *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	function, ok := args[0].(*starlark.Builtin)
	if !ok {
		return starlark.Call(thread, args[0], args[1:], named)
	}
	for _, pair := range named {
		// sorted(list, key=str) calls a function that the file doesn't.
		if key, ok := pair[1].(*starlark.Builtin); ok && pair[0] == starlark.String("key") {
			pair[1] = starlark.NewBuiltin(key.Name(), func(
				thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
			) (starlark.Value, error) {
				return budgetedCall(thread, self, append(starlark.Tuple{key}, args...), named)
			})
		}
	}
	spent, ahead := budgetOf(thread), callSize(function, args[1:], named)
	if err := spent.spend(ahead); err != nil {
		return nil, err
	}
	result, err := starlark.Call(thread, function, args[1:], named)
	if err != nil || slices.Contains([]string{"get", "pop", "setdefault", "min", "max", "range"}, function.Name()) {
		return result, err // nothing new was made
	}
	return result, spent.spend(max(sizeOf(result)-ahead, 0))
}

// callSize foresees the result of those of Starlark's functions that can make much of little.
func callSize(function *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (size budget) {
	text, _ := starlark.AsString(function.Receiver())
	switch function.Name() {
	case "str", "repr", "print", "fail", "format":
		all := slices.Clone(args)
		for _, pair := range named {
			all = append(all, pair[1])
		}
		size = printedSize(all, 0) * budget(max(strings.Count(text, "{"), 1))
		if text == "" && len(named) > 0 {
			size *= budget(len(all)) // a separator
		}
	case "join":
		size = printedSize(args, 0)
		for _, items := range args {
			size += sizeOf(items) / itemSize * budget(len(text))
		}
	case "replace":
		if len(args) > 1 {
			old, _ := starlark.AsString(args[0])
			size = budget(strings.Count(text, old)) * sizeOf(args[1])
		}
	case "split", "rsplit", "splitlines":
		size = itemSize / 2 * budget(len(text))
	case "all", "any", "min", "max", "bytes", "int", "list", "tuple", "sorted", "reversed", "extend",
		"difference", "intersection", "issubset", "issuperset":
		for _, argument := range args {
			size += sizeOf(argument)
		}
	case "dict", "set", "enumerate", "zip", "update", "union", "symmetric_difference":
		for _, argument := range args {
			size += sizeOf(argument) * entrySize / itemSize
		}
	}
	for _, pair := range named {
		if pair[0] == starlark.String("iterable") {
			size += sizeOf(pair[1])
		}
	}
	return size
}
