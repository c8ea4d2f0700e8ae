package mask

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/sandpit-project/sandpit/internal/credential/credentialtest"
)

// planted is a personal value, and the parts of it of which none may survive.
type planted struct {
	value string
	marks []string
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func plant(r *rand.Rand, kind int) planted {
	digits := func(n int) (text string) {
		for text = fmt.Sprint(2 + r.IntN(7)); len(text) < n; {
			text += fmt.Sprint(r.IntN(10))
		}
		return text
	}
	given := pick(r, "Xochitl", "Thandeka", "Hunter", "Siobhán", "Maria", "Przemysław", "Аркадий", "Autumn", "Oyelaran")
	family := pick(r, "Quibbler", "Baker", "Oduya", "Nguyễn", "Featherstone", "Безруков", "Fields", "Kowalczyk")
	recase := pick(r, strings.Clone, strings.Clone, strings.ToUpper, strings.ToLower)
	a, b, c := digits(3), digits(3), digits(4)
	switch kind % 14 {
	case 0:
		return planted{recase(given + " " + family), []string{recase(given), recase(family)}}
	case 1:
		return planted{family + ", " + given, []string{given, family}}
	case 2:
		name := pick(r, "欧阳明慧", "長谷川さくら", "박서준", "สุภาพร แก้วมณี", "خالد الزهراني")
		return planted{name, []string{name}}
	case 3:
		street, zip := pick(r, "Maple", "Rosebank", "Willow Creek", "Kissousa"), digits(5)
		return planted{a + " " + street + " Avenue, Boise ID " + zip, []string{street, zip}}
	case 4:
		gap := pick(r, "", "-", " ", ".", "–", "\u00a0")
		return planted{a + gap + b + gap + c, []string{b + gap + c}}
	case 5:
		return planted{"zq" + c + "@shop.vn", []string{"zq" + c, "shop.vn"}}
	case 6:
		number := a + pick(r, "-", "") + digits(2) + c
		return planted{number, []string{number}}
	case 7:
		date := fmt.Sprintf(pick(r, "19%[1]s-0%[2]d-1%[2]d", "1%[2]d/0%[2]d/19%[1]s"), digits(2), 3+r.IntN(6))
		return planted{date, []string{date}}
	case 8:
		address := fmt.Sprintf("3c:%02x:fb:%02x:1a:4e", r.IntN(256), r.IntN(256))
		return planted{address, []string{address}}
	case 9:
		return planted{fmt.Sprintf("39.%s, -104.%s7", digits(5), c), []string{"104." + c}}
	case 10:
		secret := strings.TrimSpace(credentialtest.Secret(r, r.IntN(credentialtest.Kinds)))
		return planted{secret, []string{secret[len(secret)*2/3-8 : len(secret)*2/3+4]}}
	case 11:
		handle := pick(r, "zfortescue", "rose.baker", "oduya_k")
		return planted{"https://www.linkedin.com/in/" + handle, []string{handle}}
	case 12:
		code := pick(r, "C", "TK", "MORGA") + digits(7)
		return planted{code, []string{code}}
	}
	return planted{"Please ask " + given + " " + family + " to call " + a + b + c + " about this",
		[]string{given, family, b + c}}
}

// grid is a table with its headings in the first row.
type grid [][]string

func (g grid) records(r *rand.Rand) (records []any) {
	nesting := r.IntN(5)
	for _, row := range g[1:] {
		record := map[string]any{}
		for i, value := range row {
			record[g[0][i]] = []any{value, []string{value}, map[string]any{"x": map[string]string{"y": value}},
				map[string]string{"Name": "k", "Value": value}, fmt.Sprintf(`{"inner": %s}`, asJSON(value))}[nesting]
		}
		records = append(records, record)
	}
	return records
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func (g grid) each(cell func(heading, value string) string, between, start, end string) (text string) {
	for _, row := range g[1:] {
		var cells []string
		for i, value := range row {
			cells = append(cells, cell(g[0][i], value))
		}
		text += start + strings.Join(cells, between) + end
	}
	return text
}

func (g grid) inserts() string {
	quoted := func(_, value string) string { return "'" + value + "'" }
	return `CREATE TABLE t ("` + strings.Join(g[0], `" text, "`) + "\" text);\n" +
		g.each(quoted, ",", "INSERT INTO t VALUES (", ");\n")
}

func (g grid) workbook() string {
	var file bytes.Buffer
	zipped := zip.NewWriter(&file)
	cell := func(_, value string) string {
		return `<c t="inlineStr"><is><t>` + html.EscapeString(value) + "</t></is></c>"
	}
	for name, content := range map[string]string{
		"xl/workbook.xml": `<workbook xmlns:r="r"><sheets><sheet name="Data" r:id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="a" Type="x/worksheet" ` +
			`Target="s.xml"/></Relationships>`,
		"xl/s.xml": "<worksheet><sheetData>" +
			append(grid{g[0]}, g...).each(cell, "", "<row>", "</row>") + "</sheetData></worksheet>",
	} {
		part, _ := zipped.Create(name)
		_, _ = io.WriteString(part, content)
	}
	_ = zipped.Close()
	return file.String()
}

func (g grid) save(t *testing.T, r *rand.Rand, format int) (name, content string) {
	switch format % 10 {
	case 0, 1:
		var text strings.Builder
		out := csv.NewWriter(&text)
		out.Comma = pick(r, ',', ';', '\t', '|')
		must(t, out.WriteAll(g))
		return "a.csv", text.String()
	case 2:
		return "a.json", asJSON(map[string]any{"data": g.records(r)})
	case 3:
		for _, record := range g.records(r) {
			content += asJSON(record) + "\n"
		}
		return "a.jsonl", content
	case 4:
		return "a.sql", g.inserts()
	case 5:
		escaped := func(_, value string) string { return strings.ReplaceAll(value, "\n", `\n`) }
		return "a.dump", "COPY t (" + strings.Join(g[0], ", ") + ") FROM stdin;\n" + g.each(escaped, "\t", "", "\n") +
			"\\.\n"
	case 6:
		return "a.xlsx", g.workbook()
	case 7:
		return "a.xml", g.each(func(heading, value string) string {
			return "<" + heading + ">" + value + "</" +
				heading + ">"
		}, "", "<row>", "</row>\n")
	case 8:
		form := g.each(func(heading, value string) string { return heading + "=" + url.QueryEscape(value) }, "&", "",
			"\n")
		return "a.har", asJSON(map[string]any{"request": map[string]any{"postData": map[string]string{"text": form}}})
	}
	path := filepath.Join(t.TempDir(), "a.db")
	db, err := sqlite3.Open(path)
	must(t, err)
	must(t, db.Exec("BEGIN;"+g.inserts()+"COMMIT"))
	must(t, db.Close())
	raw, err := os.ReadFile(path)
	must(t, err)
	return "a.db", string(raw)
}

// readable undoes what would hide a survivor from a search.
func readable(masked string) string {
	if zipped, err := zip.NewReader(strings.NewReader(masked), int64(len(masked))); err == nil {
		masked = ""
		for _, file := range zipped.File {
			part, _ := zipped.Open(file.Name)
			text, _ := io.ReadAll(part)
			masked += string(text)
		}
	}
	if plain, err := url.QueryUnescape(masked); err == nil {
		return masked + plain
	}
	return masked
}

func TestNothingPlantedSurvives(t *testing.T) {
	headings := strings.Fields("col7 misc extra ref info data value x1 attr remarks status type source label code " +
		"zzqx f_2 delivery owner " +
		"contact details title key number other who place custom1 notes tag group to from account service part " +
		"model customer name location")
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 17))
		g, kinds, marks := grid{nil}, []int{}, []string{}
		for _, i := range r.Perm(len(headings))[:1+r.IntN(4)] {
			g[0], kinds = append(g[0], headings[i]), append(kinds, r.IntN(100))
		}
		for rows, copies := 1+r.IntN(6), pick(r, 1, 1, 4); rows > 0; rows-- {
			var row []string
			for _, kind := range kinds {
				p := plant(r, kind+pick(r, 0, 0, 0, 0, 0, 1))
				row, marks = append(row, p.value), append(marks, p.marks...)
			}
			for range copies {
				g = append(g, row)
			}
		}
		name, content := g.save(t, r, int(seed))
		masked, err := maskFile(t, name, content)
		if err != nil {
			t.Errorf("seed %d: %v, for %.300q", seed, err, g)
		}
		masked = readable(masked)
		for _, mark := range marks {
			if at := strings.Index(masked, mark); at >= 0 && !strings.HasPrefix(mark, "--") {
				t.Errorf("seed %d: %q survives in %s under %s: %q", seed, mark, name, g[0],
					masked[max(0, at-40):min(len(masked), at+40)])
				break
			}
		}
	}
}
