package plan

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/isolate/wall"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// WorkspaceOptions say what of the project is hidden, shown and replaced.
func (r Request) WorkspaceOptions() workspace.Options {
	files := r.Policy.Files
	options := workspace.Options{
		Project: r.Project, Stage: r.Staged(), Mode: workspace.Mode(r.Policy.Workspace),
		Hide: append(asStrings(files.Hide), r.SecretGlobs()...), Show: asStrings(files.Show),
		Replace: map[string]string{},
	}
	for inside, replacement := range files.Replace {
		options.Replace[string(inside)] = string(replacement)
	}
	grants, _ := r.Grants() // AddHost says what is wrong with them
	for _, grant := range grants {
		if name, inside := strings.CutPrefix(grant.Real, r.Project+"/"); inside && grant.IsDir {
			options.Mounted = append(options.Mounted, name)
		}
	}
	return options
}

// AddWorkspace puts the project in the view.
func (p *Plan) AddWorkspace(layout workspace.Layout) error {
	if err := p.hideSecretFiles(); err != nil {
		return err
	}
	p.Hidden, p.Notes = slices.Concat(layout.Hidden, p.Hidden), slices.Concat(layout.Notes, p.Notes)
	p.WorkTrees = slices.Concat(layout.WorkTrees, p.WorkTrees)
	for _, root := range layout.Roots {
		from, onHost := []spec.Origin{{Path: p.Dir, Owner: spec.Sandpit}}, root.Target
		if !wall.Up(wall.Staging) {
			root = workspace.Root{Target: root.Target, Bind: root.Target}
		}
		if root.Target == p.Project {
			root.Target = p.ProjectInside
		}
		switch {
		case root.Bind == "":
			// Some of the store's files are hard links to the user's, so it must never be given away.
			lowers, from := root.Layers, append(from, spec.Origin{Path: p.Bases, Owner: spec.TheUser})
			if !wall.Up(wall.Hiding) {
				lowers, from = []string{onHost}, append(from, spec.Origin{Path: onHost, Owner: spec.TheUser})
			}
			p.Add(spec.Mount{
				Kind: spec.Overlay, Target: root.Target, Lowers: lowers, Upper: root.Upper, Work: root.Work,
				Writable: root.Upper != "",
			}, from...)
			continue
		case !hostpath.Within(root.Bind, p.Dir):
			from = []spec.Origin{{Path: root.Bind, Owner: spec.TheUser}}
			p.addWriteThrough(root.Bind, "workspace is direct: the agent writes straight to "+root.Bind)
		}
		p.Add(spec.Mount{
			Kind: spec.Bind, Target: root.Target, Source: root.Bind, Writable: layout.Mode != workspace.ReadOnly,
		}, from...)
		p.protect(root)
	}
	return nil
}

// protect covers paths in a writable bind, and pins the folders above them: moving a folder would
// free the name for a file of the agent's.
func (p *Plan) protect(root workspace.Root) {
	covered := slices.Sorted(maps.Keys(root.Cover))
	pinned := map[string]bool{root.Target: true}
	for _, path := range slices.Concat(root.Protect, covered) {
		for dir := filepath.Dir(path); !pinned[dir] && hostpath.Within(dir, root.Target); dir = filepath.Dir(dir) {
			pinned[dir] = true
			p.Add(spec.Mount{Kind: spec.Pin, Target: dir, Writable: !hostpath.WithinAny(dir, root.Protect...)})
		}
	}
	for _, path := range root.Protect {
		p.Add(spec.Mount{Kind: spec.Pin, Target: path})
	}
	for _, path := range covered {
		p.Cover(path, root.Cover[path])
	}
}

// Cover mounts a file of the sandbox's own over one of the host's. Git must be able to add to a log, though that
// is lost.
func (p *Plan) Cover(path, source string) {
	isLog := strings.Contains(path, "/logs/") && filepath.Base(source) != "file" && filepath.Base(source) != "folder"
	p.AddOwn(spec.Mount{Kind: spec.Bind, Target: path, Source: source, Writable: isLog})
}

func asStrings[T ~string](list []T) []string {
	out := make([]string, len(list))
	for i, item := range list {
		out[i] = string(item)
	}
	return out
}
