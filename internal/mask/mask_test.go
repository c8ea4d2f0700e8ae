package mask

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

var testKey = []byte("a key for the tests")

func maskFile(t *testing.T, name, content string) (string, error) {
	t.Helper()
	masked, _, err := maskWith(t, Job{}, name, content)
	return masked, err
}

func maskWith(t *testing.T, job Job, name, content string) (string, *Report, error) {
	t.Helper()
	job.Input, job.Output, job.Key = write(t, t.TempDir(), name, content), filepath.Join(t.TempDir(), name), testKey
	report, err := Run(t.Context(), job)
	if err != nil {
		return "", nil, err
	}
	masked, err := os.ReadFile(job.Output)
	return string(masked), report, err
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// expect checks the |-separated texts that must be gone from a masked file, and those that must be in it.
func expect(t *testing.T, name, masked, gone, kept string) {
	t.Helper()
	for original := range strings.SplitSeq(gone, "|") {
		if original != "" && strings.Contains(masked, original) {
			t.Errorf("%s: %s is left in %.600q", name, original, masked)
		}
	}
	for text := range strings.SplitSeq(kept, "|") {
		if !strings.Contains(masked, text) {
			t.Errorf("%s: %s is lost from %.600q", name, text, masked)
		}
	}
}

const people = "id,Name,Email,Phone,Date of birth,City\n" +
	"1,Mia Li,mia.li@shop.vn,780-555-0142,1990-04-05,Austin\n" +
	"2,\"Jörg Quibbler\",jq@post.de,+49 30 5550 1234,1961-12-24,Berlin\n" +
	"3,,,,,Oslo\n"

// Saving a table another way and masking it gives the same as masking it and then saving it that way.
func TestTablesAsPeopleSaveThem(t *testing.T) {
	clean, err := maskFile(t, "people.csv", people)
	for _, original := range []string{"Mia", "Quibbler", "shop.vn", "555-0142", "1990-04-05"} {
		if err != nil || strings.Contains(clean, original) {
			t.Fatalf("%s is left in %s (%v)", original, clean, err)
		}
	}
	swap := func(old, with string) func(string) string {
		return func(text string) string { return strings.ReplaceAll(text, old, with) }
	}
	for name, save := range map[string]func(string) string{
		"semicolons": swap(",", ";"), "tabs": swap(",", "\t"), "padded": swap(",", " , "), "CRLF": swap("\n", "\r\n"),
		"CR":         swap("\n", "\r"),
		"blank rows": swap("\n", "\n,,,,,\n"),
		"BOM":        func(s string) string { return "\ufeff" + s },
		"titles": func(s string) string {
			return "sep=,\nCustomer list,,,,,\nExported 2026-01-05\n\n" + s +
				"Total: 3\n"
		},
		"no heading": func(s string) string { return s[strings.Index(s, "\n")+1:] },
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
	} {
		if got, err := maskFile(t, "people.csv", save(people)); got != save(clean) {
			t.Errorf("%s: %v\n got %q\nwant %q", name, err, got, save(clean))
		}
	}
}

func TestOtherEncodingsNeedToBeNamed(t *testing.T) {
	for name, text := range map[string]string{
		"windows-1252": "name,city\nJörg Šimek,München\n", "windows-1251": "имя,статус\nЩукин,новый\n",
		"shift_jis": "氏名,数量\n長谷川,3\n", "utf-16le": "name,qty\nJörg Oduya,3\n",
	} {
		form, _ := htmlindex.Get(name)
		saved, _ := form.NewEncoder().String(text)
		if _, err := maskFile(t, "a.csv", saved); err == nil || !strings.Contains(err.Error(), "--encoding") {
			t.Errorf("%s without --encoding: %v", name, err)
		}
		masked, _, err := maskWith(t, Job{Encoding: name}, "a.csv", saved)
		must(t, err)
		masked, _ = form.NewDecoder().String(masked)
		heading, row, _ := strings.Cut(text, "\n")
		person, _, _ := strings.Cut(row, ",")
		expect(t, name, masked, person+"|\x1a|\ufffd", heading)
	}
	if _, _, err := maskWith(t, Job{Encoding: "shift_jis"}, "a.csv", "name\nJ\xf6\n"); err == nil {
		t.Error("bytes that the encoding lacks were lost")
	}
}

func TestFieldsThatOnlyTheirValuesGiveAway(t *testing.T) {
	for name, content := range map[string]string{
		"a.csv":  "name,item\nXochi Quibbler,Blue Kettle\nZebulon Fortescue,Red Kettle\n",
		"b.csv":  "c1,product\nXochi Quibbler,Blue Kettle\nJohn Smith,Red Kettle\nZebulon Fortescue,Red Kettle\n",
		"c.json": `{"phones": {"home": "5551234567"}, "product": {"name": "Blue Kettle"}}`,
	} {
		masked, err := maskFile(t, name, content)
		if err != nil || strings.Contains(masked, "Quibbler") || strings.Contains(masked, "1234567") ||
			!strings.Contains(masked, "Blue Kettle") {
			t.Errorf("%s: %s (%v)", name, masked, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range [][3]string{
		{"a.csv", people + "4,Li, Bo,bo@x.com,1,2,Rome\n", "line 5: 7 cells under 6 headings"},
		{"a.csv", people + "4,\"Bo,bo@x.com,1,2,Rome\n", "line 5: a quote opens"},
		{"a.csv", people + "\nphone,email\n1,2\n", "line 6: a second table"},
		{"a.csv", "Name,Xochi Quibbler\nEmail,xq@shop.vn\nBorn,1990-04-05\n", "headings run down the first column"},
		{"a.csv", "sku,qty,price\nA1,2,3.50\nname,phone,dob\nXochi Quibbler,7805550142,1990-04-05\n",
			"line 3: a second table"},
		{"a.csv", "Họ và tên,x\nNguyễn Thị Hà,caf\xe9\n", "line 2: this is not UTF-8"},
		{"a.json", "{\"a\": \"caf\xe9\"}", "--encoding"},
		{"a.txt", "REF    WHEN        NOTE\nA1     2024-01-02  Rose\nB2     2024-01-03  Baker\n",
			"lined up with spaces"},
		{"a.html", "<table><tr><th>x</th></tr><tr><td>Rose</td></tr></table>", "saved as a web page"},
		{"a.txt", "NAME            DOB\nXochi Quibbler  1990-04-05\n", "lined up with spaces"},
		{"a.xls", "<table><tr><td>Xochi</td></tr></table>", "saved as a web page"},
		{"a.xlsx", "PK\x03\x04", "damaged workbook"},
		{"a.jsonl", "{}\n{\"a\":\n", "mend or remove that line"},
		{"a.sql", "UPDATE t SET a = 'Rose';", "line 1: this UPDATE has values"},
		{"a.sql", "SET x = 1;\nINSERT INTO t SELECT 'Rose';", "line 2: this INSERT has values"},
		{"a.sql", "INSERT INTO t SET a = 'Rose';", "this INSERT has values"},
		{"a.sql", "INSERT INTO t VALUES (1) ON DUPLICATE KEY UPDATE a = 'Rose';", "what follows these rows"},
		{"a.sql", "CREATE TABLE t AS SELECT 'Rose' AS a;", "this CREATE has values"},
		{"a.sql", "CREATE ROLE a PASSWORD 'rose';", "this CREATE has values"},
		{"a.sql", "/*!40000 INSERT INTO t VALUES ('Rose') */;\n", "MySQL runs this comment"},
		{"a.sql", "INSERT INTO t VALUES ('Rose);", "never closes"},
		{"a.sql", "CREATE TABLE t (a text);\nINSERT INTO t VALUES ('Rose', 2);",
			"line 2: a row of t has 2 values for 1 columns"},
		{"a.sql", "COPY t (a) FROM stdin;\nRose\n", "cut short"},
		{"a.sql", "COPY t (a) FROM stdin WITH CSV;\nRose\n\\.\n", "isn't in the form that pg_dump writes"},
		{"a.sql", "INSERT INTO t VALUES ('caf\xe9');", "--encoding"},
		{"a.sql", "Rose Baker owes us money", "isn't a statement"},
		{"a.txt", "Here is the dump.\nCOPY t (a) FROM stdin;\nRose\n\\.\n",
			"line 2: the rows of a database start here"},
		{"a.dump", "PGDMP\x01", "pg_restore"},
	} {
		if _, err := maskFile(t, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want %q", err, c[2])
		}
	}
}

func TestRowsSurviveChunking(t *testing.T) {
	var text strings.Builder
	text.WriteString("id,phone,label\n")
	const rows = 20_000
	for i := range rows {
		fmt.Fprintf(&text, "%d,780-555-%04d x%d,\"a\n\"\"b\"\"\"\n", i, i%10_000, i/10_000)
	}
	masked, err := maskFile(t, "a.csv", text.String())
	if err != nil {
		t.Fatal(err)
	}
	phones := map[string]bool{}
	for i, row := range strings.SplitAfter(strings.TrimPrefix(masked, "id,phone,label\n"), "\"\"\"\n")[:rows] {
		cells := strings.Split(row, ",")
		if phones[cells[1]] = true; cells[0] != fmt.Sprint(i) || len(phones) != i+1 {
			t.Fatalf("row %d is %q", i, row)
		}
	}
}

func TestJSONKeepsItsLayoutAndHidesNothing(t *testing.T) {
	body := base64.StdEncoding.EncodeToString([]byte(`{"last_name":"Quibbler"}`))
	masked, err := maskFile(t, "a.json", `{ "mia_li_5207" : {"first_name":"Mi\u0061", "n": 1.50, "phone": 7805550142,
		"url": "/u?e=mia%40shop.vn", "args": "{\"dob\": \"1990-04-05\"}", "base64": "`+body+`"} }`)
	for _, original := range []string{"mia", "Mi\\", "7805550142", "shop.vn", "1990-04-05", body} {
		if err != nil || strings.Contains(masked, original) {
			t.Errorf("%s is left in %s (%v)", original, masked, err)
		}
	}
	for _, kept := range []string{`" : {"first_name":"`, `"n": 1.50, "phone": 780`, "%40", `{\"dob\": \"198`} {
		if !strings.Contains(masked, kept) {
			t.Errorf("%s is lost from %s", kept, masked)
		}
	}
	if masked, err := maskFile(t, "a.json", `{"email":"first@shop.vn","email":null}`); err != nil ||
		strings.Contains(masked, "first") {
		t.Errorf("a repeated key hid a value: %s (%v)", masked, err)
	}
}

func TestMaskerAgreesWithRunAndKnowsTheSeed(t *testing.T) {
	const seed = "first_name,last_name\nXochi,Quibbler\n"
	masked, err := maskFile(t, "users.csv", seed)
	path := filepath.Join(t.TempDir(), "users.csv")
	if err != nil || os.WriteFile(path, []byte(seed), 0o644) != nil {
		t.Fatal(err)
	}
	m := New(testKey)
	if err := m.Learn(t.Context(), path); err != nil {
		t.Fatal(err)
	}
	want := "ask " + strings.ToLower(strings.ReplaceAll(strings.Fields(masked)[1], ",", " "))
	if got := m.Text("ask xochi quibbler"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	call := &recording.ToolCall{Tool: "find",
		Arguments: jsonvalue.NewObject(jsonvalue.Field("query", jsonvalue.NewString("ask xochi quibbler")))}
	got, err := m.Recording(&recording.Recording{Entries: []recording.Entry{{Call: call}}})
	if err != nil || got.Entries[0].Call.Arguments.Get("query").Text() != want ||
		call.Arguments.Get("query").Text() == want {
		t.Errorf("got %+v (%v)", got, err)
	}
}

func TestOddTextDoesNotPanic(t *testing.T) {
	r, m := rand.New(rand.NewPCG(1, 1)), New(testKey)
	pieces := strings.Split("Mia| |  |\n|.|,|:|=|@|-|/|+|(|%40|%|\"|'|1|05|1990|555|x|May|st|Street|Apt|born |dob|"+
		"phone|GB82|::|Bearer |王|ễ|İ|\u0301|://|_|1234567", "|")
	for range 3000 {
		text := ""
		for range 1 + r.IntN(9) {
			text += pieces[r.IntN(len(pieces))]
		}
		var record jsonvalue.Value
		for _, key := range strings.Fields("text first_name email phone dob iban card_number ssn ip password " +
			"address x") {
			record.Set(key, jsonvalue.NewString(text))
		}
		if got := m.JSON(record); got.Len() != record.Len() {
			t.Fatalf("%q gave %s", text, got)
		}
	}
}

func TestMaskedCapturesStillOpen(t *testing.T) {
	in, out := testenv.Data(t, "har"), filepath.Join(t.TempDir(), "har")
	if _, err := Run(t.Context(), Job{Input: in, Output: out, Key: testKey}); err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(out, "*.har"))
	for _, file := range files {
		if _, err := recording.Open(file); err != nil {
			t.Error(err)
		}
	}
	if len(files) != 5 {
		t.Errorf("got %v", files)
	}
}
