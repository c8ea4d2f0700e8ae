package mask

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Run masks job.Input into job.Output. If it fails, there is no new output. An original that is left
// gives a *LeakError, and a field that the plan lacks a *NewFieldsError.
func Run(ctx context.Context, job Job) (*Report, error) {
	job.Output = filepath.Clean(job.Output)
	job.Plan = cmp.Or(job.Plan, PlanBeside(job.Output))
	if len(job.Key) == 0 {
		return nil, errors.New("mask: there is no key")
	}
	r, err := start(ctx, job)
	if err != nil {
		return nil, err
	}
	defer r.known.release()
	if err := r.checkOutput(); err != nil {
		return nil, err
	}
	r.passes = 4
	if err := r.understand(); err != nil {
		return nil, err
	}
	if r.plan == nil || r.UpdatePlan && (len(r.fresh) > 0 || r.plan.Version == 1) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(r.Plan), 0o755),
			writePlan(r.Plan, r.report().Fields, r.plan, r.oneFile())); err != nil {
			return nil, fmt.Errorf("write the plan: %w", err)
		}
	}
	if err := os.MkdirAll(filepath.Dir(r.Output), 0o755); err != nil {
		return nil, err
	}
	staging, err := os.MkdirTemp(filepath.Dir(r.Output), ".sandpit-mask-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(staging)
	var drafts []string
	var written []source
	for i, s := range r.fields.sources {
		drafts = append(drafts, filepath.Join(staging, fmt.Sprint(i)))
		written = append(written, s.at(drafts[i]))
	}
	if err := r.writeDrafts(drafts); err != nil {
		return nil, err
	}
	report := r.report()
	if err := r.searchOutput(written); err != nil {
		return nil, err
	}
	return report, r.publish(drafts)
}

// writeDrafts masks the sources. A value whose pseudonym didn't fit some column must have the one that
// does in every column, or joins would break, so then it masks them again.
func (r *run) writeDrafts(drafts []string) error {
	write := func() error {
		return r.everyCore(r.fields.sources, drafts, func() visitor { return r.replacer().record })
	}
	if err := write(); err != nil || !r.narrow.settle() {
		return cmp.Or(err, r.narrow.err)
	}
	for _, f := range r.fields.list {
		f.found.Store(0)
	}
	for _, draft := range drafts {
		if err := os.Remove(draft); err != nil {
			return err
		}
	}
	r.passes++
	return cmp.Or(write(), r.narrow.err)
}

// checkOutput refuses an output that would touch the input.
func (r *run) checkOutput() error {
	existing, err := os.Stat(r.Output)
	if err == nil && existing.IsDir() != r.folder {
		return fmt.Errorf("write %s: a folder is masked into a folder, and a file or database into a file; name "+
			"another output", r.Output)
	} else if err == nil && !existing.IsDir() && !existing.Mode().IsRegular() {
		return fmt.Errorf("write %s: it isn't a plain file, and the output is searched before it is handed over; "+
			"name a file", r.Output)
	}
	if !r.folder && Within(r.Plan, r.Output) || filepath.Clean(r.Plan) == r.Output {
		return fmt.Errorf("write %s: it is the plan too; name another output", r.Output)
	}
	if len(r.fields.sources) == 0 {
		return fmt.Errorf("read %s: there are no files in it; check the path", r.Input)
	}
	if !IsDatabaseURL(r.Input) && (Within(r.Output, r.Input) || r.folder && Within(r.Input, r.Output)) {
		return fmt.Errorf("write %s: it overlaps the input, which is never changed; name another output", r.Output)
	}
	return nil
}

// Within reports whether path is top or lies under it, whatever links lead there.
func Within(path, top string) bool {
	topInfo, err := os.Stat(top)
	if err != nil {
		return false
	}
	for path, _ = filepath.Abs(path); ; path = filepath.Dir(path) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if info, err := os.Stat(path); err == nil && os.SameFile(info, topInfo) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
}

// publish moves the drafts into place, once every place is known to be free. In a folder, the names
// of files are masked too.
func (r *run) publish(drafts []string) error {
	var paths []string
	names := r.replacer()
	for _, s := range r.fields.sources {
		path := r.Output
		if r.folder {
			path = filepath.Join(path, filepath.FromSlash(names.fileName(s.name())))
		}
		// On Windows, a folder that is merely missing is ENOTDIR too.
		if info, err := os.Lstat(path); err == nil && info.IsDir() ||
			errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("write %s: a file and a folder there would have one name; name an empty folder", path)
		}
		if input, ok := s.(fileSource); ok && (Within(path, r.Input) || Within(input.file(), r.Output)) {
			return fmt.Errorf("write %s: a link makes it overlap the input, which is never changed; name another "+
				"output", path)
		}
		paths = append(paths, path)
	}
	for i, path := range paths {
		if _, ok := r.fields.sources[i].(sqliteSource); ok {
			for _, log := range sqliteLogs { // SQLite would replay an earlier database's log into this one
				if err := os.Remove(path + log); err != nil && !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.Rename(drafts[i], path)); err != nil {
			return err
		}
	}
	return WriteReceipts(r.State, paths...)
}
