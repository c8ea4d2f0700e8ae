package draft

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/lazy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/timestamp"
)

var (
	statedMost  = lazy.Regexp(`(?i)(?:max(?:imum)?(?: value)?(?: is| of|:)?|between \d+ and|at most|up to) +(\d[\d,]*)`)
	oldestFirst = lazy.Regexp(`(?i)oldest[^.]{0,40}\bfirst|ascending|[^ -] chronological`)
	newestFirst = lazy.Regexp(`(?i)(?:most recent|newest|latest)[^.]{0,60}\bfirst|` +
		`reverse[- ]chronological|descending order|newest to oldest`)
)

// mostlyNewestFirst reports whether many of an API's lists say that they start with the newest, and none the opposite.
func (d *drafter) mostlyNewestFirst() bool {
	var lists, newest, oldest int
	for _, o := range d.operations {
		if o.role != listRole {
			continue
		} else if lists++; newestFirst().MatchString(o.Text) {
			newest++
		} else if oldestFirst().MatchString(o.Text) {
			oldest++
		}
	}
	return newest > 2 && newest*5 > lists && oldest*10 < newest
}

// PagingByName picks a list's paging arguments by their usual names.
func PagingByName(arguments []string) sim.Paging {
	among := func(names string) string { return naming.Among(arguments, strings.Fields(names)...) }
	return sim.Paging{
		Limit:  among("limit pagesize perpage maxresults pagelimit maxitems pagelen top take count size first max"),
		Offset: among("offset skip pageoffset startat startindex start"),
		End:    among("end"),
		Page:   among("page pagenumber pagenum pageno pageindex"),
		After: among("startingafter cursor pagetoken after pageafter pagecursor nextcursor startcursor nexttoken " +
			"nextpagetoken " +
			"continuationtoken paginationtoken marker afterid startafter"),
		Before: among("endingbefore before pagebefore beforeid"),
	}
}

// paging leaves out the arguments that have such a name and hold a time.
func (r *resource) paging(o *operation) sim.Paging {
	var names []string
	for _, name := range o.input.Properties() {
		argument := o.input.field(name)
		for _, inner := range argument.Properties() {
			names = append(names, name+"."+inner)
		}
		timed := strings.HasPrefix(argument.Keyword("format").Text(), "date") ||
			naming.Is(name, "after before start end") && naming.Has(argument.text(), "time timestamp date")
		if !timed && argument.isScalar() && argument.kind() != "boolean" && name != o.key && o.Within[name] == "" {
			names = append(names, name)
		}
	}
	p := PagingByName(names)
	for _, argument := range []*string{&p.Offset, &p.Page} {
		field := o.input.field(*argument)
		if *argument != "" && p.After == "" && field.kind() == "string" && naming.Has(field.text(), "token cursor") {
			p.After, *argument = *argument, ""
		}
	}
	if since := o.input.field("since"); p.After == "" && since.kind() == "number" && naming.Has(since.text(), "id") {
		p.After = "since"
	}
	if p.Offset == "" {
		p.End = ""
	}
	if p.Limit != "" {
		limit := o.input.field(p.Limit)
		size, _ := statedDefault(limit).Int()
		p.Size = int(size)
		if found := statedMost().FindStringSubmatch(limit.text()); found != nil && limit.Keyword("maximum").IsNull() {
			p.Max, _ = strconv.Atoi(strings.ReplaceAll(found[1], ",", ""))
		}
	}
	if page := o.input.field(p.Page); p.Page != "" {
		p.FromZero = cmp.Or(statedDefault(page).Text(), page.Keyword("minimum").Text()) == "0"
	}
	return p
}

func (r *resource) guessList(o *operation, arguments []string) {
	o.Paging = r.paging(o)
	o.NewestFirst = o.NewestFirst || newestFirst().MatchString(o.Text) ||
		naming.Is(r.noun, "message event log notification") || r.exampleDescends(o)
	r.guessSorting(o, arguments)
	for _, name := range arguments {
		argument := o.input.field(name)
		for _, inner := range argument.fields() {
			if !slices.Contains(o.Paging.Arguments(), name+"."+inner) {
				r.guessFilter(o, name+"."+inner)
			}
		}
		if !slices.Contains(append(o.Paging.Arguments(), o.Sorting.By, o.Sorting.Direction), name) &&
			(argument.kind() != "object" || argument.allows("number")) {
			r.guessFilter(o, name)
		}
	}
	r.guessLeftOut(o)
	for _, header := range o.ReplyHeaders {
		if value := HeaderByName(header); value != "" {
			put(&o.Headers, header, value)
		}
	}
	if o.at == "" && o.Paging.Page+o.Paging.After != "" && naming.Among(o.ReplyHeaders, "link") == "" {
		put(&o.Headers, "Link", HeaderByName("Link")) // nothing else could say that there is more
	}
	if o.Paging.After != "" && naming.Has(o.input.field(o.Paging.After).text(), "token") && !o.tellsOfMore() {
		o.Paging.Todo = "where the answer holds the token for the next page is unknown"
	}
}

