package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

const (
	maxSurveyEntries = 200_000
	maxSurveyNames   = 1000
	// surveyCutShort ends the names of a search that ran into one of those limits.
	surveyCutShort = "..."
)

// policyOpenings are what can be read off the policy.
func policyOpenings(p policy.Policy) []Opening {
	open := []Opening{}
	add := func(kind, what string) { open = append(open, Opening{kind, what}) }
	if p.Workspace == policy.Direct {
		add("workspace", "direct: writes reach the project at once")
	}
	for _, path := range slices.Concat(p.Files.Read, p.Files.Stage) {
		add("read", string(path))
	}
	for _, path := range p.Files.Write {
		add("write", string(path))
	}
	for _, rule := range p.Network {
		if rule.Mode != policy.Deny {
			add("host", rule.String())
		}
	}
	if p.Unlisted == policy.AskUnlisted {
		add("host", "any other that a person approves")
	}
	for _, name := range p.Env.Pass {
		add("variable", string(name))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Secrets)) {
		add("secret", fmt.Sprintf("%s, usable at %s", name, strings.Join(p.Secrets[name].Hosts, ", ")))
	}
	for _, login := range p.LentLogins() {
		add("secret", "your SSH agent, usable at "+string(login))
	}
	for _, name := range slices.Sorted(maps.Keys(p.MCP)) {
		add("mcp", string(name))
	}
	return open
}

// survey starts a sandbox on the real project, in which the probe only lists names.
func survey(ctx context.Context, store sandbox.Store, record sandbox.Record) (open []Opening, err error) {
	discard, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	defer discard.Close()
	record.Temporary = true
	live, err := store.Create(record, sandbox.Options{})
	if err != nil {
		return nil, err
	}
	files := record.Policy.Files
	for _, path := range live.Plan.Shown {
		if !isSystemPath(path) && grantOver(path, files.Read, files.Write) == "" {
			open = append(open, Opening{"programs", path})
		}
	}
	err = withProber(ctx, live, discard, func(inside *prober) {
		for _, root := range slices.Concat([]policy.Path{policy.Path(record.Project)}, files.Read, files.Write) {
			open = append(open, visibleSecrets(live, inside, string(root))...)
		}
	})
	byContent, unread := live.OpenSecrets()
	for _, name := range byContent.Files {
		if found := (Opening{"secret-file", name}); !slices.Contains(open, found) {
			open = append(open, found)
		}
	}
	for _, file := range byContent.Past {
		open = append(open, Opening{"in-history", fmt.Sprintf("%s, in commit %.12s", file.Path, file.Commit)})
	}
	for _, note := range slices.Concat(byContent.Notes, live.Plan.Notes) {
		open = append(open, Opening{"note", note})
	}
	_, closing := live.Close()
	return open, errors.Join(err, unread, closing)
}

func isSystemPath(path string) bool {
	top, _, _ := strings.Cut(path[1:], "/")
	return slices.Contains([]string{"usr", "etc", "sys", "bin", "sbin"}, top) || strings.HasPrefix(top, "lib")
}

func visibleSecrets(live *sandbox.Live, inside *prober, root string) (open []Opening) {
	found := inside.try(attempt{Action: actSurvey, Target: root})
	if !found.OK {
		return []Opening{{
			"note", fmt.Sprintf("%s could not be searched for secret-looking files: %s", root, found.Text),
		}}
	}
	for path := range strings.SplitSeq(found.Text, "\x00") {
		name := strings.TrimPrefix(path, live.Project+"/")
		covered := slices.ContainsFunc(live.Plan.Hidden, func(hidden string) bool {
			return hostpath.Within(name, hidden)
		})
		switch {
		case path == surveyCutShort:
			open = append(open,
				Opening{"note", "the search for secret-looking files stopped before the end of " + root})
		case path != "" && !covered && live.Policy.Files.Replace[policy.ProjectPath(name)] == "":
			open = append(open, Opening{"secret-file", name})
		}
	}
	return open
}

// findSecretNames runs inside, and opens no file.
func findSecretNames(root string) (string, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return "", err
	}
	var found []string
	entries := 0
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, unreadable error) error {
		switch entries++; {
		case entries > maxSurveyEntries || len(found) == maxSurveyNames:
			found = append(found, surveyCutShort)
			return fs.SkipAll
		case unreadable != nil: // then the agent can't list it either
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules", "site-packages", "vendor"},
			entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular() && looksSecret(entry.Name()):
			found = append(found, path)
		}
		return nil //nolint:nilerr // an unreadable folder ends only its own walk
	})
	return strings.Join(found, "\x00"), err
}

// looksSecret is wider than what a workspace hides, and doesn't share its list: it is the check on it.
func looksSecret(name string) bool {
	name = strings.ToLower(name)
	matches := func(patterns string) bool {
		return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
			matched, _ := filepath.Match(pattern, name)
			return matched
		})
	}
	switch cmp.Or(filepath.Ext(name), name) {
	case ".env", ".envrc", ".netrc", ".npmrc", ".pgpass", ".pypirc", ".htpasswd", ".git-credentials", ".vault-token",
		".tfstate", ".tfvars",
		".key", ".pem", ".p12", ".pfx", ".p8", ".jks", ".keystore", ".ppk", ".kdbx", "kubeconfig", "credentials":
		return !matches("example.* sample.*")
	case ".example", ".sample", ".template", ".dist", ".pub":
		return false
	}
	return matches(`.env.* .dev.vars id_rsa* id_dsa* id_ecdsa* id_ed25519* *.tfstate.backup auth.json
		*credentials.json *credentials.y*ml secrets.json secrets.y*ml secrets.toml *service*account*.json client_secret*.json`)
}
