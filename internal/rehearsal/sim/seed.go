package sim

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// MaxSeedSize limits one seed file.
const MaxSeedSize = 256 << 20

// table is one collection's seed.
type table struct {
	ids     []string
	records map[string]jv.Value
}

func (t *table) add(id string, record jv.Value) error {
	if record.Kind() != jv.Object {
		return fmt.Errorf("a record must be an object, not %s", record.Kind())
	}
	if _, taken := t.records[id]; taken {
		return fmt.Errorf("the id %q is used twice; give each record its own", id)
	}
	t.ids, t.records[id] = append(t.ids, id), record
	return nil
}

func (t *table) addByField(field string, record jv.Value) error {
	id := record.Get(field).Text()
	if id == "" && record.Kind() == jv.Object {
		return fmt.Errorf(
			"the record has no %q; add it, or name its id field in %s, as in `collections: {NAME: {id: FIELD}}`",
			field, FileName)
	}
	return t.add(id, record)
}

// seedFiles maps each collection at path, a folder or one file, to its file.
func seedFiles(path string) (names, files []string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, fmt.Errorf("read the seed: %w; check the path", err)
	}
	dir, candidates := filepath.Dir(path), []string{filepath.Base(path)}
	if info.IsDir() {
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, nil, err
		}
		dir, candidates = path, nil
		for _, entry := range entries {
			candidates = append(candidates, entry.Name())
		}
	}
	for _, file := range candidates {
		extension := filepath.Ext(file)
		if strings.HasPrefix(file, ".") ||
			!slices.Contains([]string{".json", ".jsonl", ".ndjson", ".csv", ".tsv"}, strings.ToLower(extension)) {
			continue
		}
		name := strings.TrimSuffix(file, extension)
		if i := slices.Index(names, name); i >= 0 {
			return nil, nil, fmt.Errorf("%s and %s both hold the collection %q; keep one", files[i], file, name)
		}
		names, files = append(names, name), append(files, filepath.Join(dir, file))
	}
	return names, files, nil
}

func (s *Simulator) overrideSeed(path string, content digest) error {
	if names, _, err := seedFiles(path); err == nil && len(names) == 0 {
		return fmt.Errorf("%s holds no seed; give a .json, .jsonl or .csv file for each collection, or their folder",
			path)
	}
	return s.loadSeed(path, content)
}

func (s *Simulator) loadSeed(path string, content digest) error {
	names, files, err := seedFiles(path)
	if err != nil {
		return err
	}
	for i, file := range files {
		text, err := content.read(file, MaxSeedSize)
		if err != nil {
			return err
		}
		seed := &table{records: map[string]jv.Value{}}
		if err := seed.read(file, text, s.idField(names[i])); err != nil {
			return err
		}
		s.seed[names[i]] = seed
	}
	return nil
}

func (t *table) read(file string, text []byte, idField string) error {
	if problem, ok := errors.AsType[*textfile.NotTextError](textfile.Check(text)); ok {
		const advice = "%s; save the file as UTF-8, since only `sandpit mask` takes --encoding"
		return config.Position{File: file, Line: problem.Line}.Errorf(advice, problem.Cause())
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil
	}
	switch strings.ToLower(filepath.Ext(file)) {
	case ".json":
		return t.readJSON(file, string(text), idField)
	case ".csv", ".tsv":
		return t.readCSV(file, string(text), idField)
	}
	if bytes.TrimSpace(text)[0] == '[' {
		return config.Position{File: file, Line: 1}.Errorf(
			"this is one array, not a record on each line; name the file .json")
	}
	for i, line := range strings.Split(string(text), "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		record, err := parseAt(file, i, line)
		if err != nil {
			return err
		}
		if err := t.addByField(idField, record); err != nil {
			return config.Position{File: file, Line: i + 1}.Errorf("%w", err)
		}
	}
	return nil
}

func (t *table) readJSON(file, text, idField string) error {
	at := config.Position{File: file}
	all, err := parseAt(file, 0, text)
	if err != nil {
		return err
	}
	if all.Kind() != jv.Array && all.Kind() != jv.Object {
		return at.Errorf("want an array of records, or an object of records by id")
	}
	for i, record := range all.Items() {
		if err := t.addByField(idField, record); err != nil {
			return at.Errorf("record %d: %w", i+1, err)
		}
	}
	for _, member := range all.Members() {
		if err := t.add(member.Key, member.Value); err != nil {
			return at.Errorf("%q: %w; a seed is an array of records, or an object of records by id", member.Key, err)
		}
	}
	return nil
}

func parseAt(file string, linesBefore int, text string) (jv.Value, error) {
	value, err := jv.ParseString(text)
	if syntax, ok := errors.AsType[*jv.SyntaxError](err); ok {
		err = config.Position{File: file, Line: linesBefore + syntax.Line, Column: syntax.Column}.Errorf("%s",
			syntax.Reason)
	}
	return value, err
}
