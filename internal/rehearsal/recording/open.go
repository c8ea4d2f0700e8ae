package recording

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// Limits on what is read and recorded.
const (
	MaxFileSize = 512 << 20
	MaxBodySize = 32 << 20
)

// Open reads a file in any supported format. Nothing is removed from it: see Scrubber.
func Open(path string) (*Recording, error) {
	text, err := textfile.Read(path, MaxFileSize)
	if err != nil {
		return nil, err
	}
	recording, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// Some tools write a capture's binary bodies as they are, so this is no reason to refuse all of it.
	if err := textfile.Check(text); err != nil {
		recording.Gaps = append(recording.Gaps, err.Error()+", so some characters are lost; save the file as UTF-8")
	}
	return recording, nil
}

// Parse is Open for UTF-8 text.
func Parse(text []byte) (*Recording, error) {
	documents, cut := split(string(text))
	if len(documents) == 0 {
		return nil, cut
	}
	r := &Recording{Format: detect(documents[0].Value)}
	if cut != nil && (r.Format != Native || !errors.Is(cut, errUnfinished)) {
		return nil, cut
	}
	var err error
	switch r.Format {
	case Native:
		err = r.readNative(documents)
	case HAR:
		err = each(documents, r.readHAR)
	case Chat:
		err = r.readChats(documents)
	case ATIF:
		err = each(documents, r.readATIF)
	case OTLP:
		err = r.readOTLP(documents)
	default:
		err = errors.New(`not a format that Sandpit reads: expected a Sandpit recording, HAR ("log"), ` +
			`OpenAI chat JSONL ("messages"), ATIF ("steps") or OTLP JSON ("resourceSpans")`)
	}
	if err != nil {
		return nil, err
	}
	if cut != nil {
		r.Gaps = append(r.Gaps, "the last line is unfinished and was left out: the recording was interrupted")
	}
	r.finish()
	return r, nil
}

// document is a whole file's JSON value, or one line's or array item's.
type document struct {
	jsonvalue.Value
	unit   string
	number int
}

func (d document) place(err error) error {
	if err == nil || d.unit == "" {
		return err
	}
	return fmt.Errorf("%s %d: %w", d.unit, d.number, err)
}

func each(documents []document, read func(document) error) error {
	for _, d := range documents {
		if err := read(d); err != nil {
			return d.place(err)
		}
	}
	return nil
}

var errUnfinished = errors.New("the file seems to be cut short")

// split reads one JSON value or JSON Lines. With an error it returns the lines before it.
func split(text string) ([]document, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the file is empty")
	}
	whole, wholeErr := jsonvalue.ParseString(text)
	if wholeErr != nil && text[0] == '\n' && strings.Contains(text, "\n\x0cservice.name\x12") {
		return nil, errors.New("this is OTLP in its protobuf form; export it as JSON, " +
			"as the collector's file exporter does with `format: json`")
	}
	if wholeErr == nil && (whole.Kind() != jsonvalue.Array || whole.Len() == 0 || whole.Index(0).Has("role")) {
		return []document{{whole, "", 1}}, nil
	}
	var documents []document
	if wholeErr == nil {
		for i, item := range whole.Items() {
			documents = append(documents, document{item, "item", i + 1})
		}
		return documents, nil
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		// Files that were joined may have a byte-order mark on any line.
		content := strings.TrimRight(textfile.Decode(line), " \t\r\n")
		if content == "" {
			continue
		}
		value, err := jsonvalue.ParseString(content)
		if syntax, failed := errors.AsType[*jsonvalue.SyntaxError](err); failed {
			syntax.Line = number
			switch {
			case documents == nil:
				return nil, wholeErr
			case !strings.HasSuffix(line, "\n"):
				return documents, fmt.Errorf("%w; %w", syntax, errUnfinished)
			}
			return documents, syntax
		}
		documents = append(documents, document{value, "line", number})
	}
	return documents, nil
}

func detect(first jsonvalue.Value) Format {
	switch {
	case first.Get("format").Text() == string(Native):
		return Native
	case first.Get("log").Kind() == jsonvalue.Object:
		return HAR
	case first.Has("messages") || first.Has("role") || first.Index(0).Has("role"):
		return Chat
	case first.Has("steps") || strings.HasPrefix(first.Get("schema_version").Text(), "ATIF"):
		return ATIF
	case first.Has("resourceSpans") || isOTLP(first):
		return OTLP
	}
	return ""
}

// conversation names a transcript by its place in the file, which unlike its own ids is unique.
func (d document) conversation() string { return strconv.Itoa(d.number) }

// finish orders the entries, reads the tool calls out of MCP exchanges, and notes what is missing.
func (r *Recording) finish() {
	if !slices.ContainsFunc(r.Entries, func(e Entry) bool { return e.Time.IsZero() }) {
		slices.SortStableFunc(r.Entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	}
	var unanswered, omitted, upgrades int
	for i := range r.Entries {
		entry := &r.Entries[i]
		if entry.HTTP != nil {
			entry.Call = callIn(entry.HTTP)
			if entry.HTTP.Status == 101 {
				upgrades++
			} else if entry.HTTP.Response.Omitted != "" {
				omitted++
			}
		}
		if entry.Call != nil && entry.Call.Unanswered {
			unanswered++
		}
	}
	r.gap(unanswered, "tool call", "with no result")
	r.gap(omitted, "exchange", "without the reply's body")
	r.gap(upgrades, "WebSocket connection", "whose messages can't be replayed")
}

func (r *Recording) gap(count int, noun, lack string) {
	if count > 0 {
		r.Gaps = append(r.Gaps, termtext.Count(count, noun)+" "+lack)
	}
}
