// Package mask replaces all that isn't shown to be harmless by keyed pseudonyms.
//
//   - Run masks a file, folder or PostgreSQL database, as `sandpit mask` does.
//   - Check judges one by the same rules, and Report.Personal lists what Run would replace.
//   - A Masker masks what is in memory. Get the key from StateKey or ReadKey, call New, let it Learn
//     from seeds so that their people are recognised in text, then call Text, JSON or Recording.
//
// A job is a series of passes: survey the fields, learn the originals, replace them, and search the
// output for any that are left.
package mask

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const minKey = 16

// StateKey returns the masking key that is kept in a state folder.
func StateKey(dir state.Dir) ([]byte, error) { return dir.Key("mask") }

// ReadKey reads a key file. A key is bytes rather than text, so it isn't decoded, but what an editor
// adds around it, a UTF-8 mark and a final line break, is no part of it.
func ReadKey(path string) ([]byte, error) {
	key, err := textfile.ReadRaw(path, 64<<10)
	if err != nil {
		return nil, err
	}
	if key = bytes.TrimRight(bytes.TrimPrefix(key, []byte("\xef\xbb\xbf")), "\r\n"); len(key) < minKey {
		return nil, fmt.Errorf("the key in %s has %d bytes, and needs %d or more; make one with `openssl rand -hex 32`",
			path, len(key), minKey)
	}
	return key, nil
}

// Masker masks values in memory. It remembers the people that it has seen, and several goroutines may use it.
type Masker struct {
	key          []byte
	known        *known
	coincidences sync.Map
	// narrow holds a limit for each value whose usual pseudonym doesn't fit one of its columns.
	narrow narrowValues
	// unlisted is set once a text was in a language without a word list.
	unlisted atomic.Bool
}

// New returns a Masker that gives the same pseudonyms as Run does with this key.
func New(key []byte) *Masker { return &Masker{key: key, known: newKnown(64 << 20)} }

// Learn reads a file or folder, so that the people in it are recognised in text.
func (m *Masker) Learn(ctx context.Context, path string) error {
	r, err := start(ctx, Job{Input: path})
	if err != nil {
		return err
	}
	r.known.release()
	r.Masker = m
	return r.understand()
}

// Keep has an id or a product's name left as it is in text.
func (m *Masker) Keep(value string) { m.known.kept.add(value) }

// Text masks free text.
func (m *Masker) Text(text string) string {
	return m.JSON(jsonvalue.NewObject(jsonvalue.Field("text", jsonvalue.NewString(text)))).Get("text").Text()
}

// JSON returns a masked copy of a value.
func (m *Masker) JSON(value jsonvalue.Value) jsonvalue.Value {
	masked, _ := m.JSONWithRules(value)
	return masked
}

// JSONWithRules also returns the rule of each field, by its keys joined with dots.
func (m *Masker) JSONWithRules(value jsonvalue.Value) (jsonvalue.Value, map[string]Rule) {
	var all fields
	value = value.Clone()
	walk := func(visit visitor) { value = jsonWalker{withEmbedded(visit)}.value(all.group(""), value) }
	walk(observe)
	for _, f := range all.list {
		if !f.implicit {
			f.settle(classify(f))
		}
	}
	walk(m.known.learn)
	m.known.followValues(all.list)
	walk(m.replacer().record)
	rules := map[string]Rule{}
	for _, f := range all.list {
		rules[f.path] = f.rule
	}
	return value, rules
}

// Recording returns a masked copy of a recording.
func (m *Masker) Recording(original *recording.Recording) (*recording.Recording, error) {
	var stored bytes.Buffer
	if err := original.Write(&stored); err != nil {
		return nil, err
	}
	_, lines, _ := bytes.Cut(bytes.TrimSpace(stored.Bytes()), []byte("\n"))
	entries, err := jsonvalue.ParseString("[" + string(bytes.ReplaceAll(lines, []byte("\n"), []byte(","))) + "]")
	if err != nil {
		return nil, err
	}
	masked := &recording.Recording{Format: original.Format, Gaps: original.Gaps}
	if err := json.Unmarshal(m.JSON(entries).Bytes(), &masked.Entries); err != nil {
		return nil, fmt.Errorf("mask the recording: %w", err)
	}
	return masked, nil
}
