package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/gate"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/shard"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/state"
)

// Order is what each pod is to do.
type Order struct {
	Shards  int  `json:"shards"`
	Jobs    int  `json:"jobs"`
	Keep    int  `json:"keep"`
	KeepAll bool `json:"keep_all,omitempty"`

	// Pack fills in the rest. Suite is a path on the client.
	Suite       string             `json:"suite"`
	Selection   testplan.Selection `json:"selection"`
	Plan        string             `json:"plan"`
	Fingerprint result.Fingerprint `json:"fingerprint"`
}

// carryOut runs one shard of the unpacked bundle in dir, and writes its file.
func carryOut(ctx context.Context, dir string, index int, release string, progress func(done, total int),
	out io.Writer) error {
	var order Order
	err := atomicfile.ReadJSON(filepath.Join(dir, orderFile), &order)
	if err != nil {
		return err
	}
	plan, err := order.plan(filepath.Join(dir, filesDir))
	if err != nil {
		return err
	}
	options := gate.Options{
		Share: result.Share{Number: index + 1, Of: order.Shards}, VerifyFirst: true,
		Jobs: order.Jobs, Keep: order.Keep, KeepAll: order.KeepAll, Lookup: os.LookupEnv, Release: release,
		Progress: progress,
	}
	var store sandbox.Store
	if store.State, err = state.Open(); err != nil {
		return err
	}
	if options.Host, err = currentHost(); err != nil {
		return err
	}
	switch run, err := gate.Run(ctx, store, plan, options); {
	case err != nil && strings.Contains(err.Error(), "cgroup"):
		return fmt.Errorf(
			"%w\nA pod can't make cgroups; take memory, cpus and processes out of the policy's limits, and pass --memory and --cpu", err)
	case errors.Is(err, gate.ErrWalls):
		return fmt.Errorf("%w\nIf no sandbox could start: %s", err, userNamespaceAdvice)
	case err != nil && strings.Contains(err.Error(), "export "):
		return fmt.Errorf("%w\nIn a pod, a variable is a key of a Kubernetes Secret that --secret names", err)
	case err != nil:
		return err
	default:
		return shard.Write(out, store, run)
	}
}

// plan is the client's own, or an error before anything is spent on another.
func (o Order) plan(root string) (*testplan.Plan, error) {
	const advice = "a hidden secret file doesn't travel, and nor does what is named by an absolute path or with ~"
	suite, err := scenario.Load(filepath.Join(root, o.Suite))
	var plan *testplan.Plan
	if err == nil {
		fromVariables(suite.Policy.Secrets)
		for _, server := range suite.Policy.MCP {
			fromVariables(server.Secrets)
		}
		plan, err = testplan.New(suite, o.Selection)
	}
	if err != nil {
		return nil, fmt.Errorf("the suite doesn't load in the pod: %w; %s", err, advice)
	} else if changes := plan.Fingerprint.Changes(o.Fingerprint); len(changes) > 0 {
		return nil, fmt.Errorf("the agent is another in the pod: %s; %s",
			result.Clip(strings.Join(changes, ", "), 300), advice)
	} else if plan.Hash != o.Plan {
		return nil, errors.New(
			"the plan is another in the pod; put the same release of Sandpit in the image, and mind that " + advice)
	}
	return plan, nil
}

// fromVariables takes every secret from a Kubernetes Secret, as the files and commands are the client's.
func fromVariables(secrets policy.Secrets) {
	for _, name := range slices.Collect(maps.Keys(secrets)) {
		secret := secrets[name]
		secret.File, secret.Command = "", nil
		secrets[name] = secret
	}
}
