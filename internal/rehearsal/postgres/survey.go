package postgres

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// The collections that describe a database's shape, beside one for each table's rows.
const (
	tablesCollection    = "pg_tables"
	viewsCollection     = "pg_views"
	functionsCollection = "pg_proc"
)

// records holds JSON by id.
type records map[string]string

// survey is a database at one moment. It shares what is unchanged with the survey before it.
type survey struct {
	// catalog differs if anything but rows and sequences does.
	catalog   string
	tables    []table
	sequences []string
	// stamps, by collection, differ if a table's rows do.
	stamps map[string]string
	// positions is SQL that sets each sequence.
	positions string
	records   map[string]records
}

type table struct {
	collection, quoted string
	// key is SQL for a row's id. It is empty without a primary key.
	key            string
	forcesSecurity bool
}

// stampOf is SQL for a text that any write changes: each row version carries its transaction's number.
// The numbers are hashed because transactions commit out of order, so that a plain sum can come out the same.
func stampOf(rows string) string {
	return "SELECT concat(count(*), ' ', sum(hashint8extended(xmin::text::int8, 0))) FROM " + rows
}

func catalogStamp() string {
	const users = " >= 16384" // the first oid that initdb leaves free
	parts := []string{
		stampOf("pg_attribute WHERE attrelid" + users), stampOf("pg_description WHERE objoid" + users),
		stampOf("pg_sequence"),
	}
	for _, name := range strings.Fields(
		"class proc type namespace constraint trigger rewrite enum policy largeobject_metadata") {
		parts = append(parts, stampOf("pg_"+name+" WHERE oid"+users))
	}
	return "SELECT (" + strings.Join(parts, "), (") + ")"
}

// shapeQueries list tables and sequences, and then the records of each collection that describes them.
// An extension's objects are left out only if they are the superuser's (role 10), as an agent can add its own to one.
const shapeQueries = `
	WITH own AS (
		SELECT c.oid, relkind, relrowsecurity, relforcerowsecurity, format('%I.%I', nspname, relname) AS quoted, concat(nullif(nspname, 'public') || '/', relname) AS name
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE c.oid >= 16384 AND relpersistence <> 't' AND relkind IN ('r', 'p', 'v', 'm', 'S')
			AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e' AND relowner = 10))
	SELECT relkind, name, quoted,
		(SELECT string_agg(format('%I', attname), ', ' ORDER BY array_position(conkey, attnum))
			FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey) WHERE conrelid = own.oid AND contype = 'p'),
		CASE WHEN relkind IN ('v', 'm') THEN json_build_object('definition', pg_get_viewdef(own.oid)) ELSE json_strip_nulls(json_build_object(
			'columns', (SELECT json_object_agg(attname, concat(format_type(atttypid, atttypmod), CASE WHEN attnotnull THEN ' not null' END,
					' default ' || pg_get_expr(adbin, adrelid)) ORDER BY attnum)
				FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE attrelid = own.oid AND attnum > 0 AND NOT attisdropped),
			'constraints', (SELECT json_object_agg(conname, pg_get_constraintdef(oid) ORDER BY conname) FROM pg_constraint WHERE conrelid = own.oid),
			'indexes', (SELECT json_object_agg(indexrelid::regclass, pg_get_indexdef(indexrelid) ORDER BY indexrelid) FROM pg_index WHERE indrelid = own.oid AND NOT indisprimary),
			'triggers', (SELECT json_object_agg(tgname, concat(pg_get_triggerdef(oid), CASE WHEN tgenabled IN ('D', 'R') THEN ' (disabled)' END) ORDER BY tgname)
				FROM pg_trigger WHERE tgrelid = own.oid AND NOT tgisinternal),
			'rules', (SELECT json_object_agg(rulename, concat(pg_get_ruledef(oid), CASE WHEN ev_enabled IN ('D', 'R') THEN ' (disabled)' END) ORDER BY rulename)
				FROM pg_rewrite WHERE ev_class = own.oid),
			'row_security', CASE WHEN relrowsecurity AND relforcerowsecurity THEN 'forced' WHEN relrowsecurity THEN 'on' END,
			'policies', (SELECT json_object_agg(polname, concat(pg_get_expr(polqual, polrelid), ' check ' || pg_get_expr(polwithcheck, polrelid)) ORDER BY polname)
				FROM pg_policy WHERE polrelid = own.oid))) END,
		relforcerowsecurity
	FROM own ORDER BY name;
	SELECT concat(nullif(nspname, 'public') || '/', proname, '(', pg_get_function_identity_arguments(p.oid), ')'), json_build_object('definition', pg_get_functiondef(p.oid))
	FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
	WHERE p.oid >= 16384 AND prokind <> 'a' AND nspname NOT LIKE 'pg\_temp%'
		AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND (deptype = 'i' OR deptype = 'e' AND proowner = 10))`

