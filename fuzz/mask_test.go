package fuzz

import (
	"archive/zip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/mask"
	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/screen"
	"github.com/sandpit-project/sandpit/internal/mask/xlsx"
	"github.com/sandpit-project/sandpit/internal/synth"
	"github.com/sandpit-project/sandpit/internal/table"
)

// Replacing one cell changes that cell and no other.
func FuzzTable(f *testing.F) {
	f.Add("Title\n\nname;email\r\n\"Bo \"\"B\"\"\";bo@a.example\r\n", "Al; \"A\"")
	f.Add("a\tb\r1\t2\r", "x")
	f.Fuzz(func(t *testing.T, text, value string) {
		layout := mask.SniffTable(text)
		values := func(cells []table.Cell) (all []string) {
			for _, cell := range cells {
				all = append(all, cell.Value)
			}
			return all
		}
		cells, next, err := layout.Row(nil, text, layout.Body)
		if err != nil || layout.Body == len(text) {
			return
		}
		if next <= layout.Body {
			t.Fatal("the row has no length")
		}
		// A pseudonym keeps the shape of its original, so it brings no quote or line end to a bare cell.
		if strings.ContainsAny(value, "\"\r") || strings.Contains(text[layout.Body:next], `"`) &&
			slices.ContainsFunc(cells, func(c table.Cell) bool { return strings.Contains(c.Value, `"`) }) {
			return
		}
		out, rest := layout.Replace(nil, text, 0, cells[0], value)
		replaced, _, err := layout.Row(nil, string(out)+text[rest:], layout.Body)
		if want := append([]string{value}, values(cells[1:])...); err != nil || !slices.Equal(values(replaced), want) {
			t.Fatalf("got %q, %v; want %q", values(replaced), err, want)
		}
	})
}

func FuzzPersonalDataInProse(f *testing.F) {
	seed(f, "Dear Mr Ødegård, call +1 (415) 555-0132 or mail bo.li@corp.test about 4111 1111 1111 1111 at 12 High "+
		"Street, born 1980-02-03.",
		"BEGIN:VCARD\nitem1.ADR;X=y:a\n b\n|Name|x|\n|Bo Li|3|\n<a b='c'><![CDATA[d]]></a>; name=\"pin\"\r\n\r\n1 "+
			"王90号 my pin is 'x' /in/y 1.5e-3 10:30")
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		found := detect.Merge(screen.Reconsider(text, detect.Prose(text, nil), screen.NoTables{}))
		screen.All(text, found)
		for _, span := range screen.Text(text, found, screen.NoTables{}).Spans {
			if span.Start < end || span.End <= span.Start || span.End > len(text) {
				t.Fatalf("the span %+v overlaps or lies outside", span)
			}
			end = span.End
		}
	})
}

// A masked file keeps its form, and passes the check of the job that made it. A refusal leaves no output.
func FuzzMaskedFile(f *testing.F) {
	for i, text := range []string{"name,email\nMaria Lopez,maria@corp.test\n",
		`{"user":{"name":"Maria Lopez","phones":["+1 415 555 0132"]}}`, "{\"email\":\"maria@corp.test\"}\n{}\n",
		"Write to maria@corp.test."} {
		f.Add(text, uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, form uint8) {
		dir, ending := t.TempDir(), []string{".csv", ".json", ".jsonl", ".txt"}[form%4]
		job := mask.Job{Input: write(t, dir, "in"+ending, text), Output: filepath.Join(dir, "out"+ending),
			Key: make([]byte, 32)}
		_, refusal := mask.Run(t.Context(), job)
		masked, err := os.ReadFile(job.Output)
		if refusal != nil {
			if err == nil {
				t.Fatal("output is left after: ", refusal)
			}
			return
		}
		must(t, err)
		if ending == ".json" && json.Valid([]byte(text)) && !json.Valid(masked) {
			t.Fatalf("JSON became %q", masked)
		}
		_, err = mask.Check(t.Context(), job)
		must(t, err)
	})
}

