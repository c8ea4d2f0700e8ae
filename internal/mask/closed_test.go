package mask

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/state"
)

// Each case is masked, and --check must agree that it needed to be.
func TestOnlyTheHarmlessStays(t *testing.T) {
	const ssn = "536228145\t1985-03-12\n"
	for _, c := range []struct{ file, content, gone, kept string }{
		{"bare.sql", "SET client_encoding = 'UTF8';\nCOPY public.t (id, ssn, born) FROM stdin;\n1\t" + ssn + "\\.\n",
			"536228145|1985-03-12", "\n1\t"},
		{"bare.txt", "COPY t (id, a, b) FROM stdin;\r\n1\t536228145\t1985-03-12\r\n\\.\r\n", "536228145|1985-03-12",
			"\\.\r\n"},
		{"a.sql", "INSERT INTO t (id, ssn, total) VALUES (1, '536228145', 9.5), -- Oduya\n(2, '536228146', -3);",
			"53622814|Oduya", "9.5)|-3);"},
		{"my.sql", "INSERT INTO `t` VALUES (1,'Xochi O\\'Quibbler',\"Zeb\",0x00ff);", "Xochi|Quibbler|Zeb|00ff", "\\'"},
		{"undeclared.txt", "a1\tb2\nRose Baker\t80203\nHunter Green\t10012\n", "Rose|Baker|Hunter|80203", "a1\tb2"},
		{"psql.txt", " ref | whom\n-----+------\n 1   | Little Bear\n 2   | Big Sky\n(2 rows)\n", "Bear|Sky", "whom"},
		{"headless.csv", "Oduya,Nairobi West\nKowalczyk,Old Town\n", "Oduya|Kowalczyk", ","},
		{"a.csv", "id,ship_to,delivery,x\n1" + strings.Repeat(`,"Jo Miller, 48 Maple Avenue, Denver CO 80203"`, 3) +
			"\n", "Jo |Miller|48|Maple|Denver|80203", "Avenue"},
		{"repeated.csv", "agent,state,acct\n" + strings.Repeat("Oduya,open,12345678\nRose,on hold,12345678\n", 9),
			"Oduya|Rose|12345678", "open|on hold"},
		{"outlier.csv", "status,total,created_at\n" + strings.Repeat("open,3,2011-01-02\n", 400) +
			"ask Oduya,Kowalczyk,Quibbler\n", "Oduya|Kowalczyk|Quibbler", "open,3,2011-01-02"},
		{"words.csv", "ailment,pet,hobby\nchronic kidney disease,Biscuit,stamp collecting\ngout,Pepper,sailing\n",
			"kidney|gout|Biscuit|Pepper|stamp", "ailment"},
		{"numbers.csv", "a,b,c,d,e,amount\n4155550134,02134,39.73921,1985-03-12,17,12345678.50\n",
			"5550134|02134|73921|1985-03-12", ",17,12345678.50"},
		{"remains.csv", "phone,lat\nask Oduya 555 0134,397392000\n415 555 0134 415 555 0199,x\n",
			"Oduya|555 0134|397392000", "ask"},
		{"a.json", `{"shipping":{"line1":"Rose Cottage","line2":"Apt ` +
			`4"},"geometry":{"type":"Point","coordinates":[-104.9903,39.7392]}}`, "Rose|Apt 4|9903|7392",
			`"Point"|[-104.`},
		{"b.json", `{"type":"Polygon","coordinates":[[[-104.99,39.73],[-104.98,39.74]]]}`, "104.99,|39.73]", "Polygon"},
		{"c.json", `{"mac":"3c:22:fb:9a:10:4e","device_id":"6f1c2a34-9b7d-4e21-8c55-0a1b2c3d4e5f","security_answer":"blue","diagnosis":"open fracture"}`, "fb:9a|6f1c2a34|blue|fracture|open", "-4"},
		{"d.json", `[{"diagnosis":"asthma","religion":"none","pin":4821},{"diagnosis":"asthma","religion":"Sikh","pin":4821}]`, "asthma|Sikh|4821", "none"},
		{"e.json", `{"condition":"used","allergy":{"name":"nuts","id":4},"medical_condition":"fine"}`, "nuts|fine",
			`"used"|:4}`},
		{"pairs.json", `{"UserAttributes":[{"Name":"family_name","Value":"Green"},{"Name":"custom:x","Value":"Oduya"},{"key":"Diagnosis","val":"open"}]}`, "Green|Oduya|open", "family_name"},
		{"keys.json", `{"scores":{"Xochi ` +
			`Quibbler":3},"users":{"zfortescue":{"n":1},"oduya":{"n":2}},"by":{"4155550134":{"n":1}},"cust_nm":1}`,
			"Quibbler|fortescue|oduya|5550134", "cust_nm"},
		{"meta.csv", "user_id,meta_key,meta_value\n" + strings.Repeat("1,diagnosis,open\n1,pin,4821\n2,plan,gold\n", 5),
			"open|4821", "meta_key|diagnosis|plan,gold"},
		{"dictated.txt", "It is four one five, five five five, and the name is O-D-U-Y-A. Login failed for 'hunter'.",
			"four one|O-D-U|hunter", "and the name is"},
		{"a.vcf", "BEGIN:VCARD\r\nVERSION:3.0\r\nN:Green;Hunter;;;\r\nBDAY;VALUE=date:20190312\r\n" +
			"item1.ADR;TYPE=HOME:;;Rose Cottage;Old\r\n  Town\r\nEND:VCARD\r\n", "Green|Hunter|20190312|Rose|Town",
			"BEGIN:VCARD|3.0|BDAY;VALUE=date:201|ADR;TYPE=HOME"},
		{"a.xml", `<?xml version="1.0"?><cust xmlns="urn:zorb"><id>104822</id><x>Little ` +
			`Bear</x><dx><![CDATA[gout]]></dx><status>open</status></cust>`, "Bear|gout",
			`<cust xmlns="urn:zorb"><id>104822<|CDATA[|>open<`},
		{"a.yaml", "diagnosis: open fracture\nbirthday: 2019-03-12\ntotal: 125990\n", "fracture|2019-03-12",
			"total: 125990"},
		{"a.md", "# Visits\n\nTwo people came by, and both of them were seen by noon.\n\nNothing else happened " +
			"today.\n\n| Name | Diagnosis | n |\n|---|---|---|\n| Little Bear | gout | 2 |\n", "Bear|gout", "came by"},
		{"bank.txt", "Pay into account 12345678 (sort code 20-45-77) by Friday.", "12345678|20-45-77",
			"Pay into account|by Friday"},
		{"links.txt", "Use https://shop.com/reset?t=9fK2xLq0Zp or https://shop.com/r/aGVsbG8x, and see " +
			"linkedin.com/in/rose-baker and github.com/sunshine", "9fK2|aGVs|rose|baker|sunshine",
			"https://shop.com/reset?t=|linkedin.com/in/"},
		{"secret.txt", "my password is sunshine and my pin is 4821, but the old password is wrong. Passwort ist Sommer",
			"sunshine|4821|Sommer", "password is wrong"},
		{"phones.txt", "4155550134 or 415–555–0199 or 415\u00a0555\u00a00177 or 415\u2011555\u20110166 or ４１５５５５０１５５",
			"0134|0199|0177|0166|０１５５", " or "},
		{"names.txt", "Thandeka rang. i told dov and PRIYANKA that Hunter will come with mark.",
			"Thandeka|dov|PRIYANKA|Hunter|mark", "rang. i told|will come with"},
		{"cjk.txt", "Ask 王建国, 長谷川さくら or 박서준 about it.", "王|建国|長谷川|さくら|박서준", "about it"},
		{"amounts.txt", "Oduya paid $1,249.00 for order 10482 on 2025-03-01T10:22:33Z (v2.4.1, 3rd try).", "Oduya",
			"$1,249.00 for order 10482 on 2025-03-01T10:22:33Z (v2.4.1, 3rd try)"},
	} {
		masked, err := maskFile(t, c.file, c.content)
		if err != nil {
			t.Errorf("%s: %v", c.file, err)
			continue
		}
		expect(t, c.file, masked, c.gone, c.kept)
		if report, err := Check(t.Context(), Job{Input: write(t, t.TempDir(), c.file, c.content)}); err != nil ||
			len(report.Personal()) == 0 {
			t.Errorf("%s passes the check (%v)", c.file, err)
		}
	}
}