// takeSurvey reads what has changed since an earlier survey. It leaves its transaction open.
func takeSurvey(conn *client, earlier *survey) (*survey, error) {
	results, err := conn.query("BEGIN;" + catalogStamp())
	if err != nil {
		return nil, err
	}
	s := &survey{
		catalog: strings.Join(results[1].rows[0], ","), tables: earlier.tables, sequences: earlier.sequences,
		records: maps.Clone(earlier.records),
	}
	if s.catalog != earlier.catalog {
		if err := s.readShape(conn); err != nil {
			return nil, err
		}
	}
	if err := s.readStamps(conn); err != nil {
		return nil, err
	}
	size := 0
	for _, t := range s.writtenSince(earlier) {
		if s.records[t.collection], err = t.read(conn, &size); err != nil {
			return nil, fmt.Errorf("read the table %s: %w", t.quoted, err)
		}
	}
	return s, nil
}

func (s *survey) readShape(conn *client) error {
	results, err := conn.query(shapeQueries)
	if err != nil {
		return err
	}
	s.tables, s.sequences = nil, nil
	s.records = map[string]records{tablesCollection: {}, viewsCollection: {}, functionsCollection: {}}
	for _, row := range results[0].rows {
		kind, name, quoted, key, description := row[0], row[1], row[2], row[3], row[4]
		switch kind {
		case "S":
			s.sequences = append(s.sequences, quoted)
		case "v", "m":
			s.records[viewsCollection][name] = description
		case "p": // its rows are its partitions'
			s.records[tablesCollection][name] = description
		default:
			s.records[tablesCollection][name] = description
			if _, taken := s.records[name]; taken {
				name = quoted
			}
			s.tables, s.records[name] = append(s.tables, table{name, quoted, key, row[5] == "t"}), nil
		}
	}
	for _, row := range results[1].rows {
		s.records[functionsCollection][row[0]] = row[1]
	}
	return nil
}

func (s *survey) readStamps(conn *client) error {
	var sql, positions strings.Builder
	for _, t := range s.tables {
		sql.WriteString(stampOf("ONLY "+t.quoted) + ";")
	}
	for _, sequence := range s.sequences {
		sql.WriteString("SELECT last_value, is_called FROM " + sequence + ";")
	}
	results, err := conn.query(sql.String())
	if err != nil {
		return err
	}
	s.stamps = map[string]string{}
	for i, t := range s.tables {
		s.stamps[t.collection] = results[i].rows[0][0]
	}
	for i, sequence := range s.sequences {
		row := results[len(s.tables)+i].rows[0]
		fmt.Fprintf(&positions, "SELECT pg_catalog.setval(%s, %s, '%s');\n", quoteText(sequence), row[0], row[1])
	}
	s.positions = positions.String()
	return nil
}

// writtenSince lists the tables whose rows may differ.
func (s *survey) writtenSince(earlier *survey) []table {
	return slices.DeleteFunc(slices.Clone(s.tables), func(t table) bool {
		return s.catalog == earlier.catalog && s.stamps[t.collection] == earlier.stamps[t.collection]
	})
}

func (s *survey) equals(other *survey) bool {
	return s.catalog == other.catalog && s.positions == other.positions && maps.Equal(s.stamps, other.stamps)
}

// read gives a row the id of its primary key, or without one, of its contents.
func (t table) read(conn *client, size *int) (records, error) {
	id := "''"
	if t.key != "" {
		id = "concat_ws(',', " + t.key + ")"
	}
	results, err := conn.query("SELECT " + id + ", row_to_json(sandpit_row.*) FROM ONLY " + t.quoted + " sandpit_row")
	if err != nil {
		return nil, err
	}
	rows, repeats := make(records, len(results[0].rows)), map[string]int{}
	for _, row := range results[0].rows {
		id, contents := row[0], row[1]
		if t.key == "" {
			sum := sha256.Sum256([]byte(contents))
			id = fmt.Sprintf("%x", sum[:8])
		}
		for first := id; rows[id] != ""; {
			repeats[first]++
			id = fmt.Sprint(first, "#", repeats[first]+1)
		}
		if rows[id], *size = contents, *size+len(contents); *size > maxResultBytes {
			return nil, errTooLarge
		}
	}
	return rows, nil
}

// parseRecord keeps as text a row whose JSON column nests deeper than a record may.
func parseRecord(text string) jv.Value {
	if text == "" {
		return jv.Value{}
	}
	value, err := jv.ParseString(text)
	if err != nil {
		return jv.NewObject(jv.Field("row", jv.NewString(text)))
	}
	return value
}

// isLocked reports whether a survey gave up waiting for a table.
func isLocked(err error) bool {
	failure, ok := errors.AsType[*serverError](err)
	return ok && failure.Code == "55P03"
}
