// Package policyfile finds, reads and edits a project's policy file, and keeps which ones the user trusts.
package policyfile

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// File is a policy as it was read. Trust is in these very bytes, at this place.
type File struct {
	Path    string
	Policy  policy.Policy
	content []byte
	home    string
}

// Find returns the policy file nearest to dir, up to the project's top, or "".
func Find(dir, project string) string {
	for ; hostpath.Within(dir, project); dir = filepath.Dir(dir) {
		for _, name := range []string{policy.FileName, "sandpit.yml", "sandpit.json"} {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
				return filepath.Join(dir, name)
			}
		}
		if dir == project {
			break
		}
	}
	return ""
}

// Read reads and checks a policy file.
func Read(path, home string) (File, error) {
	content, err := textfile.ReadRaw(path, config.MaxSize)
	if err != nil {
		return File{}, err
	}
	parsed, err := policy.Parse(path, content, home)
	if err != nil {
		return File{}, err
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return File{}, err
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(absolute))
	if err != nil { // as for <(command)
		dir = filepath.Dir(absolute)
	}
	return File{filepath.Join(dir, filepath.Base(absolute)), parsed, content, home}, nil
}

// Text is the file's content, for a person to read.
func (f File) Text() string {
	return strings.ReplaceAll(string(textfile.Decode(f.content)), "\r\n", "\n")
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// A place has one trusted content, so that an agent can't bring back a wider policy of the past.
func (f File) trustPath(dir state.Dir) string {
	return dir.Path("trusted", digest([]byte(f.Path)))
}

func (f File) trustRecord() string { return "1 " + digest(f.content) + " " + f.Path + "\n" }

// IsTrusted reports whether the user has trusted this file as it is, here or in another worktree.
func (f File) IsTrusted(dir state.Dir) bool {
	record, err := os.ReadFile(f.trustPath(dir))
	return err == nil && string(record) == f.trustRecord() || f.isTrustedElsewhere(dir)
}

// Trust lets the file be used without being named, until it changes.
func (f File) Trust(dir state.Dir) error {
	if err := os.MkdirAll(filepath.Dir(f.trustPath(dir)), 0o700); err != nil {
		return err
	}
	_, inMain := f.place()
	record := []byte(f.trustRecord())
	return errors.Join(os.WriteFile(f.trustPath(dir), record, 0o600),
		os.WriteFile(sharedTrustPath(dir, inMain), record, 0o600))
}
