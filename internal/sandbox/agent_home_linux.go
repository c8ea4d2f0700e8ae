package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/jail"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/profile"
	"github.com/sandpit-project/sandpit/internal/profile/history"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

const maxSignInSize = 256 << 10

// What a project keeps for an agent lies in the store, where the host's own agent never looks.

func (st Store) keptSignIn(project string, p profile.Profile) string {
	return st.projectDir(project, "sign-in", p.Name)
}

// setUpAgents furnishes the home for each profile. The environment must hold its stand-ins by now.
func (l *Live) setUpAgents(view *jail.View) error {
	l.Agents.Added.Fill(l.env)
	home := l.Host.Home
	if resolved, err := jail.Resolve(home); err == nil {
		home = resolved.Real
	}
	for _, route := range profile.OfAgents(l.door.routes) {
		for path, content := range route.System {
			view.AddFile(path, content)
		}
		if view.Shows(filepath.Join(home, route.History)) {
			l.Notes = append(l.Notes, fmt.Sprintf("the policy grants %s's own folder, so it finds what is there, "+
				"sign-in included, in the place of the profile's settings", route.Command))
			continue
		}
		err := l.furnish(route)
		if err == nil && l.Agents.Personal {
			err = l.lendHistory(route.Profile)
		}
		if err == nil && slices.Contains(l.Agents.SignedIn, route.Name) {
			err = l.lendSignIn(route.Profile)
		}
		if err != nil {
			return fmt.Errorf("set up %s: %w", route.Name, err)
		}
	}
	return nil
}

// furnish writes the settings once. Only the file that holds a stand-in is written at each start,
// as a new key's may differ.
func (l *Live) furnish(route profile.Route) error {
	setup := profile.Setup{Project: l.ProjectInside(), Env: l.env, SkipPrompts: l.Agents.SkipPrompts}
	home := route.Furnish(setup)
	for name, content := range home.Files {
		if !l.saved || name == route.SignInFile {
			if err := l.putInHome(name, content); err != nil {
				return err
			}
		}
	}
	if l.saved || home.LeftOut == nil {
		return nil
	}
	note := fmt.Sprintf("left out of %s's set-up: %s", route.Command, strings.Join(home.LeftOut, "; "))
	said := l.store.projectDir(l.Project, "history", route.Name+".left-out")
	if before, _ := os.ReadFile(said); string(before) == note {
		return nil
	}
	l.Notes = append(l.Notes, note)
	l.onRelease(func() error {
		if !l.saved { // the start failed before anything was said
			return nil
		}
		return errors.Join(os.MkdirAll(filepath.Dir(said), 0o700), atomicfile.Write(said, []byte(note), 0o600))
	})
	return nil
}

func (l *Live) lendHistory(p profile.Profile) error {
	kept := l.store.projectDir(l.Project, "history", p.Name)
	store, seed := history.Store{Kept: kept, Loans: kept + ".loans", Folder: p.History}, history.Seed{Wanted: l.Command}
	// A sandbox of an earlier release has no copy of its own yet, and what came after its last run is another's.
	if last, err := os.Stat(l.path(journal.FileName)); l.saved && err == nil {
		seed.Until = last.ModTime()
	}
	seeded, err := store.Lend(l.Name, l.path("home"), seed)
	if errors.Is(err, fs.ErrPermission) && l.saved {
		l.Notes = append(l.Notes, fmt.Sprintf("the project won't keep this run's conversations: %v", err))
		return nil
	} else if err != nil {
		return err
	}
	if l.Policy.Limits.Disk > 0 {
		l.BaseSize += seeded.Bytes
	}
	if seeded.LeftOut > 0 {
		l.Notes = append(l.Notes, fmt.Sprintf("%s of %s's history stayed outside; to resume an old conversation, "+
			"give its id to `sandpit run`", termtext.Count(seeded.LeftOut, "older file"), p.Command))
	}
	l.onRelease(func() error { return store.Return(l.Name) })
	return nil
}

// putInHome replaces whatever the agent may have left under that name. Nil content only removes it.
func (s *Sandbox) putInHome(name string, content []byte) error {
	home, err := os.OpenRoot(s.path("home"))
	if err != nil {
		return err
	}
	defer home.Close()
	err = errors.Join(home.MkdirAll(filepath.Dir(name), 0o700), home.RemoveAll(name))
	if err != nil || content == nil {
		return err
	}
	return home.WriteFile(name, content, 0o600)
}

// lendSignIn puts the project's sign-in in the home, and takes back what the agent renewed. It is a
// copy, as agents replace the file by renaming.
func (l *Live) lendSignIn(p profile.Profile) error {
	kept := l.store.keptSignIn(l.Project, p)
	lent, err := os.ReadFile(kept)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(kept), 0o700), l.putInHome(p.SignInFile, lent)); err != nil {
		return err
	}
	l.onRelease(func() error {
		home, err := tree.Open(l.path("home"))
		if err != nil {
			return err
		}
		defer home.Close()
		switch now, err := home.ReadFile(p.SignInFile, maxSignInSize); {
		case tree.Missing(err) && lent != nil: // it signed out
			return os.RemoveAll(kept)
		case err == nil && !bytes.Equal(now, lent):
			if err := atomicfile.Write(kept, now, 0o600); err != nil {
				return err
			}
		}
		return l.putInHome(p.SignInFile, nil)
	})
	return nil
}
