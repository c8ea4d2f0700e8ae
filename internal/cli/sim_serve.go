package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/serve"
)

func simServeCommand() *cobra.Command {
	var flags simFlags
	var address string
	var stdio, quiet bool
	cmd := &cobra.Command{
		Use:   "serve SIM",
		Short: "Serve a simulator as REST and MCP, with no sandbox",
		Example: `  sandpit sim serve sims/shop --listen 8080
  sandpit sim serve sims/shop --stdio`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			state, err := flags.open(args[0], sim.Hooks{After: func(call sim.Call, result sim.Result) error {
				if !quiet || result.Outcome == sim.Unsimulated || result.Outcome == sim.Broken {
					note(cmd,
						strings.TrimSpace(fmt.Sprintf("%s: %s  %s%s",
							call.Tool, result.Outcome, result.Says, result.Problem)))
				}
				return nil
			}})
			if err != nil {
				return err
			}
			if stdio {
				return serve.New(state).ServeStdio(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
			}
			return serveSimHTTP(cmd, state, address)
		},
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:8080",
		"the `[HOST:]PORT` to listen on; port 0 picks a free one")
	cmd.Flags().BoolVar(&stdio, "stdio", false, "speak MCP on standard input and output instead")
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "report only unsimulated calls and mistakes in rules")
	cmd.MarkFlagsMutuallyExclusive("listen", "stdio")
	return cmd
}

func serveSimHTTP(cmd *cobra.Command, state *sim.State, address string) error {
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	server := &http.Server{Handler: serve.New(state), ReadHeaderTimeout: time.Minute}
	if bound, ok := listener.Addr().(*net.TCPAddr); ok && bound.IP.IsLoopback() {
		server.Handler = serve.LocalOnly(server.Handler)
	} else {
		note(cmd, "anyone who can reach this address can read and change the simulator's records")
	}
	interrupted, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(interrupted, func() { server.Close() })
	simulator := state.Simulator()
	note(cmd, fmt.Sprintf("%s is at http://%s%s, with MCP at http://%[2]s/mcp",
		simulator.Name, listener.Addr(), simulator.Base))
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
