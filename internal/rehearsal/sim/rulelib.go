package sim

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// arguments are those of a call from a rule to one of the functions below.
type arguments struct {
	function   string
	positional starlark.Tuple
	named      []starlark.Tuple
}

func predeclared() starlark.StringDict {
	return starlark.StringDict{
		"db": &starlarkstruct.Module{Name: "db", Members: starlark.StringDict{
			"get":    builtin("db.get", (*ruleRun).dbGet),
			"list":   builtin("db.list", (*ruleRun).dbList),
			"add":    builtin("db.add", (*ruleRun).dbAdd),
			"put":    builtin("db.put", (*ruleRun).dbPut),
			"delete": builtin("db.delete", (*ruleRun).dbDelete),
		}},
		"mcp": &starlarkstruct.Module{Name: "mcp", Members: starlark.StringDict{
			"content":  builtin("mcp.content", (*ruleRun).mcpContent),
			"log":      builtin("mcp.log", (*ruleRun).mcpLog),
			"progress": builtin("mcp.progress", (*ruleRun).mcpProgress),
			"ask":      builtin("mcp.ask", (*ruleRun).mcpAsk),
		}},
		"refuse": builtin("refuse", (*ruleRun).refuse),
		"now":    builtin("now", (*ruleRun).now),
		"round":  starlark.NewBuiltin("round", round),
		"sum":    starlark.NewBuiltin("sum", sum),

		meterCall:   starlark.NewBuiltin(meterCall, budgetedCall),
		meterBinary: starlark.NewBuiltin(meterBinary, budgetedOperator),
		meterAssign: starlark.NewBuiltin(meterAssign, budgetedOperator),
		meterMade:   starlark.NewBuiltin(meterMade, budgetedValue),
	}
}

func builtin(name string, function func(*ruleRun, arguments) (starlark.Value, error)) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(
		thread *starlark.Thread, _ *starlark.Builtin, positional starlark.Tuple, named []starlark.Tuple,
	) (starlark.Value, error) {
		run, ok := thread.Local(runKey).(*ruleRun)
		if !ok {
			return nil, fmt.Errorf("%s works only during a call; move it into a function", name)
		}
		// What a function converts counts as steps, or a short loop could do unbounded work.
		before := run.converted
		defer func() { thread.Steps += uint64(run.converted - before) }()
		return function(run, arguments{name, positional, named})
	})
}

// locate reads the collection that every db function takes first, and up to count more arguments.
func (r *ruleRun) locate(args arguments, count int) (collection string, rest [2]starlark.Value, err error) {
	err = starlark.UnpackPositionalArgs(args.function, args.positional,
		args.named, count+1, &collection, &rest[0], &rest[1])
	if err == nil && len(args.positional) > count+1 {
		err = fmt.Errorf("%s: got %d arguments, want %d", args.function, len(args.positional), count+1)
	}
	if err == nil {
		err = r.state.sim.checkCollection(collection)
	}
	return collection, rest, err
}

func idText(id starlark.Value) string {
	if text, ok := starlark.AsString(id); ok {
		return text
	}
	return id.String()
}

func (r *ruleRun) dbGet(args arguments) (starlark.Value, error) {
	collection, rest, err := r.locate(args, 1)
	if err != nil {
		return nil, err
	}
	return r.toStarlark(r.get(collection, idText(rest[0]))), nil
}

func (r *ruleRun) dbList(args arguments) (starlark.Value, error) {
	collection, _, err := r.locate(arguments{args.function, args.positional, nil}, 0)
	if err != nil {
		return nil, err
	}
	wanted := make([]jv.Member, len(args.named))
	for i, pair := range args.named {
		wanted[i].Key = idText(pair[0])
		if wanted[i].Value, err = r.toJSON(pair[1], jv.Value{}); err != nil {
			return nil, err
		}
	}
	var found []starlark.Value
	for _, record := range r.all(collection) {
		if r.converted++; !slices.ContainsFunc(wanted, func(field jv.Member) bool {
			return !jv.Equal(record.Get(field.Key), field.Value)
		}) {
			found = append(found, r.toStarlark(record))
		}
		if err := r.spent.spend(0); err != nil {
			return nil, err
		}
	}
	return starlark.NewList(found), nil
}

