package stamp

import (
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Scanner indexes a tree.
type Scanner struct {
	// Skip, if set, names the folders to stay out of.
	Skip func(dir string) bool
	// Constant, if set, names the files whose content follows from their names, as that of git's objects does.
	Constant func(dir, name string) bool
}

// Result is an index, and how it differs from the earlier one.
type Result struct {
	Index Index
	// Moved means that a stamp changed. Doubted means that one is the same, but was too fresh to be believed.
	Moved, Doubted bool
	// Racy means that this index has such a stamp.
	Racy bool
	// Listed counts the names that had to be read, which storing this index would spare the next scan.
	Listed int
}

// fineGrain exceeds how far the clock that stamps files can trail the real one. Some disks keep only every other
// second.
const fineGrain, coarseGrain = 25 * time.Millisecond, 2 * time.Second

type scan struct {
	Scanner
	tree    *tree.Tree
	earlier Index
	began   int64
	workers sync.WaitGroup
	idle    chan struct{}

	mu     sync.Mutex
	result Result
	failed error
}

// Scan looks at every entry. The new index shares the folders that are unchanged with the earlier one, which may be
// nil.
func (s Scanner) Scan(t *tree.Tree, earlier Index) (Result, error) {
	run := &scan{Scanner: s, tree: t, earlier: earlier, began: time.Now().UnixNano()}
	run.result.Index = make(Index, len(earlier))
	// In a small tree, waking another thread costs more than it saves.
	if earlier == nil || len(earlier) > 64 {
		run.idle = make(chan struct{}, min(runtime.GOMAXPROCS(0), 16))
	}
	run.visit(".")
	run.workers.Wait()
	return run.result, run.failed
}

// Settled is Scan for a tree that nobody is writing. It waits until any later write is sure to change a stamp.
func (s Scanner) Settled(t *tree.Tree) (result Result, err error) {
	for _, wait := range []time.Duration{0, fineGrain, coarseGrain} {
		time.Sleep(wait)
		if result, err = s.Scan(t, nil); err != nil || !result.Racy {
			break
		}
	}
	return result, err
}

func (s *scan) isRacy(ctime int64) bool {
	if ctime%int64(time.Second) == 0 {
		return ctime > s.began-int64(coarseGrain)
	}
	return ctime > s.began-int64(fineGrain)
}

func (s *scan) visit(dir string) {
	var found Result
	var folder *Folder
	err := s.tree.InFolder(dir, func(in tree.Folder) (err error) {
		folder, err = s.read(in, dir, &found)
		return err
	})
	if dir != "." && (tree.Missing(err) || errors.Is(err, fs.ErrPermission) || errors.Is(err, tree.ErrTooDeep)) {
		was := s.earlier[dir]
		folder, found.Moved, err = &Folder{Unread: err}, was == nil || len(was.Entries) > 0, nil
	}
	s.mu.Lock()
	r := &s.result
	r.Moved, r.Doubted, r.Racy = r.Moved || found.Moved, r.Doubted || found.Doubted, r.Racy || found.Racy
	r.Index[dir], r.Listed, s.failed = folder, r.Listed+found.Listed, errors.Join(s.failed, err)
	s.mu.Unlock()
	if err != nil {
		return
	}
	for i := range folder.Entries {
		if folder.Entries[i].Kind != tree.Dir {
			continue
		}
		below := tree.Join(dir, folder.Entries[i].Name)
		if s.Skip != nil && s.Skip(below) {
			continue
		}
		select {
		case s.idle <- struct{}{}:
			s.workers.Go(func() { s.visit(below); <-s.idle })
		default:
			s.visit(below)
		}
	}
}

func (s *scan) read(in tree.Folder, dir string, found *Result) (*Folder, error) {
	self, err := in.Stat(".")
	if err != nil {
		return nil, err
	}
	was := s.earlier[dir]
	if was == nil {
		was, found.Moved = &Folder{}, true
	}
	sameNames := was.ctime == self.Ctime && was.inode == self.Inode
	if sameNames && s.isUnchanged(in, dir, was) {
		return was, nil
	}
	// Listing a folder costs ext4 as much as looking at all its files.
	now := &Folder{}
	if !s.isRacy(self.Ctime) && (sameNames || in.KeepsTimes()) {
		now.inode, now.ctime = self.Inode, self.Ctime
	}
	var names []string
	if err := in.Names(func(name string, _ bool) bool { names = append(names, name); return true }); err != nil {
		return nil, err
	}
	if slices.Sort(names); now.ctime != 0 {
		found.Listed = len(names)
	}
	old := was.Entries
	for _, name := range names {
		if len(dir)+len(name) >= tree.MaxPath {
			return nil, tree.ErrTooDeep
		}
		info, err := in.Stat(name)
		if tree.Missing(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		at, had := slices.BinarySearchFunc(old, name, byName)
		e := entryOf(info)
		e.racy = e.Kind != tree.Dir && s.isRacy(e.Ctime) && !s.isConstant(dir, name)
		if now.Gone, old, e.Changed = append(now.Gone, old[:at]...), old[at:], true; had {
			same := s.same(dir, &old[0], &e)
			e.Marks, e.Changed = old[0].Marks, !same || old[0].racy
			found.Moved, found.Doubted, old = found.Moved || !same, found.Doubted || e.Changed, old[1:]
		}
		found.Moved, found.Racy = found.Moved || !had, found.Racy || e.racy
		now.Entries = append(now.Entries, e)
	}
	now.Gone = append(now.Gone, old...)
	found.Moved = found.Moved || len(now.Gone) > 0
	return now, nil
}

func (s *scan) isUnchanged(in tree.Folder, dir string, was *Folder) bool {
	for i := range was.Entries {
		old := &was.Entries[i]
		if old.Kind == tree.File && s.isConstant(dir, old.Name) {
			continue
		}
		info, err := in.Stat(old.Name)
		if e := entryOf(info); err != nil || old.racy || !s.same(dir, old, &e) {
			return false
		}
	}
	return true
}

func (s *scan) isConstant(dir, name string) bool { return s.Constant != nil && s.Constant(dir, name) }

func (s *scan) same(dir string, a, b *Entry) bool {
	switch {
	case a.Kind != b.Kind || a.Perm != b.Perm:
		return false
	case a.Kind == tree.Dir || a.Kind == tree.Special:
		return true
	}
	return a.Size == b.Size && (a.Ctime == b.Ctime && a.Mtime == b.Mtime && a.Inode == b.Inode ||
		s.isConstant(dir, a.Name))
}

func entryOf(info tree.Info) Entry {
	if info.Kind == tree.Whiteout {
		info.Kind = tree.Special
	}
	return Entry{
		Name: info.Name, Kind: info.Kind, Perm: info.Perm, Size: info.Size, Mtime: info.Mtime, Ctime: info.Ctime,
		Inode: info.Inode,
	}
}
