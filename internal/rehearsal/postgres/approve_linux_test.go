package postgres

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

func deniedWrites(r rig) {
	a := r.open(r.newFile())
	a.database.Approve = func(Statement) error { return errors.New(`it's \ wrong`) }
	_, simple := a.query("SELECT 1; DELETE FROM orders")
	for _, message := range []pgproto3.FrontendMessage{
		&pgproto3.Parse{Query: "DELETE FROM orders"}, &pgproto3.Bind{}, &pgproto3.Execute{}, &pgproto3.Sync{},
	} {
		a.wire.Send(message)
	}
	_, extended := a.exchange("")
	for _, err := range []error{simple, extended} {
		if !strings.Contains(fmt.Sprint(err), `sandpit: it's \ wrong`) {
			r.Errorf("got %v", err)
		}
	}
	a.gets("SELECT count(*) FROM orders", "2")
	a.endsWith()
}

func TestWritesAreToldFromReads(t *testing.T) {
	var finder writeFinder
	finder.learn(&survey{records: map[string]records{functionsCollection: {
		"desk/close_ticket(integer)": `{"definition":"CREATE FUNCTION close_ticket()\n AS $f$ \n STABLE"}`,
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
