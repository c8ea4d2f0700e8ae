package base

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/stamp"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Root is one folder of a picture.
type Root struct {
	Path string
	// IsGit marks the git folder of a work tree that is another root.
	IsGit bool
	// Hide are patterns as in .gitignore.
	Hide []string
	// Replace maps a file to the host file that stands in for it.
	Replace map[string]string
	// Empty are folders that are mounted from the host, so that only their places are needed.
	Empty []string
	// IsToolchain marks a folder of programs. What was installed there is left unsearched.
	IsToolchain bool
}

// installed names the folders of a toolchain that its installer fills.
const installed = " lib lib64 libexec include share src pkg pkgs test api doc docs man misc shims plugins versions " +
	"installs toolchains envs downloads cache node_modules Cellar .git "

// IsInstalled reports whether a toolchain's folder is one of those.
func IsInstalled(dir string) bool { return strings.Contains(installed, " "+path.Base(dir)+" ") }

// Rules say what enters a picture.
type Rules struct {
	Roots []Root
	// Show are patterns that lift the hiding of secret files.
	Show []string
	// Home is the user's, for git's settings.
	Home string
	// Owner is whose the files are inside a sandbox.
	Owner tree.Owner
}

// searchVersion changes when files that were found harmless must be searched again.
const searchVersion = 2

// digest changes with anything but the roots' own files that decides a picture.
func (r Rules) digest() (string, error) {
	replacements := map[string]string{}
	for _, root := range r.Roots {
		for _, replacement := range root.Replace {
			info, err := os.Stat(replacement)
			if err != nil {
				return "", fmt.Errorf("files.replace: %w", err)
			}
			replacements[replacement] = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%#v %q", r, replacements))), nil
}

// Scanner stays out of what the root hides or leaves empty.
func (r Root) Scanner() stamp.Scanner {
	hide, empty := gitfmt.ParsePatterns(r.Hide), tree.SetOf(r.Empty)
	return stamp.Scanner{
		Skip: func(dir string) bool { return empty[dir] || hide.Match(dir, true) || r.IsToolchain && IsInstalled(dir) },
		Constant: func(dir, name string) bool {
			return gitdir.IsConstant(dir, name) && (r.IsGit || strings.Contains("/"+dir, "/.git/"))
		},
	}
}

// Companions are the files in which SQLite keeps recent rows of a database.
func Companions(name string) []string {
	return []string{name + "-wal", name + "-shm", name + "-journal"}
}

// inside resolves a link, and reports whether it then lies below the root's top.
func (r Root) inside(name string) (string, bool) {
	return strings.CutPrefix(gitdir.Resolve(r.Path, name), r.Path+"/")
}

func (r Root) hostPath(name string) string { return path.Join(r.Path, name) }
