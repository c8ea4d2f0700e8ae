package sandbox

import (
	"os"
	"path/filepath"

	"github.com/sandpit-project/sandpit/internal/workspace"
)

const mirrorsDir = "open"

// MirrorDir holds the copy of its files that an editor is shown. It lies apart, so that no disk limit counts it.
func (s *Sandbox) MirrorDir() string { return s.store.State.Path(mirrorsDir, s.folder) }

// RemoveMirror removes that copy, which also ends the process that keeps it current.
func (s *Sandbox) RemoveMirror() error {
	if _, missing := os.Lstat(s.MirrorDir()); missing != nil || s.store.owner != nil { // a child has another's name
		return nil //nolint:nilerr // there is none
	}
	trash := s.store.trashPath()
	if err := os.Rename(s.MirrorDir(), trash); err != nil {
		return err
	}
	return workspace.RemoveAll(trash)
}

// Space is what is kept for a project besides its sandboxes, in bytes.
type Space struct{ Bases, Caches, History int64 }

// SpaceOf measures that for a project.
func (st Store) SpaceOf(project string) Space {
	size := func(dir string) int64 {
		bytes, _ := workspace.DiskUse(dir) // it may be missing, or change under the walk
		return bytes
	}
	return Space{
		Bases: size(st.projectDir(project, basesDir)), Caches: size(st.cacheDir(project)),
		History: size(st.kept(project).History()) + size(st.kept(project).SignIns()),
	}
}

// HomeDir is the agent's home. It may hold anything.
func (s *Sandbox) HomeDir() string { return s.path("home") }

// HistoryDir is where a project keeps the conversations of the agent that has a profile.
func (st Store) HistoryDir(project, profile string) string {
	return filepath.Join(st.kept(project).History(), profile)
}
