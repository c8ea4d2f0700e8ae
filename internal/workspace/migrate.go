package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/filelock"
	"github.com/sandpit-project/sandpit/internal/workspace/base"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Version 1 had no base: its layers lay on the live project, and file times said what the host had changed since.
// Converting takes a picture now, and reads those times one last time. What both sides changed becomes unknown.

type stateV1 struct {
	Version int `json:"version"`
	Options
	Copied  string   `json:"copied"`
	Folders []string `json:"folders"`
	layers
	historyV1
	Suspect   bool       `json:"suspect"`
	Starts    int        `json:"starts"`
	Stopped   int64      `json:"stopped"`
	Killed    bool       `json:"killed"`
	Snapshots []snapshot `json:"snapshots"`
	Applies   []struct {
		Serial   int   `json:"serial"`
		Finished int64 `json:"finished"`
		Undoing  bool  `json:"undoing"`
	} `json:"applies"`
	Serial int `json:"serial"`
}

type historyV1 struct {
	// Start is the time up to which the agent had seen the host's files. Since overrides it for a path.
	Start int64              `json:"start"`
	Since map[tree.Key]int64 `json:"since"`
	// Applied is what each path held inside when it was applied, and Edited are changed files that the host had.
	Applied map[tree.Key]tree.Node `json:"applied"`
	Edited  map[tree.Key]bool      `json:"edited"`
}

func (w *Workspace) migrate() error {
	hold, err := w.Bases.Hold()
	if err != nil {
		return err
	}
	defer hold.Close()
	lock, err := filelock.Take(w.dir, filelock.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := w.load(); !errors.Is(err, errOldFormat) { // another process was first
		return err
	}
	var old stateV1
	if err := atomicfile.ReadJSON(w.path(stateFile), &old); err != nil {
		return err
	}
	if err := w.convert(old); err != nil {
		return fmt.Errorf("convert the sandbox of an earlier release: %w", err)
	}
	return nil
}

func (w *Workspace) convert(old stateV1) error {
	s := &state{
		Version: stateVersion, Options: old.Options, Copied: old.Copied, Folders: old.Folders, Suspect: old.Suspect,
		Starts: old.Starts, Serial: old.Serial, Killed: old.Killed, Running: old.Mode == Direct && old.Stopped == 0,
	}
	for _, mark := range old.Applies {
		s.Applies = append(s.Applies,
			applyMark{Serial: mark.Serial, Finished: mark.Finished != 0, Undoing: mark.Undoing})
	}
	if s.Mode == Direct {
		old.Start = cmp.Or(old.Stopped, math.MaxInt64)
	}
	taken, err := w.takePicture(s)
	if err != nil {
		return err
	}
	for i, one := range old.Snapshots {
		var times historyV1
		err := atomicfile.ReadJSON(w.path(fmt.Sprintf("snapshot-%d.json", i)), &times)
		if err == nil {
			err = w.convertLayers(s, taken.Picture, one.layers, times)
		}
		if err := cmp.Or(err, atomicfile.WriteJSON(w.historyPath(i), s.history)); err != nil {
			return err
		}
		s.Snapshots = append(s.Snapshots, snapshot{one.Snapshot, s.layers})
	}
	if err := w.convertLayers(s, taken.Picture, old.layers, old.historyV1); err != nil {
		return err
	}
	if s.Mode == Direct {
		s.Top = s.nextSerial()
		err = errors.Join(w.saveStamps(s, atStart), w.saveStamps(s, atStop))
	}
	if err := errors.Join(err, w.syncAll()); err != nil {
		return err
	}
	if err := w.saveDurably(s); err != nil {
		return err
	}
	return errors.Join(RemoveAll(w.path("mask")), w.saveAndSweep(s))
}

// converter converts one root of the layers of a workspace, or of one of its snapshots.
type converter struct {
	historyV1
	root  int
	host  *tree.Tree
	state *state
	// had are the paths that a copy began with.
	had tree.Set
}

func (w *Workspace) convertLayers(s *state, picture base.Picture, old layers, times historyV1) (err error) {
	s.layers = layers{Lower: picture.Layers, Frozen: old.Frozen}
	s.adopt(picture)
	if s.Mode == ReadOnly || old.Top == 0 && old.Frozen == nil {
		return nil
	} else if s.Mode == Staged && old.Top != 0 {
		s.Frozen = append([]int{old.Top}, old.Frozen...)
	}
	var converters []*converter
	var stacks []*layer.Stack
	defer func() {
		for _, stack := range stacks {
			stack.Close()
		}
	}()
	open := func(dirs ...string) *layer.Stack {
		stack, failed := layer.Open(dirs...)
		if err = errors.Join(err, failed); failed != nil {
			return new(layer.Stack)
		}
		stacks = append(stacks, stack)
		return stack
	}
	files := make([][]layer.File, len(s.Folders))
	for root, folder := range s.Folders {
		host, failed := tree.OpenForced(folder)
		if failed != nil {
			return failed
		}
		defer host.Close()
		c := &converter{historyV1: times, root: root, host: host, state: s, had: tree.Set{}}
		if converters = append(converters, c); s.Mode == Staged {
			files[root] = c.removedAfterApply(open(w.dirs(s.Frozen, nil, root)...))
		} else if files[root], failed = c.touchedInCopy(w.layerPath(old.Top, root),
			open(w.layerPath(old.Top, root))); failed != nil {
			return failed
		}
	}
	below := func(root int) []string { return w.dirs(nil, picture.Layers, root) }
	number, failed := w.writeLayer(s, files, below)
	if err := errors.Join(err, failed); err != nil {
		return err
	} else if s.Mode == Direct {
		s.Settled = []int{number}
		return nil
	}
	s.Frozen = append(slices.Clone(s.Frozen), number)
	for root, c := range converters {
		diff, failed := layer.Compare(open(below(root)...), open(w.belowTop(s, root)...), nil)
		files[root], err = c.sort(diff.Pairs, w.dirs(s.Frozen, nil, root)), errors.Join(err, failed)
	}
	if err == nil {
		number, err = w.writeLayer(s, files, below)
		s.Settled = []int{number}
	}
	return err
}

// removedAfterApply finds what was made, applied and then removed, which left no trace in a layer.
func (c *converter) removedAfterApply(own *layer.Stack) (files []layer.File) {
	for k, applied := range c.Applied {
		if root, name := k.Split(); root == c.root && applied.Kind != tree.Absent && own.Is(name, tree.Absent) &&
			!c.state.isGits(root, name) {
			files = append(files, layer.File{Path: name})
		}
	}
	return files
}

// touchedInCopy returns a copy's files at the paths whose stamps differ from its manifest. In direct mode the copy
// is the checkpoint, and the manifest is of the host.
func (c *converter) touchedInCopy(dir string, copied *layer.Stack) (files []layer.File, _ error) {
	manifest, err := os.ReadFile(dir + ".manifest")
	if err != nil {
		return nil, err
	}
	stamps := map[string]string{}
	for fields := strings.Split(string(manifest), "\x00"); len(fields) > 3; fields = fields[3:] {
		stamps[fields[0]], c.had[fields[0]] = fields[1]+" "+fields[2], true
	}
	live, touched := copied, []string(nil)
	if c.state.Mode == Direct {
		live = layer.Of(c.host)
	}
	err = live.Walk(".", func(e layer.Entry) error {
		if e.Kind == tree.Dir {
			e.Size, e.Ctime, e.Inode = 0, 0, 0
		}
		if stamps[e.Path] != fmt.Sprint(e.Kind, " ", e.Perm, e.Size, e.Ctime, e.Inode) {
			touched = append(touched, e.Path)
		}
		delete(stamps, e.Path)
		return nil
	})
	for name := range stamps {
		touched = append(touched, name)
	}
	for _, name := range touched {
		e, failed := copied.Find(name)
		file := layer.FileOf(e)
		if file.Share, err = true, errors.Join(err, failed); c.state.Mode == Direct && c.changedOnHost(name) {
			c.state.Unknown = append(c.state.Unknown, tree.KeyOf(c.root, name))
		}
		// The picture has git's settings without their credentials.
		if !c.state.isGits(c.root, name) || path.Base(name) != "config" || !c.had[name] || c.state.Mode == Direct {
			files = append(files, file)
		}
	}
	return files, err
}

func (c *converter) since(name string) int64 {
	if since, ok := c.Since[tree.KeyOf(c.root, name)]; ok {
		return since
	}
	return c.Start
}

// changedOnHost includes a folder around name that was put in its place, which moves only one of its two times.
func (c *converter) changedOnHost(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, _ := c.host.Stat(dir); info.Ctime != info.Mtime && info.Ctime > max(c.since(name), c.since(dir)) {
			return true
		}
	}
	info, _ := c.host.Stat(name)
	return info.Ctime > c.since(name)
}

