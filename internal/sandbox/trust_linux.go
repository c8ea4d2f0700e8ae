package sandbox

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/jail"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// PolicyFile is a policy as it was read. Trust is in these very bytes, at this place.
type PolicyFile struct {
	Path    string
	Policy  policy.Policy
	content []byte
}

// FindPolicy returns the policy file nearest to dir, up to the project's top, or "".
func FindPolicy(dir, project string) string {
	for ; jail.Within(dir, project); dir = filepath.Dir(dir) {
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

// ReadPolicy reads and checks a policy file.
func ReadPolicy(path, home string) (PolicyFile, error) {
	content, err := textfile.ReadRaw(path, config.MaxSize)
	if err != nil {
		return PolicyFile{}, err
	}
	parsed, err := policy.Parse(path, content, home)
	if err != nil {
		return PolicyFile{}, err
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return PolicyFile{}, err
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(absolute))
	if err != nil { // as for <(command)
		dir = filepath.Dir(absolute)
	}
	return PolicyFile{filepath.Join(dir, filepath.Base(absolute)), parsed, content}, nil
}

// Text is the file's content, for a person to read.
func (f PolicyFile) Text() string {
	return strings.ReplaceAll(string(textfile.Decode(f.content)), "\r\n", "\n")
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// A place has one trusted content, so that an agent can't bring back a wider policy of the past.
func (st Store) trustPath(f PolicyFile) string {
	return st.State.Path("trusted", digest([]byte(f.Path)))
}

func trustRecord(f PolicyFile) string { return "1 " + digest(f.content) + " " + f.Path + "\n" }

// Trusts reports whether the user has trusted this file as it is.
func (st Store) Trusts(f PolicyFile) bool {
	record, err := os.ReadFile(st.trustPath(f))
	return err == nil && string(record) == trustRecord(f)
}

// Trust lets the file be used without being named, until it changes.
func (st Store) Trust(f PolicyFile) error {
	if err := os.MkdirAll(filepath.Dir(st.trustPath(f)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(st.trustPath(f), []byte(trustRecord(f)), 0o600)
}
