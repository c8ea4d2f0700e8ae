package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jail"
	"github.com/sandpit-project/sandpit/internal/jail/wall"
	"github.com/sandpit-project/sandpit/internal/jail/wire"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// cacheDirs are the folders of the home that stay warm between a project's sandboxes. They start
// empty: the host's own caches are neither read nor written.
const cacheDirs = ".cache .npm go/pkg .cargo/registry .cargo/git .m2/repository .gradle/caches"

// surroundings is the part of a view that doesn't depend on the workspace.
type surroundings struct {
	view *jail.View
	home string
	// writeThrough are the host folders that the agent changes for real.
	writeThrough []string
	notes        []string
	// granted are the host's folders that the policy shows, hidden the secrets in them, and workTrees their repositories.
	granted, hidden, workTrees []string
	// tools are the paths that are shown for the programs on PATH.
	tools []string
}

// checkApart comes before anything is read from the project or copied.
func (s *Sandbox) checkApart() error {
	state := string(s.store.State)
	if jail.Within(state, s.Project) || jail.Within(s.Project, state) {
		return fmt.Errorf("the project %s and the state folder %s overlap; set SANDPIT_HOME to a folder outside the project", s.Project, state)
	}
	return nil
}

func (s *Sandbox) allState() string { return cmp.Or(s.Host.State, string(s.store.State)) }

// buildView decides all that the agent sees of the host, but for its project.
func (s *Sandbox) buildView(system *jail.View) (*surroundings, error) {
	v := &surroundings{view: system}
	state := s.allState()
	home, err := jail.Resolve(s.Host.Home)
	if err != nil { // a service account's home needn't exist
		home = jail.Resolved{Real: s.Host.Home}
	}
	if v.home = home.Real; home.Real == "/" {
		return nil, errors.New("HOME is /; set it to a folder of its own")
	}
	writes, err := s.resolveGrants(s.Policy.Files.Write)
	if err != nil {
		return nil, err
	}
	reads, err := s.resolveGrants(s.Policy.Files.Read)
	if err != nil {
		return nil, err
	}
	agentWritable := s.writtenByAny()
	for i, grant := range slices.Concat(writes, reads) {
		if err := s.checkGrant(grant, i < len(writes), agentWritable); err != nil {
			return nil, err
		}
	}

	for _, grant := range slices.Concat(reads, writes) {
		if grant.IsDir {
			v.granted = append(v.granted, grant.Real)
		}
	}
	v.view.AddLinks(home)
	for _, grant := range reads {
		v.view.Grant(grant, false)
	}
	for _, grant := range writes {
		v.view.Grant(grant, true)
		v.addWriteThrough(grant.Real, "the policy lets the agent write straight to "+grant.Real)
	}
	homeIsGranted := slices.ContainsFunc(slices.Concat(reads, writes), func(g jail.Resolved) bool { return jail.Within(home.Real, g.Real) })
	before := len(v.view.Shown())
	v.view.AddTools(s.tools(home.Real, agentWritable))
	v.tools = v.view.Shown()[before:]
	if !homeIsGranted {
		if err := s.addHome(v.view, home.Real); err != nil {
			return nil, err
		}
	}
	if v.view.Shows(state) {
		v.view.Add(wire.Mount{Kind: wire.Blank, Target: state, Optional: !homeIsGranted})
	}
	return v, nil
}

func (v *surroundings) addWriteThrough(path, announcement string) {
	if !v.view.BlocksSockets() {
		announcement += "; on this kernel it can also reach any socket there"
	}
	v.writeThrough, v.notes = append(v.writeThrough, path), append(v.notes, announcement)
}

func (s *Sandbox) resolveGrants(paths []policy.Path) (grants []jail.Resolved, err error) {
	for _, path := range paths {
		grant, err := jail.Resolve(string(path))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the policy grants %s, which doesn't exist; create it, or take it out of `files`", path)
		} else if err != nil {
			return nil, fmt.Errorf("the policy grants %w; take it out of `files`", err)
		}
		grants = append(grants, grant)
	}
	return grants, nil
}

