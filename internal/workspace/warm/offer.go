package warm

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"os"
	"path"
	"slices"

	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// maxRedated is how much may be copied so as to give it a new date.
const maxRedated = 256 << 20

// IsEmpty reports whether nothing has been kept.
func (s Store) IsEmpty() bool {
	_, err := os.Lstat(s.Dir)
	return err != nil
}

// Offer returns the outputs that are right for a picture, once some of its files have new dates. A build tool goes by
// dates, and would take what another sandbox built from its own edits for up to date. The caller holds the bases.
func (s Store) Offer(picture *layer.Stack) (outputs []Output, redated []layer.File) {
	for _, r := range records(s.Dir) {
		if r.View != s.View || !r.fitsIn(picture) {
			continue
		}
		if files, err := s.redate(r, picture); err == nil {
			outputs, redated = append(outputs, r.Output), append(redated, files...)
		}
	}
	// Of two dates for one file the later must win, and none means now.
	date := func(f layer.File) int64 { return cmp.Or(f.Mtime, math.MaxInt64) }
	slices.SortFunc(redated, func(a, b layer.File) int { return cmp.Compare(date(a), date(b)) })
	return outputs, redated
}

func (s Store) redate(r record, picture *layer.Stack) (files []layer.File, _ error) {
	then, err := s.versionsThen(r, picture)
	if err != nil {
		return nil, err
	}
	size := int64(0)
	for name, was := range then {
		e, err := picture.Find(name)
		if err != nil {
			return nil, err
		}
		same, file := was.equals(versionOf(e)), layer.FileOf(e)
		switch {
		case same && (r.isPackages() || e.Kind == tree.Absent || e.Mtime >= was.Mtime), IsGitIndex(name):
			continue
		case same:
			file.Mtime = was.Mtime
		case r.isPackages(), e.Kind == tree.Link: // a tool reads the date of what a link leads to
			return nil, errUnfit
		case e.Kind == tree.Absent:
			file = layer.FileOf(folderAround(picture, name))
			fallthrough
		default:
			file.Mtime = 0
		}
		if size += e.Size; size > maxRedated {
			return nil, errUnfit
		} else if file.Path != "." {
			files = append(files, file)
		}
	}
	return files, nil
}

// versionsThen returns each path that may differ from a picture, as the record's sandbox had it.
func (s Store) versionsThen(r record, picture *layer.Stack) (map[string]version, error) {
	if _, err := os.Stat(s.Bases.Dirs([]string{r.Layer}, 0)[0]); err != nil { // `prune` may have taken either
		return nil, err
	}
	old, err := layer.Open(s.Bases.Dirs(r.Base, 0)...)
	if err != nil {
		return nil, err
	}
	defer old.Close()
	skips := Skips(old, picture)
	diff, err := layer.Compare(old, picture, skips)
	if err != nil || len(diff.Unread) > 0 || len(diff.Pairs) > maxTouched {
		return nil, errors.Join(err, errUnfit)
	}
	versions := map[string]version{}
	for _, pair := range diff.Pairs {
		if name := pair.Old.Path; !skips(name) && (!r.isPackages() || isManifest(name)) {
			versions[name] = versionOf(pair.Old)
		}
	}
	maps.Copy(versions, r.Touched)
	return versions, nil
}

func folderAround(picture *layer.Stack, name string) layer.Entry {
	for {
		name = path.Dir(name)
		if e, _ := picture.Find(name); e.Kind == tree.Dir || name == "." {
			return e
		}
	}
}
