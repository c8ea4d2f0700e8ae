package cli

import (
	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

func newSim() *cobra.Command {
	return parentCommand("sim", "Make, serve and call simulators",
		groupRehearse, simNewCommand(), simServeCommand(), simCallCommand())
}

// simFlags say where a simulator that runs without a sandbox starts from.
type simFlags struct {
	seeds []string
	state string
	clock string
}

func addSeedFlag(cmd *cobra.Command, seeds *[]string) {
	cmd.Flags().StringArrayVar(seeds, "seed", nil,
		"a seed `FOLDER` or file, whose collections replace the simulator's own (repeatable)")
}

func (f *simFlags) add(cmd *cobra.Command) {
	addSeedFlag(cmd, &f.seeds)
	cmd.Flags().StringVar(&f.state, "state", "", "keep the changes in this `FILE`, and start from those in it")
	cmd.Flags().StringVar(&f.clock, "clock", "",
		"set the simulator's clock to this `DATE`, such as 2026-11-16T09:00:00Z")
}

func (f *simFlags) open(dir string, hooks sim.Hooks) (*sim.State, error) {
	simulator, err := sim.Load(dir, f.seeds...)
	if err != nil {
		return nil, err
	}
	state := simulator.NewState(hooks)
	if f.state != "" {
		state, err = simulator.OpenState(f.state, hooks)
	}
	if err != nil || f.clock == "" {
		return state, err
	}
	var setup sim.Setup
	if err := setup.Clock.UnmarshalText([]byte(f.clock)); err != nil {
		return nil, err
	}
	return state, state.Arrange(setup)
}
