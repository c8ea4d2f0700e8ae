// Package profile knows what each agent CLI needs to work in a sandbox: the hosts and keys that the user has
// set it up with, and a home with its first-run questions answered.
// Start at Choose, then Resolve, Apply and Route.Furnish.
package profile

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
)

// None turns off the choice by the command's name.
const None = "none"

// Profile describes one agent. Its paths start at the home folder inside, and use slashes.
type Profile struct {
	Name    string
	Command string
	// History is the folder of its conversations.
	History string
	// SignInFile is where it keeps a subscription's tokens.
	SignInFile string

	// Offer asks whether to sign in inside, and says how.
	Offer string

	// folder is that of its settings, wherever the user keeps their own.
	folder string
	// instructions are the files and folders of prompts in it, and extras those that stay outside.
	instructions, extras string
	// signInAdvice tells a subscriber what to do.
	signInAdvice string
	// resolve reads the user's set-up as the agent would, and returns what writes the agent's settings.
	resolve func(*resolver) func(*home)
}

func offer(how string) string {
	return "Start it now so that you can sign in (" + how + ")? The agent can read that sign-in."
}

func all() []Profile { return []Profile{claudeCode(), codex(), geminiCLI(), pi()} }

// Names lists the profiles.
func Names() (names []string) {
	for _, p := range all() {
		names = append(names, p.Name)
	}
	return names
}

// ForCommand returns the profile of the agent that a command line starts.
func ForCommand(command []string) (Profile, bool) {
	if len(command) > 0 {
		for _, p := range all() {
			if p.Command == filepath.Base(command[0]) {
				return p, true
			}
		}
	}
	return Profile{}, false
}

// Choose returns the named profiles, or if names is nil the command's own. An agent's command names its profile too.
func Choose(names, command []string) (chosen []Profile, err error) {
	if names == nil {
		if p, ok := ForCommand(command); ok {
			chosen = append(chosen, p)
		}
		return chosen, nil
	}
	for _, name := range names {
		profiles := all()
		at := slices.IndexFunc(profiles,
			func(p Profile) bool { return strings.EqualFold(name, p.Name) || strings.EqualFold(name, p.Command) })
		switch {
		case strings.EqualFold(name, None) && len(names) > 1:
			return nil, errors.New("the profile `none` can't be combined with others; keep one or the other")
		case strings.EqualFold(name, None):
		case at < 0:
			return nil, fmt.Errorf("unknown profile %q; %s", name, config.Suggest(name, append(Names(), None)))
		case !slices.ContainsFunc(chosen, func(p Profile) bool { return p.Name == profiles[at].Name }):
			chosen = append(chosen, profiles[at])
		}
	}
	return chosen, nil
}
