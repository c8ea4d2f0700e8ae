package mcpproxy

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"syscall"

	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// ServerPolicy shows a server the host's project, so the agent's staged edits can't change its code. What is
// hidden from the agent is hidden from it too, or the agent could ask it.
func ServerPolicy(agent policy.Policy, server policy.Server, secretGlobs []string) policy.Policy {
	inherited := policy.Policy{
		Version: 1, Workspace: policy.ReadOnly, ProxyResolves: agent.ProxyResolves, Approval: agent.Approval,
		Models: agent.Models, Limits: agent.Limits,
		Files: policy.Files{Hide: slices.Clone(agent.Files.Hide), Replace: agent.Files.Replace},
	}
	for _, glob := range secretGlobs {
		inherited.Files.Hide = append(inherited.Files.Hide, policy.Glob(glob))
	}
	inherited.Limits.Time = 0
	return inherited.Merge(policy.Policy{
		Files: server.Files, Env: server.Env, Secrets: server.Secrets, Network: server.Network,
	})
}

// Notes announce what a policy's servers may do for real. They start too late to say it themselves.
func Notes(p policy.Policy) (notes []string) {
	for _, name := range slices.Sorted(maps.Keys(p.MCP)) {
		for _, path := range p.MCP[name].Files.Write {
			notes = append(notes, fmt.Sprintf("the policy lets MCP server %s write straight to %s", name, path))
		}
	}
	return notes
}

// run runs a process of the server for one client, until its output ends or stop is closed.
func (p *proxy) run(name policy.ServerName, in io.Reader, out io.Writer, stop <-chan struct{}) error {
	event := journal.Event{Kind: journal.KindServer, Host: string(name), Summary: "start MCP server " + string(name)}
	if err := p.Gateway.Journal().Append(event); err != nil {
		return err
	}
	var complaints isolate.Tail
	process, ending, err := p.Start(name, isolate.Streams{Stdin: in, Stdout: out, Stderr: &complaints})
	if err != nil {
		return err
	}
	copied := make(chan struct{})
	go func() {
		process.WaitForOutput()
		close(copied)
	}()
	var status int
	select {
	case status = <-process.Exited:
	case <-stop:
		process.Signal(syscall.SIGKILL)
		return nil
	}
	select {
	case <-copied:
	case <-stop:
	}
	select {
	case <-ending:
		return isolate.ErrEnded
	default:
		if status == 0 {
			return nil
		}
	}
	// Its words go to the journal only: they may show what the agent isn't meant to see.
	event.Summary, event.Reason = fmt.Sprintf("MCP server %s ended with status %d", name, status), complaints.String()
	return errors.Join(fmt.Errorf("it ended with status %d; `sandpit log %s --kind %s` has its last words", status,
		p.Sandbox, event.Kind), p.Gateway.Journal().Append(event))
}
