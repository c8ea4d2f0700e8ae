package linux

import (
	"fmt"
	"sync"

	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/cgroup"
	"github.com/sandpit-project/sandpit/internal/isolate/doctor"
	"github.com/sandpit-project/sandpit/internal/isolate/linux/launch"
	"github.com/sandpit-project/sandpit/internal/isolate/linux/wire"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

// Since this version Landlock refuses the sockets of processes outside, wherever they lie.
const landlockBlocksSockets = 9

// Backend implements isolate.Backend.
type Backend struct{}

var facts = sync.OnceValue(func() isolate.Facts {
	return isolate.Facts{
		User: spec.User(launch.AgentUser()), BlocksSockets: wire.LandlockABI() >= landlockBlocksSockets,
	}
})

func (Backend) Facts() isolate.Facts { return facts() }

func (Backend) Launch(options isolate.Options) isolate.Instance {
	i := &instance{options: options, waiting: map[uint64]func(wire.Reply, []int){}}
	if options.OnTrace != nil {
		i.init = launch.StartTracing()
	} else {
		i.init = launch.Start()
	}
	i.conn.Socket = i.init.Socket
	return i
}

func (Backend) CheckLimits(limits spec.Limits) error {
	return cgroup.Probe(cgroup.Limits{Memory: limits.Memory, CPUs: limits.CPUs, Processes: limits.Processes})
}

func (Backend) Sweep() { cgroup.Sweep() }

func withAdvice(err error) error {
	if advice := doctor.Advise(err); advice != "" {
		return fmt.Errorf("%w\n%s", err, advice)
	}
	return fmt.Errorf("%w; `sandpit doctor` checks this host", err)
}
