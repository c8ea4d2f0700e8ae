package transaction

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// ErrMoved refuses a plan whose files are no longer those that were shown.
var ErrMoved = errors.New("nothing was applied, because files changed after they were shown; run the command again")

// Write is a step, and where its new content comes from.
type Write struct {
	Step
	// From is a file to copy. Without it, Content makes the file, or the link's target.
	From    layer.Entry
	Content func() ([]byte, error)
	// Renames is the host's file whose attributes it takes.
	Renames string
	// Check, if set, must pass the copy of From.
	Check func(*os.File) error
}

// File is the write as a file of a layer.
func (w Write) File() (file layer.File, err error) {
	_, name := w.Key.Split()
	file = layer.File{Path: name, Kind: w.New.Kind, Perm: w.New.Perm, From: w.From, Mtime: w.From.Mtime}
	if w.Content != nil {
		file.Content, err = w.Content()
	}
	return file, err
}

// Stage fills the new folder dir with both versions of all that is to be written. From then on the sandbox has no say.
func Stage(dir string, serial int, roots []string, writes []Write, newRepos []tree.Key) (_ *Log, err error) {
	if err := errors.Join(tree.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return nil, err
	}
	l := &Log{Version: logVersion, Serial: serial, NewRepos: newRepos, dir: dir, roots: roots}
	hosts, store, closeAll, err := l.open()
	if err != nil {
		return nil, err
	}
	defer closeAll()
	s := stager{l, hosts, store, writes, map[tree.Key]int{}}
	numbers := make([]int, len(writes))
	for i, w := range writes {
		numbers[i], s.numbers[w.Key], l.Steps = i, i, append(l.Steps, w.Step)
	}
	if err := tree.Parallel(numbers, s.copyStep); err != nil {
		return nil, err
	}
	// The copies are checked, so that what was checked is what is written.
	if err := tree.Parallel(numbers, s.checkStep); err != nil {
		return nil, err
	}
	if err := l.CheckRoom(false); err != nil {
		return nil, err
	}
	text, err := json.Marshal(l)
	var names []string
	err = errors.Join(err, store.WriteFile(logFile, text, 0o600), store.Names(".", func(name string, _ bool) bool {
		names = append(names, name)
		return true
	}))
	return l, errors.Join(err, store.Flush(names))
}

type stager struct {
	*Log
	hosts   []*tree.Tree
	store   *tree.Tree
	writes  []Write
	numbers map[tree.Key]int
}

func (s stager) copyStep(i int) error {
	st, w := &s.Steps[i], s.writes[i]
	root, name := st.Key.Split()
	host := s.hosts[root]
	if err := s.checkHost(st, host, name); err != nil || st.Role == Ref {
		return err
	}
	if st.Old.Kind == tree.File || st.Old.Kind == tree.Link {
		if err := s.keep(layer.File{Kind: st.Old.Kind, From: layer.Entry{In: host, Path: name}}, OldName(i), st,
			&st.Old); err != nil {
			return err
		}
	}
	if source := cmp.Or(w.Renames, name); st.Role == File && host.Is(source, tree.File) {
		attributes, err := host.Attributes(source)
		if st.Attributes = &attributes; err != nil {
			return err
		}
	}
	file, err := w.File()
	if err != nil || st.New.Kind != tree.File && st.New.Kind != tree.Link {
		return err
	}
	return s.keep(file, newName(i), st, &st.New)
}

// checkHost covers what copying the old version won't: that nothing has come, and git's refs, indexes and locks.
func (s stager) checkHost(st *Step, host *tree.Tree, name string) error {
	moved := false
	switch m := (move{Step: st, host: host, name: name}); {
	case st.Role == Ref, st.Role == Index:
		if mark, _ := host.Readlink(name + ".lock"); !host.Is(name+".lock", tree.Absent) && mark != lockMark {
			return fmt.Errorf("nothing was applied, because %w", lockedError(host, name))
		}
		moved = m.gitValue() != st.Old.Digest
	case st.reported() && st.Old.Kind == tree.Absent && st.New.Kind != tree.Dir:
		moved = !host.Is(name, tree.Absent)
	}
	if moved {
		return fmt.Errorf("%s: %w", name, ErrMoved)
	}
	return nil
}

// keep copies one version into the transaction's folder, and holds it to its digest.
func (s stager) keep(file layer.File, as string, st *Step, node *tree.Node) error {
	_, name := st.Key.Split()
	if file.From.In != nil && !file.From.In.Is(file.From.Path, file.Kind) {
		return fmt.Errorf("%s: %w", name, ErrMoved)
	}
	file.Perm, file.Mtime = 0o600, 0
	if err := file.Put(s.store, as); err != nil || st.Role == Index {
		return err
	}
	copied, err := s.store.NodeAt(as)
	// An object has no digest yet: its name is checked instead.
	node.Size, node.Digest = copied.Size, cmp.Or(node.Digest, copied.Digest)
	if err == nil && node.Digest != copied.Digest {
		return fmt.Errorf("%s: %w", name, ErrMoved)
	}
	return err
}

func (s stager) checkStep(i int) error {
	st := s.Steps[i]
	if st.Role != Object {
		return nil
	}
	file, err := s.store.OpenFile(newName(i))
	if err != nil {
		return err
	}
	defer file.Close()
	if err := s.checkObject(st, s.writes[i], file); err != nil {
		return Unsound(s.pathOf(st.Key), err)
	}
	return nil
}

// Unsound refuses a git object.
func Unsound(name string, why error) error {
	return fmt.Errorf("nothing was applied, because the git object %s is not sound: %w; "+
		"name files to apply them without the commits", name, why)
}

func (s stager) checkObject(st Step, w Write, file *os.File) error {
	root, name := st.Key.Split()
	switch extension := path.Ext(name); {
	case w.Check != nil:
		return w.Check(file)
	case extension == "":
		return st.Format.VerifyLoose(file, gitfmt.ID(path.Base(path.Dir(name))+path.Base(name)))
	case !slices.Contains([]string{".idx", ".pack"}, extension):
		return nil
	}
	stem := strings.TrimSuffix(name, path.Ext(name))
	_, hasIndex := s.numbers[tree.KeyOf(root, stem+".idx")]
	pack, hasPack := s.numbers[tree.KeyOf(root, stem+".pack")]
	if !hasIndex || !hasPack {
		return errors.New("a pack and its index must come together")
	} else if path.Ext(name) == ".pack" {
		return nil
	}
	data, err := s.store.OpenFile(newName(pack))
	if err != nil {
		return err
	}
	defer data.Close()
	return st.Format.VerifyPack(file, data)
}
