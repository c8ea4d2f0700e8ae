package recording

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/state"
)

const (
	// indexVersion changes with what an index holds, so that an older one is made anew.
	indexVersion = 1
	// minIndexed is the size from which a recording's index is worth a file.
	minIndexed = 256 << 10
)

// IndexCache is a folder that keeps the index of each large recording until that file changes.
type IndexCache string

// IndexCacheIn returns the state folder's cache.
func IndexCacheIn(home state.Dir) IndexCache { return IndexCache(home.Path("replay")) }

// Open returns the index of the recording at path. It holds its file until it is collected.
func (c IndexCache) Open(path string) (*Index, error) {
	from := sourceAt(path)
	if index, stored := openIndex(c.fileOf(from)); from.Stamp != "" && stored == from {
		return index, nil
	}
	r, err := Open(path)
	if err != nil {
		return nil, err
	}
	if index := c.save(r, from); index != nil {
		return index, nil
	}
	return r.Index()
}

// PrepareReplay spares the first replay the reading of a large recording that has just been written to path.
func PrepareReplay(path string, r *Recording) {
	if from := sourceAt(path); from.Stamp != "" {
		if home, err := state.Open(); err == nil {
			IndexCacheIn(home).save(r, from)
		}
	}
}

// save returns nil where there is no file to be had, as on a full disk. That only costs time.
func (c IndexCache) save(r *Recording, from source) *Index {
	if from.Stamp == "" || os.MkdirAll(string(c), 0o700) != nil {
		return nil
	}
	c.removeStale()
	err := atomicfile.Stream(c.fileOf(from), 0o600, func(out io.Writer) error {
		buffered := bufio.NewWriter(out)
		if err := r.writeIndex(buffered, from); err != nil {
			return err
		}
		return buffered.Flush()
	})
	if index, stored := openIndex(c.fileOf(from)); err == nil && stored == from {
		return index
	}
	return nil
}

// removeStale removes the indexes of recordings that have changed or gone.
func (c IndexCache) removeStale() {
	names, _ := filepath.Glob(filepath.Join(string(c), "*.index"))
	for _, name := range names {
		if _, stored := openIndex(name); stored.Stamp == "" || sourceAt(stored.Path) != stored {
			os.Remove(name)
		}
	}
}

func (c IndexCache) fileOf(from source) string {
	return filepath.Join(string(c), fmt.Sprintf("%x.index", hashKey(from.Path)))
}

// sourceAt has no stamp for what isn't a large, regular file.
func sourceAt(path string) source {
	path, _ = filepath.Abs(path) // Stat fails too
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() < minIndexed {
		return source{Path: path}
	}
	return source{path, stampOf(info)}
}

// openIndex returns no source for a file that is missing or damaged.
func openIndex(name string) (*Index, source) {
	file, err := os.Open(name)
	if err != nil {
		return nil, source{}
	}
	size, _ := file.Seek(0, io.SeekEnd) // reading fails too
	if index, err := readIndex(file, size); err == nil {
		if from, err := load[source](index, index.summary); err == nil {
			return index, from
		}
	}
	file.Close()
	return nil, source{}
}