// A schema or sample that loads gives as many records as were asked for, each in valid JSON, or an error.
func FuzzSynthSource(f *testing.F) {
	seed(f, `[{"id": 1, "email": "a@b.example", "total": 4.50, "tags": ["x"]}]`,
		`{"type": "object", "required": ["a"], "properties": {"a": {"type": "integer", "minimum": 3}, "b": {"type": `+
			`"array", "items": {"format": "date", "type": "string"}}}}`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		const count = 3
		collections, _ := synth.Load(write(t, dir, "orders.json", text), synth.Options{Count: count, Awkward: 0.5})
		for _, collection := range collections {
			made := 0
			for record, err := range collection.Records() {
				if err != nil {
					return
				}
				if made++; !json.Valid(record.Value.Bytes()) {
					t.Fatalf("%s isn't JSON", record.Value.Bytes())
				}
			}
			if made != count {
				t.Fatalf("%d records", made)
			}
		}
	})
}

// A dump is refused, or masked into one that can be read again.
func FuzzDump(f *testing.F) {
	seed(f, "CREATE TABLE `t` (a varchar(3), b enum('x','y'), c blob, PRIMARY KEY (a));\nINSERT INTO `t` VALUES "+
		"('B\\'o','x',0x00ff),(NULL,\"y\",_binary 'a');\n",
		"CREATE TABLE t (a text[] REFERENCES u, b int CHECK (b IN (1)));\nCOPY t (a, b) FROM stdin;\n{\"a "+
			"b\",NULL}\t\\N\n\\.\nINSERT INTO t VALUES (E'{\\n}', -1);",
		"PRAGMA a=1;\nINSERT INTO [t] VALUES(replace('a\\nb','\\n',char(10)),X'00',$$x$$); -- Bo\n")
	f.Fuzz(func(t *testing.T, text string) {
		dir := t.TempDir()
		job := mask.Job{Input: write(t, dir, "in.sql", text), Output: filepath.Join(dir, "out.sql"),
			Key: make([]byte, 32)}
		if _, err := mask.Run(t.Context(), job); err == nil {
			_, err = mask.Check(t.Context(), mask.Job{Input: write(t, t.TempDir(), "again.sql", read(t, job.Output))})
			must(t, err)
		}
	})
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// A workbook is refused, or masked into one that opens.
func FuzzWorkbook(f *testing.F) {
	f.Add(`<row r="2"><c r="B2" t="s"><v>0</v></c><c s="1"><v>31118.5</v></c><c ` +
		`t="inlineStr"><is><r><t>Bo_x000D_</t></r></is></c><c><f t="shared" si="0">B2&amp;"Li"</f></c></row>`)
	f.Fuzz(func(t *testing.T, rows string) {
		var file strings.Builder
		zipped := zip.NewWriter(&file)
		for name, content := range map[string]string{
			"xl/workbook.xml": `<workbook><sheets><sheet name="A" id="a"/></sheets></workbook>`,
			"xl/_rels/workbook.xml.rels": `<R><Relationship Id="a" Type="worksheet" Target="a"/><Relationship ` +
				`Type="sharedStrings" Target="b"/>` +
				`<Relationship Type="styles" Target="c"/></R>`,
			"xl/a": "<worksheet><sheetData>" + rows + "</sheetData></worksheet>",
			"xl/b": "<sst><si><t>Maria Lopez</t></si></sst>",
			"xl/c": `<s><cellXfs><xf/><xf numFmtId="14"/></cellXfs></s>`,
		} {
			part, err := zipped.Create(name)
			must(t, err)
			_, err = io.WriteString(part, content)
			must(t, err)
		}
		must(t, zipped.Close())
		dir := t.TempDir()
		job := mask.Job{Input: write(t, dir, "in.xlsx", file.String()), Output: filepath.Join(dir, "out.xlsx"),
			Key: make([]byte, 32)}
		if _, err := mask.Run(t.Context(), job); err == nil {
			_, err = xlsx.Open(job.Output)
			must(t, err)
		}
	})
}
