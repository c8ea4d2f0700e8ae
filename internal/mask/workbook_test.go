package mask

import (
	"archive/zip"
	"io"
	"strings"
	"testing"
)

func TestAWorkbookLosesNamesInFormatsAndReportsDroppedFormulas(t *testing.T) {
	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	for name, content := range map[string]string{
		"xl/workbook.xml": `<workbook><sheets><sheet name="Notes for Jo Oduya" id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="a" Type="worksheet" Target="a.xml"/>` +
			`<Relationship Id="b" Type="styles" Target="styles.xml"/></Relationships>`,
		"xl/styles.xml": `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="0&quot; for Oduya&quot;"/>` +
			`<numFmt numFmtId="165" formatCode="0&quot; days&quot;"/></numFmts></styleSheet>`,
		"xl/a.xml": `<worksheet><sheetData><row r="1"><c r="A1" t="str"><v>note</v></c></row>` +
			`<row r="2"><c r="A2" t="str"><f>"ask "&amp;"Oduya"</f><v>ask Oduya</v></c></row></sheetData></worksheet>`,
	} {
		part, err := archive.Create(name)
		must(t, err)
		_, err = io.WriteString(part, content)
		must(t, err)
	}
	must(t, archive.Close())
	masked, report, err := maskWith(t, Job{}, "a.xlsx", packed.String())
	must(t, err)
	parts, err := zip.NewReader(strings.NewReader(masked), int64(len(masked)))
	must(t, err)
	var all strings.Builder
	for _, file := range parts.File {
		part, err := file.Open()
		must(t, err)
		_, err = io.Copy(&all, part)
		must(t, err)
	}
	expect(t, "the workbook", all.String(), "Oduya", "0&quot; days&quot;|0&quot; for ")
	expect(t, "the report", strings.Join(report.Notes, "\n"), "", "leaves out its formulas")
}
