package gitfmt

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Pattern is one line of a .gitignore.
type Pattern struct {
	glob     string
	tail     string // what every match ends in
	anchored bool
	dirOnly  bool
	negated  bool
}

// ParsePattern reads a glob as .gitignore does: without a slash, it matches at any depth.
func ParsePattern(text string) Pattern {
	var p Pattern
	text, p.dirOnly = strings.CutSuffix(text, "/")
	p.anchored = strings.Contains(text, "/")
	p.glob = strings.TrimPrefix(strings.TrimPrefix(text, "./"), "/")
	if strings.HasSuffix(p.glob, "/**") {
		p.glob += "/*" // what is inside, and not the folder itself
	}
	p.tail = strings.TrimPrefix(p.glob[strings.LastIndexAny(p.glob, `*?]}\`)+1:], "/")
	return p
}

// Matches reports whether the pattern names path itself.
func (p Pattern) Matches(path string, isDir bool) bool {
	if p.dirOnly && !isDir || !strings.HasSuffix(path, p.tail) {
		return false
	}
	if !p.anchored {
		path = path[strings.LastIndexByte(path, '/')+1:]
	}
	return doublestar.MatchUnvalidated(p.glob, path)
}

// Patterns are some that don't cancel each other.
type Patterns []Pattern

// ParsePatterns reads globs.
func ParsePatterns(texts []string) (patterns Patterns) {
	for _, text := range texts {
		patterns = append(patterns, ParsePattern(text))
	}
	return patterns
}

// Match reports whether any of them names the path itself.
func (patterns Patterns) Match(path string, isDir bool) bool {
	return slices.ContainsFunc(patterns, func(p Pattern) bool { return p.Matches(path, isDir) })
}

// Cover reports whether any of them names a file or a folder around it.
func (patterns Patterns) Cover(file string) bool {
	for isDir := false; len(patterns) > 0 && file != "." && file != "/"; file, isDir = path.Dir(file), true {
		if patterns.Match(file, isDir) {
			return true
		}
	}
	return false
}

// Ignore is the patterns of one .gitignore.
type Ignore []Pattern

// ParseIgnore reads a .gitignore.
func ParseIgnore(text string) (patterns Ignore) {
	literalBraces := strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimRight(line, "\r\n")
		for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
			line = line[:len(line)-1]
		}
		if line == "" || line[0] == '#' {
			continue
		}
		line, negated := strings.CutPrefix(line, "!")
		if pattern := ParsePattern(literalBraces.Replace(line)); doublestar.ValidatePattern(pattern.glob) {
			pattern.negated = negated
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// Decide says whether path, relative to the file's folder, is ignored, and whether any line spoke of it.
func (patterns Ignore) Decide(path string, isDir bool) (ignored, decided bool) {
	for i := len(patterns) - 1; i >= 0; i-- {
		if patterns[i].Matches(path, isDir) {
			return !patterns[i].negated, true
		}
	}
	return false, false
}
