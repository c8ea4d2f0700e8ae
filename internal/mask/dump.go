package mask

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/sqldump"
)

// dumpFormat masks the rows of a dump by column, and its comments as text.
func dumpFormat(dialect sqldump.Dialect, novel bool) format {
	return func(p *pass, root *field, in io.Reader, out io.Writer) error {
		reader := sqldump.NewReader(dialect)
		comments := root.part("comments", Text)
		column := func(table, name string) *field {
			if novel {
				return root.all.group(table).novelChild(name)
			}
			return root.all.group(table).child(name)
		}
		err := stream(p, in, out, reader.Cut, func(c chunk[sqldump.Part], visit visitor) ([]byte, error) {
			switch part := c.part; {
			case part.Problem != "":
				line := c.line + strings.Count(c.text[:len(c.text)-len(strings.TrimLeft(c.text, " \t\r\n"))], "\n")
				return nil, fmt.Errorf("line %d: %s", line, part.Problem)
			case part.Rows == nil && !part.Comment:
				return []byte(maskSchema(root, dialect, c.text, visit)), checkText(c.text, c.line)
			case part.Rows == nil:
				record := []cell{{field: comments, value: c.text}}
				visit(record)
				return []byte(record[0].value), checkText(c.text, c.line)
			case part.Rows.Unnamed:
				p.note(part.Rows.Table + ": the dump doesn't name its columns, so they are judged by their values " +
					"alone; check the plan")
			}
			return rewriteRows(c, visit, column)
		})
		if err == nil {
			err = reader.Finish()
		}
		if err != nil || !p.surveying {
			return err
		}
		for table, declared := range reader.Columns() {
			column(table, declared.Name).column = declared
		}
		for _, key := range reader.ForeignKeys() {
			column(key.Table, key.Column).refers = column(key.ToTable, key.ToColumn)
		}
		return nil
	}
}

func rewriteRows(c chunk[sqldump.Part], visit visitor, column func(table, name string) *field) ([]byte, error) {
	rows, columns := c.part.Rows, map[string]*field{}
	var record []cell
	text, err := rows.Rewrite(c.text, func(values []sqldump.Value) {
		record = record[:0]
		for _, value := range values {
			if columns[value.Column] == nil {
				columns[value.Column] = column(rows.Table, value.Column)
			}
			record = append(record, cell{columns[value.Column], value.Text, value.Binary})
		}
		visit(record)
		for i := range values {
			values[i].Text = record[i].value
		}
	})
	if problem, ok := errors.AsType[*sqldump.Error](err); ok {
		line := c.line + strings.Count(c.text[:problem.Offset], "\n")
		if problem.NotText {
			return nil, fmt.Errorf("line %d: this is not UTF-8; %s", line, encodingAdvice)
		}
		return nil, fmt.Errorf("line %d: %w", line, err)
	}
	return text, err
}
