package mask

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const maxDocument = 256 << 20 // JSON that isn't JSON Lines is held in memory

// plainText visits a paragraph at a time, so that an address may span lines.
func plainText(p *pass, root *field, in io.Reader, out io.Writer) error {
	f := root.child("text")
	return stream(p, in, out, wholeParagraphs, func(c chunk[struct{}], visit visitor) (text []byte, err error) {
		if err := refuseRows(c.text, c.line); err != nil {
			return nil, err
		}
		for paragraph := range strings.SplitAfterSeq(c.text, "\n\n") {
			record := []cell{{field: f, value: paragraph}}
			visit(record)
			text = append(text, record[0].value...)
		}
		return text, checkText(c.text, c.line)
	})
}

func jsonLines(p *pass, root *field, in io.Reader, out io.Writer) error {
	return stream(p, in, out, wholeLines, func(c chunk[struct{}], visit visitor) (text []byte, err error) {
		if err := checkText(c.text, c.line); err != nil {
			return nil, err
		}
		number := c.line
		for line := range strings.Lines(c.text) {
			if strings.TrimSpace(line) != "" {
				ended := strings.HasSuffix(line, "\n")
				if line, err = (jsonWalker{visit}).document(root, line); err != nil {
					if syntax, ok := errors.AsType[*jsonvalue.SyntaxError](err); ok {
						syntax.Line = number
					}
					return nil, fmt.Errorf("%w; mend or remove that line", err)
				}
				if ended && !strings.HasSuffix(line, "\n") {
					line += "\n"
				}
			}
			text, number = append(text, line...), number+1
		}
		return text, nil
	})
}

func jsonDocument(p *pass, root *field, in io.Reader, out io.Writer) error {
	var text strings.Builder
	if _, err := io.Copy(&text, io.LimitReader(in, maxDocument+1)); err != nil {
		return err
	}
	if text.Len() > maxDocument {
		return fmt.Errorf("it is larger than the limit of %s for one JSON value; save it as JSON Lines",
			textfile.Size(maxDocument))
	}
	if err := checkText(text.String(), 1); err != nil {
		return err
	}
	rewritten, err := jsonWalker{p.visitor()}.document(root, text.String())
	if err != nil {
		return fmt.Errorf("%w; mend the JSON", err)
	}
	if p.advanced(text.Len()); out != nil {
		_, err = io.WriteString(out, rewritten)
	}
	return errors.Join(err, p.ctx.Err())
}
