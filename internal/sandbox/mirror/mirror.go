// Package mirror keeps a folder on the host that shows a sandbox's files to an editor. It is a copy that nothing is
// read back from, and holds only folders and read-only files: no link, no program, and no name that a tool obeys.
package mirror

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/textfile"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

const (
	maxFile, maxBytes = 16 << 20, 2 << 30
	maxEntries        = 500_000
	maxName           = 255

	// problemFile says why the mirror is incomplete, if it is.
	problemFile = ".sandpit-incomplete"
	// clockTick is how long a file may change again without a change of its times.
	clockTick = 50 * time.Millisecond
)

var errFull = errors.New("the sandbox has more than 500,000 files or 2 GiB to show")

// Mirror is one such folder.
type Mirror struct {
	dir    string
	layers []string
	top    shown
	// entries and bytes count what one Sync has come across.
	entries, bytes int64
	// topLayer is the only one that can change, and fresh is set if the layers are not those of the last Sync.
	topLayer *tree.Tree
	fresh    bool
}

// shown is what a name in the mirror was made from, and for a folder what is in it.
type shown struct {
	from           tree.Info
	children       map[string]*shown
	entries, bytes int64
}

// New returns a mirror in dir. The folder above that must be the mirror's too, and exist.
func New(dir string) *Mirror { return &Mirror{dir: dir} }

// Sync makes the mirror show a stack of layers, highest first. Only the highest may have changed since the last call.
func (m *Mirror) Sync(layers []string) error {
	stack := new(layer.Stack)
	defer func() { stack.Close() }()
	for _, dir := range slices.Backward(layers) {
		// Not forced: lifting a mode would change a running sandbox's files.
		t, err := tree.Open(dir)
		if err != nil {
			return m.Report(err)
		}
		stack, m.topLayer = stack.Under(t), t
	}
	m.entries, m.bytes, m.fresh = 0, 0, !slices.Equal(layers, m.layers)
	err := m.syncFolder(stack, ".", m.dir, &m.top)
	if m.layers = layers; err != nil {
		m.layers = nil
	}
	return m.Report(err)
}

// Report leaves word in the folder of why it may be out of date, or takes that away. It returns problem.
func (m *Mirror) Report(problem error) error {
	if path := filepath.Join(m.dir, problemFile); problem == nil {
		_ = os.Remove(path) // it is seldom there
	} else {
		_ = m.write(path, strings.NewReader("This folder is incomplete: "+problem.Error()+"\n")) // the disk may be full
	}
	return problem
}

func (m *Mirror) syncFolder(stack *layer.Stack, dir, to string, was *shown) error {
	entries, err := stack.List(dir)
	if err != nil {
		return err
	}
	wanted := map[string]bool{}
	entries = slices.DeleteFunc(entries, func(e layer.Entry) bool { return strings.EqualFold(e.Name, ".git") })
	for _, e := range entries {
		wanted[shownAs(e.Name)] = true
	}
	there, err := clearFolder(to, wanted)
	if err != nil {
		return err
	}
	children := make(map[string]*shown, len(entries))
	for _, e := range entries {
		name := shownAs(e.Name)
		if children[name] = was.children[name]; children[name] == nil || !there[name] {
			children[name] = &shown{}
		}
		failure := m.syncEntry(stack, e, filepath.Join(to, name), children[name])
		if errors.Is(failure, errFull) {
			err = failure
			break
		} else if err == nil && !tree.Missing(failure) { // the agent may have removed it just now
			err = failure
		}
	}
	was.children = children
	return err
}

// clearFolder makes sure of a folder, removes from it what isn't wanted, and returns the names that are left.
func clearFolder(dir string, wanted map[string]bool) (there map[string]bool, _ error) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil, errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755))
	}
	entries, err := os.ReadDir(dir)
	there = make(map[string]bool, len(entries))
	for _, entry := range entries {
		if there[entry.Name()] = true; !wanted[entry.Name()] && !isEditors(entry.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return there, err
}

func (m *Mirror) syncEntry(stack *layer.Stack, e layer.Entry, to string, was *shown) (err error) {
	if len(filepath.Base(to)) > maxName || len(e.Path) > tree.MaxPath {
		return fmt.Errorf("the name of %.80q is too long", e.Path)
	}
	// A folder that the top layer doesn't have is as it was, with all that is in it.
	if was.from == e.Info && (e.Kind != tree.Dir || e.In != m.topLayer && !m.fresh) {
		return m.count(was.entries, was.bytes)
	}
	entries, bytes, settled := m.entries, m.bytes, time.Since(time.Unix(0, e.Ctime)).Abs() > clockTick
	why := whyLeftOut(stack, e)
	switch err = m.count(1, 0); {
	case err != nil:
	case why != "" && was.from == e.Info && was.children == nil:
	case why != "":
		was.children, err = nil, m.write(to, strings.NewReader(why+"\n"))
	case e.Kind == tree.Dir:
		err = m.syncFolder(stack, e.Path, to, was)
	default:
		was.children, err = nil, m.copy(e, to)
	}
	if errors.Is(err, os.ErrPermission) {
		was.children, err = nil, m.write(to, strings.NewReader("This is left out: its mode lets nobody read it.\n"))
	}
	if was.from, was.entries, was.bytes = e.Info, m.entries-entries, m.bytes-bytes; err != nil || !settled {
		was.from = tree.Info{}
	}
	return err
}

func (m *Mirror) count(entries, bytes int64) error {
	if m.entries, m.bytes = m.entries+entries, m.bytes+bytes; m.entries > maxEntries || m.bytes > maxBytes {
		return errFull
	}
	return nil
}

// whyLeftOut returns the text that stands for an entry, or "" if it is copied.
func whyLeftOut(stack *layer.Stack, e layer.Entry) string {
	has := func(name string) bool { return stack.Is(e.Path+"/"+name, tree.File) }
	switch e.Kind {
	case tree.Link:
		target, _ := e.Read(0)
		return fmt.Sprintf("In the sandbox, this is a link to %q.", target)
	case tree.File:
		if e.Size > maxFile {
			return "This file is left out, as it has " + textfile.Size(e.Size) + "."
		}
	case tree.Dir:
		if name := strings.ToLower(e.Name); name == "node_modules" || name == "__pycache__" ||
			has("pyvenv.cfg") || has("CACHEDIR.TAG") {
			return "This folder of dependencies or build output is left out."
		}
	default:
		return "In the sandbox, this is a pipe, socket or device."
	}
	return ""
}

func (m *Mirror) copy(e layer.Entry, to string) error {
	if err := m.count(0, e.Size); err != nil {
		return err
	}
	file, err := e.In.OpenFile(e.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	return m.write(to, io.LimitReader(file, e.Size))
}

// write replaces what is at a path at once, so that an editor never reads half a file.
func (m *Mirror) write(to string, content io.Reader) error {
	temporary := filepath.Join(filepath.Dir(m.dir), ".part-"+rand.Text())
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Close()); err == nil {
		if err = os.Rename(temporary, to); err != nil && os.RemoveAll(to) == nil { // a folder was there
			err = os.Rename(temporary, to)
		}
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}
