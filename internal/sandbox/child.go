package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/mcpproxy"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/profile"
	"github.com/sandpit-project/sandpit/internal/secrets"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// childrenDir holds, in a sandbox's folder, the sandboxes of its children.
const childrenDir = "servers"

// Child describes a sandbox that serves the agent's, such as an MCP server's. It has walls of its own, ends with the
// agent's, and shares its journal, budgets and stand-ins.
type Child struct {
	// Name is unique among a sandbox's children. One named as an MCP server gets that server's secrets.
	Name string
	// Label is what a person is told it is, and NetworkKey the policy's key for what it may reach.
	Label, NetworkKey string
	Command           []string
	Policy            policy.Policy
}

// inherited is what a child is given.
type inherited struct {
	*shared
	secrets           *secrets.Set
	handlers          Handlers
	label, journalDir string
}

type children struct {
	mu      sync.Mutex
	running map[string]runningChild
	closed  bool
}

type runningChild struct {
	Child
	live *Live
}

// StartChild returns the child of that name, which it starts unless it has been. No command runs in it yet.
func (l *Live) StartChild(child Child) (*Live, error) {
	// The agent must not move a folder between the check of a child's grants and their mounting.
	if len(l.Plan.WriteThrough) > 0 {
		resume, err := l.Pause()
		if err != nil {
			return nil, err
		}
		defer resume()
	}
	c := &l.children
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, isolate.ErrEnded
	} else if found, ok := c.running[child.Name]; ok {
		return found.live, nil
	}
	// A killed supervisor leaves one behind.
	if err := workspace.RemoveAll(l.path(childrenDir, child.Name)); err != nil {
		return nil, err
	}
	store := Store{State: l.store.State, owner: &owner{l.path(childrenDir), l.Policy}}
	live, err := store.Create(Record{
		Name: child.Name, Project: l.Project, Command: child.Command, Policy: child.Policy, Host: l.Host,
		Temporary: true, Agents: profile.Agents{Applied: true}, // it gets only what its policy lists
	}, Options{Lookup: l.options.Lookup, inherited: &inherited{
		shared: l.shared, secrets: l.secrets.For(policy.ServerName(child.Name)), label: child.Label + ": ",
		handlers: Handlers{Host: l.handlers.Host, Service: l.handlers.Service}, journalDir: l.Dir(),
	}})
	if err != nil {
		return nil, err
	}
	if c.running == nil {
		c.running = map[string]runningChild{}
	}
	c.running[child.Name] = runningChild{child, live}
	return live, nil
}

func (l *Live) startServer(name policy.ServerName, streams isolate.Streams) (isolate.Piped, <-chan struct{}, error) {
	server, label := l.Policy.MCP[name], "MCP server "+string(name)
	live, err := l.StartChild(Child{
		Name: string(name), Label: label, NetworkKey: "mcp." + string(name) + ".network", Command: server.Command,
		Policy: mcpproxy.ServerPolicy(l.Policy, server, l.Plan.SecretGlobs()),
	})
	if err != nil {
		return isolate.Piped{}, nil, fmt.Errorf("start its sandbox: %w", err)
	}
	l.shared.noteLive(label)
	process, err := live.ExecWith(Command{Args: live.Command}, streams)
	return process, live.Ending(), err
}

// gateways are the agent's and its children's.
func (l *Live) gateways() []*gateway.Gateway {
	c, all := &l.children, []*gateway.Gateway{l.gateway}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, child := range c.running {
		all = append(all, child.live.gateway)
	}
	return all
}

// closeChildren returns what was denied to them.
func (l *Live) closeChildren() (denials []gateway.Denial, err error) {
	c := &l.children
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(c.running)) {
		child := c.running[name]
		child.live.end(0)
		outcome, failure := child.live.Close()
		for _, denial := range outcome.Denials {
			denial.Flag, denial.Reason = "", fmt.Sprintf("for %s, %s (%s)", child.Label, denial.Reason,
				child.NetworkKey)
			denials = append(denials, denial)
		}
		for _, hit := range outcome.LimitsHit {
			l.noteLimit(hit.Name, child.Label+": "+hit.Text)
		}
		err = errors.Join(err, failure)
	}
	if len(c.running) > 0 {
		_ = os.Remove(l.path(childrenDir)) // one that failed to go is removed at its next start
	}
	return denials, err
}
