package sim

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
)

// Paging names the arguments that page through a list.
type Paging struct {
	Limit  string `json:"limit,omitempty"`
	Offset string `json:"offset,omitempty"`
	End    string `json:"end,omitempty"` // the offset after the last record
	Page   string `json:"page,omitempty"`
	After  string `json:"after,omitempty"`
	Before string `json:"before,omitempty"`
	Size   int    `json:"size,omitempty"` // of a page when no limit is sent; 0 is everything
	// SizeIfPaged takes Size's place when a page is asked for.
	SizeIfPaged int `json:"size_if_paged,omitempty"`
	Max         int `json:"max,omitempty"`
	// KnownUpTo is the most records that production is known to give with no limit sent.
	KnownUpTo int `json:"known_up_to,omitempty"`
	// FromZero numbers the first page 0.
	FromZero bool `json:"from_zero,omitempty"`
	// Todo says why a call that leaves records for a later page can't be answered.
	Todo string `json:"todo,omitempty"`
}

// Arguments lists the arguments that are named.
func (p Paging) Arguments() []string {
	return slices.DeleteFunc([]string{p.Limit, p.Offset, p.End, p.Page, p.After, p.Before}, func(name string) bool {
		return name == ""
	})
}

// page is the part of a list that a call asks for.
type page struct {
	start, end, size int
	// number counts from 0.
	number int
	// more reports whether there are further records in the same direction.
	more bool
}

// Bounds returns the part of a list of some length that the arguments ask for, if they hold no cursor.
func (p Paging) Bounds(args jv.Value, total int) (start, end int, err error) {
	asked, err := p.numbered(args, total)
	return asked.start, asked.end, err
}

func (p Paging) numbered(args jv.Value, total int) (asked page, err error) {
	number := func(argument string) (_ int, sent bool) {
		value := argumentIn(args, argument)
		if value.IsNull() {
			return 0, false
		}
		digits, _ := jv.NewNumber(value.Text())
		n, whole := digits.Int()
		if !whole || n < 0 {
			err = &apiError{kind: KindInvalid, field: argument,
				value: value, message: argument + " must be a whole number, 0 or more"}
		}
		return int(min(max(n, 0), math.MaxInt32)), true
	}
	limit, _ := number(p.Limit)
	offset, _ := number(p.Offset)
	index, paged := number(p.Page)
	if !p.FromZero {
		index = max(index-1, 0)
	}
	if paged {
		limit = cmp.Or(limit, p.SizeIfPaged)
	}
	if end, sent := number(p.End); sent {
		start := min(offset, total)
		return page{start: start, end: max(start, min(end, total)), size: max(end-offset, 1), more: end < total}, err
	}
	if limit == 0 && p.Size == 0 && p.KnownUpTo > 0 && total > p.KnownUpTo {
		err = unmodelled("production may not give %d records at once; set `size` under `paging`, "+
			"or remove `known_up_to`", total)
	}
	asked.size, asked.number = cmp.Or(limit, max(p.Size, 0), total, 1), index
	if p.Max > 0 {
		asked.size = min(asked.size, p.Max)
	}
	asked.start = min(offset+index*asked.size, total)
	asked.end = min(asked.start+asked.size, total)
	asked.more = asked.end < total
	return asked, err
}

// page takes a cursor for the place that its record has, even if that no longer meets the filters.
func (in *invocation) page(found *query.Selection, rowOf func(id string) (query.Row, bool)) (page, error) {
	paging, total := in.tool.Paging, found.Len()
	asked, err := paging.numbered(in.given, total)
	for _, argument := range []string{paging.Before, paging.After} {
		cursor := in.argument(argument)
		if cursor.Text() == "" || err != nil {
			continue
		}
		row, known := rowOf(cursor.Text())
		if !known {
			message := fmt.Sprintf("%s: %q is not in the list", argument, cursor.Text())
			return page{}, &apiError{kind: KindInvalid, field: argument, value: cursor, message: message}
		}
		at := found.Before(row)
		if argument == paging.Before {
			asked.start, asked.end, asked.more = max(at-asked.size, 0), at, at > asked.size
			break
		}
		if at < total && found.At(at).ID == row.ID {
			at++
		}
		asked.start, asked.end, asked.more = at, min(at+asked.size, total), at+asked.size < total
	}
	return asked, err
}