func (r *ruleRun) toRecord(value starlark.Value, old jv.Value) (jv.Value, error) {
	if _, ok := value.(*starlark.Dict); !ok {
		return jv.Value{}, fmt.Errorf("a record must be a dict, not %s", value.Type())
	}
	return r.toJSON(value, old)
}

var errReadOnly = errors.New("this tool only reads; give it `read_only: false` to let it write")

func (r *ruleRun) locateWrite(args arguments, count int) (string, [2]starlark.Value, error) {
	if !r.tool.Writes() {
		return "", [2]starlark.Value{}, errReadOnly
	}
	return r.locate(args, count)
}

func (r *ruleRun) dbAdd(args arguments) (starlark.Value, error) {
	collection, rest, err := r.locateWrite(args, 1)
	if err != nil {
		return nil, err
	}
	record, err := r.toRecord(rest[0], jv.Value{})
	if err != nil {
		return nil, err
	}
	record, ok := r.add(collection, record)
	if !ok {
		return nil, fmt.Errorf("%s already has a record with this id; use db.put to replace it", collection)
	}
	return r.toStarlark(record), nil
}

func (r *ruleRun) dbPut(args arguments) (starlark.Value, error) {
	collection, rest, err := r.locateWrite(args, 2)
	if err != nil {
		return nil, err
	}
	id := idText(rest[0])
	record, err := r.toRecord(rest[1], r.get(collection, id))
	r.put(collection, id, record)
	return rest[1], err
}

func (r *ruleRun) dbDelete(args arguments) (starlark.Value, error) {
	collection, rest, err := r.locateWrite(args, 1)
	if err == nil {
		r.put(collection, idText(rest[0]), jv.Value{})
	}
	return starlark.None, err
}

func (r *ruleRun) refuse(args arguments) (starlark.Value, error) {
	refusal, status := &apiError{kind: KindInvalid, worded: true}, 0
	if err := starlark.UnpackArgs(args.function, args.positional, args.named, "message",
		&refusal.message, "kind?", &refusal.kind, "status?", &status); err != nil {
		return nil, err
	}
	refusal.status = Status(status)
	if err := refusal.status.Validate(); err != nil {
		return nil, err
	}
	return nil, refusal
}

func (r *ruleRun) now(args arguments) (starlark.Value, error) {
	var days, hours, seconds int
	err := starlark.UnpackArgs(args.function, args.positional,
		args.named, "days?", &days, "hours?", &hours, "seconds?", &seconds)
	moment := r.state.clock.AddDate(0, 0, days).Add(time.Duration(hours)*time.Hour + time.Duration(seconds)*time.Second)
	return starlark.String(moment.Format(time.RFC3339)), err
}

func round(
	_ *starlark.Thread, _ *starlark.Builtin, positional starlark.Tuple, named []starlark.Tuple,
) (starlark.Value, error) {
	var number starlark.Value
	var places uint8
	if err := starlark.UnpackArgs("round", positional, named, "number", &number, "places?", &places); err != nil {
		return nil, err
	}
	switch number := number.(type) {
	case starlark.Int:
		return number, nil
	case starlark.Float:
		if places == 0 {
			return starlark.NumberToInt(starlark.Float(math.RoundToEven(float64(number))))
		}
		rounded, err := strconv.ParseFloat(strconv.FormatFloat(float64(number), 'f', int(places), 64), 64)
		return starlark.Float(rounded), err
	}
	return nil, fmt.Errorf("round: want a number, not %s", number.Type())
}

func sum(
	_ *starlark.Thread, _ *starlark.Builtin, positional starlark.Tuple, named []starlark.Tuple,
) (total starlark.Value, err error) {
	var numbers *starlark.List
	if err := starlark.UnpackPositionalArgs("sum", positional, named, 1, &numbers); err != nil {
		return nil, err
	}
	total = starlark.MakeInt(0)
	for number := range numbers.Elements() {
		if total, err = starlark.Binary(syntax.PLUS, total, number); err != nil {
			return nil, err
		}
	}
	return total, nil
}
