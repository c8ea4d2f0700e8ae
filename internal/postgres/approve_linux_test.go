package postgres

import "testing"

func TestWritesAreToldFromReads(t *testing.T) {
	var finder writeFinder
	finder.learn(&survey{records: map[string]records{functionsCollection: {
		"desk/close_ticket(integer)": `{"definition":"CREATE FUNCTION close_ticket()\n LANGUAGE sql\nAS $f$ \n STABLE"}`,
		"total(integer)":             `{"definition":"CREATE FUNCTION total()\n LANGUAGE sql\n STABLE\nAS $f$"}`,
	}}})
	for _, sql := range []string{
		"", "begin; select 1; commit", "SELECT 'delete' -- update", "(SELECT total(1))", "SELECT * FROM t FOR UPDATE",
		"COPY t TO STDOUT", "SET x = 1", "SELECT $$insert$$ /* into */",
	} {
		if finder.mayWrite(sql) {
			t.Errorf("%q only reads", sql)
		}
	}
	for _, sql := range []string{
		"update t set a = 1", "SELECT 1; DROP TABLE t", "WITH x AS (DELETE FROM t RETURNING *) SELECT * FROM x",
		"SELECT * INTO u FROM t", "SELECT desk.Close_Ticket(1)", `SELECT "close_ticket"(1)`, "EXECUTE p", "CALL p()",
		"/* select */ TRUNCATE t", "COPY t FROM STDIN", "EXPLAIN ANALYZE INSERT INTO t VALUES (1)", "DO $$ $$",
		"SELECT nextval('s')", "CREATE FUNCTION public.later() RETURNS void AS $$ $$", "SELECT later()",
	} {
		if !finder.mayWrite(sql) {
			t.Errorf("%q may write", sql)
		}
	}
}