func TestTheReportNamesALanguageWithoutAList(t *testing.T) {
	for text, want := range map[string]bool{
		"请把发票寄到杭州": true, "Hei, haluaisin perua tilaukseni koska toimitus myöhästyi": true,
		"Die Rechnung ist noch offen, bitte bald bezahlen ✈️": false,
	} {
		_, report, err := maskWith(t, Job{}, "a.txt", text)
		must(t, err)
		if strings.Contains(strings.Join(report.Notes, ""), "no word list") != want {
			t.Errorf("%s: %q", text, report.Notes)
		}
	}
}

func TestAMaskedFolderStillServesAsASeed(t *testing.T) {
	in, out := t.TempDir(), filepath.Join(t.TempDir(), "out")
	write(t, in, "products.csv", "sku,name,price\nZK-2210,Zorblax Kettle,9.50\nOA-1,Oliver Armchair,120\n")
	write(t, in, "orders.csv", "id,badge,sku\n7730412,QX77-Oduya,ZK-2210\n7730413,QX78-Li,OA-1\n")
	write(t, in, "Xochi Quibbler/gates.csv", "holder\nQX77-Oduya\n")
	write(t, in, "tickets.jsonl", `{"body":"Where is 7730412? Tariq wants the Zorblax Kettle and an Oliver `+
		`Armchair, so call 7730999."}`+"\n")
	_, err := Run(t.Context(), Job{Input: in, Output: out, Key: testKey})
	must(t, err)
	read := func(pattern string) string {
		files, _ := filepath.Glob(filepath.Join(out, pattern))
		text, err := os.ReadFile(files[0])
		must(t, err)
		return files[0] + "\n" + string(text)
	}
	expect(t, "tickets", read("tickets.jsonl"), "Tariq|7730999", "7730412?|Zorblax Kettle|Oliver Armchair")
	gates := strings.Fields(read("*/gates.csv"))
	expect(t, "gates", read("*/gates.csv"), "Quibbler|Oduya", "holder")
	expect(t, "orders", read("orders.csv"), "QX77", "7730412,"+gates[len(gates)-1]+",ZK-2210")
}

