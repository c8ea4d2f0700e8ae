package postgres

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

// Server holds the databases of any number of sandboxes. PostgreSQL starts with the first.
type Server struct {
	start    func() (*cluster, error)
	dropping sync.WaitGroup

	mu      sync.Mutex
	running *cluster
	seeds   map[seedVersion]func() (*template, error)
}

// seedVersion tells a seed from an edited one without reading it.
type seedVersion struct {
	path     string
	size     int64
	modified time.Time
}

// NewServer starts nothing yet. cacheDir is a folder of its own, for what makes the next start quicker.
func NewServer(cacheDir string) *Server {
	s := &Server{seeds: map[seedVersion]func() (*template, error){}}
	s.start = sync.OnceValues(func() (*cluster, error) {
		c, err := startCluster(cacheDir)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.running = c
		return c, err
	})
	return s
}

// Open returns a database as it was last saved in file, or else as the seed makes it. The caller must Close it.
func (s *Server) Open(seed string, file File) (*Database, error) {
	earlier, script, err := file.read()
	if err != nil {
		return nil, err
	}
	d := &Database{server: s, file: file, earlier: earlier, resumed: script != ""}
	if !d.resumed {
		d.template, err = s.seeded(seed)
	} else if d.template, err = s.load(file.Path, script); err != nil {
		err = fmt.Errorf(
			"bring back the sandbox's database: %w; restore a snapshot, or remove that file to start from the seed",
			err)
	}
	if err != nil {
		return nil, err
	}
	d.begin()
	return d, nil
}

func (s *Server) seeded(path string) (*template, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("read the seed %s: %w; check the path", path, errors.Unwrap(err))
	}
	version := seedVersion{path, info.Size(), info.ModTime()}
	s.mu.Lock()
	if s.seeds[version] == nil {
		s.seeds[version] = sync.OnceValues(func() (*template, error) {
			script, err := readSeed(path)
			if err != nil {
				return nil, err
			}
			return s.load(path, script)
		})
	}
	load := s.seeds[version]
	s.mu.Unlock()
	return load()
}

func (s *Server) load(path, script string) (*template, error) {
	c, err := s.start()
	if err != nil {
		return nil, err
	}
	return c.newTemplate(path, script)
}

// Close ends PostgreSQL, once every database has been closed.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running != nil {
		s.running.close()
		s.dropping.Wait()
		s.running = nil
	}
}
