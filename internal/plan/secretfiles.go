package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// DeclaredSecrets are those of a policy and of each of its MCP servers.
func DeclaredSecrets(p policy.Policy) []policy.Secrets {
	all := []policy.Secrets{p.Secrets}
	for _, server := range p.MCP {
		all = append(all, server.Secrets)
	}
	return all
}

// secretFiles are the files that hold a policy's secrets, by their real paths.
func secretFiles(p policy.Policy) (paths []string) {
	for _, declared := range DeclaredSecrets(p) {
		for _, secret := range declared {
			if secret.File != "" { // an optional one that is missing may be there at a later start
				paths = append(paths, hostpath.Real(string(secret.File)))
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// SecretGlobs hide the secrets' files that lie in the project, or in a folder that is staged with it.
func (r Request) SecretGlobs() (globs []string) {
	for _, path := range secretFiles(r.Policy) {
		for _, root := range append(r.Staged(), r.Project) {
			name, inside := strings.CutPrefix(path, root+"/")
			if !inside {
				continue
			}
			globs = append(globs,
				"/"+strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`).Replace(name))
		}
	}
	return globs
}

// hideSecretFiles hides those that a grant or a toolchain would show.
func (p *Plan) hideSecretFiles() error {
	for _, path := range secretFiles(p.AgentPolicy) {
		if hostpath.WithinAny(path, append(p.Staged(), p.Project)...) || !p.Shows(path) {
			continue
		}
		// The agent could move the folder around it, and find the file uncovered at the next start.
		if hostpath.WithinAny(path, p.WriteThrough...) {
			return fmt.Errorf(
				"%s holds a secret, and lies in a folder that the agent may write; move it, or narrow `files.write`",
				path)
		}
		p.Blank(path)
	}
	return nil
}
