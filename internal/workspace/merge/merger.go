package merge

import (
	"cmp"
	"errors"
	"path"

	"github.com/sandpit-project/sandpit/internal/workspace/textdiff"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Merger merges the changes of one sandbox, one at a time.
type Merger struct {
	// At returns what the host has at a path, and HasFolder whether that is a folder.
	At        func(path string) (Version, error)
	HasFolder func(path string) bool
	// HadFolder says the same of the base.
	HadFolder func(path string) bool
	// HostChanges returns the host's additions and deletions. It is called only if a file or folder is gone there.
	HostChanges func() ([]Change, error)
	NewContent  func([]byte) Content
	// Driver says how to merge a file.
	Driver func(path string) Driver
	// Label is a path as conflicts and choices spell it.
	Label   func(path string) string
	Choices Choices

	// moved has the host's renames, from the old path to the new.
	moved, movedFolders map[string]string
	written             tree.Set
}

// Result is what one change comes to.
type Result struct {
	Writes []Write
	// Conflict is set if there is one. Writes hold only if it is Settled.
	Conflict *Conflict
	Settled  bool
	// Marked means that a write has conflict markers, and Survives that a file which one side deleted is kept instead.
	Marked, Survives bool
}

// Open reports whether a conflict waits for a choice.
func (r Result) Open() bool { return r.Conflict != nil && !r.Settled }

// Merge merges one change.
func (m *Merger) Merge(c Change) (Result, error) {
	r, err := m.merge(c)
	if m.written == nil {
		m.written = tree.Set{}
	}
	for _, w := range r.Writes {
		if m.written[w.Path] { // the host's renames led two changes to one path
			return Result{Conflict: &Conflict{Path: m.Label(c.Path), Reason: Clashes, Fixed: true}}, err
		}
		m.written[w.Path] = true
	}
	return r, err
}

func (m *Merger) merge(c Change) (Result, error) {
	source := cmp.Or(c.From, c.Path)
	at, host, err := m.follow(source, c.Old.Exists())
	if err != nil {
		return Result{}, err
	}
	target := at
	if c.From != "" || !c.Old.Exists() {
		if target, err = m.placeOf(c.Path); err != nil {
			return Result{}, err
		}
	}
	there := host
	if target != at {
		if there, err = m.At(target); err != nil {
			return Result{}, err
		}
	}
	switch {
	case !c.Old.Exists():
		return m.mergeAt(target, c, there)
	case target == at && (at == source || c.New.Exists()):
		return m.mergeAt(target, c, host)
	case at == source && there.Exists() && target != at:
		return m.mergeApart(c, host, there, target)
	case !c.New.Exists():
		return m.keepOrDelete(c.Path, Moved, Write{Path: at, Old: host}), nil
	case at != source:
		return m.takeWhole(c.Path, Moved, Write{Path: at, Old: host}, Write{Path: target, Old: there, New: c.New}), nil
	case !host.Exists():
		return m.keepOrDelete(c.Path, Deleted, Write{Path: target, New: c.New}), nil
	}
	r, err := m.mergeAt(target, c, host)
	merged := host
	if len(r.Writes) > 0 {
		merged = r.Writes[0].New
	}
	r.Writes = []Write{{Path: at, Old: host}, {Path: target, New: merged, From: at}}
	return r, err
}

// follow finds a file of the base on the host, where it may have been renamed.
func (m *Merger) follow(name string, inBase bool) (at string, _ Version, _ error) {
	host, err := m.At(name)
	if err != nil || host.Exists() || !inBase {
		return name, host, err
	}
	if err := m.findRenames(); err != nil || m.moved[name] == "" {
		return name, host, err
	}
	host, err = m.At(m.moved[name])
	return m.moved[name], host, err
}

func (m *Merger) findRenames() error {
	if m.moved != nil {
		return nil
	}
	m.moved = map[string]string{}
	changes, err := m.HostChanges()
	if err != nil {
		return err
	}
	from, err := Renames(changes, nil)
	for now, old := range from {
		m.moved[old] = now
	}
	m.movedFolders = movedFolders(m.moved)
	return err
}

// placeOf puts a new file where the host has moved its folder: to where most of that folder's files went.
func (m *Merger) placeOf(name string) (string, error) {
	dir := path.Dir(name)
	if dir == "." || !m.HadFolder(dir) || m.HasFolder(dir) {
		return name, nil
	}
	err := m.findRenames()
	return path.Join(cmp.Or(m.movedFolders[dir], dir), path.Base(name)), err
}

// mergeApart takes a rename onto a path that the host has filled meanwhile as a deletion and an addition.
func (m *Merger) mergeApart(c Change, host, there Version, target string) (Result, error) {
	gone, err := m.mergeAt(c.From, Change{Path: c.From, Old: c.Old}, host)
	made, otherErr := m.mergeAt(target, Change{Path: c.Path, New: c.New}, there)
	both := Result{
		Writes: append(gone.Writes, made.Writes...), Conflict: cmp.Or(made.Conflict, gone.Conflict),
		Settled: !gone.Open() && !made.Open(), Marked: made.Marked, Survives: gone.Survives,
	}
	if gone.Open() && !made.Open() {
		both.Conflict = gone.Conflict
	}
	return both, errors.Join(err, otherErr)
}

// takeWhole is a conflict in which the sandbox's side is these writes, and the host's is none.
func (m *Merger) takeWhole(name, reason string, writes ...Write) Result {
	side := m.Choices.forFile(m.Label(name))
	r := Result{Conflict: &Conflict{Path: m.Label(name), Reason: reason}, Settled: side != ""}
	if side == Sandbox {
		r.Writes = writes
	}
	return r
}

// keepOrDelete is a conflict over a file that only one side still has. Markers keeps it, as git does.
func (m *Merger) keepOrDelete(name, reason string, write Write) Result {
	r := m.takeWhole(name, reason, write)
	if label := m.Label(name); cmp.Or(m.Choices.ByID[label], m.Choices.Prefer) == Markers {
		if r.Settled, r.Survives = true, true; write.New.Exists() && !m.Choices.unmarked {
			r.Writes = []Write{write}
		}
	}
	return r
}

// mergeAt merges a change with the host's version, for a path there.
func (m *Merger) mergeAt(name string, c Change, host Version) (Result, error) {
	whole := Write{Path: name, Old: host, New: c.New}
	if same, err := host.Same(c.New); same || err != nil {
		return Result{}, err
	}
	if c.Unknown {
		c.Old = Version{}
	} else if same, err := host.Same(c.Old); same || err != nil {
		return Result{Writes: []Write{whole}}, err
	}
	reason := Changed
	if !host.Exists() {
		reason = Deleted
	} else if !c.Old.Exists() && !c.Unknown {
		reason = Added
	}
	if !host.Exists() || !c.New.Exists() {
		return m.keepOrDelete(name, reason, whole), nil
	} else if host.Kind != c.New.Kind || host.Kind != tree.File {
		return m.takeWhole(name, reason, whole), nil
	}
	r := Result{Conflict: &Conflict{Path: m.Label(name), Reason: reason}, Settled: true}
	merged, ok, err := m.mergeFiles(&r, name, c.Old, host, c.New)
	if err != nil || !ok {
		return m.takeWhole(name, reason, whole), err
	}
	if len(r.Conflict.Hunks) == 0 {
		r.Conflict = nil
	}
	same, err := host.Same(merged)
	if !same {
		r.Writes = []Write{{Path: name, Old: host, New: merged}}
	}
	return r, err
}

// mergeFiles adds the conflicts of a text to r.
func (m *Merger) mergeFiles(r *Result, name string, base, host, sandbox Version) (merged Version, ok bool, _ error) {
	merged = host
	if base.Kind == tree.File {
		changed := base.Perm ^ sandbox.Perm
		merged.Perm = host.Perm&^changed | sandbox.Perm&changed
	} else if base = (Version{}); (host.Perm^sandbox.Perm)&0o100 != 0 {
		return merged, false, nil
	}
	for _, pair := range [][3]Version{{host, sandbox, host}, {base, sandbox, host}, {base, host, sandbox}} {
		if same, err := pair[0].sameContent(pair[1]); same || err != nil {
			merged.Content = pair[2].Content
			return merged, true, err
		}
	}
	var texts [3][]byte
	for i, v := range []Version{base, host, sandbox} {
		if v.Exists() {
			var err error
			if texts[i], err = v.Content.Read(); errors.Is(err, ErrTooLarge) {
				return merged, false, nil
			} else if err != nil {
				return merged, false, err
			}
		}
	}
	text, ok := m.Driver(name)(texts[0], texts[1], texts[2], func(c textdiff.Conflict) Side {
		hunk := hunkOf(r.Conflict.Path, c)
		side := m.Choices.forHunk(r.Conflict.Path, hunk.ID)
		r.Conflict.Hunks, r.Settled = append(r.Conflict.Hunks, hunk), r.Settled && side != ""
		r.Marked = r.Marked || side == Markers
		return side
	})
	if ok {
		merged.Content = m.NewContent(text)
	}
	return merged, ok, nil
}