func TestReplacedValuesStayDifferent(t *testing.T) {
	text := "a,b,c\n"
	for i := range 3000 {
		text += fmt.Sprintf("%d,K%dx,%s\n", 4155550000+i*7, i,
			strings.Map(func(r rune) rune { return r + 'b' - '0' }, fmt.Sprint(i)))
	}
	masked, err := maskFile(t, "a.csv", text)
	must(t, err)
	rows, err := csv.NewReader(strings.NewReader(masked)).ReadAll()
	must(t, err)
	seen := map[string]bool{}
	for _, row := range rows[1:] {
		for column, value := range row {
			seen[fmt.Sprint(column, value)] = true
		}
	}
	if len(seen) != 3*3000 {
		t.Errorf("only %d values differ", len(seen))
	}
}

func TestPseudonymsFitTheirColumnsEverywhere(t *testing.T) {
	dump := "CREATE TABLE a (first_name varchar(5), email character varying(20), phone int);\nCREATE TABLE b (email " +
		"text);\n"
	for i, name := range strings.Fields("Maria Ann Bob Mia Omar Sven Zoe") {
		email := fmt.Sprintf("%s.baker@shop%d.vn", strings.ToLower(name), i)
		dump += fmt.Sprintf("INSERT INTO a VALUES ('%s', '%s', %d);\nINSERT INTO b VALUES ('%[2]s');\n", name, email,
			2147480000+i)
	}
	masked, err := maskFile(t, "a.sql", dump)
	must(t, err)
	expect(t, "a.sql", masked, "Maria|baker|shop|214748000", "varchar(5)")
	for line := range strings.Lines(masked) {
		if parts := strings.Split(line, "'"); len(parts) == 5 {
			phone := strings.Trim(parts[4], ", );\n")
			if utf8.RuneCountInString(parts[1]) > 5 || len(parts[3]) > 20 || phone > "2147483647" ||
				strings.Count(masked, "'"+parts[3]+"'") != 2 {
				t.Errorf("this doesn't fit, or join: %s", line)
			}
		}
	}
}

func passes(t *testing.T, job Job) bool {
	t.Helper()
	report, err := Check(t.Context(), job)
	must(t, err)
	return len(report.Personal()) == 0
}

