package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// documentsOf parses the first two documents of a text. There is a second only by mistake.
func documentsOf(text io.Reader) (documents []*yaml.Node, _ error) {
	for decoder := yaml.NewDecoder(text); len(documents) < 2; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, &document)
	}
	return documents, nil
}

// syntaxError says on which line the text stops being YAML, and what usually mends that.
func syntaxError(name string, text []byte, err error) error {
	problem := regexp.MustCompile(`^yaml: (line \d+: )?`).ReplaceAllString(err.Error(), "")
	return Position{File: name, Line: lineToMend(text)}.Errorf("%s; %s", problem, adviceFor(problem, text))
}

// lineToMend finds the first line by which the parser has the complaint that it has about the whole text. The line
// that the parser names is often that of the enclosing block, less one.
//
// Parsers with better positions read other things too: go.yaml.in/yaml/v4 refuses `[cat, -]` and takes `[Error:]` for
// a mapping, and goccy/go-yaml needs 1.6 GB for a mapping of 20,000 keys.
func lineToMend(text []byte) int {
	// With a blank line first, a complaint always names the start of a block, and so is the same for each prefix.
	text = append([]byte("\n"), bytes.TrimRight(text, " \r\n")...)
	unread := bytes.NewReader(text)
	_, whole := documentsOf(byteByByte{unread})
	lines := slices.Collect(bytes.Lines(text))
	complaintBy := func(line int) string {
		_, err := documentsOf(bytes.NewReader(bytes.Join(lines[:line+1], nil)))
		return fmt.Sprint(err)
	}
	// The line is seldom far from where the parser stopped, so the steps back start small.
	firstWith := func(complaint string, line int) int {
		step := 1
		for ; step < line && complaintBy(line-step) == complaint; step *= 2 {
			line -= step
		}
		from := max(line-step, 0) + 1
		return from + sort.Search(line-from, func(i int) bool { return complaintBy(from+i) == complaint })
	}
	line := firstWith(fmt.Sprint(whole), bytes.Count(text[:len(text)-unread.Len()], []byte("\n")))
	// A quote that is left open runs on to the next one in the file.
	open := complaintBy(line - 1)
	if strings.Contains(open, "end of stream") && !strings.Contains(fmt.Sprint(whole), "escape") {
		return firstWith(open, line-1)
	}
	return line
}

// byteByByte lets a parser read no further than it must.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }

func adviceFor(problem string, text []byte) string {
	switch {
	case strings.Contains(problem, "control characters"):
		return "delete that character, or write it as an escape in double quotes"
	case strings.Contains(problem, "alphabetic or numeric"), strings.Contains(problem, "unknown anchor"):
		return `put quotes around a value that starts with * or &, as in "*.example.com"`
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")):
		return "remove the ``` lines around the text"
	case regexp.MustCompile(`(?m)^\s*/[/*]`).Match(text):
		return "start a comment with #, not // or /*"
	case bytes.Contains(text, []byte("\u00a0")):
		return "replace the no-break spaces (U+00A0), which pasted text often has, with plain ones"
	case bytes.Contains(text, []byte("\n\t")):
		return "indent with spaces, not tabs"
	}
	return "check the indentation, brackets and quotes near here"
}
