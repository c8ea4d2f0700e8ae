package synth

import (
	"bufio"
	"encoding/csv"
	"io"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// Format is a way to store records, named as its files end.
type Format string

// The formats.
const (
	JSON      Format = "json"
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
)

// Write stores the records, and calls made after each.
func (c *Collection) Write(w io.Writer, format Format, made func()) error {
	if format == CSV {
		return c.writeCSV(w, made)
	}
	out := bufio.NewWriter(w)
	opening, between, closing := "[\n", ",\n", "\n]\n"
	if format == JSONLines {
		opening, between, closing = "", "", ""
	} else if c.Keyed {
		opening, closing = "{\n", "\n}\n"
	}
	_, _ = out.WriteString(opening) // Flush reports any error
	separator := ""
	for record, err := range c.Records() {
		if err != nil {
			return err
		}
		line := record.Value.String()
		if format == JSONLines {
			line += "\n"
		} else if c.Keyed {
			line = jv.NewString(record.ID).String() + ": " + line
		}
		if _, err := out.WriteString(separator + line); err != nil {
			return err
		}
		separator = between
		made()
	}
	_, _ = out.WriteString(closing)
	return out.Flush()
}

func (c *Collection) writeCSV(w io.Writer, made func()) error {
	var columns []string
	for record, err := range c.Records() {
		if err != nil {
			return err
		}
		for _, member := range record.Value.Members() {
			if !slices.Contains(columns, member.Key) {
				columns = append(columns, member.Key)
			}
		}
	}
	out := csv.NewWriter(w)
	if err := out.Write(asText(slices.Clone(columns))); err != nil {
		return err
	}
	for record := range c.Records() {
		row := make([]string, len(columns))
		for i, column := range columns {
			value := record.Value.Get(column)
			if row[i] = value.Text(); value.Kind() == jv.Object || value.Kind() == jv.Array {
				row[i] = value.String()
			}
		}
		if err := out.Write(asText(row)); err != nil {
			return err
		}
		made()
	}
	out.Flush()
	return out.Error()
}

// asText keeps a spreadsheet from running a cell as a formula.
func asText(row []string) []string {
	for i, cell := range row {
		if cell != "" && strings.Contains("=@+-", cell[:1]) && strings.Trim(cell[1:], "0123456789 .,") != "" {
			row[i] = "'" + cell
		}
	}
	return row
}