func TestAReceiptFollowsContent(t *testing.T) {
	project, home := t.TempDir(), state.Dir(t.TempDir())
	write(t, project, ".git/HEAD", "")
	out := filepath.Join(project, "masked", "people.csv")
	_, err := Run(t.Context(), Job{Input: write(t, t.TempDir(), "people.csv", people), Output: out, Key: testKey,
		State: home})
	must(t, err)
	masked, _ := os.ReadFile(out)
	elsewhere := write(t, t.TempDir(), "a.csv", string(masked))
	for name, c := range map[string]struct {
		job  Job
		want bool
	}{
		"moved in the project": {Job{Input: write(t, project, "sims/x/data/users.csv", string(masked))}, true},
		"checked out with CRLF": {Job{Input: write(t, project, "b.csv",
			strings.ReplaceAll(string(masked), "\n", "\r\n"))}, true},
		"moved out, same user":  {Job{Input: elsewhere, State: home}, true},
		"moved out, other user": {Job{Input: elsewhere}, false},
		"added to": {Job{Input: write(t, project, "c.csv", string(masked)+"4,Rose Baker,,,,\n"),
			State: home}, false},
	} {
		if passes(t, c.job) != c.want {
			t.Errorf("%s: want %v", name, c.want)
		}
	}
}

func TestPlaceholdersPass(t *testing.T) {
	const sample = `{"id":"string","name":"string","email":"user@example.com","phone":"stringxxxx","dob":"2026-01-01","ip":"192.0.2.1","x":"str",
		"sid":"AC00000000000000000000000000000000","device_id":"00000000-0000-4000-8000-000000000000","address":{"zip":1},"url":"https://example.com/"}`
	if !passes(t, Job{Input: write(t, t.TempDir(), "a.json", sample)}) {
		t.Error("placeholders were taken for personal data")
	}
	if passes(t, Job{Input: write(t, t.TempDir(), "a.json", "["+sample+`,{"name":"Stringer"}]`)}) {
		t.Error("a name passed among placeholders")
	}
}

// The files in testdata/0.1 were masked by that release, with testKey.
func TestTheFirstReleasesPlansAndPseudonymsHold(t *testing.T) {
	plans := t.TempDir()
	must(t, os.CopyFS(plans, os.DirFS("testdata/0.1")))
	for name, want := range map[string]struct{ gone, kept string }{
		"people.csv": {"Miller|Maple|asthma", "Kissousa"},
		"users.json": {"Green", "Zorblax"},
		"dump.txt":   {"536228145", "COPY"},
	} {
		for _, plan := range []string{filepath.Join(plans, "masked", name+planSuffix), ""} {
			original, _ := os.ReadFile(filepath.Join(plans, name))
			before, _ := os.ReadFile(filepath.Join(plans, "masked", name))
			masked, _, err := maskWith(t, Job{Plan: plan}, name, string(original))
			must(t, err)
			if plan != "" {
				expect(t, name, masked, want.gone, want.kept)
			}
			was, then, now := strings.Fields(string(original)), strings.Fields(string(before)), strings.Fields(masked)
			for i := range was {
				for part := range strings.FieldsFuncSeq(then[i],
					func(r rune) bool { return strings.ContainsRune(`,"`, r) }) {
					if !strings.Contains(was[i], part) && !strings.Contains(now[i], part) {
						t.Errorf("%s: %s was %s, and is now %s", name, was[i], then[i], now[i])
					}
				}
			}
		}
		if passes(t, Job{Input: filepath.Join(plans, "masked", name)}) {
			t.Errorf("%s passes by its receipt, with what that release missed", name)
		}
	}
}

func TestAMaskedRecordingKeepsWhatAReplayMatchesBy(t *testing.T) {
	masked, err := maskFile(t, "a.jsonl", `{"format":"sandpit-recording","version":1}
{"http":{"method":"POST","url":"https://api.zorblax.io/2010-04-01/graphql/tickets/35436.json","status":200,`+
		`"request":{"text":"login(password: \"SANDPIT_REDACTED\", by: \"Oduya\")"},"response":{"text":"{\"id\":35436}"}}}
{"call":{"server":"zorbdesk","tool":"zendesk_search","arguments":{"q":"refund","x":"SANDPIT_REDACTED"},"result":""}}
`)
	must(t, err)
	expect(t, "recording", masked, "Oduya", `sandpit-recording|api.zorblax.io/2010-04-01/graphql/tickets/35436.json|`+
		`password: \"SANDPIT_REDACTED|"zorbdesk","tool":"zendesk_search"|"refund","x":"SANDPIT_REDACTED"`)
}
