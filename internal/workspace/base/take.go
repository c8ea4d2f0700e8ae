package base

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/sandpit-project/sandpit/internal/filelock"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/stamp"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

const (
	// maxLayers is how many a picture may have before all but the lowest are merged.
	maxLayers = 12
	// maxRounds is how often a host that keeps changing is looked at again.
	maxRounds = 4
	// worthStoring is how many names it takes for listing them to cost more than storing the index.
	worthStoring = 500
	// gitTimeout is how long a git that is writing the project may take.
	gitTimeout = 3 * time.Second
)

// Taken is a picture, and whether taking it left layers for Sweep.
type Taken struct {
	Picture
	Garbage bool
}

// taker is one call of Take.
type taker struct {
	Rules
	store    Store
	series   string
	digest   string
	hosts    []*tree.Tree
	progress func(string)

	last    record
	scans   []stamp.Result
	garbage bool
}

// Take returns a picture of the roots as they are now. If they are as in the newest, that costs what `git status` does.
// progress, if set, is told now and then how a long copy is going. The caller holds the store.
func (s Store) Take(rules Rules, progress func(string)) (_ Taken, err error) {
	t := &taker{Rules: rules, store: s, series: s.seriesOf(rules.Roots), progress: progress}
	if t.digest, err = rules.digest(); err != nil {
		return Taken{}, err
	}
	for _, root := range rules.Roots {
		host, err := tree.Open(root.Path)
		if err != nil {
			return Taken{}, err
		}
		defer host.Close()
		t.hosts = append(t.hosts, host)
	}
	t.last = t.newest()
	if found, err := t.scan(); err != nil || t.isCurrent(found) && !found.Doubted && found.Listed < worthStoring {
		return Taken{Picture: t.last.Picture}, err
	}
	if err := t.update(); err != nil {
		return Taken{}, fmt.Errorf("take a picture of %s: %w", rules.Roots[0].Path, err)
	}
	return Taken{t.last.Picture, t.garbage}, nil
}

func (t *taker) path(name string) string { return t.store.path(t.series + "/" + name) }

// newest passes over a picture that may not have reached the disk before the machine went down.
func (t *taker) newest() record {
	r := readRecord(t.path(newestLink))
	if r.source != nil && r.boot != BootID() {
		t.garbage = true
		return readRecord(t.path(syncedLink))
	}
	return r
}

func (t *taker) scan() (all stamp.Result, _ error) {
	t.scans = nil
	for i, root := range t.Roots {
		one, err := root.Scanner().Scan(t.hosts[i], t.last.index(i))
		if err != nil {
			return all, err
		}
		all.Moved, all.Doubted, all.Listed = all.Moved || one.Moved, all.Doubted || one.Doubted, all.Listed+one.Listed
		t.scans = append(t.scans, one)
	}
	return all, nil
}

func (t *taker) isCurrent(found stamp.Result) bool { return !found.Moved && t.last.rules == t.digest }

// update adds layers until a look at the host finds nothing new, so that the picture is of one moment.
func (t *taker) update() error {
	if err := os.MkdirAll(t.path("."), 0o700); err != nil {
		return err
	}
	lock, err := filelock.Take(t.path("."), filelock.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Close()
	again := t.awaitGit()
	if newest := t.newest(); !bytes.Equal(newest.source, t.last.source) {
		t.last, again = newest, true
	}
	if t.isMostlyCovered() {
		t.last, t.garbage, again = record{}, true, true
	}
	for round := 0; round < maxRounds; round, again = round+1, true {
		if again {
			if found, err := t.scan(); err != nil || t.isCurrent(found) && (round > 0 || !found.Doubted) {
				return err
			}
		}
		if err := t.addLayer(); err != nil {
			return err
		}
	}
	return nil
}

// awaitGit reports whether it had to wait. A checkout holds the index's lock while it writes the files.
func (t *taker) awaitGit() (waited bool) {
	isBusy := func() bool {
		info, _ := t.hosts[0].Stat(".git/index.lock")
		return info.Kind == tree.File && time.Since(time.Unix(0, info.Ctime)) < time.Minute
	}
	for end := time.Now().Add(gitTimeout); isBusy() && time.Now().Before(end); waited = true {
		time.Sleep(20 * time.Millisecond)
	}
	return waited
}

// isMostlyCovered reports whether starting afresh would free more than it copies.
func (t *taker) isMostlyCovered() bool {
	const negligible = 64 << 20
	shown := int64(0)
	for _, scan := range t.scans {
		for _, folder := range scan.Index {
			for i := range folder.Entries {
				shown += folder.Entries[i].Size
			}
		}
	}
	return t.last.written > 2*shown+negligible
}

// NewLayer makes the folder of a layer, in which each root needs one. The caller holds the store.
func (s Store) NewLayer(series string) (name string, _ error) {
	name = fmt.Sprintf("%s/%010x-%.4s", series, time.Now().UnixMilli(), rand.Text())
	return name, errors.Join(os.MkdirAll(s.path(series), 0o700), os.Mkdir(s.path(name), 0o700))
}

func (t *taker) addLayer() (err error) {
	next := record{Picture: Picture{Layers: t.last.Layers}, rules: t.digest, boot: t.last.boot, written: t.last.written}
	if len(next.Layers) >= maxLayers {
		if next.Layers, err = t.merge(next.Layers); err != nil {
			return err
		}
		t.garbage = true
	}
	name, err := t.store.NewLayer(t.series)
	if err != nil {
		return err
	}
	b := builder{taker: t, next: &next, name: name}
	if err = b.build(); err == nil && (b.entries > 0 || len(next.Layers) == 0) {
		next.Layers = append([]string{name}, next.Layers...)
	} else if err = errors.Join(err, tree.RemoveAll(t.store.path(name))); err != nil {
		return err
	}
	if !next.Same(t.last.Picture) {
		next.boot = BootID()
	}
	top := next.Layers[0]
	if err := next.write(t.store.path(top + indexSuffix)); err != nil {
		return err
	}
	t.last = next
	const worthSyncing = 2000 // files that nobody wants copied again after each boot
	if b.entries > worthSyncing {
		if err := syncAll(t.path(".")); err != nil {
			return err
		} else if err := t.store.point(t.series, syncedLink, top); err != nil {
			return err
		}
	}
	return t.store.point(t.series, newestLink, top)
}

func syncAll(dir string) error {
	t, err := tree.Open(dir)
	if err != nil {
		return err
	}
	defer t.Close()
	return t.SyncAll()
}

// merge puts all but the lowest layer in one. The lowest is large, and linking its files would change their stamps.
func (t *taker) merge(layers []string) ([]string, error) {
	name, err := t.store.NewLayer(t.series)
	lowest := layers[len(layers)-1:]
	for root := 0; err == nil && root < len(t.Roots); root++ {
		err = layer.Merge(filepath.Join(t.store.path(name), strconv.Itoa(root)), t.store.Dirs(lowest, root),
			t.store.Dirs(layers, root))
	}
	return slices.Concat([]string{name}, lowest), err
}
