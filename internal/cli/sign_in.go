package cli

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/profile"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// offerSignIn stops before an agent that can't reach a model takes the screen, where no advice could be read.
func offerSignIn(cmd *cobra.Command, store sandbox.Store, record *sandbox.Record) error {
	own, isAgent := profile.ForCommand(record.Command)
	onlyAsks := func(word string) bool {
		return slices.Contains([]string{"--version", "-v", "-V", "--help", "-h"}, word)
	}
	if !isAgent || slices.ContainsFunc(record.Command, onlyAsks) {
		return nil
	}
	routes, err := store.Routes(*record, os.LookupEnv)
	at := slices.IndexFunc(routes,
		func(route profile.Route) bool { return route.Name == own.Name && route.Advice != nil })
	if at < 0 {
		return err
	}
	route := routes[at]
	if !termtext.IsTerminal(os.Stdin) || !termtext.IsTerminal(cmd.ErrOrStderr()) {
		if route.Subscriber {
			return errors.New(strings.Join(route.Advice, "; "))
		}
		return nil // the start gives the advice
	}
	for _, line := range route.Advice {
		note(cmd, line)
	}
	if record.Agents.SignIn, err = confirm(cmd, route.Offer); err == nil && !record.Agents.SignIn {
		err = errors.New(own.Command + " was not started, as it has no way to a model")
	}
	return err
}
