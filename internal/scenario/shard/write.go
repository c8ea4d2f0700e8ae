// Package shard carries the parts of a run that several machines share: Write packs one, Open checks
// that a Set of them belongs together, and Set.Merge gives the verdict on the whole.
package shard

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// A shard's file is a gzipped tar of run.json; then, for each kept sandbox, journals/KEY/journal.head and
// journals/KEY/journal.jsonl; and last trials.jsonl. KEY is a trial's index, or verifyKey.
const (
	journalsDir = "journals"
	verifyKey   = "verify"
)

// Write packs a shard's run, with the journals of those of its sandboxes that the store still has.
func Write(out io.Writer, store sandbox.Store, run *result.Run) error {
	zipped, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // the level is valid
	w := writer{tar.NewWriter(zipped), store}
	err := w.file(result.RunFile, filepath.Join(run.Dir, result.RunFile))
	if err == nil && len(run.Verified) > 0 {
		err = w.journal(verifyKey, run.Verified[0])
	}
	if err != nil {
		return err
	}
	for trial, err := range run.Trials() {
		if err == nil && trial.Sandbox != "" {
			err = w.journal(strconv.Itoa(trial.Index), trial.Sandbox)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(w.file(result.TrialsFile, filepath.Join(run.Dir, result.TrialsFile)), w.archive.Close(),
		zipped.Close())
}

type writer struct {
	archive *tar.Writer
	store   sandbox.Store
}

func (w writer) add(name string, size int64, content io.Reader) error {
	if err := w.archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600}); err != nil {
		return err
	}
	_, err := io.CopyN(w.archive, content, size)
	return err
}

func (w writer) file(name, from string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return w.add(name, info.Size(), file)
}

func (w writer) journal(key, name string) error {
	s, err := w.store.Open(name)
	if errors.Is(err, sandbox.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	head, err := s.HeadForTravel()
	if err != nil {
		return fmt.Errorf("the journal of %s: %w", name, err)
	}
	if err := w.add(path.Join(journalsDir, key, journal.HeadName), int64(len(head)),
		bytes.NewReader(head)); err != nil {
		return err
	}
	return w.file(path.Join(journalsDir, key, journal.FileName), filepath.Join(s.Dir(), journal.FileName))
}
