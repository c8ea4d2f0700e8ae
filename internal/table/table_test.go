package table

import (
	"fmt"
	"strings"
	"testing"
)

func TestNumbersAsSpreadsheetsSaveThem(t *testing.T) {
	for text, want := range map[string]string{
		"id;n\na;9,5\nb;100,25\nc;1300,75":             "9.5 100.25 1300.75",
		"id;n\na;9,5\nb;1,300.75\nc;n/a\nd;":           "9.5 1300.75 null null",
		"id;n\na;1.300,75\nb;1.300\nc;−2":              "1300.75 1300 -2",
		"id;n;m\na;1.300;0,5":                          "1300",
		"id,n\na,\"1,300\"\nb,.5\nc,1.5E+3":            "1300 0.5 1.5E+3",
		"id,n\na,\"12,34,567.50\"\nb,1'300.5":          "1234567.50 1300.5",
		"id\tn\na\t1\u202f300,5\nb\t1 300":             "1300.5 1300",
		"id,n\na,007\nb,8":                             `"007" "8"`,
		"id,n\na,912 345 678\nb,10.100.200.250":        `"912 345 678" "10.100.200.250"`,
		"id,n\na,+15551234567":                         `"+15551234567"`,
		"id,n\na,NA\nb,-":                              `"NA" "-"`,
		"id,n\na,TRUE\nb,":                             "true null",
		"id;n\na;12\nb;1,300":                          `line 3: n: "1,300" could be 1300 or 1.300`,
		"id;n\na;9,5\nb;2.25\nc;1.300":                 `line 4: n: "1.300" could be`,
		"Stock\r\rID|n\ra|1\r\rid|n\rb|\"x\"\rc|1|2\r": "line 8: cell 3 has no heading",
	} {
		layout, _ := Find(text, "id")
		records, err := layout.Records(text, false)
		if err == nil {
			err = layout.Type(records, func(column string) bool { return column == "id" })
		}
		var cells []string
		for _, record := range records {
			cells = append(cells, record.Get("n").String())
		}
		if got := strings.Join(cells, " "); err == nil && got != want ||
			err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %s (%v), want %s", text, got, err, want)
		}
	}
}

func TestAmounts(t *testing.T) {
	for text, want := range map[string]string{
		"$1,300": "1300", "1.300,75 €": "1300.75", "($12.50)": "-12.50", "-£3": "-3", "12%": "12", "007": "7",
		"0,5":   "0.5",
		"1,300": "", "abc": "", "": "", "2024-05-01": "", "1,2,3": "",
	} {
		if got, ok := Amount(text); ok != (want != "") || ok && fmt.Sprint(got) != want {
			t.Errorf("%q: got %s, %v", text, got, ok)
		}
	}
}
