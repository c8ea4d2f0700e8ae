package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/workspace/base"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
	"github.com/sandpit-project/sandpit/internal/workspace/transaction"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// In direct mode the agent writes the project itself. The first picture is the checkpoint that diff and undo go by.

func (w *Workspace) prepareDirect(s *state, now base.Picture, layout *Layout) (err error) {
	if s.Top == 0 {
		if s.Top, err = w.newLayer(s); err == nil {
			err = w.saveStamps(s, atStart)
		}
	} else {
		err = w.noteUserEdits(s)
	}
	if s.Killed, s.Running = s.Killed || s.Running, true; err != nil {
		return err
	}
	covers, err := NewCovers(w.path("covers"))
	if err != nil {
		return err
	}
	defer covers.Close()
	layout.Hidden, layout.WorkTrees = s.shown(keysOf(now.Hidden)), now.WorkTrees
	for i, folder := range s.Folders {
		root := Root{Target: folder, Bind: folder, Live: &w.rules(s).Roots[i]}
		root.Cover, err = covers.For(folder, base.Findings{Hidden: now.Hidden[i], Cleaned: now.Cleaned[i]}, w.User.Home)
		for name, replacement := range s.Replace {
			if i == 0 && err == nil && !tree.SetOf(now.Hidden[0]).Covers(name) {
				root.Cover[path.Join(folder, name)], err = covers.copyOf(replacement)
			}
		}
		if err == nil {
			root.Protect, err = flaggedIn(folder, s.isGit(i), root.Cover)
		}
		if layout.Roots = append(layout.Roots, root); err != nil {
			return err
		}
	}
	return nil
}

// Covers are the files that are mounted over the secrets of folders which a sandbox sees as they are.
type Covers struct {
	*tree.Tree
	count int
}

// NewCovers keeps them in dir, which it empties.
func NewCovers(dir string) (*Covers, error) {
	if err := errors.Join(RemoveAll(dir), os.MkdirAll(dir+"/folder", 0o755)); err != nil {
		return nil, err
	}
	t, err := tree.Open(dir)
	if err != nil {
		return nil, err
	}
	return &Covers{Tree: t}, t.WriteFile("file", nil, 0o644)
}

// For maps the absolute path of each secret in a folder to its cover.
func (c *Covers) For(folder string, found base.Findings, home string) (map[string]string, error) {
	covers := map[string]string{}
	for _, name := range found.Hidden {
		// A link can't be mounted over. What it leads to in the folder is hidden itself.
		if info, err := os.Lstat(path.Join(folder, name)); err == nil && info.IsDir() {
			covers[path.Join(folder, name)] = c.Path("folder")
		} else if err == nil && info.Mode().IsRegular() {
			covers[path.Join(folder, name)] = c.Path("file")
		}
	}
	for _, name := range found.Cleaned {
		content, _, err := base.Clean(path.Join(folder, name), home)
		if err == nil {
			c.count++
			covers[path.Join(folder, name)], err = c.Path(strconv.Itoa(c.count)), c.WriteFile(strconv.Itoa(c.count),
				content, 0o644)
		}
		if err != nil && !tree.Missing(err) {
			return nil, err
		}
	}
	return covers, nil
}

func (c *Covers) copyOf(file string) (string, error) {
	from, err := tree.Open(path.Dir(file))
	if err != nil {
		return "", err
	}
	defer from.Close()
	c.count++
	return c.Path(strconv.Itoa(c.count)), c.CopyFile(from, path.Base(file), strconv.Itoa(c.count), 0o644)
}

// flaggedIn finds the flagged files and folders that exist, other than those covered or in caches.
func flaggedIn(folder string, isGitDir bool, covered map[string]string) (found []string, err error) {
	t, err := tree.Open(folder)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	var indirect tree.Set
	if !isGitDir {
		indirect = tree.SetOf(review.IndirectlyFlagged(folder))
	}
	isCache := func(dir string) bool {
		return credential.CacheName(path.Base(dir)) || path.Base(dir) == "vendor" ||
			slices.ContainsFunc(credential.CacheMarks, func(mark string) bool { return t.Is(dir+"/"+mark, tree.File) })
	}
	err = t.Walk(".", func(name string, info tree.Info, err error) error {
		inGit := isGitDir || strings.Contains("/"+name, "/.git/")
		besideHead := func() bool { return inGit && t.Is(tree.Join(path.Dir(name), "HEAD"), tree.File) }
		var flagged bool
		switch base := info.Name; {
		case err != nil, info.Kind != tree.File && info.Kind != tree.Dir, covered[t.Path(name)] != "",
			!inGit && info.Kind == tree.Dir && isCache(name):
			return fs.SkipDir
		case (base == "objects" || base == "refs" || base == "logs") && besideHead():
			return fs.SkipDir
		case base == "hooks", base == "config", base == "config.worktree", base == "commondir", base == "gitdir":
			flagged = besideHead()
		case base == ".git":
			flagged = info.Kind == tree.File
		default:
			flagged = !inGit && review.FlagOfName(path.Base(path.Dir(name)), base) != ""
		}
		if flagged || indirect[name] {
			found = append(found, t.Path(name))
			return fs.SkipDir
		}
		return nil
	})
	return found, err
}

// EndUnknown reports whether a run in direct mode was killed, so that Undo can't tell later edits from the agent's.
func (w *Workspace) EndUnknown() (bool, error) {
	s, err := w.load()
	return err == nil && (s.Killed || s.Running), err
}

// noteUserEdits remembers what has changed since the agent stopped. That is the user's, and Undo spares it.
func (w *Workspace) noteUserEdits(s *state) error {
	for root := 0; root < len(s.Folders) && !s.Running; root++ {
		touched, _, err := w.touchedSince(s, root, atStop)
		if err != nil {
			return err
		}
		for _, name := range touched {
			s.Unknown = append(s.Unknown, tree.KeyOf(root, name))
		}
	}
	slices.Sort(s.Unknown)
	s.Unknown = slices.Compact(s.Unknown)
	return nil
}

func (w *Workspace) undoDirect(s *state, announce Announce) (outcome transaction.Outcome, err error) {
	var refused []string
	if s.interrupted() {
		outcome, err = w.resume(s)
	} else if err = w.noteUserEdits(s); err == nil {
		outcome, refused, err = w.restoreCheckpoint(s, announce)
	}
	if err != nil {
		return outcome, err
	}
	// What the undo wrote is not the user's.
	outcome.Refused, s.Running, s.Killed = append(outcome.Refused, refused...), false, false
	return outcome, errors.Join(w.saveStamps(s, atStop), w.save(s))
}

func (w *Workspace) restoreCheckpoint(s *state, announce Announce) (_ transaction.Outcome, refused []string, _ error) {
	r, err := w.review(s, reviewing{reversed: true})
	if err != nil {
		return transaction.Outcome{}, nil, err
	}
	defer r.Close()
	plan, err := r.Plan(review.Selection{Ignored: true})
	if err != nil {
		return transaction.Outcome{}, nil, err
	}
	for _, c := range plan.Conflicts {
		refused = append(refused, c.Path)
	}
	for _, waiting := range plan.Waiting {
		if waiting.Blocked {
			refused = append(refused, waiting.Path)
		}
	}
	if plan.Empty() && len(refused) == 0 {
		return transaction.Outcome{}, nil, ErrNothingToUndo
	}
	plan.Settled, plan.Known = nil, nil
	outcome, err := w.apply(s, plan, announce)
	return outcome, refused, err
}
