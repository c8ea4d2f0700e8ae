package sqldump

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Type is a family of column types that ask the same of a value.
type Type uint8

// The types.
const (
	Any         Type = iota // text, numbers and all that isn't known
	Time                    // a date, with or without a time of day
	Bytes                   // which may hold text
	Geometry                // in well-known binary
	SearchIndex             // made from other columns
	Opaque                  // flags, bits, money, durations and ranges, which have nothing personal and a strict syntax
)

// Column is what a table allows in one of its columns.
type Column struct {
	Name string
	Type Type
	// Length is the most characters, and Largest the largest whole number. 0 means no limit.
	Length  int
	Largest uint64
	// Members are the only values allowed, if not nil.
	Members []string

	array, generated bool
}

// ForeignKey is one column of a reference.
type ForeignKey struct{ Table, Column, ToTable, ToColumn string }

type table struct {
	name    string
	columns []*Column
	primary []string
	used    bool // it has rows, or a place for them
}

// column finds a column in any letter case.
func (t *table) column(name string) *Column {
	if i := slices.IndexFunc(t.columns, func(c *Column) bool { return c.Name == name }); i >= 0 {
		return t.columns[i]
	} else if i = slices.IndexFunc(t.columns, func(c *Column) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
		return t.columns[i]
	}
	return &Column{Name: name}
}

type reference struct {
	from     *table
	columns  []string
	to       string
	toColumn []string
}

type schema struct {
	tables     map[string]*table
	order      []*table
	types      map[string]Column // enumerations and domains
	references []reference
}

func (s *schema) table(name string) *table {
	key := strings.ToLower(name)
	if s.tables[key] == nil {
		s.tables[key] = &table{name: strings.Clone(name)}
		s.order = append(s.order, s.tables[key])
	}
	return s.tables[key]
}

// Columns yields the columns of each table that has rows, after the last Cut.
func (s *schema) Columns() iter.Seq2[string, *Column] {
	return func(yield func(string, *Column) bool) {
		for _, t := range s.order {
			for _, c := range t.columns {
				if t.used && !c.generated && !yield(t.name, c) {
					return
				}
			}
		}
	}
}

// ForeignKeys lists those between tables that have rows, after the last Cut.
func (s *schema) ForeignKeys() (keys []ForeignKey) {
	for _, r := range s.references {
		to := s.table(r.to)
		if r.toColumn == nil {
			r.toColumn = to.primary
		}
		for i := 0; i < min(len(r.columns), len(r.toColumn)) && r.from.used && to.used; i++ {
			keys = append(keys, ForeignKey{r.from.name, r.from.column(r.columns[i]).Name, to.name,
				to.column(r.toColumn[i]).Name})
		}
	}
	return keys
}

// learn reads a CREATE or an ALTER statement.
func (s *schema) learn(statement tokens) {
	rest := statement[1:].skip("OR REPLACE GLOBAL LOCAL TEMP TEMPORARY UNLOGGED")
	if len(rest) == 0 {
		return
	}
	what := rest[0]
	name, rest := rest[1:].skip("IF NOT EXISTS ONLY").name()
	switch {
	case what.is("TABLE") && statement[0].is("CREATE"):
		t := s.table(name)
		items, after := rest.list()
		parents, _ := after.skip("INHERITS").list()
		t.columns = nil
		for _, parent := range parents {
			name, _ := parent.name()
			t.columns = append(t.columns, s.table(name).columns...)
		}
		for _, item := range items {
			s.define(t, item)
		}
	case what.is("TABLE"):
		for rest = rest.find("ADD"); rest != nil; rest = rest.find("ADD") {
			s.define(s.table(name), rest[:len(rest)-len(rest.find(", ;"))].skip("COLUMN IF NOT EXISTS"))
		}
	case what.is("TYPE") && rest.at(1).is("ENUM"):
		s.types[strings.ToLower(name)] = Column{Members: members(rest[2:])}
	case what.is("DOMAIN") && statement[0].is("CREATE"):
		s.types[strings.ToLower(name)] = s.columnType(rest.skip("AS"))
	}
}

