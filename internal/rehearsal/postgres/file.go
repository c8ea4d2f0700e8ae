package postgres

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

const formatVersion = 1

// File is where a database is saved: a comment that lists its changes, and then a script that makes it.
// It doesn't exist until something has changed. A copy of it is a copy of the database.
type File struct {
	Path string
	// Draft is where it is written first, out of the way of anyone who is copying its folder.
	Draft string
}

type header struct {
	Version int    `json:"version"`
	Edits   []edit `json:"edits"`
}

// Changes lists how the saved database differs from its seed.
func (f File) Changes() ([]sim.Change, error) {
	edits, err := f.scan(func(io.Reader) error { return nil })
	return changesOf(edits), err
}

func (f File) read() (_ []edit, script string, _ error) {
	edits, err := f.scan(func(rest io.Reader) error {
		text, err := io.ReadAll(rest)
		script = "\n" + string(text) // so that an error names the file's own line
		return err
	})
	return edits, script, err
}

func (f File) scan(readScript func(io.Reader) error) ([]edit, error) {
	file, err := os.Open(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	var h header
	text := bufio.NewReader(file)
	line, err := text.ReadBytes('\n')
	if err != nil || json.Unmarshal(bytes.TrimPrefix(line, []byte("--")), &h) != nil || h.Version != formatVersion {
		return nil,
			fmt.Errorf(
				"%s is damaged, or from a newer Sandpit; restore a snapshot, or remove that file to start from the seed", f.Path)
	}
	return h.Edits, readScript(text)
}

func (f File) write(edits []edit, script ...[]byte) error {
	first, err := json.Marshal(header{formatVersion, edits})
	if err != nil {
		return err
	}
	draft, err := os.OpenFile(f.Draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(draft, "-- %s\n", first)
	for _, part := range script {
		if err == nil {
			_, err = draft.Write(part)
		}
	}
	if err := errors.Join(err, draft.Close()); err != nil {
		return errors.Join(err, os.Remove(f.Draft))
	}
	return os.Rename(f.Draft, f.Path)
}
