// Package policy says what a sandbox may see and reach. It parses and merges
// policy files, and makes decisions without any I/O. Start at Policy.
package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sandpit-project/sandpit/internal/config"
)

// FileName is the policy that is looked for in a project.
const FileName = "sandpit.yaml"

// Policy is one sandbox's rules. The zero value grants nothing.
type Policy struct {
	Version   config.Version `json:"version"`
	Profiles  []string       `json:"profiles,omitzero"`
	Workspace Workspace      `json:"workspace,omitempty"`
	Files     Files          `json:"files,omitzero"`
	// Commands, unless nil, are the only programs that may be executed.
	Commands []string `json:"commands,omitzero"`
	Env      Env      `json:"env,omitzero"`
	Network  Network  `json:"network,omitzero"` // in a request, an empty list asks for less than a missing one
	// Unlisted is what becomes of a host that no rule names. Empty means deny.
	Unlisted Unlisted `json:"unlisted,omitempty"`
	// ProxyResolves hands names, not checked addresses, to the host's proxy. It is a weakening.
	ProxyResolves bool     `json:"proxy_resolves,omitempty"`
	Secrets       Secrets  `json:"secrets,omitzero"`
	Approval      Approval `json:"approval,omitzero"`
	// SSHAgent are the logins for which the user's SSH agent is lent.
	SSHAgent []SSHLogin `json:"ssh_agent,omitzero"`
	// MCP holds the stdio servers, by name.
	MCP    map[ServerName]Server `json:"mcp,omitempty"`
	Models Models                `json:"models,omitzero"`
	Limits Limits                `json:"limits,omitzero"`
}

// Validate implements config.Validator.
func (p *Policy) Validate() error {
	for inside, path := range p.Files.Replace {
		if path == "" {
			return fmt.Errorf("replace: name the file that stands in for %q", inside)
		}
	}
	return p.Version.Validate()
}

// Parse reads a policy file's content. Its paths become absolute: relative ones start at the
// file's folder, and ~ is home.
func Parse(path string, content []byte, home string) (Policy, error) {
	var p Policy
	if err := config.Parse(path, content, &p); err != nil {
		return Policy{}, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return Policy{}, err
	}
	p.Anchor(dir, home)
	return p, nil
}

// Anchor makes every host path in the policy absolute.
func (p *Policy) Anchor(dir, home string) {
	anchor := func(path Path) Path { return path.anchored(dir, home) }
	p.Files.anchor(anchor)
	p.Network.anchor(anchor)
	p.Secrets.anchor(anchor)
	for name, server := range p.MCP {
		server.Files.anchor(anchor)
		server.Network.anchor(anchor)
		server.Secrets.anchor(anchor)
		server.Simulate, server.Replay = anchor(server.Simulate), anchor(server.Replay)
		p.MCP[name] = server
	}
}

// Workspace is how the project's files reach the sandbox. Empty means staged where that can work.
type Workspace string

const (
	Staged   Workspace = "staged"
	Copy     Workspace = "copy"
	Direct   Workspace = "direct"
	ReadOnly Workspace = "read-only"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Workspace) UnmarshalText(text []byte) (err error) {
	*w, err = config.OneOf(text, Staged, Copy, Direct, ReadOnly)
	return err
}

// Files are the grants beyond the project, and what is kept back within it.
type Files struct {
	Read  []Path `json:"read,omitzero"`
	Write []Path `json:"write,omitzero"`
	// Stage are folders whose changes are staged with the project's.
	Stage []Path `json:"stage,omitzero"`
	Hide  []Glob `json:"hide,omitzero"`
	// Show lifts the default hiding of secret files. Hide beats it.
	Show []Glob `json:"show,omitzero"`
	// SecretSearch has no effect, since every file is searched. Stored policies have it.
	SecretSearch Count `json:"secret_search,omitempty"`
	// Replace shows a host file in the place of one in the project.
	Replace map[ProjectPath]Path `json:"replace,omitzero"`
}

func (f Files) anchor(anchor func(Path) Path) {
	for _, paths := range [][]Path{f.Read, f.Write, f.Stage} {
		for i := range paths {
			paths[i] = anchor(paths[i])
		}
	}
	for inside, path := range f.Replace {
		f.Replace[inside] = anchor(path)
	}
}

// ProjectPath is a path from the project's top folder, with slashes.
type ProjectPath string

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *ProjectPath) UnmarshalText(text []byte) error {
	clean := path.Clean(string(text))
	if !fs.ValidPath(clean) || clean == "." || clean[0] == '~' || strings.ContainsAny(clean, "\\\x00") {
		return fmt.Errorf("%q is not a path in the project; start at its top folder, as in data/customers.db", text)
	}
	*p = ProjectPath(clean)
	return nil
}

// Path is a file or folder on the host.
type Path string

// Validate implements config.Validator.
func (p Path) Validate() error {
	switch text := string(p); {
	case text == "" || strings.ContainsRune(text, 0):
		return errors.New("want a path here")
	case strings.HasPrefix(text, "$"):
		return fmt.Errorf("variables aren't expanded in %q; write ~ for the home folder", text)
	case strings.HasPrefix(text, "~") && text != "~" && !strings.HasPrefix(text, "~/"):
		return fmt.Errorf("%q: only your own home can be written with ~; give the full path", text)
	}
	return nil
}

func (p Path) anchored(dir, home string) Path {
	switch text := string(p); {
	case text == "":
		return p
	case strings.HasPrefix(text, "~"):
		return Path(filepath.Join(home, text[1:]))
	case filepath.IsAbs(text):
		return Path(filepath.Clean(text))
	default:
		return Path(filepath.Join(dir, text))
	}
}

// Glob is a pattern for paths in the project, read as in .gitignore: one without a slash matches at any depth.
type Glob string

// Validate implements config.Validator.
func (g Glob) Validate() error {
	switch text := string(g); {
	case text == "" || !doublestar.ValidatePattern(text):
		return fmt.Errorf("%q is not a valid pattern; check its brackets", text)
	case strings.HasPrefix(text, "~") || strings.Contains("/"+text+"/", "/../"):
		return fmt.Errorf("%q is outside the project; patterns start at the project's top folder", text)
	case strings.HasPrefix(text, "!"):
		return fmt.Errorf("%q: a pattern can't be negated; name what is to be hidden", text)
	case strings.Contains(text, `\`):
		return fmt.Errorf("%q: separate folders with /", text)
	}
	return nil
}

// Env is what the environment holds beyond harmless basics.
type Env struct {
	Pass []EnvName          `json:"pass,omitzero"`
	Set  map[EnvName]string `json:"set,omitzero"`
}

// EnvName is the name of an environment variable.
type EnvName string

// Validate implements config.Validator.
func (n EnvName) Validate() error {
	if n == "" || strings.ContainsAny(string(n), "=*$, \t\n\x00") {
		return fmt.Errorf("%q is not a variable's name; list plain names one by one, and give values under `set`",
			string(n))
	}
	return nil
}