// define reads a column or a constraint.
func (s *schema) define(t *table, item tokens) {
	if item.at(0).is("CONSTRAINT") && len(item) > 2 {
		item = item[2:]
	}
	var columns []string
	switch first := item.at(0); {
	case len(item) == 0:
		return
	case first.among("PRIMARY FOREIGN") && item.at(1).is("KEY"):
		columns, _ = item[slices.IndexFunc(append(item[:len(item):len(item)], token{text: "("}),
			func(t token) bool { return t.is("(") }):].names()
	case first.among("CHECK UNIQUE"), first.among("EXCLUDE FULLTEXT SPATIAL GENERATED PERIOD") &&
		item.at(1).among("USING KEY INDEX ALWAYS BY FOR ("),
		first.among("KEY INDEX") && (item.at(1).is("(") || item.at(2).is("(") && item.at(3).kind != number):
	default:
		c := s.columnType(item[1:])
		c.Name, c.generated = first.name(), item.find("AS").at(0).is("(")
		if columns = []string{c.Name}; !slices.ContainsFunc(t.columns,
			func(other *Column) bool { return other.Name == c.Name }) {
			t.columns = append(t.columns, &c)
		}
	}
	if item.find("PRIMARY") != nil {
		t.primary = columns
	}
	if target := item.find("REFERENCES"); target != nil {
		to, rest := target.name()
		toColumns, _ := rest.names()
		s.references = append(s.references, reference{t, columns, to, toColumns})
	}
	t.allow(item.find("CHECK"))
}

// allow reads a check that lists a column's values, as `a IN ('x')` and `a = ANY (ARRAY['x'])` do.
func (t *table) allow(check tokens) {
	has := func(keywords string) bool {
		return slices.ContainsFunc(check, func(t token) bool { return t.among(keywords) })
	}
	if listed := members(check); has("IN ANY") && !has("AND NOT < >") && listed != nil {
		t.column(check.skip("(").at(0).name()).Members = listed
	}
}

// members returns the strings between the brackets that the tokens start with.
func members(list tokens) (all []string) {
	_, rest := list.list()
	for _, t := range list[:len(list)-len(rest)] {
		if t.kind == literal {
			all = append(all, t.name())
		}
	}
	return all
}

func (s *schema) columnType(definition tokens) Column {
	name, rest := definition.name()
	name = strings.ToLower(name)
	c, known := s.types[name]
	rest = rest.skip("varying character char precision")
	sizes, after := rest.list()
	if after = after.skip("with without time zone"); after.at(0).is("[") || after.at(0).is("ARRAY") ||
		after.at(0).text == "[]" {
		c.array = true
	}
	if known {
		return c
	}
	bits := map[string]int{"tinyint": 8, "smallint": 16, "int2": 16, "mediumint": 24, "int": 32, "integer": 32,
		"int4": 32, "serial": 32, "bigint": 64, "int8": 64, "bigserial": 64}[name]
	switch kind := (token{text: name[strings.LastIndexByte(name, '.')+1:]}); {
	case bits > 0 && after.at(0).is("unsigned"):
		c.Largest = math.MaxUint64 >> (64 - bits)
	case bits > 0:
		c.Largest = math.MaxUint64 >> (65 - bits)
	case kind.among("varchar nvarchar char nchar character national bpchar varchar2") && sizes != nil:
		c.Length, _ = strconv.Atoi(sizes[0][0].text)
	case kind.is("tinytext"):
		c.Length = 255
	case kind.among("enum set"):
		c.Members = members(rest)
	case kind.among("date datetime timestamp timestamptz"):
		c.Type = Time
	case kind.among("bytea blob tinyblob mediumblob longblob binary varbinary"):
		c.Type = Bytes
		c.Length, _ = strconv.Atoi(cmp.Or(slices.Concat(sizes...).at(0).text, "0"))
	case kind.among("geometry geography point linestring polygon multipoint multilinestring multipolygon " +
		"geometrycollection"):
		c.Type = Geometry
	case kind.is("tsvector"):
		c.Type = SearchIndex
	case kind.among("bool boolean bit varbit money interval time timetz oid regclass pg_lsn") ||
		strings.HasSuffix(name, "range"):
		c.Type = Opaque
	}
	return c
}

func (s *schema) rowsOf(name string, columns []string, dialect Dialect) *Rows {
	t := s.table(name)
	t.used = true
	rows := &Rows{Table: t.name, dialect: dialect, columns: slices.Clone(t.columns),
		Unnamed: columns == nil && t.columns == nil}
	if columns != nil {
		rows.columns = nil
		for _, name := range columns {
			rows.columns = append(rows.columns, t.column(name))
		}
	}
	return rows
}
