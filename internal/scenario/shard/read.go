package shard

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// Limits on a shard's file, unpacked.
const (
	MaxSize     = 32 << 30
	maxHeadSize = 4 << 10
)

// reader reads a shard once, from front to back. No name in it becomes a path.
type reader struct {
	run     result.Run
	source  io.Closer
	zipped  io.Reader
	archive *tar.Reader
	size    int64
}

// openReader reads as far as run.json. A run's folder is packed on the way, so that it meets the same checks.
func openReader(store sandbox.Store, name string) (_ *reader, err error) {
	var source io.ReadCloser
	if info, err := os.Stat(name); err != nil {
		return nil, err
	} else if info.Mode().IsRegular() {
		if source, err = os.Open(name); err != nil {
			return nil, err
		}
	} else if !info.IsDir() {
		return nil, errors.New("it is read twice, so it can't be a pipe or a device; save it to a file")
	} else if run, err := result.Open(name); err != nil {
		return nil, err
	} else {
		packed, into := io.Pipe()
		go func() { into.CloseWithError(Write(into, store, run)) }()
		source = packed
	}
	s := &reader{source: source}
	if err := s.start(bufio.NewReader(source)); err != nil {
		return nil, errors.Join(err, source.Close())
	}
	return s, nil
}

func (s *reader) start(in *bufio.Reader) (err error) {
	const advice = "give the file that `sandpit test --shard I/N -o FILE` wrote"
	switch start, _ := in.Peek(2); string(start) {
	case "":
		return errors.New("it is empty; " + advice)
	case "PK":
		return errors.New("it is a zip file, as a CI system makes of an artifact; unpack it first")
	case "\x1f\x8b":
	default:
		return errors.New("it is no shard, and a report lacks what a merge needs; " + advice)
	}
	if s.zipped, err = gzip.NewReader(in); err != nil {
		return damaged(err)
	}
	s.archive = tar.NewReader(s.zipped)
	if name, err := s.next(); err != nil {
		return err
	} else if name != result.RunFile {
		return errors.New("it is no shard; " + advice)
	}
	text, err := s.content(result.MaxSize)
	if err != nil {
		return err
	}
	switch err := json.Unmarshal(text, &s.run); {
	case s.run.Version > result.Version:
		return fmt.Errorf("it has format version %d; use the Sandpit that wrote it", s.run.Version)
	case err != nil:
		return damaged(err)
	case s.run.Shard == nil:
		return errors.New("it is a whole run, not a shard; `sandpit report` shows it")
	case s.run.Verdict != result.Passed && s.run.Verdict != result.Failed:
		return fmt.Errorf("shard %s is unfinished; run it again", s.run.Shard)
	case !result.Readable(s.run.Version) || s.run.Planned < 0 || s.run.Planned > result.MaxTrials ||
		s.run.Repeats < 1 || s.run.Shard.Spent < 0:
		return damaged(errors.New("its version, counts or costs are out of range"))
	}
	return s.run.Shard.Validate()
}

func damaged(err error) error {
	return fmt.Errorf("it is damaged or cut short (%w); fetch it or run it again", err)
}

func (s *reader) next() (name string, err error) {
	header, err := s.archive.Next()
	if err != nil {
		return "", damaged(err)
	}
	if header.Size > MaxSize-s.size {
		return "", fmt.Errorf("it unpacks to more than %s; use more shards", textfile.Size(MaxSize))
	}
	s.size += header.Size
	return header.Name, nil
}

func (s *reader) content(limit int) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(s.archive, int64(limit)+1))
	if err == nil && len(text) > limit {
		err = fmt.Errorf("a part is larger than %s", textfile.Size(int64(limit)))
	}
	if err != nil {
		return nil, damaged(err)
	}
	return text, nil
}

// journals reads as far as the trials.
func (s *reader) journals(take func(key string, head []byte, lines io.Reader) error) error {
	for {
		name, err := s.next()
		if err != nil || name == result.TrialsFile {
			return err
		}
		key := strings.TrimSuffix(strings.TrimPrefix(name, journalsDir+"/"), "/"+journal.HeadName)
		if name != path.Join(journalsDir, key, journal.HeadName) {
			return fmt.Errorf("it holds %.80q, which is no part of a shard", name)
		}
		head, err := s.content(maxHeadSize)
		if err != nil {
			return err
		}
		if name, err = s.next(); err != nil {
			return err
		} else if name != path.Join(journalsDir, key, journal.FileName) {
			return fmt.Errorf("the journal %.80q has only its head", key)
		}
		if err := take(key, head, s.archive); err != nil {
			return fmt.Errorf("the journal %.80q: %w", key, err)
		}
	}
}

// trials reads the rest, and so the checksum of it all.
func (s *reader) trials(take func(result.Trial) error) error {
	lines := bufio.NewScanner(s.archive)
	lines.Buffer(nil, result.MaxSize)
	for lines.Scan() {
		var trial result.Trial
		if err := json.Unmarshal(lines.Bytes(), &trial); err != nil {
			return damaged(err)
		}
		if err := take(trial); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return damaged(err)
	}
	const padding = 1 << 20
	if _, err := s.archive.Next(); err == nil {
		return errors.New("it goes on after its trials")
	} else if _, err := io.CopyN(io.Discard, s.zipped, padding); err == nil {
		return errors.New("it goes on after its end; give each shard as a file of its own")
	} else if !errors.Is(err, io.EOF) {
		return damaged(err)
	}
	return nil
}
