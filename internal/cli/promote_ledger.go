package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/server/agents/remote"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// openLedger believes the user's own key, and those that are pinned.
func openLedger(suitePath string, home state.Dir, flagged []string) (*promotion.Ledger, error) {
	suiteFile, err := scenario.Locate(suitePath)
	if err != nil {
		return nil, err
	}
	own, err := promotion.OwnKeys(home)
	if err != nil {
		return nil, err
	}
	others, err := pinnedKeys(flagged)
	if err != nil {
		return nil, err
	}
	ledger, err := promotion.Open(suiteFile, append(own, others...))
	if err != nil {
		return nil, err
	}
	return ledger, ledger.Remember(home)
}

// pinnedKeys are those in the environment, and those given or named in flags.
func pinnedKeys(flagged []string) ([]promotion.PublicKey, error) {
	texts := []string{os.Getenv(promotion.KeysVariable)}
	for _, key := range flagged {
		if text, err := textfile.Read(key, 1<<20); err == nil {
			key = string(text)
		}
		texts = append(texts, key)
	}
	keys, err := promotion.ParseKeys(strings.Join(texts, " "))
	if err != nil {
		return nil, fmt.Errorf("--key or %s: %w", promotion.KeysVariable, err)
	}
	return keys, nil
}

// checkOnServer never falls back to the checkout's ledger, which knows of no pause.
func (f *promoteFlags) checkOnServer(cmd *cobra.Command, path string, home state.Dir, least promotion.Stage) error {
	if !f.check {
		return errors.New("--server goes with --check; a reviewer signs off on the server's own pages")
	}
	server, err := remote.New(f.server)
	if err != nil {
		return fmt.Errorf("--server: %w", err)
	}
	pinned, err := pinnedKeys(f.keys)
	if err != nil {
		return err
	} else if len(pinned) == 0 {
		return fmt.Errorf("pin the team's key with --key or %s; on the server, `sandpit agent key` prints it",
			promotion.KeysVariable)
	}
	tested, err := loadAgent(path, home)
	if err != nil {
		return err
	}
	ledger, err := server.Ledger(cmd.Context(), tested.Name, pinned)
	if err != nil {
		return err
	}
	return f.checkIn(cmd, ledger, tested.Agent, least)
}
