package draft

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/lazy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
)

var (
	anyCase = lazy.Regexp(`(?i)case[- ]?insensitiv|(?:ignor\w+|regardless of) (?:letter )?case|not case[- ]sensitive`)
	// ownRange is a limit of the argument itself, which says nothing of the records.
	ownRange = lazy.Regexp(`(?i)(?:at least|at most|up to|m(?:in|ax)imum(?: value| length)?(?: is| of|:)?|than) +\d+`)
	// bounds has a group for each of >=, <=, > and <.
	bounds = lazy.Regexp(`(?i)\b(?:(at least|minimum|(?:no|not) (?:less|fewer|earlier) than|(?:on|at) or after|since|` +
		`(?:greater|more|later) than or equal|or (?:more|greater|higher|later|above))|` +
		`(at most|maximum|up to|(?:no|not) (?:more|greater|later) than|(?:on|at) or before|` +
		`(?:less|earlier) than or equal|or (?:less|fewer|lower|earlier|below))|` +
		`((?:more|greater|higher|later|newer) than|after|above|exceed\w*)|` +
		`((?:less|fewer|lower|earlier|older|cheaper) than|before|below))\b`)
	statedOrder = lazy.Regexp(`(?i)(\bbe )?\b(?:ordered|sorted) (?:\w+ly )?by (?:the |their |its )?([^.\n]+)`)
	backwards   = lazy.Regexp(`(?i)\bdesc|revers|(?:newest|latest|recent|highest|largest)[^.]*\b(?:first|to)\b`)
	leftOut     = lazy.Regexp(`(?i)(\w+) \w+ are (?:left out|excluded|omitted|hidden|` +
		`not (?:returned|included|listed|shown))|(?:exclud(?:es|ing)|omits|does not (?:include|return|list)) (\w+)`)
)

// statedBound reads the operator in a description such as "at least this many". It is not ok if there are several.
func (r *resource) statedBound(o *operation, name, field string) (operator string, ok bool) {
	held := r.record.field(field)
	isQuantity := held.kind() == "number" && !naming.Has(field, "id ids") ||
		strings.HasPrefix(held.Keyword("format").Text(), "date")
	if !isQuantity || slices.Contains(o.input.Properties(), name+"<") { // those share one description
		return "", true
	}
	text := ownRange().ReplaceAllString(o.input.field(name).text(), "")
	for _, found := range bounds().FindAllStringSubmatch(text, -1) {
		next := []string{">=", "<=", ">", "<"}[slices.Index(found[1:], found[0])]
		if operator != "" && operator != next {
			return "", false
		}
		operator = next
	}
	return operator, true
}

// isRanked reports whether a field's choices are listed out of alphabetical order. Production may sort them either way.
func (r *resource) isRanked(field string) bool {
	return field != "" && !slices.IsSorted(r.record.field(field).values())
}

// refuseRanked makes a sort by such a field loud, where an argument may name any.
func (r *resource) refuseRanked(o *operation, by string) {
	var names []string
	for _, field := range r.record.fields() {
		if r.isRanked(field) {
			names = append(names, regexp.QuoteMeta(field))
		}
	}
	if names == nil {
		return
	}
	pattern := jv.NewObject(jv.Field("pattern", jv.NewString(`\b(`+strings.Join(names, "|")+`)\b`)))
	o.cover(by, "not", pattern.With("type", jv.NewString("string")))
	o.cover(by, "items", jv.NewObject(jv.Field("not", pattern)))
}

// cover limits the values of an argument for which a tool is known to be right.
func (o *operation) cover(argument, keyword string, limit jv.Value) {
	properties := o.Covers.Get("properties")
	o.Covers.Set("properties", properties.With(argument, properties.Get(argument).With(keyword, limit)))
}

// guessOrder reads a sentence such as "Ordered by start".
func (d *drafter) guessOrder(r *resource, o *operation) {
	found := statedOrder().FindStringSubmatch(o.Text)
	if found == nil || found[1] != "" || o.Sort != "" || naming.Has(found[2], "creation created") {
		return
	}
	var keys []string
	for part := range strings.SplitSeq(found[2], " then ") {
		words, field := naming.Words(strings.TrimPrefix(part, "by ")), ""
		for n := min(len(words), 3); n > 0 && field == ""; n-- {
			field = r.fieldNamed(words[:n])
		}
		if field == "" || r.isRanked(field) || !r.record.field(field).isScalar() {
			d.unknownOrders = append(d.unknownOrders, o.Name)
			return
		}
		if backwards().MatchString(strings.Replace(part, "description", "", 1)) || newestFirst().MatchString(o.Text) {
			field = "-" + field
		}
		keys = append(keys, field)
	}
	o.Sort = strings.Join(keys, ",")
}

// guessLeftOut reads a sentence such as "Cancelled bookings are left out". A filter on that field brings them back.
func (r *resource) guessLeftOut(o *operation) {
	var hidden []string
	for _, found := range leftOut().FindAllStringSubmatch(o.Text, -1) {
		word := cmp.Or(found[1], found[2])
		if flag := naming.Among(r.record.fields(), word, "is"+word); flag != "" &&
			r.record.field(flag).kind() == "boolean" {
			o.filterByDefault(flag, "false", jv.NewBool(false))
		} else if state := naming.Among(r.states(), word); state != "" {
			hidden = append(hidden, state)
		}
	}
	if hidden != nil {
		shown := slices.DeleteFunc(r.states(), func(state string) bool { return slices.Contains(hidden, state) })
		o.filterByDefault(r.stateField(), "not_"+strings.Join(hidden, "_or_"), jv.NewStrings(shown...))
	}
}

// filterByDefault has a list ask for a field's value, unless a filter's default already says what to ask for.
func (o *operation) filterByDefault(field, name string, value jv.Value) {
	argument := field
	for _, other := range slices.Sorted(maps.Keys(o.Filters)) {
		standing, _ := o.Filters[other].Conditions(jv.Value{})
		if slices.ContainsFunc(standing, func(c query.Condition) bool { return c.Fields[0] == field }) {
			return
		} else if o.Filters[other].Field == field {
			argument = other
		}
	}
	filter := o.Filters[argument].WithCase(name, jv.Field(field, value))
	filter.Default = cmp.Or(filter.Default, name)
	put(&o.Filters, argument, filter)
}
