package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jail"
	"github.com/sandpit-project/sandpit/internal/jail/wire"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/profile/keys"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// A value shorter than this may be an ordinary word, so only its own variable is replaced.
const minDisguised = 8

// secrets are real values, by name. They exist only in the supervisor's memory.
type secrets struct {
	own      map[string]string
	ofServer map[policy.ServerName]map[string]string
	// disguiser puts stand-ins in the place of real values. It is nil if there are none.
	disguiser *strings.Replacer
}

// findSecrets finds those of the MCP servers too, so that a missing one stops the start.
func (l *Live) findSecrets(lookup func(string) (string, bool)) (err error) {
	s := &l.door.secrets
	if parent := l.door.options.parent; parent != nil {
		s.own = parent.door.secrets.ofServer[policy.ServerName(l.Name)]
		return nil
	}
	withKeys, err := l.openRoutes(lookup)
	if err != nil {
		return err
	}
	if s.own, err = l.readSecrets(l.Policy.Secrets, withKeys); err != nil {
		return err
	}
	for _, declared := range allSecrets(l.Policy) {
		for name, secret := range declared {
			if err := l.checkLinks(secret.File); err != nil {
				return fmt.Errorf("secret %s: %w", name, err)
			}
		}
	}
	s.ofServer = map[policy.ServerName]map[string]string{}
	for name, server := range l.Policy.MCP {
		if s.ofServer[name], err = l.readSecrets(server.Secrets, lookup); err != nil {
			return fmt.Errorf("MCP server %s: %w", name, err)
		}
	}
	return nil
}

func (l *Live) readSecrets(declared policy.Secrets, lookup func(string) (string, bool)) (map[string]string, error) {
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if path := l.agentWritablePart(declared[name].Command); path != "" {
			return nil, fmt.Errorf("secret %s: its command runs on the host and names %s, which an agent can change; move that out of the project and of `files.write`", name, path)
		}
		value, err := readSecret(string(name), declared[name], lookup)
		if err == nil {
			values[string(name)] = value
		} else if !declared[name].Optional {
			return nil, fmt.Errorf("secret %s: %w, or mark the secret `optional: true`", name, err)
		}
	}
	return values, nil
}

func readSecret(name string, secret policy.Secret, lookup func(string) (string, bool)) (value string, err error) {
	var text []byte
	advice := "the variable isn't set; export " + name + ", or give `file:` or `command:`"
	switch {
	case secret.File != "":
		advice = string(secret.File) + " is empty; put the value there"
		if text, err = textfile.Read(string(secret.File), keys.MaxSize); err != nil {
			return "", fmt.Errorf("%w; put the value there", err)
		}
	case len(secret.Command) > 0:
		advice = "its command printed nothing; mend that"
		if text, err = keys.Output(context.Background(), secret.Command); err != nil {
			return "", fmt.Errorf("its command failed (%w); mend that", err)
		}
	default:
		value, _ = lookup(name)
		text = []byte(value)
	}
	if value = string(bytes.TrimSpace(text)); value == "" {
		return "", errors.New(advice)
	}
	return value, nil
}

// agentWritablePart returns a file that a host command names and that an agent could have written, or "".
func (l *Live) agentWritablePart(command policy.Command) string {
	writable := []string{l.Project}
	if grants, err := l.resolveGrants(l.Policy.Files.Write); err == nil {
		for _, grant := range grants {
			writable = append(writable, grant.Real)
		}
	}
	for i, word := range command {
		if program, err := exec.LookPath(word); i == 0 && err == nil {
			word = program
		}
		if !filepath.IsAbs(word) {
			word = filepath.Join(l.Project, word)
		}
		if file, err := jail.Resolve(word); err == nil && !file.IsDir {
			for _, link := range append(file.Links, jail.Link{Path: file.Real}) {
				if slices.ContainsFunc(writable, func(dir string) bool { return jail.Within(link.Path, dir) }) {
					return link.Path
				}
			}
		}
	}
	return ""
}

func (s secrets) values() []string {
	all := slices.Collect(maps.Values(s.own))
	for _, values := range s.ofServer {
		all = slices.AppendSeq(all, maps.Values(values))
	}
	return all
}

// issueStandIns also catches a real value on its way in by `env.pass`, under any name, or by a shell that expanded it.
func (l *Live) issueStandIns() {
	s, standIns := &l.door.secrets, l.gateway.StandIns()
	replacements := map[string]string{}
	for _, value := range l.top().door.secrets.values() {
		replacements[value] = "sandpit-withheld"
	}
	for name, value := range s.own {
		replacements[value] = standIns[name]
	}
	var pairs []string
	// Where one secret holds another, the longer must be found first.
	for _, value := range slices.SortedFunc(maps.Keys(replacements), func(a, b string) int { return len(b) - len(a) }) {
		if len(value) >= minDisguised {
			pairs = append(pairs, value, replacements[value])
		}
	}
	if pairs != nil {
		s.disguiser = strings.NewReplacer(pairs...)
		l.Command = s.disguise(l.Command)
		for name, value := range l.env {
			l.env[name] = s.disguiser.Replace(value)
		}
	}
	for _, declared := range allSecrets(l.top().Policy) {
		for name := range declared {
			if _, set := l.Policy.Env.Set[name]; !set {
				delete(l.env, string(name))
			}
		}
	}
	maps.Copy(l.env, standIns)
}

func (s secrets) disguise(words []string) []string {
	if s.disguiser == nil {
		return words
	}
	words = slices.Clone(words)
	for i, word := range words {
		words[i] = s.disguiser.Replace(word)
	}
	return words
}

func allSecrets(p policy.Policy) []policy.Secrets {
	all := []policy.Secrets{p.Secrets}
	for _, server := range p.MCP {
		all = append(all, server.Secrets)
	}
	return all
}

// secretFiles are the files that hold a policy's secrets, by their real paths.
func secretFiles(p policy.Policy) (paths []string) {
	for _, declared := range allSecrets(p) {
		for _, secret := range declared {
			if secret.File == "" {
				continue
			}
			file, err := jail.Resolve(string(secret.File))
			if err != nil { // an optional one may be there at a later start
				file.Real = string(secret.File)
			}
			paths = append(paths, file.Real)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// secretGlobs hide the secrets' files that lie in the project.
func (s *Sandbox) secretGlobs() (globs []string) {
	for _, path := range secretFiles(s.Policy) {
		if jail.Within(path, s.Project) {
			name, _ := filepath.Rel(s.Project, path) // both are absolute
			globs = append(globs, "/"+strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`).Replace(name))
		}
	}
	return globs
}

// coverSecretFiles hides those that a grant or a toolchain would show.
func (l *Live) coverSecretFiles(v *surroundings) error {
	for _, path := range secretFiles(l.top().Policy) {
		if jail.Within(path, l.Project) || !v.view.Shows(path) {
			continue
		}
		// The agent could move the folder around it, and find the file uncovered at the next start.
		if slices.ContainsFunc(v.writeThrough, func(dir string) bool { return jail.Within(path, dir) }) {
			return fmt.Errorf("%s holds a secret, and lies in a folder that the agent may write; move it, or narrow `files.write`", path)
		}
		v.view.Add(wire.Mount{Kind: wire.Blank, Target: path, Optional: true})
	}
	return nil
}
