package synth

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/mask"
	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const maxSample = 64 << 20

// Load reads a JSON Schema, a simulator's folder, a sample of CSV, JSON or JSON Lines, or a folder of samples.
func Load(path string, options Options) ([]*Collection, error) {
	if options.Count < 0 || options.Count > MaxCount || !(options.Awkward >= 0 && options.Awkward <= 1) {
		return nil, fmt.Errorf("the count must be from 0 to %d, and the awkward share from 0 to 1", MaxCount)
	}
	if filepath.Base(path) == sim.FileName {
		path = filepath.Dir(path)
	}
	if _, err := os.Stat(filepath.Join(path, sim.FileName)); err == nil {
		return fromSimulator(path, options)
	}
	files := []string{path}
	entries, notFolder := os.ReadDir(path)
	if notFolder == nil {
		files = nil
		for _, entry := range entries {
			if slices.Contains([]string{".json", ".jsonl", ".ndjson", ".csv", ".tsv"},
				strings.ToLower(filepath.Ext(entry.Name()))) {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
	}
	var samples []*sample
	for _, file := range files {
		name, _, _ := strings.Cut(filepath.Base(file), ".")
		content, err := readValue(file)
		if err != nil {
			return nil, err
		}
		if notFolder != nil && isSchema(content) {
			return fromSchema(name, content, options)
		}
		s, err := newSample(name, content, options)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", file, err)
		}
		samples = append(samples, s)
	}
	if samples == nil {
		return nil, fmt.Errorf("read %s: it holds no %s and no CSV or JSON file; check the path", path, sim.FileName)
	}
	return fromSamples(samples), nil
}

func isSchema(v jv.Value) bool {
	return v.Has("$schema") || v.Has("$ref") || v.Has("allOf") || v.Get("properties").Kind() == jv.Object ||
		v.Get("type").Text() == "array"
}

func fromSimulator(dir string, options Options) ([]*Collection, error) {
	simulator, err := sim.Load(dir)
	if err != nil {
		return nil, err
	}
	var samples []*sample
	state := simulator.NewState(sim.Hooks{})
	for _, name := range simulator.CollectionNames() {
		s := &sample{
			Collection: &Collection{
				Name: name, options: options, idField: cmp.Or(simulator.Collections[name].ID, "id"),
			}, ids: state.IDs(name),
		}
		for _, id := range s.ids {
			s.records = append(s.records, state.Record(name, id))
		}
		if len(s.ids) > 0 {
			s.Keyed, samples = !s.records[0].Has(s.idField), append(samples, s)
		}
	}
	if samples == nil {
		return nil, fmt.Errorf(
			"the seed of %s has no records to learn from; add one to each collection, or use a JSON Schema", dir)
	}
	return fromSamples(samples), nil
}

func newSample(name string, content jv.Value, options Options) (*sample, error) {
	s := &sample{Collection: &Collection{Name: name, options: options}, records: content.Items()}
	isScalar := func(v jv.Value) bool { return v.Kind() != jv.Object }
	for _, member := range content.Members() {
		s.Keyed, s.ids, s.records = true, append(s.ids, member.Key), append(s.records, member.Value)
	}
	if s.Keyed && slices.ContainsFunc(s.records, isScalar) {
		s.Keyed, s.ids, s.records = false, nil, []jv.Value{content}
	}
	if len(s.records) == 0 || slices.ContainsFunc(s.records, isScalar) {
		return nil, errors.New("a sample must hold one or more objects or rows")
	}
	for _, member := range s.records[0].Members() {
		if s.idField == "" && (s.Keyed && member.Value.Text() == s.ids[0] ||
			!s.Keyed && (strings.EqualFold(member.Key, "id") || s.namesID(member.Key))) {
			s.idField = member.Key
		}
	}
	// Under any heading, a first column of codes such as KH01 is the id.
	if first := s.records[0].Members(); s.idField == "" && !s.Keyed && len(first) > 0 &&
		first[0].Value.Kind() == jv.String && isCode(first[0]) {
		s.idField = first[0].Key
	}
	for i := 0; !s.Keyed && s.idField != "" && i < len(s.records); i++ {
		s.ids = append(s.ids, s.records[i].Get(s.idField).Text())
	}
	return s, nil
}

func isCode(member jv.Member) bool {
	text := member.Value.Text()
	letters := strings.TrimRight(text, "0123456789")
	reference := strings.HasSuffix(strings.ToLower(member.Key), "id")
	return letters != "" && letters != text && strings.Trim(letters, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") == "" &&
		!reference && detect.Label(member.Key) == ""
}

func readValue(path string) (value jv.Value, err error) {
	extension := strings.ToLower(filepath.Ext(path))
	if extension == ".yaml" || extension == ".yml" {
		var raw json.RawMessage
		if err := config.Load(path, &raw); err != nil {
			return value, err
		}
		return jv.Parse(raw)
	}
	text, err := textfile.Read(path, maxSample)
	switch {
	case err != nil:
		return value, err
	case textfile.Check(text) != nil:
		err = fmt.Errorf("%w; save the file as UTF-8", textfile.Check(text))
	case extension == ".csv" || extension == ".tsv":
		value, err = readTable(string(text))
	case extension == ".jsonl" || extension == ".ndjson":
		for i, line := range strings.Split(string(text), "\n") {
			if record, err := jv.ParseString(line); err == nil {
				value.Append(record)
			} else if strings.TrimSpace(line) != "" {
				return value, fmt.Errorf("read %s: line %d isn't JSON; mend or remove it", path, i+1)
			}
		}
	default:
		value, err = jv.Parse(text)
	}
	if err != nil {
		err = fmt.Errorf("read %s: %w", path, err)
	}
	return value, err
}

func readTable(text string) (jv.Value, error) {
	records := jv.NewArray()
	rows, err := mask.SniffTable(text).Records(text, true)
	for _, row := range rows {
		records.Append(row.Value)
	}
	return records, err
}
