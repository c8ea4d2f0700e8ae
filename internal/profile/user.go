package profile

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// maxSettingsSize is generous, as Claude Code keeps every project's state in one file.
const maxSettingsSize = 32 << 20

// User is all from which an agent takes its set-up outside. The zero value has none.
type User struct {
	// Home is empty for a server's made-up user, for whom no file is read.
	Home string
	// Dir is where in Project the agent starts.
	Project, Dir string
	// Lookup supplies the host's variables, and Names lists them.
	Lookup  func(name string) (string, bool)
	Names   []string
	Command []string
	Policy  policy.Policy
	// Writable reports whether a clone or an agent may have written a path.
	Writable func(path string) bool

	// Personal brings in preferences and instructions. Where keys go is honoured without it too.
	Personal bool
	// SignIn asks for a subscription even where there is a key, and HasSignIn reports whether the project keeps one.
	SignIn    bool
	HasSignIn func(Profile) bool

	// etc stands for /etc in tests.
	etc string
}

// setting is a value and where the user gave it.
type setting struct {
	name, value string
	// file is empty for the shell and the command line.
	file string
	// suspect marks a file that a clone or an agent may have written.
	suspect bool
	// inPolicy marks a variable that the policy itself puts inside.
	inPolicy bool
}

func (s setting) String() string {
	if s.file == "" {
		return s.name
	}
	return s.name + " in " + s.file
}

func (s setting) isSet() bool { return s.value != "" }

func (s setting) isOn() bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(s.value))
}

// as returns the same setting with another value, for what follows from it.
func (s setting) as(value string) setting {
	s.value = value
	return s
}

// or returns the first setting that is set, or else the last.
func (s setting) or(other setting) setting {
	if s.isSet() {
		return s
	}
	return other
}

// source is one of the user's files.
type source struct {
	path, shown string
	suspect     bool
	text        []byte
	json        jsonvalue.Value
}

func (f source) setting(name, value string) setting {
	return setting{name: name, value: strings.TrimSpace(value), file: f.shown, suspect: f.suspect}
}

// at returns the setting at a dotted path of a JSON file.
func (f source) at(key string) setting { return f.setting(key, valueAt(f.json, key).Text()) }

// get returns a variable as the agent would find it.
func (r *resolver) get(name string) setting {
	r.consulted[name] = true
	if value, set := r.Policy.Env.Set[policy.EnvName(name)]; set {
		return setting{name: name, value: value, inPolicy: true}
	}
	passed := slices.Contains(r.Policy.Env.Pass, policy.EnvName(name))
	if found, ok := r.variables[name]; ok && !passed {
		return found
	}
	return setting{name: name, value: r.shell(name), inPolicy: passed}
}

func (u User) shell(name string) string {
	if u.Lookup == nil {
		return ""
	}
	value, _ := u.Lookup(name)
	return strings.TrimSpace(value)
}

// names lists the variables that are set anywhere.
func (r *resolver) names() []string {
	names := slices.AppendSeq(slices.Clone(r.Names), maps.Keys(r.variables))
	for name := range r.Policy.Env.Set {
		names = append(names, string(name))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// flags returns the values of an option on the agent's own command line. A switch gives the word after it.
func (r *resolver) flags(spellings ...string) (values []string) {
	if own, _ := ForCommand(r.Command); own.Name != r.Name {
		return nil
	}
	for i, word := range r.Command {
		if word == "--" {
			break
		}
		for _, spelling := range spellings {
			rest, found := strings.CutPrefix(word, spelling)
			switch isShort := len(spelling) == 2; {
			case found && rest == "" && i+1 < len(r.Command):
				values = append(values, r.Command[i+1])
			case found && (rest == "" || rest[0] == '=' || isShort):
				values = append(values, strings.TrimPrefix(rest, "="))
			}
		}
	}
	return values
}

// flag returns the last of them.
func (r *resolver) flag(spellings ...string) setting {
	s := setting{name: spellings[0]}
	for _, s.value = range r.flags(spellings...) {
	}
	return s
}

// path makes a path that the user wrote absolute.
func (r *resolver) path(written string) string {
	if written == "~" || strings.HasPrefix(written, "~/") {
		return filepath.Join(r.Home, written[1:])
	} else if filepath.IsAbs(written) {
		return filepath.Clean(written)
	}
	return filepath.Join(r.Dir, written)
}

func (r *resolver) systemPath(name string) string { return filepath.Join(cmp.Or(r.etc, "/etc"), name) }

func (u User) shown(path string) string {
	if rest, ok := strings.CutPrefix(path, u.Project+"/"); ok && u.Project != "" {
		return rest
	} else if rest, ok := strings.CutPrefix(path, u.Home+"/"); ok && u.Home != "" {
		return "~/" + rest
	}
	return path
}

func (u User) isSuspect(path string) bool { return u.Writable != nil && u.Writable(path) }

// read returns one of the user's files, with no text if there is none.
func (r *resolver) read(path string) source {
	f := source{path: path, shown: r.shown(path)}
	if r.Home == "" {
		return f
	}
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return f
	}
	if f.suspect = r.isSuspect(path); f.suspect && r.wary {
		return f
	}
	r.readSuspect = r.readSuspect || f.suspect
	var err error
	if f.text, err = textfile.Read(path, maxSettingsSize); err != nil && !errors.Is(err, syscall.ENOTDIR) {
		r.unreadable(f, err)
	}
	return f
}

func (r *resolver) readJSON(path string) source {
	f := r.read(path)
	if len(strings.TrimSpace(string(f.text))) > 0 {
		var err error
		if f.json, err = ParseSettings(f.text); err != nil {
			r.unreadable(f, err)
		}
	}
	return f
}