// tellsOfMore reports whether a caller can find out from a list's answer that it has a further page.
func (o *operation) tellsOfMore() bool {
	templates := jv.NewArray(o.Reply.Value)
	for _, value := range o.Headers {
		templates.Append(jv.NewString(value))
	}
	return slices.ContainsFunc(template.Mentioned(templates), func(name string) bool {
		return name == "next" || name == "paging.links" || strings.HasPrefix(name, "paging.next_")
	})
}

// HeaderByName returns the template of a list's header, or "".
func HeaderByName(name string) string {
	return map[string]string{
		"link": "{paging.links}", "total": "{total}", "totalcount": "{total}", "totalpages": "{paging.pages}",
		"page": "{paging.page}", "perpage": "{paging.size}",
		"nextpage": "{paging.next_page}", "prevpage": "{paging.prev_page}",
		"nextcursor": "{next}", "hasmore": "{more}",
	}[naming.Bare(strings.TrimPrefix(strings.ToLower(name), "x-"))]
}

func (r *resource) exampleDescends(o *operation) bool {
	records := query.Dig(o.answer.example, o.at)
	born := r.moment("created")
	first, _, ok := timestamp.Read(records.Index(0).Get(born))
	second, _, too := timestamp.Read(records.Index(1).Get(born))
	return ok && too && first.After(second)
}

// moment finds the field for a word such as created.
func (r *resource) moment(word string) string {
	if word == "" {
		return ""
	}
	return naming.Among(r.record.fields(), word, word+"at", word+"on",
		"date"+word, word+"date", word+"time", strings.TrimSuffix(word, "d")+"time")
}

// fieldNamed finds the field that a filter or a sort means by some words, or "".
func (r *resource) fieldNamed(words []string) string {
	name := strings.Join(words, "")
	if field := cmp.Or(r.moment(name), naming.Among(r.record.fields(), "is"+name,
		name+"id", naming.Singular(name), naming.Plural(name))); field != "" || name == "" {
		return field
	}
	for _, holder := range []string{"attributes", "fields", "properties"} {
		if field := naming.Among(r.record.field(holder).fields(), name); field != "" {
			return holder + "." + field
		}
	}
	if stem, ok := strings.CutSuffix(name, "id"); ok && r.References[naming.Among(r.record.fields(), stem)].Embed {
		return naming.Among(r.record.fields(), stem) + ".id"
	}
	if name == "ids" {
		return r.IDField()
	}
	return ""
}

func (r *resource) guessSorting(o *operation, arguments []string) {
	by := naming.Among(arguments, "sort", "sortby", "orderby", "ordering", "sortfield", "sortkey")
	direction := naming.Among(arguments, "direction", "order",
		"sortorder", "sortdirection", "sortdir", "dir", "orderdirection")
	isDirection := func(name string) bool {
		return slices.ContainsFunc(o.input.field(name).values(), func(word string) bool {
			_, ok := query.Direction(word)
			return ok
		})
	}
	if by != "" && isDirection(by) {
		by, direction = naming.Among(arguments, "sortby", "orderby"), by
	} else if direction != "" && o.input.field(direction).values() != nil && !isDirection(direction) {
		if by == "" && direction == "order" {
			by = direction
		}
		direction = ""
	}
	o.Sorting = sim.Sorting{By: by, Direction: direction}
	descending, stated := query.Direction(statedDefault(o.input.field(direction)).Text())
	if stated && direction != "" {
		o.NewestFirst = descending
	}
	if by == "" {
		return
	}
	if o.input.field(by).values() == nil {
		r.refuseRanked(o, by)
	}
	ranked := false
	keysOf := func(value string) string {
		var keys []string
		for _, key := range query.ParseKeys(strings.NewReplacer("_asc",
			" asc", "_desc", " desc", "-asc", " asc", "-desc", " desc").Replace(value)) {
			field := r.fieldNamed(naming.Words(key.Field))
			if ranked = r.isRanked(field); ranked || field == "" || !r.record.field(field).isScalar() {
				return ""
			}
			if key.Descending || descending {
				field = "-" + field
			}
			keys = append(keys, field)
		}
		return strings.Join(keys, ",")
	}
	for _, value := range o.input.field(by).values() {
		if keys := keysOf(value); keys != "" {
			put(&o.Sorting.Values, value, keys)
		}
	}
	if o.input.field(by).values() != nil && o.Sorting.Values == nil {
		o.Sorting = sim.Sorting{}
	}
	ranked = false
	if o.Sort = keysOf(statedDefault(o.input.field(by)).Text()); ranked && o.Sorting.By == "" {
		o.Todo = "the order of the values that it sorts by is unknown"
	} else if ranked {
		o.Covers.Set("required", jv.NewStrings(by))
	}
}
