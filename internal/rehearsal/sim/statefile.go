package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// stateHeader is the first line of a state's file. Each later line is a step.
type stateHeader struct {
	Version   config.Version `json:"version"`
	Simulator string         `json:"simulator"`
}

// stateFile is opened for each write, so that an idle state holds no descriptor and needs no Close.
type stateFile struct {
	path     string
	readOnly bool
}

// OpenState returns the state kept in the file at path, which is made at the first write. One State
// at a time may have the file open.
func (s *Simulator) OpenState(path string, hooks Hooks) (*State, error) {
	state := s.NewState(hooks)
	state.file = &stateFile{path: path}
	text, err := textfile.ReadRaw(path, MaxStateSize)
	if errors.Is(err, fs.ErrNotExist) {
		return state, nil
	}
	if err != nil {
		return nil, err
	}
	if start := []byte(`{"version":`); !bytes.HasPrefix(text, start) && !bytes.HasPrefix(start, text) {
		return nil, fmt.Errorf("%s is not a simulator's state; name another file", path)
	}
	at := config.Position{File: path}
	for line := range bytes.Lines(text) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // a write was cut short, so its call never answered
		}
		at.Line++
		if err := state.replay(line); err != nil {
			return nil, at.Errorf("%w; remove the file to start afresh", err)
		}
		state.size += int64(len(line))
	}
	return state, nil
}

// ReadState is OpenState for looking only, also at a file that another process is writing.
func (s *Simulator) ReadState(path string) (*State, error) {
	state, err := s.OpenState(path, Hooks{})
	if err == nil {
		state.file.readOnly = true
	}
	return state, err
}

func (s *State) replay(line []byte) error {
	if s.size > 0 {
		var done step
		err := json.Unmarshal(line, &done)
		s.apply(done)
		return err
	}
	var header stateHeader
	if err := json.Unmarshal(line, &header); err != nil {
		return err
	}
	if header.Simulator != s.sim.Name {
		return fmt.Errorf("this is the state of %q, not of %q", header.Simulator, s.sim.Name)
	}
	return header.Version.Validate()
}

// commit stores a step and then applies it.
func (s *State) commit(done step) error {
	if !done.Setup && done.Writes == nil && done.Serials == nil && done.Seen == nil {
		return nil
	}
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	if s.size == 0 {
		_ = encoder.Encode(stateHeader{1, s.sim.Name}) // a number and a string always encode
	}
	if err := encoder.Encode(done); err != nil {
		return err
	}
	if s.size+int64(lines.Len()) > MaxStateSize {
		return fmt.Errorf("the state has reached its limit of %s; start from a fresh one", textfile.Size(MaxStateSize))
	}
	if s.file != nil {
		if err := s.file.append(s.size, lines.Bytes()); err != nil {
			return fmt.Errorf("keep the state: %w", err)
		}
	}
	s.size += int64(lines.Len())
	s.apply(done)
	return nil
}

// append writes after the last whole line, which ends at end.
func (f *stateFile) append(end int64, lines []byte) error {
	if f.readOnly {
		return fmt.Errorf("%s is open for reading only", f.path)
	}
	file, err := os.OpenFile(f.path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() != end {
		tail := make([]byte, max(info.Size()-end, 0))
		if _, err := file.ReadAt(tail, end); err != nil || info.Size() < end || bytes.Contains(tail, []byte("\n")) {
			return fmt.Errorf("something else has written to %s; use it from one place at a time", f.path)
		}
		if err := file.Truncate(end); err != nil {
			return err
		}
	}
	_, err = file.WriteAt(lines, end)
	return errors.Join(err, file.Close())
}
