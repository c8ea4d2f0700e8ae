package cli

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/cluster"
)

// newPod is what runs in a Job's pods. No person needs it.
func newPod() *cobra.Command {
	var dir string
	var timeout time.Duration
	step := func(name, short string, do func(cluster.Pod, *cobra.Command) error) *cobra.Command {
		return &cobra.Command{
			Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
				return do(cluster.Pod(dir), cmd)
			},
		}
	}
	run := step("run", "Run the pod's shard", func(p cluster.Pod, cmd *cobra.Command) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		if err := p.Run(ctx, timeout, version(), cmd.ErrOrStderr()); err != nil {
			return exitError{exitSandpit, err}
		}
		return nil
	})
	run.Flags().DurationVar(&timeout, "patience", minTimeout, "give up once the client has stayed away for `TIME`")
	pod := parentCommand("pod", "The pods' end of sandpit test --on kubernetes", "", run,
		step("status", "Say how far the shard is", func(p cluster.Pod, cmd *cobra.Command) error {
			return p.Status(cmd.OutOrStdout())
		}),
		step("receive", "Unpack the suite from standard input", func(p cluster.Pod, cmd *cobra.Command) error {
			return p.Receive(cmd.InOrStdin())
		}),
		step("send", "Print the shard's file", func(p cluster.Pod, cmd *cobra.Command) error {
			return p.Send(cmd.OutOrStdout())
		}),
		step("release", "Let the pod end", func(p cluster.Pod, _ *cobra.Command) error { return p.Release() }),
	)
	pod.Hidden = true
	pod.PersistentFlags().StringVar(&dir, "dir", string(cluster.Volume), "work in `FOLDER`")
	return pod
}