// sort notes the unknown paths, and returns what the base has other than the picture. own are the sandbox's layers.
func (c *converter) sort(pairs []layer.Pair, own []string) (settled []layer.File) {
	anyDeleted := slices.ContainsFunc(pairs, func(p layer.Pair) bool { return p.New.Kind == tree.Absent })
	for _, p := range pairs {
		name, k := p.New.Path, tree.KeyOf(c.root, p.New.Path)
		applied, wasApplied := c.Applied[k]
		unknown := false
		switch {
		case wasApplied && holds(p.New, applied):
			settled = append(settled, layer.FileOf(p.New))
		case p.Old.Kind == tree.Absent && p.New.Kind != tree.Dir:
			copiedUp, _ := p.New.In.HasAttribute(name, tree.Origin)
			unknown = c.Edited[k] || c.had[name] || applied.Kind != tree.Absent ||
				copiedUp && !anyDeleted && !c.state.isGits(c.root, name)
			if at := strings.Index("/"+name, "/refs/"); at >= 0 && c.state.isGits(c.root, name) { // the host may have packed it
				unknown = c.changedOnHost(name[:at] + "packed-refs")
			}
		case p.Old.Kind == tree.Absent || p.Old.Kind == tree.Dir || !c.changedOnHost(name):
		case p.New.Kind == tree.Absent && !c.had[name] && !slices.ContainsFunc(own, func(dir string) bool {
			_, err := os.Lstat(dir + "/" + name)
			return err == nil
		}):
			settled = append(settled, layer.File{Path: name})
			c.state.Notes = append(c.state.Notes, "kept, being newer than the sandbox that removed its folder: "+name)
		default:
			unknown = true
		}
		if unknown {
			c.state.Unknown = append(c.state.Unknown, k)
		}
	}
	return settled
}

// holds compares with a record of version 1, in which a ref's digest is its value.
func holds(e layer.Entry, applied tree.Node) bool {
	now, _ := e.Identify() // what can't be read matches nothing
	if e.Kind == tree.File && applied.Perm == 0 {
		value, _ := e.Read(4 << 10)
		return strings.TrimSpace(string(value)) == applied.Digest
	}
	return now == applied
}
