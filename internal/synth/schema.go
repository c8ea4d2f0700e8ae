package synth

import (
	"fmt"
	"math"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
)

const (
	attempts  = 50
	maxDepth  = 6       // below it, only what is required is made
	maxValues = 100_000 // in one record
)

// fromSchema makes one collection, or one for each property of an object that holds only lists of objects.
func fromSchema(name string, root jv.Value, options Options) ([]*Collection, error) {
	top := new(schema.Library).Schema(root)
	if err := top.Check(map[string]bool{}); err != nil {
		return nil, err
	}
	names := top.Properties()
	several := len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
		return top.Property(name).Items().Type() != "object"
	})
	if !several {
		names = []string{name}
	}
	var all []*Collection
	shapes := map[*Collection]schema.Schema{}
	for _, name := range names {
		c := &Collection{Name: name, options: options, idField: "id"}
		shape := top
		if several {
			shape = top.Property(name)
		}
		if shape.Type() == "array" {
			shape = shape.Items()
		}
		if i := slices.IndexFunc(shape.Properties(), c.namesID); i >= 0 && !slices.Contains(shape.Properties(), "id") {
			c.idField = shape.Properties()[i]
		}
		c.id, shapes[c], all = schemaIDs(c, shape.Property(c.idField)), shape, append(all, c)
	}
	for _, c := range all {
		c.build = func(d *draw) (jv.Value, error) {
			var misfit *schema.Misfit
			for range attempts {
				value := (&builder{draw: d, own: c, all: all}).value(shapes[c], c.Name, 0)
				if misfit = shapes[c].Validate(value); misfit == nil {
					return value, nil
				}
			}
			return jv.Value{},
				fmt.Errorf("can't make record %d of %s fit the schema: %w; loosen that rule, or give the field an enum",
					d.index+1, c.Name, misfit)
		}
	}
	return all, nil
}

func schemaIDs(c *Collection, s schema.Schema) func(int) jv.Value {
	least, _ := s.Keyword("minimum").Int()
	pattern, err := syntax.Parse(s.Keyword("pattern").Text(), syntax.Perl)
	taken, made := map[string]bool{}, []jv.Value{}
	return func(i int) jv.Value {
		switch {
		case s.Type() != "string":
			return jv.NewInt(max(least, 1) + int64(i))
		case s.Keyword("format").Text() == "uuid":
			return jv.NewString(uuid(c.random("id", i)))
		case s.Keyword("pattern").IsNull() || err != nil:
			return jv.NewString(fmt.Sprintf("%s_%d", singular(c.Name), i+1))
		}
		// Only these ids must be remembered to be unique. A pattern that runs out gives null, which won't fit.
		for try := 0; len(made) <= i; try++ {
			if try > 10_000 {
				return jv.Value{}
			}
			if id := (&draw{Rand: c.random(strconv.Itoa(try), len(made))}).matching(pattern); !taken[id] {
				taken[id], made, try = true, append(made, jv.NewString(id)), -1
			}
		}
		return made[i]
	}
}

type builder struct {
	*draw
	own    *Collection
	all    []*Collection
	values int
}

func (b *builder) value(s schema.Schema, key string, depth int) jv.Value {
	if b.values++; b.values > maxValues || depth > 4*maxDepth {
		return jv.Value{}
	}
	if constant := s.Keyword("const"); !constant.IsNull() {
		return constant
	}
	if choices := s.Keyword("enum").Items(); len(choices) > 0 {
		return pick(b.draw, choices)
	}
	if choices := slices.Concat(s.Keyword("oneOf").Items(), s.Keyword("anyOf").Items()); len(choices) > 0 &&
		len(s.Properties()) == 0 {
		s.Node = pick(b.draw, choices)
		return b.value(s, key, depth+1)
	}
	if depth > 0 && b.quirk == gaps && s.Type() != "" && s.Validate(jv.Value{}) == nil {
		return jv.Value{}
	}
	if i := slices.IndexFunc(b.all, func(c *Collection) bool { return c.namesID(key) }); i >= 0 &&
		s.Type() != "array" && s.Type() != "object" {
		return b.all[i].id(b.IntN(b.own.options.Count))
	}
	switch s.Type() {
	case "object":
		return b.object(s, key, depth)
	case "array":
		least, most := bounds(s, "minItems", "maxItems", 0, 3)
		var items []jv.Value
		for n := int(least) + b.IntN(int(max(0, min(most-least, 4)))+1); len(items) < min(n, maxValues) &&
			(depth < maxDepth || len(items) < int(least)); {
			items = append(items, b.value(s.Items(), key, depth+1))
		}
		return jv.NewArray(items...)
	case "integer", "number":
		return b.number(s)
	case "boolean":
		return jv.NewBool(b.IntN(2) == 0)
	case "":
		if s.Keyword("type").Text() == "null" {
			return jv.Value{}
		}
	}
	return jv.NewString(b.text(s, key))
}

