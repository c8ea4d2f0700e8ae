package mask

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/text/encoding"

	"github.com/sandpit-project/sandpit/internal/state"
)

// Job says what to mask or check.
type Job struct {
	// Input is a file, a folder or a postgres:// URL.
	Input  string
	Output string
	Key    []byte
	// Plan is read if it exists, and written if not. By default it lies beside the masked data.
	Plan string
	// UpdatePlan adds new fields to the plan instead of stopping.
	UpdatePlan bool
	// Encoding names that of the files without a byte-order mark, if it isn't UTF-8.
	Encoding string
	// State, if set, holds receipts for all that this user has masked.
	State state.Dir
	// Progress, if set, is called from any goroutine. A total of 0 means unknown.
	Progress func(done, total int64)
}

// run is a Job under way.
type run struct {
	Job
	*Masker
	ctx      context.Context
	fields   fields
	folder   bool
	plan     *plan
	fresh    []*field // those that the plan lacks
	encoding encoding.Encoding
	receipts receipts
	// partlyMasked names the files that the first release masked.
	partlyMasked map[string]bool

	size, passes int64
	done         atomic.Int64
	notes        sync.Map
}

func start(ctx context.Context, job Job) (*run, error) {
	r := &run{Job: job, ctx: ctx, receipts: receipts{state: job.State}}
	var err error
	if r.encoding, err = lookUpEncoding(job.Encoding); err != nil {
		return nil, err
	}
	if r.plan, err = loadPlan(job.Plan); err != nil {
		return nil, err
	}
	if IsDatabaseURL(job.Input) {
		database, err := openPostgres(job.Input, &r.fields)
		r.fields.sources, r.Masker = []source{database}, &Masker{key: job.Key, known: newKnown(1 << 30)}
		return r, err
	}
	if err := r.openFiles(); err != nil {
		return nil, err
	}
	r.Masker = &Masker{key: job.Key, known: newKnown(r.size)}
	return r, nil
}

func (r *run) openFiles() error {
	top, err := filepath.EvalSymlinks(r.Input)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read %s: %w; check the path", r.Input, fs.ErrNotExist)
	} else if err != nil {
		return err
	}
	return filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := filepath.Base(r.Input)
		if path != top {
			name = filepath.ToSlash(strings.TrimPrefix(path, filepath.Clean(top)+string(filepath.Separator)))
		}
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir():
			r.folder = true
			return nil
		case path != top && isCompanion(path):
			return nil
		case !info.Mode().IsRegular():
			return fmt.Errorf("read %s: it is a pipe, a device or a link to a folder, and the input is read several "+
				"times; copy it to a plain file or folder", name)
		case r.Output == "" && r.Key != nil && r.passedByReceipt(path, name):
			return nil
		}
		s, err := openFile(path, r.fields.group(name), r.encoding)
		if err != nil {
			return fmt.Errorf("read %s: %w", name, err)
		}
		r.fields.sources, r.size = append(r.fields.sources, s), r.size+info.Size()
		return nil
	})
}

// sqliteLogs end the names of the files that SQLite keeps beside a database.
var sqliteLogs = [...]string{"-wal", "-shm", "-journal"}

// isCompanion reports whether a file only goes with the data.
func isCompanion(path string) bool {
	for _, end := range sqliteLogs {
		if database, ok := strings.CutSuffix(path, end); ok {
			info, err := os.Stat(database)
			return err == nil && info.Mode().IsRegular()
		}
	}
	name := filepath.Base(path)
	return name == receiptName || name == ".DS_Store" || strings.HasSuffix(name, planSuffix)
}

// each makes one pass over the sources. With outputs, it writes each source to its own.
func (r *run) each(sources []source, outputs []string, surveying bool, newVisitor func() visitor) error {
	p := &pass{ctx: r.ctx, workers: runtime.GOMAXPROCS(0), surveying: surveying, note: r.note}
	if surveying {
		p.workers = 1
	}
	p.visitor = func() visitor { return withEmbedded(newVisitor()) }
	p.advanced = func(bytes int) {
		if r.Progress != nil {
			r.Progress(r.done.Add(int64(bytes)), r.size*r.passes)
		}
	}
	for i, s := range sources {
		output, known := "", len(r.fields.list)
		if outputs != nil {
			output = outputs[i]
		}
		if err := s.walk(p, output); err != nil {
			return fmt.Errorf("read %s: %w", s.name(), err)
		}
		if len(r.fields.list) > maxFields {
			return fmt.Errorf("read %s: more than the limit of %d different fields; split the input", s.name(),
				maxFields)
		}
		for _, f := range r.fields.list[known:] {
			f.partlyMasked = r.partlyMasked[s.name()]
		}
	}
	return nil
}

func (r *run) everyCore(sources []source, outputs []string, newVisitor func() visitor) error {
	return r.each(sources, outputs, false, newVisitor)
}

func (r *run) note(text string) { r.notes.Store(text, true) }

func (r *run) oneFile() bool { return !r.folder && len(r.fields.groups) == 1 }
