package draft

import (
	"net/http"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/api"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
)

// maxEnvelopeDepth ends envelopes that hold each other.
const maxEnvelopeDepth = 3

// reply is the template of an operation's answer, or null if that is the result itself.
func (r *resource) reply(o *operation) jv.Value {
	whole := o.role == listRole || o.showsRecord() && (len(r.record.fields()) == 0 || !r.isReceipt(o))
	switch {
	case o.at == "" && whole,
		!o.answer.known() && (o.HTTP.Method == "" || o.Status == http.StatusNoContent || o.role != deleteRole):
		return jv.Value{}
	case !o.answer.known():
		return jv.NewString("")
	case o.answer.kind() != "object":
		return o.answer.example
	case o.role == listRole:
		listing := *o.Tool
		listing.Paging = r.paging(o)
		return r.envelope(&operation{Operation: &api.Operation{Tool: &listing}, role: listRole, input: o.input},
			o.answer, o.at, jv.NewString("{result}"))
	case whole:
		return r.envelope(o, o.answer, o.at, jv.NewString("{result}"))
	}
	return r.envelope(o, o.answer, "", jv.Value{})
}

// isReceipt reports whether a write's answer has fields that no record has, such as "deleted".
func (r *resource) isReceipt(o *operation) bool {
	fields := r.record.fields()
	return o.role != getRole && !sameType(o.record, r.record) || o.role == deleteRole &&
		slices.ContainsFunc(o.record.fields(), func(name string) bool { return !slices.Contains(fields, name) })
}

// envelope makes a template of an answer, with the result at a path.
func (r *resource) envelope(o *operation, answer shape, at string, result jv.Value) jv.Value {
	return r.frame(o, answer, "", at, result, 0)
}

func (r *resource) frame(o *operation, object shape, path, at string, result jv.Value, depth int) jv.Value {
	template := jv.NewObject()
	for _, name := range object.fields() {
		field, here := object.field(name), strings.TrimPrefix(path+"."+name, ".")
		own := naming.Among(r.record.fields(), name, strings.TrimPrefix(naming.Bare(name), naming.Bare(r.noun)))
		value := jv.Value{}
		switch {
		case here == at:
			value = result
		case field.kind() == "object" && depth < maxEnvelopeDepth && (own == "" || o.role == listRole):
			if value = r.frame(o, field, here, at, result, depth+1); value.Len() == 0 && !object.requires(name) {
				continue
			}
			if o.role == listRole && naming.Has(name, "next") {
				value = jv.NewObject(append([]jv.Member{jv.Field("$if", jv.NewString("{more}"))},
					value.Members()...)...)
			}
		case o.role == listRole && pagingField(o, object, path, name) != "":
			value = jv.NewString(pagingField(o, object, path, name))
		case len(field.values()) == 1:
			value = blank(field, 0)
		case field.kind() == "boolean" && naming.Is(name, "ok success deleted"):
			value = jv.NewBool(true)
		case o.role != listRole && own != "" &&
			(!isFraming(name) || at == "" && !naming.Is(name, "status message code")):
			value = jv.NewString("{result." + own + "}")
		case o.role != listRole && (o.Within[name] != "" || name == o.key):
			value = jv.NewString("{args." + name + "}")
		case isFraming(name) && field.isScalar() && !field.example.IsNull() && !naming.Has(name, "error warning"):
			value = field.example
		case object.requires(name) && !field.nullable():
			value = blank(field, 1)
		case !object.requires(name):
			continue
		}
		template.Set(name, value)
	}
	return template
}

// pagingField returns the template for a field of a list's envelope, or "".
func pagingField(o *operation, object shape, path, name string) string {
	field, above := object.field(name), path[strings.LastIndexByte(path, '.')+1:]
	shown := field.example.Text()
	isLink := naming.Has(name+" "+above, "url uri link links href path") ||
		strings.Contains(field.Keyword("format").Text(), "ur") ||
		strings.HasPrefix(shown, "/") || strings.HasPrefix(shown, "http") ||
		field.kind() == "string" && naming.Has(field.text(), "url")
	form := "url"
	if strings.HasPrefix(shown, "/") || naming.Has(name, "path") ||
		strings.HasPrefix(field.Keyword("pattern").Text(), "^/") ||
		shown == "" && slices.ContainsFunc(object.example.Members(), func(m jv.Member) bool {
			return strings.HasPrefix(m.Value.Text(), "/")
		}) {
		form = "path"
	}
	for _, relation := range [][2]string{
		{"next", "next"}, {"prev", "prev previous"}, {"first", "first"}, {"last", "last"},
	} {
		if !naming.Has(name+" "+above, relation[1]) || field.kind() == "boolean" {
			continue
		}
		switch {
		case naming.Has(name, "id") && naming.Is(relation[0], "first last"):
			return "{paging." + relation[0] + "_id}"
		case isLink || field.kind() != "number" && o.Paging.After == "":
			return "{paging." + relation[0] + "_" + form + "}"
		case field.kind() == "number" && naming.Has(name, "offset start"):
			return "{paging." + relation[0] + "_offset}"
		case field.kind() == "number":
			return "{paging." + relation[0] + "_page}"
		case relation[0] == "next":
			return cursorFor(field)
		}
		return "{paging." + relation[0] + "_cursor}"
	}
	switch {
	case field.kind() == "boolean" && naming.Has(name, "more next truncated"):
		return "{more}"
	case field.kind() == "boolean" && naming.Has(name, "last"):
		return "{paging.is_last}"
	case isLink && (naming.Is(name, "url uri self href") || above == "self"):
		return "{paging." + form + "}"
	case field.kind() == "string" && naming.Is(name, "cursor after endcursor continuationtoken pagetoken marker") &&
		o.Paging.After != "":
		return cursorFor(field)
	case naming.Is(name, "count") && naming.Among(object.fields(), "next", "nextpage") != "" &&
		naming.Among(object.fields(), "total") == "":
		return "{total}"
	case field.kind() != "number":
		return ""
	}
	for template, names := range map[string]string{
		"{total}": "total totalcount totalitems totalresults totalrecords totalsize totalelements " +
			"totalentries",
		"{count}":              "count numberofelements resultcount",
		"{paging.page}":        "page currentpage pagenumber number",
		"{paging.pages}":       "pages totalpages pagecount numpages",
		"{paging.size}":        "limit pagesize perpage size maxresults",
		"{paging.offset}":      "offset start startat skip",
		"{paging.last_offset}": "end",
	} {
		if naming.Is(name, names) {
			return template
		}
	}
	return ""
}

// cursorFor is empty on the last page, unless it may be null.
func cursorFor(field shape) string {
	if field.nullable() || field.Node.IsNull() {
		return "{next}"
	}
	return "{next|text}"
}