func (b *builder) object(s schema.Schema, parent string, depth int) jv.Value {
	object := jv.NewObject()
	for _, name := range s.Properties() {
		switch optional := !slices.Contains(s.Required(), name); {
		case depth == 0 && name == b.own.idField:
			object.Set(name, b.own.id(b.index))
		case optional && (depth >= maxDepth || b.quirk == gaps && b.IntN(3) > 0):
		case name == "name" && (detect.Label(parent) == detect.Person || slices.Contains(s.Properties(), "email")):
			object.Set(name, b.value(s.Property(name), "full_name", depth+1))
		default:
			object.Set(name, b.value(s.Property(name), name, depth+1))
		}
	}
	return object
}

// bounds returns a schema's range, or the usual one moved to fit the bound that it has.
func bounds(s schema.Schema, low, high string, usualLeast, usualSpan float64) (least, most float64) {
	least, hasLeast := s.Keyword(low).Float()
	most, hasMost := s.Keyword(high).Float()
	if !hasLeast {
		if least = usualLeast; hasMost && most < least {
			least = most - usualSpan
		}
	}
	if !hasMost {
		most = least + usualSpan
	}
	return least, most
}

func (b *builder) number(s schema.Schema) jv.Value {
	low, high := "minimum", "maximum"
	if s.Keyword("exclusiveMinimum").Kind() == jv.Number {
		low = "exclusiveMinimum"
	}
	if s.Keyword("exclusiveMaximum").Kind() == jv.Number {
		high = "exclusiveMaximum"
	}
	least, most := bounds(s, low, high, 0, 1000)
	step, ok := s.Keyword("multipleOf").Float()
	if !ok || step <= 0 {
		if step = 0.01; s.Type() == "integer" {
			step = 1
		}
	}
	value := math.Round((least+b.Float64()*(most-least))/step) * step
	return jv.NewFloat(math.Round(value*1e6) / 1e6)
}

func (b *builder) text(s schema.Schema, key string) string {
	if pattern, err := syntax.Parse(s.Keyword("pattern").Text(), syntax.Perl); err == nil &&
		!s.Keyword("pattern").IsNull() {
		return b.matching(pattern)
	}
	text, ok := b.personal(detect.Label(key), key)
	switch format := s.Keyword("format").Text(); {
	case format == "email":
		text, _ = b.personal(detect.Email, key)
	case format == "ipv4":
		text, _ = b.personal(detect.IP, key)
	case format == "date-time":
		text = b.date(2022, 4).Format(time.RFC3339)
	case format == "date" && !ok:
		text = b.date(2022, 4).Format(time.DateOnly)
	case format == "uuid":
		text = uuid(b.Rand)
	case format == "uri" || format == "url":
		text = fmt.Sprintf("https://example.com/%d", b.IntN(100_000))
	case ok:
	case s.Keyword("examples").Len() > 0:
		text = pick(b.draw, s.Keyword("examples").Items()).Text()
	case format != "":
		text = s.Sample().Text()
	case b.quirk == longText || b.quirk == nonLatin:
		text = b.sentence()
	default:
		text = pick(b.draw, strings.Fields("Amber Basic Coastal Daily Extra Grand Little Nordic Prime Rapid")) + " " +
			pick(b.draw, strings.Fields("anchor basket canvas garden harbor kettle lantern meadow parcel summit"))
	}
	least, most := bounds(s, "minLength", "maxLength", 0, maxValues)
	runes := []rune(text)
	for len(runes) < min(int(least), maxValues) {
		runes = append(runes, 'x')
	}
	return string(runes[:max(0, min(len(runes), int(min(most, maxValues))))])
}
