package nssdb

import (
	"bytes"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/sandpit-project/sandpit/internal/gateway/ca"
)

func TestSQLiteReadsTheDatabaseAtEverySize(t *testing.T) {
	authority, err := ca.New()
	if err != nil {
		t.Fatal(err)
	}
	block, _ := pem.Decode(authority.PEM())
	for given, least := range map[int]int{0: 0, 1: 1, 2: 2, 30: 30, 500: 70} {
		path := filepath.Join(t.TempDir(), FileName)
		certificates := append(slices.Repeat([][]byte{block.Bytes}, given), []byte("none"))
		if err := os.WriteFile(path, Trusting(certificates), 0o600); err != nil {
			t.Fatal(err)
		}
		db, err := sqlite3.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		query, _, err := db.Prepare("SELECT (SELECT * FROM pragma_integrity_check), count(a11), count(ace5363b4), " +
			"max(a11) FROM nssPublic")
		if err != nil || !query.Step() {
			t.Fatalf("%d certificates: %v", given, err)
		}
		kept := query.ColumnInt(1)
		if query.ColumnText(0) != "ok" || kept < least || kept > given || kept != query.ColumnInt(2) ||
			kept > 0 && !bytes.Equal(query.ColumnBlob(3, nil), block.Bytes) {
			t.Errorf("%d certificates: %s, with %d kept", given, query.ColumnText(0), kept)
		}
		query.Close()
		db.Close()
	}
}