func (s *Sandbox) checkGrant(grant jail.Resolved, writable bool, agentWritable []string) error {
	state := s.allState()
	switch {
	case grant.Real == "/" || grant.Real == "/etc" || slices.ContainsFunc([]string{"/proc", "/dev", "/run/sandpit"}, func(own string) bool {
		return jail.Within(grant.Real, own) || jail.Within(own, grant.Real)
	}):
		return fmt.Errorf("the policy grants %s, of which the sandbox has its own; grant the files and folders that are needed", grant.Real)
	case jail.Within(grant.Real, state) || writable && jail.Within(state, grant.Real):
		return fmt.Errorf("the grant of %s would open Sandpit's state folder %s; grant a narrower folder", grant.Real, state)
	case grant.Real == s.Project:
		return fmt.Errorf("the policy grants the project itself, which the agent has already; to write straight through, use `workspace: direct`")
	case !writable && !grant.IsDir && jail.Within(grant.Real, s.Project):
		return fmt.Errorf("the policy grants %s, which is in the project; take it out of `files.read`, and use `files.show` if it is hidden", grant.Real)
	}
	for _, link := range grant.Links {
		for _, dir := range agentWritable {
			if jail.Within(link.Path, dir) {
				return fmt.Errorf("the policy grants a path through the link %s, which an agent could have written; if you mean %s, name that", link.Path, grant.Real)
			}
		}
	}
	return nil
}

func (s *Sandbox) tools(home string, agentWritable []string) jail.Tools {
	tools := jail.Tools{
		Path: filepath.SplitList(s.Host.Env["PATH"]), Home: home,
		Untrusted: append(agentWritable, s.allState()),
	}
	if s.Host.Operator != "" {
		tools.Untrusted = append(tools.Untrusted, s.Host.Operator)
	}
	for _, name := range strings.Fields(toolHomes) {
		tools.Homes = append(tools.Homes, s.Host.Env[name])
	}
	if len(s.Command) > 0 {
		tools.Program = lookPath(s.Command[0], tools.Path)
	}
	return tools
}

