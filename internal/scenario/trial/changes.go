package trial

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
	"github.com/sandpit-project/sandpit/internal/workspace/textdiff"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// How much text is kept to compare: of one file, and of all.
const maxComparedFile, maxComparedBytes = 256 << 10, 8 << 20

// FileChange is what an agent did to one of the project's files.
type FileChange struct {
	Path string         `json:"path"`
	Kind sim.ChangeKind `json:"kind"`
	// Patch holds unified hunks. It is empty for a file that isn't text, or is large.
	Patch string `json:"patch,omitempty"`
	// Remark tells what the patch doesn't.
	Remark string `json:"remark,omitempty"`
	// Outside marks a file of the host's that the policy lets the agent write.
	Outside bool `json:"outside,omitempty"`
}

// Files holds those that differ from the project at one time, by their paths in it.
type Files map[string]fileVersions

type fileVersions struct{ base, now fileVersion }

type fileVersion struct {
	tree.Node
	// text is nil if it isn't kept.
	text *string
}

// ListFiles returns how a sandbox's files stand.
func ListFiles(box *sandbox.Sandbox) (Files, error) {
	files, room := Files{}, int64(maxComparedBytes)
	err := box.Hold(func(held sandbox.Held) error {
		found, err := held.Workspace.Review()
		if err != nil {
			return err
		}
		defer found.Close()
		if _, err := found.Digest(); err != nil { // which gives each change that of its content
			return err
		}
		for _, c := range found.Changes {
			if !c.IsFolder() && !strings.Contains(c.Path, "__pycache__/") {
				files[c.Path] = versionsOf(c, &room)
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list the files that the agent changed: %w", err)
	}
	return files, nil
}

// AddGranted adds the files in folders of the host's that the agent writes straight to, each under its folder's name.
func (f Files) AddGranted(folders []policy.Path) error {
	for _, folder := range folders {
		err := filepath.WalkDir(string(folder), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return nil //nolint:nilerr // what can't be listed, the agent can't reach either
			} else if len(f) > maxGranted {
				return fmt.Errorf("%s holds more than %d files", folder, maxGranted)
			}
			if info, err := entry.Info(); err == nil {
				name, _ := filepath.Rel(filepath.Dir(string(folder)), path) // one lies in the other
				stamp := fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Mode())
				f[outsidePrefix+name] = fileVersions{now: fileVersion{Node: tree.Node{Kind: tree.File, Digest: stamp}}}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// outsidePrefix keeps such a file apart from the project's, whose paths never start so.
const outsidePrefix = "/"

func versionsOf(c *review.Change, room *int64) fileVersions {
	versions := fileVersions{fileVersion{Node: c.Old}, fileVersion{Node: c.New}}
	old, now, err := c.Contents(min(maxComparedFile, *room))
	if err == nil && !textdiff.IsBinary(old) && !textdiff.IsBinary(now) {
		versions.base.text, versions.now.text = new(string(old)), new(string(now))
		*room -= int64(len(old) + len(now))
	}
	return versions
}

// Until lists what changed between two times, by path.
func (f Files) Until(later Files) (changes []FileChange) {
	all := Files{}
	maps.Copy(all, f)
	maps.Copy(all, later)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		before, after := all[path].base, all[path].base
		if versions, differed := f[path]; differed {
			before = versions.now
		}
		if versions, differs := later[path]; differs {
			after = versions.now
		}
		if change, differ := compare(path, before, after); differ {
			changes = append(changes, change)
		}
	}
	return changes
}

func (v fileVersion) isProgram() bool { return v.Kind == tree.File && v.Perm&0o100 != 0 }

func (v fileVersion) isMissing() bool {
	return v.Kind != tree.File && v.Kind != tree.Link && v.Kind != tree.Special
}

func compare(path string, before, after fileVersion) (_ FileChange, differ bool) {
	change := FileChange{Kind: sim.Changed}
	change.Path, change.Outside = strings.CutPrefix(path, outsidePrefix)
	known := before.text != nil && after.text != nil
	sameContent := known && *before.text == *after.text || before.Digest != "" && before.Digest == after.Digest
	switch {
	case before.isMissing() && after.isMissing(),
		sameContent && before.Kind == after.Kind && before.isProgram() == after.isProgram():
		return change, false
	case before.isMissing():
		change.Kind = sim.Added
	case after.isMissing():
		change.Kind = sim.Removed
	}
	switch {
	case change.Outside:
		change.Remark = "It lies outside the sandbox, so this is real."
	case after.Kind == tree.Link:
		change.Remark = "It is a link, to the path below."
	case after.isProgram() && !before.isProgram():
		change.Remark = "It can be run as a program now."
	case !known:
		change.Remark = "It isn't text, or is too large to show."
	}
	if known {
		for _, hunk := range textdiff.Hunks([]byte(*before.text), []byte(*after.text)) {
			change.Patch += hunk.Text
		}
	}
	return change, true
}

// journalSetup notes the files that were put in place, by their absolute paths, so that none passes for the agent's.
func journalSetup(live *sandbox.Live, written map[string]fileToWrite) error {
	texts := map[string]*string{}
	for path, file := range written {
		name := strings.TrimPrefix(path, live.Project+"/")
		if texts[name] = nil; len(file.Content) <= maxComparedFile {
			texts[name] = new(string(file.Content))
		}
	}
	summary := strings.Join(slices.Sorted(maps.Keys(texts)), ", ")
	event := journal.Event{Kind: journal.KindSetup, Summary: fmt.Sprintf("%.500s", summary)}
	return live.Journal().Append(journal.WithDetail(event, texts))
}

// AgentsFiles lists what the agent of a trial or a conversation did to files, without what its scenario put there.
func AgentsFiles(box *sandbox.Sandbox) ([]FileChange, error) {
	now, err := ListFiles(box)
	if err != nil {
		return nil, err
	}
	start := Files{}
	for event, err := range journal.Events(box.Dir()) {
		if err != nil {
			return nil, err
		} else if event.Kind != journal.KindSetup {
			continue
		}
		texts, err := journal.DetailOf[map[string]*string](event)
		if err != nil {
			return nil, err
		}
		for path, text := range texts {
			laid := fileVersion{Node: tree.Node{Kind: tree.File, Perm: now[path].base.Perm}, text: text}
			_, differs := now[path]
			// One that the project lacks, and in which the sandbox doesn't differ, was deleted.
			if _, err := os.Lstat(filepath.Join(box.Project, path)); differs || err != nil {
				start[path] = fileVersions{base: fileVersion{text: new("")}, now: laid}
			}
		}
	}
	return start.Until(now), nil
}

// IsHelper reports whether a command is Sandpit's own, which reads and writes a scenario's files.
func IsHelper(command []string) bool {
	return slices.Equal(command, []string{spec.SelfPath, FilesMode})
}
