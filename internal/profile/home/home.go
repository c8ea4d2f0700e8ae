// Package home furnishes a sandbox's home for the agents that have a profile: settings, conversations and sign-in.
package home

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
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/profile"
	"github.com/sandpit-project/sandpit/internal/profile/history"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

const maxSignInSize = 256 << 10

// Kept is the folder in which a project keeps things for its agents. The host's own agents never look there.
type Kept string

// History holds the conversations, and SignIns the subscriptions' tokens.
func (k Kept) History() string { return filepath.Join(string(k), "history") }
func (k Kept) SignIns() string { return filepath.Join(string(k), "sign-in") }

// HasSignIn reports whether the project keeps one for an agent.
func (k Kept) HasSignIn(p profile.Profile) bool {
	_, err := os.Stat(filepath.Join(k.SignIns(), p.Name))
	return err == nil
}

// Home is a sandbox's, for one start.
type Home struct {
	Plan    *plan.Plan
	Agents  profile.Agents
	Kept    Kept
	Sandbox string
	// Resumed is set if the sandbox has run before.
	Resumed bool

	// Seeded is how many bytes of history Furnish has put in.
	Seeded int64
	// returns take back what was lent, and said keeps the notes from being made again.
	returns, said []func() error
}

// Close takes back what the agents have added to their history and sign-in. started is false after a failed start.
func (h *Home) Close(started bool) (err error) {
	if started {
		h.returns = append(h.returns, h.said...)
	}
	for _, step := range slices.Backward(h.returns) {
		err = errors.Join(err, step())
	}
	return err
}

// Furnish sets the home up for each route's agent. The plan's environment must hold its placeholders by now.
func (h *Home) Furnish(routes []profile.Route) error {
	h.Agents.Added.Fill(h.Plan.Env)
	for _, route := range profile.OfAgents(routes) {
		for path, content := range route.System {
			h.Plan.AddFile(path, content)
		}
		if h.Plan.Shows(filepath.Join(h.Plan.Home, route.History)) {
			h.Plan.Notes = append(h.Plan.Notes,
				fmt.Sprintf("the policy grants %s's own folder, so it finds what is there, "+
					"sign-in included, in the place of the profile's settings", route.Command))
			continue
		}
		err := h.writeSettings(route)
		if err == nil && h.Agents.Personal {
			err = h.lendHistory(route.Profile)
		}
		if err == nil && slices.Contains(h.Agents.SignedIn, route.Name) {
			err = h.lendSignIn(route.Profile)
		}
		if err != nil {
			return fmt.Errorf("set up %s: %w", route.Name, err)
		}
	}
	return nil
}

// writeSettings writes the settings once. Only the file that holds a placeholder is written at each start,
// as a new key's may differ.
func (h *Home) writeSettings(route profile.Route) error {
	setup := profile.Setup{Project: h.Plan.ProjectInside, Env: h.Plan.Env, SkipPrompts: h.Agents.SkipPrompts}
	home := route.Furnish(setup)
	for name, content := range home.Files {
		if !h.Resumed || name == route.SignInFile {
			if err := h.put(name, content, slices.Contains(home.Executables, name)); err != nil {
				return err
			}
		}
	}
	if h.Resumed || home.LeftOut == nil {
		return nil
	}
	note := fmt.Sprintf("left out of %s's set-up: %s", route.Command, strings.Join(home.LeftOut, "; "))
	said := filepath.Join(h.Kept.History(), route.Name+".left-out")
	if before, _ := os.ReadFile(said); string(before) == note {
		return nil
	}
	h.Plan.Notes = append(h.Plan.Notes, note)
	h.said = append(h.said, func() error {
		return errors.Join(os.MkdirAll(filepath.Dir(said), 0o700), atomicfile.Write(said, []byte(note), 0o600))
	})
	return nil
}

func (h *Home) lendHistory(p profile.Profile) error {
	kept := filepath.Join(h.Kept.History(), p.Name)
	store, seed := history.Store{Kept: kept, Loans: kept + ".loans", Folder: p.History},
		history.Seed{Wanted: h.Plan.Command}
	// A sandbox of an earlier release has no copy of its own yet, and what came after its last run is another's.
	if last, err := os.Stat(filepath.Join(h.Plan.Dir, journal.FileName)); h.Resumed && err == nil {
		seed.Until = last.ModTime()
	}
	seeded, err := store.Lend(h.Sandbox, h.Plan.HomeDir(), seed)
	if errors.Is(err, fs.ErrPermission) && h.Resumed {
		h.Plan.Notes = append(h.Plan.Notes, fmt.Sprintf("the project won't keep this run's conversations: %v", err))
		return nil
	} else if err != nil {
		return err
	}
	h.Seeded += seeded.Bytes
	if seeded.LeftOut > 0 {
		h.Plan.Notes = append(h.Plan.Notes,
			fmt.Sprintf("%s of %s's history stayed outside; to resume an old conversation, "+
				"give its id to `sandpit run`", termtext.Count(seeded.LeftOut, "older file"), p.Command))
	}
	h.returns = append(h.returns, func() error { return store.Return(h.Sandbox) })
	return nil
}

// put replaces whatever the agent may have left under that name. Nil content only removes it.
func (h *Home) put(name string, content []byte, executable bool) error {
	home, err := os.OpenRoot(h.Plan.HomeDir())
	if err != nil {
		return err
	}
	defer home.Close()
	err = errors.Join(home.MkdirAll(filepath.Dir(name), 0o700), home.RemoveAll(name))
	if err != nil || content == nil {
		return err
	}
	if executable {
		return home.WriteFile(name, content, 0o700)
	}
	return home.WriteFile(name, content, 0o600)
}

// lendSignIn puts the project's sign-in in the home, and takes back what the agent renewed. It is a
// copy, as agents replace the file by renaming.
func (h *Home) lendSignIn(p profile.Profile) error {
	kept := filepath.Join(h.Kept.SignIns(), p.Name)
	lent, err := os.ReadFile(kept)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(kept), 0o700), h.put(p.SignInFile, lent, false)); err != nil {
		return err
	}
	h.returns = append(h.returns, func() error {
		home, err := tree.Open(h.Plan.HomeDir())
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
		return h.put(p.SignInFile, nil, false)
	})
	return nil
}
