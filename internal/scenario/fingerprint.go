package scenario

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// Limits on what is watched.
const (
	maxWatched    = 50_000
	maxWatchDepth = 40
)

// Fingerprint says which agent the suite holds at this moment: its command, tier, model, watched
// files, policy, and what the policy simulates or replays. A file that its command or a service's names
// by a relative path is watched too.
func (s *Suite) Fingerprint(simulators Simulators) (result.Fingerprint, error) {
	a := s.Agent
	parts := result.Fingerprint{
		"command": result.Hash(fmt.Sprintf("%q %q %q", a.Command, a.Resume, a.Project)),
		"risk":    result.Hash(string(a.Risk)), "model": result.Hash(a.Model), "policy": s.policyHash,
	}
	if a.HTTP != nil {
		parts["endpoint"] = result.Hash(a.HTTP.Address(), a.HTTP.Method, fmt.Sprintf("%q", a.HTTP.Headers),
			a.HTTP.Request.String())
	}
	for name, subscription := range a.Subscriptions() {
		parts["webhooks "+name] = result.Hash(fmt.Sprintf("%q %q", subscription.URL, subscription.Events))
	}
	standIns := StandInsOf(s.Policy)
	for name, simulator := range simulators.In(s.Policy) {
		parts["simulator "+name] = result.Hash(simulator.Hash, simulator.OverrideHash)
	}
	watched, err := s.watched()
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Concat(standIns.Recordings, standIns.Scripts, standIns.Databases) {
		watched = append(watched, string(path))
	}
	for _, path := range watched {
		if err := s.HashFiles(parts, path); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// filesNamed returns the files that a command names by a path from its folder.
func filesNamed(dir string, words []string) (paths []string) {
	for _, word := range words {
		// A program in a virtualenv is a link to the machine's own, which differs between checkouts.
		path := filepath.Join(dir, word)
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && !filepath.IsAbs(word) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (s *Suite) watched() (paths []string, err error) {
	paths = filesNamed(s.Dir, slices.Concat(s.Agent.Command, s.Agent.Resume))
	for _, rule := range RulesOf(s.Policy) {
		if p := rule.Program; p != nil {
			paths = append(paths, filesNamed(string(p.Dir), slices.Concat(p.Command, p.State))...)
		}
	}
	for _, entry := range s.Agent.Watch {
		matches := []string{s.Abs(entry)}
		if !exists(matches[0]) {
			base, pattern := doublestar.SplitPattern(filepath.ToSlash(entry))
			// A bad pattern matches nothing.
			matches, _ = doublestar.Glob(os.DirFS(s.Abs(base)), pattern, doublestar.WithNoFollow())
			for i, match := range matches {
				matches[i] = filepath.Join(s.Abs(base), match)
			}
		}
		if len(matches) == 0 {
			return nil, fmt.Errorf("%s: agent.watch lists %s, which isn't there; correct it, or take it off the list",
				s.Path, entry)
		}
		paths = append(paths, matches...)
	}
	return paths, nil
}

// HashFiles adds a part "file PATH" for each file at or below path. It follows links.
func (s *Suite) HashFiles(into result.Fingerprint, path string) error {
	return s.hashBelow(into, path, 0)
}

func (s *Suite) hashBelow(into result.Fingerprint, path string, depth int) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fmt.Errorf("take the agent's fingerprint: %w", err)
	case len(into) > maxWatched || depth > maxWatchDepth:
		return fmt.Errorf("%s: more than %d files or %d levels are watched; narrow agent.watch", path, maxWatched,
			maxWatchDepth)
	case info.Mode().IsRegular():
		name, err := filepath.Rel(s.Dir, path)
		if err == nil {
			into["file "+filepath.ToSlash(name)], err = hashFile(path)
		}
		return err
	case !info.IsDir():
		return nil
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		// These differ between checkouts of one commit.
		if err == nil && !slices.Contains([]string{".git", "__pycache__", ".DS_Store"}, entry.Name()) {
			err = s.hashBelow(into, filepath.Join(path, entry.Name()), depth+1)
		}
	}
	return err
}

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), err
}
