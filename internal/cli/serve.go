package cli

import (
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/server"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

func newServe() *cobra.Command {
	var config server.Config
	cmd := &cobra.Command{
		Use:   "serve [--open [SUITE...]]",
		Short: "Offer sandboxes and review pages over HTTP",
		Long: `Offer sandboxes to teams over HTTP, and pages for those who review agents.
Every call needs a token of a team, and every page a sign-in. The log
goes to standard error, as JSON unless that is a terminal. SIGTERM or Ctrl-C
stops the sandboxes, which keep their files for the next start.`,
		Example: `  sandpit serve --open examples/shop
  sandpit team add payments
  sandpit token create --team payments --role developer
  sandpit serve
  sandpit serve --listen :8443 --tls-cert cert.pem --tls-key key.pem --url https://sandpit.example.com:8443`,
		GroupID: groupServe,
		RunE: func(cmd *cobra.Command, suites []string) (err error) {
			if len(suites) > 0 && !config.Local {
				return errors.New("name suites only with --open; give one to a team with `sandpit agent add SUITE`")
			}
			if config.ClientTimeout <= 0 {
				return errors.New("--client-timeout must be above zero")
			}
			if config.Home, err = state.Open(); err != nil {
				return err
			}
			var logged slog.HandlerOptions
			if config.Local {
				logged.Level = slog.LevelWarn // a line for each request would bury the link
			}
			config.Release, config.Log = cmd.Root().Version, slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), &logged))
			if termtext.IsTerminal(cmd.ErrOrStderr()) {
				config.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &logged))
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			s, err := server.Open(config)
			if err != nil {
				return err
			}
			if config.Local {
				if err = openPages(cmd, s, suites); err != nil {
					stop()
					return errors.Join(err, s.Serve(ctx))
				}
			} else if teams, err := s.Fleet.DB.Teams(); err == nil && len(teams) == 0 {
				config.Log.Warn("there is no team yet; run `sandpit team add NAME`, then `sandpit token create`")
			}
			go func() {
				<-ctx.Done()
				stop() // a second signal ends it at once
			}()
			return s.Serve(ctx)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Listen, "listen", server.DefaultAddress, "listen on `HOST:PORT`")
	flags.BoolVar(&config.Local, "open", false, "open the pages for your own sandboxes, signed in by a one-time link")
	flags.StringVar(&config.CertFile, "tls-cert", "", "serve TLS with the certificate chain in `FILE`")
	flags.StringVar(&config.KeyFile, "tls-key", "", "and its key in `FILE`")
	flags.BoolVar(&config.PlainHTTP, "plain-http", false,
		"serve without TLS beyond loopback, as behind a proxy that does it")
	flags.StringVar(&config.URL, "url", "", "the `URL` at which callers reach the server, if it goes by a name")
	flags.DurationVar(&config.ClientTimeout, "client-timeout", server.DefaultClientTimeout,
		"drop a client that stalls for `TIME`")
	return cmd
}
