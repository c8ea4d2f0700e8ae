package policytool

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/policy"
)

func (m *importer) absolute(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(m.Home, path[1:])
	} else if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(m.Project, path)
}

const wildcards = "*?[{"

// fixedPart is the folder that holds all that a pattern matches.
func fixedPart(pattern string) string {
	for strings.ContainsAny(pattern, wildcards) {
		pattern = filepath.Dir(pattern)
	}
	return pattern
}

func (m *importer) grant(list *[]string, text string) string {
	path := m.absolute(strings.TrimSuffix(text, "/**"))
	_, err := os.Stat(path)
	switch {
	case within(path, m.Project), path == "/tmp": // the sandbox has these already
	case strings.ContainsAny(path, wildcards):
		return "a grant names one file or folder, not a pattern"
	case within(m.Home, path):
		return "it would open the whole home folder; grant the folders that are needed"
	case err != nil:
		return "it doesn't exist here"
	default:
		*list = appendNew(*list, path)
	}
	return ""
}

func (m *importer) denyRead(text string) string {
	path := m.absolute(text)
	if path == m.Project || !within(path, m.Project) {
		m.unreadable = append(m.unreadable, path)
		return ""
	}
	pattern := policy.Glob(filepath.ToSlash(strings.TrimPrefix(path, m.Project)))
	if !strings.Contains(text, "/") {
		pattern = pattern[1:] // a bare name matches at any depth
	}
	if err := pattern.Validate(); err != nil {
		return err.Error()
	}
	m.Policy.Files.Hide = appendNew(m.Policy.Files.Hide, pattern)
	return ""
}

func (m *importer) denyWrite(text string) string {
	if path := m.absolute(text); !within(path, m.Project) {
		m.unwritable = append(m.unwritable, path)
		return ""
	}
	return "the agent can change it, but the change is staged until you apply it"
}

// settleGrants keeps the grants that no denial cuts into, since a grant has no exceptions.
func (m *importer) settleGrants() {
	for i, path := range slices.Concat(m.writes, m.reads) {
		// allowRead beats a denyRead around it, and nothing beats denyWrite.
		cuts := func(denied string) bool {
			return within(fixedPart(denied), path) && (denied != path || !slices.Contains(m.reads, path)) ||
				within(path, fixedPart(denied)) && (strings.ContainsAny(strings.TrimSuffix(denied, "/**"), wildcards) ||
					!slices.Contains(m.reads, path))
		}
		overlaps := func(denied string) bool {
			return within(fixedPart(denied), path) || within(path, fixedPart(denied))
		}
		files, short := &m.Policy.Files, policy.Path(m.short(path))
		switch writable := i < len(m.writes); {
		case slices.ContainsFunc(m.unreadable, cuts):
			m.omit("the grant of "+string(short),
				"reading is denied in it, and a grant has no exceptions; grant narrower paths")
		case writable && slices.ContainsFunc(m.unwritable, overlaps):
			m.omit("writing to "+string(short),
				"writing is denied in it, and a grant has no exceptions; it is read-only")
			files.Read = appendNew(files.Read, short)
		case writable:
			files.Write = append(files.Write, short)
		case !slices.Contains(files.Write, short):
			files.Read = appendNew(files.Read, short)
		}
	}
}