// lookPath finds a command as the host's shell would, or returns "".
func lookPath(name string, path []string) string {
	if strings.Contains(name, "/") {
		return name
	}
	for _, dir := range path {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// makeHome makes a new home with its mount points, which spares init that time.
func (s *Sandbox) makeHome(v *surroundings) error {
	err := os.Mkdir(s.path("home"), 0o700)
	for _, dir := range append(v.view.Folders(), s.Project) {
		if below, inHome := strings.CutPrefix(dir, v.home+"/"); inHome && err == nil {
			_ = os.MkdirAll(s.path("home", below), 0o755) // init tries again
		}
	}
	return err
}

func (s *Sandbox) ownFiles() jail.Source { return jail.Source{Path: s.Dir(), Owner: jail.Sandpit} }

func (s *Sandbox) addHome(view *jail.View, home string) error {
	view.Add(wire.Mount{Kind: wire.Bind, Target: home, Source: s.path("home"), Writable: true}, s.ownFiles())
	if !s.SharedCache {
		return nil
	}
	caches := jail.Source{Path: s.store.projectDir(s.Project, "cache"), Owner: jail.Sandpit}
	for _, dir := range strings.Fields(cacheDirs) {
		source, target := filepath.Join(caches.Path, strings.ReplaceAll(dir, "/", "-")), filepath.Join(home, dir)
		if view.Shows(target) || jail.Within(target, s.Project) {
			continue
		}
		if err := os.MkdirAll(source, 0o700); err != nil {
			return err
		}
		view.Add(wire.Mount{Kind: wire.Bind, Target: target, Source: source, Writable: true, Optional: true}, caches)
	}
	return nil
}

// addWorkspace puts the project in the view.
func (s *Sandbox) addWorkspace(v *surroundings, layout workspace.Layout) {
	for _, root := range layout.Roots {
		// Hiding a linked worktree's .git hides the folder that it points to.
		if root.Target != s.Project && slices.Contains(layout.Hidden, ".git") {
			continue
		}
		from, onHost := []jail.Source{s.ownFiles()}, root.Target
		if !wall.Up(wall.Staging) {
			root = workspace.Root{Target: root.Target, Bind: root.Target}
		}
		if root.Target == s.Project {
			root.Target = s.ProjectInside()
		}
		switch {
		case root.Bind == "":
			// Some of the store's files are hard links to the user's, so it must never be given away.
			lowers, from := root.Layers, append(from, jail.Source{Path: string(s.bases()), Owner: jail.TheUser})
			if !wall.Up(wall.Hiding) {
				lowers, from = []string{onHost}, append(from, jail.Source{Path: onHost, Owner: jail.TheUser})
			}
			v.view.Add(wire.Mount{Kind: wire.Overlay, Target: root.Target, Lowers: lowers, Upper: root.Upper, Work: root.Work, Writable: root.Upper != ""}, from...)
			continue
		case !jail.Within(root.Bind, s.Dir()):
			from = []jail.Source{{Path: root.Bind, Owner: jail.TheUser}}
			v.addWriteThrough(root.Bind, "workspace is direct: the agent writes straight to "+root.Bind)
		}
		v.view.Add(wire.Mount{Kind: wire.Bind, Target: root.Target, Source: root.Bind, Writable: layout.Mode != workspace.ReadOnly}, from...)
		s.protect(v.view, root)
	}
}

// protect covers paths in a writable bind, and pins the folders above them: moving a folder would
// free the name for a file of the agent's.
func (s *Sandbox) protect(view *jail.View, root workspace.Root) {
	covered := slices.Sorted(maps.Keys(root.Cover))
	readOnly := func(path string) bool {
		return slices.ContainsFunc(root.Protect, func(dir string) bool { return jail.Within(path, dir) })
	}
	pinned := map[string]bool{root.Target: true}
	for _, path := range slices.Concat(root.Protect, covered) {
		for dir := filepath.Dir(path); !pinned[dir] && jail.Within(dir, root.Target); dir = filepath.Dir(dir) {
			pinned[dir] = true
			view.Add(wire.Mount{Kind: wire.Pin, Target: dir, Writable: !readOnly(dir)})
		}
	}
	for _, path := range root.Protect {
		view.Add(wire.Mount{Kind: wire.Pin, Target: path})
	}
	for _, path := range covered {
		s.cover(view, path, root.Cover[path])
	}
}

// executables resolves `commands:`. A name with a slash at its end is a folder of programs.
func (s *Sandbox) executables() ([]string, error) {
	if s.Policy.Commands == nil {
		return nil, nil
	}
	// The kernel executes the dynamic loader for each program that names it.
	names := []string{}
	for _, pattern := range []string{"/lib64/ld-linux-*", "/lib/ld-linux-*", "/lib/ld-musl-*"} {
		loaders, _ := filepath.Glob(pattern)
		names = append(names, loaders...)
	}
	paths := []string{wire.SelfPath}
	for _, name := range append(names, s.Policy.Commands...) {
		path := lookPath(name, filepath.SplitList(s.Host.Env["PATH"]))
		if path != "" && !filepath.IsAbs(path) {
			path = filepath.Join(s.Project, path)
		}
		switch program, err := jail.Resolve(path); {
		case path == "" || err != nil:
			return nil, fmt.Errorf("`commands` lists %s, which isn't installed; install it, or take it off the list", name)
		case program.IsDir:
			paths = append(paths, program.Real+"/")
		default:
			paths = append(paths, program.Real)
		}
	}
	return paths, nil
}
