// Package atomicfile writes a file so that readers see all of it or none.
package atomicfile

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces path with data. It survives a killed process; it is not synced to disk.
func Write(path string, data []byte, mode fs.FileMode) error {
	return Stream(path, mode, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// WriteJSON is Write for a value that only its owner may read.
func WriteJSON[T any](path string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return Write(path, text, 0o600)
}

// ReadJSON reads what WriteJSON wrote.
func ReadJSON[T any](path string, value *T) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, value); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

// Stream replaces path with what fill writes, and leaves nothing behind if fill fails.
func Stream(path string, mode fs.FileMode, fill func(io.Writer) error) (err error) {
	temp, err := os.CreateTemp(filepath.Dir(path), ".sandpit-*")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			temp.Close()
			os.Remove(temp.Name())
		}
	}()
	if err := fill(temp); err != nil {
		return err
	}
	if err := temp.Chmod(mode); err != nil {
		return err
	}
	if err := temp.Close(); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
