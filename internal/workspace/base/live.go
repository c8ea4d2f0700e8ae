package base

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandpit-project/sandpit/internal/workspace/stamp"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Findings are the secrets in a folder that a sandbox sees as it is, without a picture.
type Findings struct {
	// Hidden are the files to cover, and Cleaned git's files that Clean must stand in for.
	Hidden, Cleaned []string
	WorkTrees       []string
}

// Search finds the secrets in such a folder. It remembers what it has read in the store, so each file is searched once.
func (s Store) Search(root Root, show []string, home string) (Findings, error) {
	host, err := tree.Open(root.Path)
	if err != nil {
		return Findings{}, err
	}
	defer host.Close()
	digest, err := Rules{Roots: []Root{root}, Show: show, Home: home}.digest()
	file := s.path(s.seriesOf([]Root{root}) + "-search/" + newestLink)
	last := readRecord(file)
	scan, failed := root.Scanner().Scan(host, last.index(0))
	if err != nil || failed != nil {
		return Findings{}, errors.Join(err, failed)
	}
	if scan.Moved || scan.Doubted || scan.Listed >= worthStoring || last.rules != digest {
		last = searchAgain(newSurvey(root, host, scan.Index, show), home)
		if last.rules = digest; os.MkdirAll(filepath.Dir(file), 0o700) == nil {
			_ = last.write(file) // without it, the next search is only slower
		}
	}
	return Findings{last.Hidden[0], last.Cleaned[0], last.WorkTrees}, nil
}

func searchAgain(s *survey, home string) record {
	_ = tree.Parallel(s.items, func(it item) error { // a file that can't be read is hidden
		if it.Changed && !it.isJudged() {
			it.Marks = 0
		}
		if it.Marks&markSearched != 0 || it.treatment != searchIt && it.treatment != cleanIt {
			return nil
		}
		if it.Marks = markSearched; it.treatment == searchIt && s.search(it, s.host) {
			it.Marks |= markSecret
		} else if it.treatment == cleanIt {
			if _, cleaned, _ := Clean(s.hostPath(it.path), home); cleaned {
				it.Marks |= markCleaned
			}
		}
		return nil
	})
	r := record{
		Picture: Picture{Layers: []string{""}, Hidden: [][]string{nil}, Cleaned: [][]string{nil}},
		indexes: []stamp.Index{s.index},
	}
	for _, it := range s.items {
		if it.treatment == hideIt || it.treatment == revertIt || it.treatment == searchIt && it.Marks&markSecret != 0 {
			r.Hidden[0] = append(r.Hidden[0], it.path)
		} else if it.Marks&markCleaned != 0 {
			r.Cleaned[0] = append(r.Cleaned[0], it.path)
		}
	}
	for dir := range s.workTrees {
		r.WorkTrees = append(r.WorkTrees, s.hostPath(dir))
	}
	slices.Sort(r.Hidden[0])
	return r
}
