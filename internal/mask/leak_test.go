package mask

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
)

func TestNothingPassesInSilence(t *testing.T) {
	for _, c := range []struct{ file, content, gone, kept string }{
		{"vn.csv", "STT;Họ tên KH;Điện thoại liên hệ;Địa chỉ thường trú;Tên sản phẩm\n1;Lò Sùng;912345678;Bản " +
			"Lác;Áo Thun\n", "Sùng 912345678 Lác", "Thun"},
		{"zh.csv", "客户姓名,手机号码,身份证号,家庭住址\n王建国,13800138000,110101199003074514,朝阳区光华路88号\n",
			"王建国 13800138000 19900307 光华路", "客户姓名"},
		{"ar.csv", "الاسم,الهاتف\nليلى الحداد,٠٥٠١٢٣٤٥٦٧\n", "الحداد ٢٣٤٥٦٧", "الهاتف"},
		{"th.csv", "ชื่อ,เบอร์โทร\nสมชาย ใจดี,812345678\n", "สมชาย 812345678", "เบอร์โทร"},
		{"glued.txt", "CUSTNAME\tHOMEPHONE\tDOB_DT\tSSN_NBR\tpass\nXOCHI " +
			"QUIBBLER\t7805550142\t19900405\t536228145\tunredacted9\n",
			"QUIBBLER 5550142 19900405 536228145 unredacted9", "CUSTNAME"},
		{"titled.txt", "Staff\nMay\nname\tdob\nXochi Quibbler\t1990-04-05\n", "Quibbler 1990-04-05", "Staff"},
		{"near.csv", "email,birth_weight,work_order,mobile_revenue,hotelname\n" +
			"xq@shop.vn,3200,12345678,1234567.50,Ritz\n", "shop.vn", "3200 12345678 1234567.50"},
		{"rare.csv", "id,extra\n" + strings.Repeat("1,fine\n", 20) + "2,call John Smith at 12 Harbour Street\n",
			"Smith Harbour", "fine"},
		{"repeat.csv", "last_name,x,colour\nQuibbler,Fortescue,Brown\nFortescue,Quibbler,Brown\n", "Quibbler Fortescue",
			"Brown"},
		{"frame.json", `{"columns":["n","phone","dob"],"data":[[77,"7805550142","1990-04-05"]]}`, "5550142 1990-04-05",
			"77"},
		{"sheet.json", `{"values":[["Name","Phone"],["Xochi Quibbler","7805550142"]]}`, "Quibbler 5550142", "Phone"},
		{"pairs.json", `{"headers":[["Accept","text/html"],["Cookie","sid=q8Zk2mw91"]],"line":[[1.5,2.5],[3,4]]}`,
			"q8Zk2mw91", "text/html [[1.5,2.5],[3,4]]"},
		{"parts.json", `{"dob":{"year":1990},"ssn":{"value":"536228145"},"name":{"given":["Xochi"]},"telecom":[{"system":"phone","value":"7805550142"}]}`, "1990 536228145 Xochi 5550142", `"phone"`},
		{"people.xml", "<p><lastName>Quibbler</lastName><password>hunter22</password><item>Kettle</item></p>",
			"Quibbler hunter22", "Kettle"},
		{"note.txt", "The password is x7!kq9, passport no. C03005988. 电话13800138000", "x7!kq9 C03005988 13800138000",
			"password passport"},
		{"dump.sql", "-- PostgreSQL database dump\nCOPY t (raw) FROM stdin;\n\\\\x" +
			hex.EncodeToString([]byte("xq@shop.vn")) + "\n\\\\x00ff\n\\.\n",
			hex.EncodeToString([]byte("shop.vn")) + " x00ff", hex.EncodeToString([]byte(".example"))},
	} {
		masked, err := maskFile(t, c.file, c.content)
		for original := range strings.FieldsSeq(c.gone) {
			if strings.Contains(masked, original) {
				t.Errorf("%s: %s is left in %s", c.file, original, masked)
			}
		}
		for kept := range strings.FieldsSeq(c.kept) {
			if !strings.Contains(masked, kept) {
				t.Errorf("%s: %s is lost from %s (%v)", c.file, kept, masked, err)
			}
		}
	}
}

func TestSQLiteTextInBlobsAndUndeclaredKeys(t *testing.T) {
	in, out := filepath.Join(t.TempDir(), "in.db"), filepath.Join(t.TempDir(), "out.db")
	open := func(path string) *sqlite3.Conn {
		db, err := sqlite3.Open(path)
		must(t, err)
		t.Cleanup(func() { db.Close() })
		return db
	}
	must(t, open(in).Exec(`CREATE TABLE staff(username, profile); CREATE TABLE shift(worker); INSERT INTO shift VALUES ('bo');
		INSERT INTO staff VALUES ('bo', CAST('{"email":"xq@shop.vn"}' AS BLOB))`))
	must(t, os.WriteFile(out+"-wal", []byte("of an earlier copy"), 0o644))
	_, err := Run(t.Context(), Job{Input: in, Output: out, Key: testKey})
	must(t, err)
	if _, err := os.Stat(out + "-wal"); err == nil {
		t.Error("an earlier database's log lies beside the new one")
	}
	rows, err := query(open(out), "SELECT worker, typeof(profile), profile FROM shift JOIN staff ON worker = username")
	if err != nil || len(rows) != 1 || rows[0][0] == "bo" || rows[0][1] != "blob" ||
		!strings.HasSuffix(rows[0][2], `.example"}`) {
		t.Errorf("got %q (%v)", rows, err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFolderIsWrittenWholeOrNotAtAll(t *testing.T) {
	const content = "mail xq@shop.vn"
	in := t.TempDir()
	must(t, os.Mkdir(filepath.Join(in, "sub"), 0o755))
	for _, name := range []string{"a-journal", "sub/b.txt"} {
		must(t, os.WriteFile(filepath.Join(in, name), []byte(content), 0o644))
	}
	for want, obstruct := range map[string]func(sub string) error{
		"overlap the input":   func(sub string) error { return os.Symlink(filepath.Join(in, "sub"), sub) },
		"would have one name": func(sub string) error { return os.WriteFile(sub, nil, 0o644) },
		"":                    func(string) error { return nil },
	} {
		out := t.TempDir()
		must(t, obstruct(filepath.Join(out, "sub")))
		_, err := Run(t.Context(), Job{Input: in, Output: out, Key: testKey})
		_, missing := os.Stat(filepath.Join(out, "a-journal"))
		if refused := want != ""; refused != (err != nil) || refused != (missing != nil) ||
			refused && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v and %v, want %q", err, missing, want)
		}
		if now, _ := os.ReadFile(filepath.Join(in, "sub", "b.txt")); string(now) != content {
			t.Fatalf("the input became %q", now)
		}
	}
}
