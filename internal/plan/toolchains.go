package plan

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

// maxProgramsPerFolder bounds how many programs of one PATH folder are followed to their homes.
const maxProgramsPerFolder = 200

// tools describes where the user's programs are, and what no program may bring along.
type tools struct {
	Path    []string // the folders of PATH
	Homes   []string // folders that variables such as JAVA_HOME name
	Program string   // the command itself, if it is a path on the host
	Home    string
	// Untrusted are the folders that an agent can write. No link or marker in them is followed.
	Untrusted []string
}

// addTools shows what runs from the user's PATH, with what each program needs and as little else as it can tell.
func (v *View) addTools(tools tools) {
	f := toolFinder{view: v, tools: tools, visited: map[string]bool{}}
	for _, dir := range tools.Homes {
		if home, ok := f.resolve(dir); ok {
			f.want(home.Real)
		}
	}
	for _, dir := range tools.Path {
		f.addFolder(dir)
	}
	f.addProgram(tools.Program)
	// uv links each project's virtualenv to an interpreter here.
	if pythons, ok := f.resolve(filepath.Join(tools.Home, ".local/share/uv/python")); ok {
		f.want(pythons.Real)
	}
	slices.Sort(f.wanted) // a folder comes before what is in it
	for _, path := range f.wanted {
		if !v.Shows(path) {
			v.showTool(path)
		}
	}
	for _, path := range f.reached {
		v.addLinks(path)
	}
}

type toolFinder struct {
	tools
	view    *View
	visited map[string]bool
	wanted  []string
	reached []hostpath.Resolved
}

func (f *toolFinder) resolve(path string) (hostpath.Resolved, bool) {
	if !filepath.IsAbs(path) {
		return hostpath.Resolved{}, false
	}
	r, err := hostpath.Resolve(path)
	if err != nil || hostpath.WithinAny(r.Real, f.Untrusted...) || r.LinkIn(f.Untrusted...) != "" {
		return hostpath.Resolved{}, false
	}
	f.reached = append(f.reached, r)
	return r, true
}

// tooWide is a folder that holds more than a toolchain, whatever PATH says.
func (f *toolFinder) tooWide(dir string) bool {
	below, inHome := strings.CutPrefix(dir, f.Home+"/")
	return hostpath.Within(f.Home, dir) ||
		inHome && slices.Contains([]string{".local", ".local/share", ".config", ".cache", ".cargo"}, below) ||
		slices.Contains([]string{
			"/etc", "/home", "/mnt", "/media", "/opt", "/root", "/run", "/srv", "/tmp", "/var", "/var/tmp",
		}, dir) ||
		hostpath.WithinAny(dir, "/proc", "/sys", "/dev") ||
		slices.ContainsFunc(f.Untrusted, func(writable string) bool { return hostpath.Within(writable, dir) })
}

func (f *toolFinder) want(path string) bool {
	if f.tooWide(path) {
		return false
	}
	f.wanted = append(f.wanted, path)
	return true
}

func (f *toolFinder) covered(path string) bool {
	return f.view.Shows(path) || hostpath.WithinAny(path, f.wanted...)
}

// addFolder shows one folder of PATH.
func (f *toolFinder) addFolder(path string) {
	dir, ok := f.resolve(path)
	if !ok || !dir.IsDir || f.visited[dir.Real] {
		return
	}
	f.visited[dir.Real] = true
	switch {
	case dir.Real == "/usr/local/bin": // the one system folder whose links often lead elsewhere
	case f.covered(dir.Real) || f.addInstallation(dir.Real) || !f.want(dir.Real):
		return
	}
	entries, _ := os.ReadDir(dir.Real)
	for _, entry := range entries[:min(len(entries), maxProgramsPerFolder)] {
		if program := filepath.Join(dir.Real, entry.Name()); entry.Type()&os.ModeSymlink != 0 {
			if to, _ := os.Readlink(program); strings.Contains(to, "/") && !strings.HasPrefix(to, "/usr/") {
				f.addProgram(program)
			}
		} else if entry.Type().IsRegular() && !f.view.Shows(program) {
			f.addInterpreter(program)
		}
	}
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == "rustup" }) {
		if rustup, ok := f.resolve(filepath.Join(f.Home, ".rustup")); ok {
			f.want(rustup.Real)
		}
	}
}