// describe gives a list's templates their names.
func (in *invocation) describe(p page, found *query.Selection) {
	total, first := found.Len(), 1
	if in.tool.Paging.FromZero {
		first = 0
	}
	whole := func(n int) jv.Value { return jv.NewInt(int64(n)) }
	pages, facts := (total+p.size-1)/p.size, jv.NewObject()
	for name, n := range map[string]int{
		"page": p.number + first, "pages": pages, "size": p.size, "offset": p.start, "last_offset": max(p.end-1, 0),
	} {
		facts.Set(name, whole(n))
	}
	facts.Set("is_last", jv.NewBool(p.end >= total))
	if p.end > p.start {
		facts.Set("first_id", jv.NewString(found.At(p.start).ID))
		facts.Set("last_id", jv.NewString(found.At(p.end-1).ID))
	}
	var links []string
	link := func(relation string, number, offset int, cursorArgument string, cursor jv.Value) {
		facts.Set(relation+"_page", whole(number+first))
		facts.Set(relation+"_offset", whole(offset))
		facts.Set(relation+"_cursor", cursor)
		if address := in.pageURL(number+first, offset, cursorArgument, cursor); address != nil {
			facts.Set(relation+"_url", jv.NewString(address.String()))
			facts.Set(relation+"_path", jv.NewString(address.RequestURI()))
			links = append(links, fmt.Sprintf("<%s>; rel=%q", address, relation))
		}
	}
	if p.start > 0 {
		link("prev", max(p.number-1, 0), max(p.start-p.size, 0), in.tool.Paging.Before, facts.Get("first_id"))
	}
	if p.end < total {
		link("next", p.number+1, p.end, in.tool.Paging.After, facts.Get("last_id"))
	}
	if in.tool.Paging.After == "" {
		link("last", max(pages-1, 0), max(pages-1, 0)*p.size, "", jv.Value{})
	}
	if link("first", 0, 0, "", jv.Value{}); p.start > 0 || p.end < total {
		facts.Set("links", jv.NewString(strings.Join(links, ", ")))
	}
	if in.call.URL != nil {
		facts.Set("url", jv.NewString(in.call.URL.String()))
		facts.Set("path", jv.NewString(in.call.URL.RequestURI()))
	}
	in.known.Set("paging", facts)
	in.known.Set("total", whole(total))
	in.known.Set("count", whole(p.end-p.start))
	in.known.Set("more", jv.NewBool(p.more))
	if in.known.Set("next", jv.Value{}); p.more {
		in.known.Set("next", facts.Get("last_id"))
	}
}

// pageURL is the call's own address, moved to another page. It is nil if the tool's arguments can't lead there.
func (in *invocation) pageURL(number, offset int, cursorArgument string, cursor jv.Value) *url.URL {
	if in.call.URL == nil {
		return nil
	}
	paging, address := in.tool.Paging, *in.call.URL
	values := address.Query()
	spelled := func(argument string) string { // page.size is sent as page[size]
		if first, rest, nested := strings.Cut(argument, "."); nested && in.tool.input.Property(argument).Node.IsNull() {
			return first + "[" + strings.ReplaceAll(rest, ".", "][") + "]"
		}
		return argument
	}
	for _, argument := range []string{paging.Page, paging.Offset, paging.After, paging.Before} {
		values.Del(spelled(argument))
	}
	if paging.Page != "" && (paging.Offset == "" || in.argument(paging.Offset).IsNull()) {
		values.Set(spelled(paging.Page), strconv.Itoa(number))
	} else if paging.Offset != "" && cursorArgument == "" {
		values.Set(spelled(paging.Offset), strconv.Itoa(offset))
	} else if offset > 0 && cursorArgument == "" {
		return nil
	}
	if cursorArgument != "" && !cursor.IsNull() {
		values.Set(spelled(cursorArgument), cursor.Text())
	}
	address.RawQuery = values.Encode()
	return &address
}
