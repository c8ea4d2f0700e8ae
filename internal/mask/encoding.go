package mask

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/sandpit-project/sandpit/internal/textfile"
)

const encodingAdvice = "save the file as UTF-8, or name its encoding, as in --encoding windows-1252"

// lookUpEncoding returns encoding.Nop for UTF-8, whose mistakes are then named rather than replaced.
func lookUpEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return encoding.Nop, nil
	}
	found, err := htmlindex.Get(strings.Replace(strings.ToLower(name), "latin-", "latin", 1))
	if err != nil {
		return nil, fmt.Errorf("--encoding %s is unknown; use a name such as windows-1252, windows-1251, shift_jis, "+
			"gbk or utf-16le", name)
	}
	if canonical, _ := htmlindex.Name(found); canonical == "utf-8" {
		return encoding.Nop, nil
	}
	return found, nil
}

// checkText names the line at which text, which starts at a line, stops being text.
func checkText(text string, line int) error {
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return nil
	}
	problem, _ := errors.AsType[*textfile.NotTextError](textfile.Check([]byte(text)))
	if problem.Line += line - 1; problem.Zero {
		return fmt.Errorf("%w; export it as CSV, JSON or text, or name its encoding, as in --encoding utf-16le",
			problem)
	}
	return fmt.Errorf("%w; %s", problem, encodingAdvice)
}

// strictReader fails where a decoder met bytes that its encoding lacks, and would lose them.
type strictReader struct{ io.Reader }

func (r strictReader) Read(into []byte) (int, error) {
	n, err := r.Reader.Read(into)
	if bytes.Contains(into[:n], []byte("\ufffd")) {
		return 0, errors.New("it has bytes that mean nothing in the encoding that --encoding names; name the right one")
	}
	return n, err
}

// encoder writes text in an encoding. A letter of a pseudonym that it lacks becomes the nearest that it has.
func encoder(form encoding.Encoding) transform.Transformer {
	nearest, trial := map[rune]rune{}, form.NewEncoder()
	fits := func(r rune) bool {
		_, err := trial.String(string(r))
		return err == nil
	}
	return transform.Chain(runes.Map(func(r rune) rune {
		if r < utf8.RuneSelf {
			return r
		}
		for step := rune(0); nearest[r] == 0; step++ {
			for _, other := range []rune{r + step, r - step} {
				if nearest[r] == 0 && (step == 0 || unicode.IsLetter(other)) && fits(other) {
					nearest[r] = other
				}
			}
		}
		return nearest[r]
	}), form.NewEncoder())
}