// addProgram shows a program that lies elsewhere than the folder that names it.
func (f *toolFinder) addProgram(path string) {
	program, ok := f.resolve(path)
	if !ok || program.IsDir || f.visited[path] {
		return
	}
	f.visited[path] = true
	for _, link := range program.Links { // a virtualenv is known by its link, not by the interpreter behind it
		if dir := filepath.Dir(link.Path); !f.covered(dir) && exists(filepath.Dir(dir), "pyvenv.cfg") {
			f.want(filepath.Dir(dir))
		}
	}
	if info, err := os.Stat(program.Real); err != nil || info.Mode()&0o111 == 0 || f.view.Shows(program.Real) {
		return
	}
	if !f.covered(program.Real) && !f.addInstallation(filepath.Dir(program.Real)) {
		f.want(program.Real)
	}
	f.addInterpreter(program.Real)
}

func (f *toolFinder) addInterpreter(script string) {
	file, err := os.Open(script)
	if err != nil {
		return
	}
	start := make([]byte, 256)
	n, _ := file.Read(start)
	file.Close()
	if line, ok := bytes.CutPrefix(start[:n], []byte("#!")); ok {
		if words := bytes.Fields(line); len(words) > 0 {
			f.addProgram(string(words[0]))
		}
	}
}

// addInstallation shows what programs in dir were installed with. It reports whether that took in dir itself.
func (f *toolFinder) addInstallation(dir string) bool {
	if root := managedRoot(dir); root != "" {
		return f.want(root)
	}
	prefix := filepath.Dir(dir)
	if name := filepath.Base(dir); name != "bin" && name != "sbin" && name != "condabin" {
		return false
	}
	// A Go or Java toolchain, a conda or Python environment, Homebrew: these are programs throughout.
	for _, marker := range []string{
		"pkg/tool", "lib/modules", "conda-meta", "pyvenv.cfg", "Cellar", "lib/node_modules",
	} {
		if !f.tooWide(prefix) && exists(prefix, marker) {
			return f.want(prefix)
		}
	}
	// Any other bin may be a project's, so only its usual companions come along.
	if !hostpath.Within(f.Home, prefix) && !exists(prefix, ".git") {
		for _, companion := range []string{"lib", "lib64", "libexec", "include", "share"} {
			if path := filepath.Join(prefix, companion); exists(prefix, companion) {
				if resolved, ok := f.resolve(path); ok && hostpath.Within(resolved.Real, prefix) {
					f.want(resolved.Real)
				}
			}
		}
	}
	return false
}

// managedRoot is the folder of the version manager or package that dir belongs to, or "".
func managedRoot(dir string) string {
	parts := strings.Split(dir, "/")
	for i, part := range parts {
		switch {
		case i == 2 && parts[1] == "opt",
			slices.Contains([]string{
				".pyenv", ".rbenv", ".nodenv", ".goenv", ".jenv", ".asdf", ".volta", ".ghcup", ".opam", ".elan",
			}, part),
			i > 1 && parts[i-1] == "share" && slices.Contains([]string{"mise", "pnpm"}, part),
			part == "node_modules":
			return strings.Join(parts[:i+1], "/")
		}
	}
	return ""
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// showTool shows a toolchain read-only, without the credentials that are kept in such folders.
func (v *View) showTool(path string) {
	mount := spec.Mount{Kind: spec.Bind, Target: path, Source: path, Optional: true}
	if dir, err := os.Open(path); err == nil {
		names, err := dir.Readdirnames(4 * maxProgramsPerFolder)
		dir.Close()
		if err == nil && !v.facts.BlocksSockets {
			mount.Kind = spec.Sealed
		}
		for _, name := range credentialsAmong(names) {
			if exists(path, name) {
				v.Blank(filepath.Join(path, name))
			}
		}
	}
	v.Add(mount, spec.Origin{Path: path})
	v.Shown = append(v.Shown, path)
}

// credentialsAmong returns the paths that may hold credentials, given a folder's top entries.
func credentialsAmong(names []string) (paths []string) {
	for _, name := range names {
		switch {
		case name == "etc":
			paths = append(paths, "etc/npmrc")
		case name == ".git":
			paths = append(paths, ".git/config")
		case strings.HasPrefix(name, ".env"), strings.HasPrefix(name, "credentials"), strings.HasPrefix(name, "id_"),
			strings.HasSuffix(name, ".pem"), strings.HasSuffix(name, ".key"),
			slices.Contains([]string{".npmrc", ".netrc", ".pypirc", ".condarc", "pip.conf", "auth.json"}, name):
			paths = append(paths, name)
		}
	}
	return paths
}
