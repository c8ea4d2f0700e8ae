package draft

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
)

// OperatorByName divides a filter's name into the words of a field and an operator, which may be empty.
func OperatorByName(name string) (words []string, operator string) {
	words = slices.DeleteFunc(naming.Words(name), func(word string) bool {
		return word == "filter" || word == "filters"
	})
	if strings.HasSuffix(name, "<") || strings.HasSuffix(name, ">") {
		return words, name[len(name)-1:] + "="
	} else if strings.HasSuffix(name, "<=") || strings.HasSuffix(name, ">=") {
		return words, name[len(name)-2:]
	}
	operators := map[string]string{
		"gt": ">", "gte": ">=", "ge": ">=", "lt": "<", "lte": "<=",
		"le": "<=", "ne": "!=", "neq": "!=", "not": "!=", "eq": "=", "in": "=",
		"after": ">", "before": "<", "since": ">=", "until": "<=", "from": ">=", "to": "<=", "min": ">=", "max": "<=",
		"like": "contains", "contains": "contains", "icontains": "contains", "prefix": "starts_with",
	}
	if last := len(words) - 1; last > 0 && operators[words[last]] != "" {
		return words[:last], operators[words[last]]
	} else if last > 0 && naming.Is(words[0], "min max from to") {
		return words[1:], operators[words[0]]
	} else if last == 0 && naming.Is(words[0], "since until after before") {
		return nil, operators[words[0]]
	}
	return words, ""
}

// guessFilter gives an argument a filter if its name is a field's. Any other stays without a meaning.
func (r *resource) guessFilter(o *operation, name string) {
	argument, filter := o.input.field(name), query.Filter{}
	words, operator := OperatorByName(name)
	if whole := r.fieldNamed(naming.Words(name)); whole != "" && !strings.ContainsAny(name, "<>") {
		words, operator = naming.Words(name), ""
	} else if words == nil && operator != "" {
		words = []string{"created"}
		if naming.Has(argument.text(), "updated modified") {
			words[0] = "updated"
		}
	}
	if len(words) > 1 && argument.kind() == "boolean" &&
		naming.Is(words[0], "include exclude show hide") && r.fieldNamed(words) == "" {
		if field := r.fieldNamed(words[1:]); field != "" && r.record.field(field).kind() == "boolean" {
			hiding := strconv.FormatBool(naming.Is(words[0], "exclude hide"))
			filter = filter.WithCase("true").WithCase("false").WithCase(hiding, jv.Field(field, jv.NewBool(false)))
			filter.Default = cmp.Or(statedDefault(argument).Text(), "false")
			put(&o.Filters, name, filter)
		}
		return
	}
	if filter.Field = r.fieldNamed(words); filter.Field == "" {
		r.guessFlags(o, name)
		return
	}
	field, held := filter.Field, r.record.field(filter.Field)
	if held.kind() == "array" {
		held = held.item()
	}
	if reference := r.References[field]; reference.Embed {
		filter.Field += "." + cmp.Or(reference.By, IDAmong(held.fields(), ""), "id")
	} else if !held.isScalar() || argument.kind() == "boolean" && held.kind() != "boolean" ||
		held.kind() == "boolean" && operator != "" && operator != "=" && operator != "!=" {
		return
	}
	text := strings.ToLower(argument.text())
	if strings.Contains(text, "comma") && argument.kind() == "string" {
		filter.Split = ","
	}
	bound, plain := r.statedBound(o, name, field)
	switch {
	case operator != "" && bound == operator+"=":
		operator = bound
	case operator != "":
	case !plain:
		return
	case bound != "":
		operator = bound
	case r.record.field(field).kind() == "array" && !naming.Has(text, "any or"):
		operator = "has_all"
	case naming.Has(text, "contain contains containing partial partially substring search fuzzy") &&
		held.values() == nil && held.kind() == "string":
		operator = "contains"
	case strings.Contains(text, "prefix") || strings.Contains(text, "start with") ||
		strings.Contains(text, "starts with"):
		operator = "starts_with"
	case anyCase().MatchString(text) && held.kind() == "string":
		operator = "any_case"
	}
	if operator != "" && operator != "=" {
		filter.Field += " " + operator
	}
	filter.Default = statedDefault(argument).Text()
	put(&o.Filters, name, r.withCases(filter, argument, field))
}

// guessFlags gives a meaning to choices that are named for the record's flags, as private is for is_private.
func (r *resource) guessFlags(o *operation, name string) {
	argument, filter, byFlag := o.input.field(name), query.Filter{}, map[string][]string{}
	if !naming.Is(name, "type types kind visibility") {
		return
	}
	for _, value := range append(argument.values(), argument.quoted()...) {
		word := append(naming.Words(value), "")[0]
		flag := naming.Among(r.record.fields(), word, "is"+word)
		on := flag != ""
		if !on && word == "public" {
			flag = naming.Among(r.record.fields(), "private", "isprivate")
		}
		if flag != "" && r.record.field(flag).kind() == "boolean" && filter.Cases[value] == nil {
			filter, byFlag[flag] = filter.WithCase(value, jv.Field(flag, jv.NewBool(on))), append(byFlag[flag], value)
		}
	}
	if filter.Cases == nil {
		return
	}
	for _, pair := range byFlag {
		if len(pair) == 2 && strings.Contains(argument.text(), "comma") {
			filter = filter.WithCase(pair[0] + "," + pair[1]).WithCase(pair[1] + "," + pair[0])
		}
	}
	if slices.Contains(argument.values(), "all") {
		filter = filter.WithCase("all")
	}
	filter.Default = statedDefault(argument).Text()
	put(&o.Filters, name, filter)
}

// withCases gives `all` and `none` their meaning, and marks other choices that are no value of the field.
func (r *resource) withCases(filter query.Filter, argument shape, field string) query.Filter {
	possible, offered := r.record.field(field).values(), argument.values()
	if field == r.stateField() {
		possible = r.states()
	}
	for _, value := range append(slices.Clip(offered), argument.quoted()...) {
		switch {
		case slices.Contains(possible, value):
		case naming.Is(value, "all any"):
			filter = filter.WithCase(value)
		case naming.Is(value, "none"):
			filter = filter.WithCase(value, jv.Field(field, jv.Value{}))
		case value == "*", possible != nil && slices.Contains(offered, value):
			filter.Unmodelled = append(filter.Unmodelled, value)
		}
	}
	return filter
}
