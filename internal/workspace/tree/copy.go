package tree

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Copier copies a tree with its modes, times, hard links and overlayfs marks. Pipes, sockets and
// devices are left out, and so are setuid and setgid bits.
type Copier struct {
	// Share makes hard links instead of copies, for trees that never change again.
	Share bool
}

type entry struct {
	name string
	Info
}

type identity struct{ dev, inode uint64 }

// Copy copies source into the folder dir, which is made if it isn't there and must be empty.
func (c Copier) Copy(source, dir string) error {
	from, err := OpenForced(source)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	to, err := Open(dir)
	if err != nil {
		return err
	}
	defer to.Close()
	top, err := from.Stat(".")
	if err != nil {
		return err
	}
	dirs, files := []entry{{".", top}}, []entry(nil)
	firstName := map[identity]string{}
	var links [][2]string
	err = from.Walk(".", func(name string, info Info, err error) error {
		switch id := (identity{info.Dev, info.Inode}); {
		case err != nil:
			return unlessMissing(err)
		case info.Kind == Special:
			return fs.SkipDir
		case info.Kind == Dir:
			dirs = append(dirs, entry{name, info})
			return errors.Join(to.Mkdir(name), unlessMissing(copyOpaque(from, to, name)))
		case info.Links > 1 && firstName[id] != "":
			links = append(links, [2]string{firstName[id], name})
			return nil
		case info.Links > 1 && info.Kind == File:
			firstName[id] = name
		}
		files = append(files, entry{name, info})
		return nil
	})
	if err != nil {
		return err
	}
	if err := Parallel(files, func(e entry) error { return unlessMissing(c.copyEntry(from, to, e)) }); err != nil {
		return err
	}
	for _, link := range links {
		if err := unlessMissing(to.HardLink(to, link[0], link[1])); err != nil {
			return err
		}
	}
	// Modes come last and children first, since a mode may shut us out.
	for _, e := range slices.Backward(dirs) {
		if err := errors.Join(to.SetTime(e.name, e.Mtime), to.Chmod(e.name, e.Perm)); err != nil {
			return err
		}
	}
	return nil
}

func unlessMissing(err error) error {
	if Missing(err) {
		return nil
	}
	return err
}

func (c Copier) copyEntry(from, to *Tree, e entry) (err error) {
	switch {
	case e.Kind == Whiteout:
		return to.MakeWhiteout(e.name)
	case c.Share && to.HardLink(from, e.name, e.name) == nil:
		return nil
	default:
		err = to.CopyNode(from, e.name, e.name, e.Node())
	}
	if err != nil {
		return err
	}
	return to.SetTime(e.name, e.Mtime)
}

func copyOpaque(from, to *Tree, name string) error {
	if opaque, err := from.HasAttribute(name, Opaque); !opaque {
		return err
	}
	return to.MakeOpaque(name)
}

// Parallel calls do for each item on several threads, and stops at the first error.
func Parallel[T any](items []T, do func(T) error) error {
	const batch = 32 // neighbours share a folder, whose lock threads would fight over
	var next atomic.Int64
	var failed atomic.Pointer[error]
	var workers sync.WaitGroup
	for range min(2*runtime.GOMAXPROCS(0), 16, (len(items)+batch-1)/batch) {
		workers.Go(func() {
			for failed.Load() == nil {
				start := int(next.Add(batch)) - batch
				if start >= len(items) {
					return
				}
				for _, item := range items[start:min(start+batch, len(items))] {
					if err := do(item); err != nil {
						failed.CompareAndSwap(nil, &err)
						return
					}
				}
			}
		})
	}
	workers.Wait()
	if err := failed.Load(); err != nil {
		return *err
	}
	return nil
}

// DiskUse adds up the blocks below dir. With an error, the sum is of what could be reached.
func DiskUse(dir string) (total int64, failed error) {
	t, err := OpenForced(dir)
	if err != nil {
		return 0, err
	}
	defer t.Close()
	counted := map[identity]bool{}
	_ = t.Walk(".", func(_ string, info Info, err error) error {
		if id := (identity{info.Dev, info.Inode}); err != nil {
			failed = err
		} else if !counted[id] {
			total += info.Disk
			if info.Links > 1 && info.Kind == File {
				counted[id] = true
			}
		}
		return nil
	})
	return total, failed
}
