package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/server"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/server/web/signin"
)

// openPages prints a link that signs the user in to their own sandboxes, and opens it if there is a browser.
func openPages(cmd *cobra.Command, s *server.Server, suites []string) error {
	host, err := plan.CurrentHost()
	if err != nil {
		return err
	}
	link, err := signin.New(s.Fleet.DB).LocalLink(cmp.Or(host.User, "me"))
	if err != nil {
		return err
	}
	for _, suite := range suites {
		if _, err := s.Agents.Register(team.LocalName, suite); err != nil {
			return err
		}
	}
	address := link.Address(s.URL)
	note(cmd, "this link signs you in, once; Ctrl-C stops the server")
	if _, err := fmt.Fprintln(cmd.OutOrStdout(), address); err != nil {
		return err
	}
	program := os.Getenv("BROWSER")
	if program == "" && os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") == "" {
		return nil
	}
	// Every user of the machine can read a program's arguments, so the link travels in a file that only this one can.
	file := s.Fleet.DB.State.Path("open.html")
	onward := page.Document(page.Tag("meta").With("http-equiv", "refresh").With("content", "0; url="+address).Start(),
		page.Link(address, "Open Sandpit"))
	if err := atomicfile.Write(file, []byte(onward.String()), 0o600); err != nil {
		return err
	}
	go func() {
		if err := exec.Command(cmp.Or(program, "xdg-open"), file).Run(); err != nil {
			note(cmd, "no browser opened ("+err.Error()+"); open the link yourself")
		}
	}()
	return nil
}
