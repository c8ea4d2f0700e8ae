package mask

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOrdinaryWordsAndShortNumbersGoWhereTheyIdentify(t *testing.T) {
	for _, c := range []struct{ file, content, gone, kept string }{
		{"capitals.txt", "Spoke to Gift and Lucky about it. Wisdom is away. Payment confirmed, so click Export.",
			"Gift|Lucky|Wisdom", "Spoke to|Payment confirmed, so click Export."},
		{"chat.txt", "09:15 - Will: Morning all\n09:16 - Mercy: yes, with hope and the kids\n", "Will|Mercy|hope",
			"Morning all|and the kids"},
		{"pins.txt", "The card ending 4417 paid for 1250 items in 2019, with a total of 1286 on invoice 4471.", "4417",
			"1250 items in 2019|1286 on invoice 4471"},
		{"streets.txt", "i live at 18 oak drive\n\nIt is a 2 hour drive.\n\nWir wohnen in der Hauptstraße 25.",
			"18 oak|Hauptstraße", "a 2 hour drive"},
		{"lower.txt", "i live at 301 east 79th street apt 6b new york and it is broken", "301|east|york", "and it is broken"},
		{"calle.txt", "el pedido va a calle mayor 15", "mayor|15", "el pedido va a calle"},
		{"parts.txt", "Ask Hyun-woo Park. The holder is A K SHARMA.", "woo|is A ", "The holder is"},
		{"payee.txt", "Beneficiary: NGOZI EZE, Lagos branch", "NGOZI|EZE", "branch"},
		{"sum.txt", "Ask Oduya for 4103 - (53 + 71)", "Oduya", "4103 - (53 + 71)"},
		{"quoted.log", `event=call phone="+351 912 555 014"`, "555", `phone="+351 9`},
		{"a.log", "level=info user=hunter msg=\"login ok\"\nGET /a?zip=94110 HTTP/1.1", "hunter|94110", "info|HTTP/1.1"},
		{"a.yaml", "spouse: mark\npassword: >\n  correct horse\naddress:\n  - Cherry Orchard\nstate: open\n",
			"mark|horse|Cherry", "state: open"},
		{"a.xml", "<a><c>M&#252;ller</c></a>", "ller", "&#252;"},
		{"items.csv", "item\nGift card for Maria Gonzalez\nCalvin Klein Jeans\nOak Chair\nMug (Thandeka Oduya)\n",
			"Maria|Gonzalez|Oduya", "Gift card for|Calvin Klein Jeans|Mug ("},
		{"products.csv", "name,price\nCake for Maria Gonzalez,9\nMascagni: Cavalleria Rusticana,8\nOak Chair,7\nMug,2\n",
			"Maria|Gonzalez", "Cake for|Mascagni: Cavalleria Rusticana"},
		{"births.csv", "name,Geb.-Datum,b_date,F. Nac.,Jahrgang,txn_date,joined\n" +
			"Rose Hill,12.04.1988,2018-04-12,13/04/2019,1971,2024-01-02,2009-01-02\n",
			"12.04.1988|2018-04-12|13/04/2019|1971", "2024-01-02,2009-01-02"},
		{"pins.csv", "暗証番号,Last 4,rent\n4821,4417,1285\n1234,9921,1385\n", "4821|4417", "1285"},
		{"keys.json", `{"by":{"Rose Hill":3,"mark":2}}`, "Rose|mark", `"by"`},
		{"a.sql", "CREATE TABLE e (o enum('Maria Gonzalez','Hong Kong') DEFAULT 'Maria Gonzalez' COMMENT 'ask Priya');\n" +
			"CREATE VIEW v AS SELECT 'lee_2020_id_seq' FROM e WHERE m = 'rose@corp.com' OR m LIKE '%@corp.com';\n" +
			"INSERT INTO e VALUES ('Maria Gonzalez');\n", "Maria|Gonzalez|Priya|rose@",
			"'Hong Kong'|'ask |'lee_2020_id_seq'|'%@corp.com'"},
	} {
		masked, err := maskFile(t, c.file, c.content)
		must(t, err)
		expect(t, c.file, masked, c.gone, c.kept)
		if passes(t, Job{Input: write(t, t.TempDir(), c.file, c.content)}) {
			t.Errorf("%s passes the check", c.file)
		}
	}
}

func TestRowsHoldMembersOfTheMaskedEnumeration(t *testing.T) {
	masked, err := maskFile(t, "a.sql", "CREATE TABLE e (o enum('Maria Gonzalez','open'));\n"+
		"INSERT INTO e VALUES ('Maria Gonzalez'),('open');\n")
	must(t, err)
	if parts := strings.Split(masked, "'"); parts[1] == "Maria Gonzalez" || parts[5] != parts[1] || parts[7] != "open" {
		t.Error(masked)
	}
}

func TestAShortAccountNumberGoesUnderAnyHeading(t *testing.T) {
	in, out := t.TempDir(), filepath.Join(t.TempDir(), "out")
	write(t, in, "customers.csv", "id,account_no\n1001,55512\n1002,55590\n")
	write(t, in, "orders.csv", "cust,payer\n1002,55590\n1001,55512\n")
	_, err := Run(t.Context(), Job{Input: in, Output: out, Key: testKey})
	must(t, err)
	read := func(name string) [][]string {
		text, err := os.ReadFile(filepath.Join(out, name))
		must(t, err)
		rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
		must(t, err)
		return rows
	}
	customer, order := read("customers.csv")[1], read("orders.csv")[2]
	if order[0] != "1001" || order[1] == "55512" || order[1] != customer[1] {
		t.Errorf("%v doesn't join %v", order, customer)
	}
}
