// Package hostpath compares paths of the host, and follows their links one at a time so that each can be judged.
package hostpath

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const maxLinkHops = 40

var errNotFileOrFolder = errors.New("a socket, pipe or device, which no sandbox is given")

// Within compares clean paths by component. A path is within itself.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || os.IsPathSeparator(rest[0]) || dir == "/")
}

// WithinAny reports whether path is within one of dirs.
func WithinAny(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}

// Link is a symbolic link on the host.
type Link struct{ Path, To string }

// Resolved is a host path with its links followed.
type Resolved struct {
	Real  string
	Links []Link // those on the way
	IsDir bool
}

// LinkIn returns the first link on the way that lies in one of dirs, or "".
func (r Resolved) LinkIn(dirs ...string) string {
	for _, link := range r.Links {
		if WithinAny(link.Path, dirs...) {
			return link.Path
		}
	}
	return ""
}

// Resolve follows an absolute path to a regular file or a folder.
func Resolve(path string) (Resolved, error) {
	r := Resolved{Real: "/", IsDir: true}
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(r.Real, rest[0])
		if rest = rest[1:]; next == r.Real {
			continue
		}
		info, err := os.Lstat(next)
		switch {
		case err != nil:
			return Resolved{}, &fs.PathError{Op: "find", Path: next, Err: errors.Unwrap(err)}
		case info.IsDir(), info.Mode().IsRegular():
			r.Real, r.IsDir = next, info.IsDir()
		case info.Mode().Type() == fs.ModeSymlink:
			to, err := os.Readlink(next)
			if err != nil || len(r.Links) == maxLinkHops {
				return Resolved{}, fmt.Errorf("follow %s: %w", next, cmp.Or(err, error(syscall.ELOOP)))
			}
			if filepath.IsAbs(to) {
				r.Real = "/"
			}
			r.Links, rest = append(r.Links, Link{next, to}), append(strings.Split(to, "/"), rest...)
		default:
			return Resolved{}, fmt.Errorf("%s: %w", next, errNotFileOrFolder)
		}
	}
	return r, nil
}

// Real is where a path leads, or the path itself if it leads nowhere.
func Real(path string) string {
	resolved, _ := Resolve(path)
	return cmp.Or(resolved.Real, path)
}

// RealFiles resolves the paths that lead to a file, and names each file once.
func RealFiles(paths ...string) (files []string) {
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			continue
		}
		if file, err := Resolve(path); err == nil && !file.IsDir && !slices.Contains(files, file.Real) {
			files = append(files, file.Real)
		}
	}
	return files
}
