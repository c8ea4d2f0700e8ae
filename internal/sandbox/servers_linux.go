package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/jail"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// KindServer is the start or the end of a stdio MCP server's process. Host is its name.
const KindServer journal.Kind = "mcp-server"

// serversDir holds, in a sandbox's folder, the sandboxes of its MCP servers.
const serversDir = "servers"

// servers are the sandboxes of the stdio MCP servers. Each starts at its first use and ends with the agent's.
type servers struct {
	lookup func(string) (string, bool)

	mu      sync.Mutex
	running map[policy.ServerName]*Live
	closed  bool
}

func (l *Live) serverSandbox(name policy.ServerName) (*Live, error) {
	// The agent must not move a folder between the check of a server's grants and their mounting.
	if len(l.WriteThrough) > 0 {
		resume, err := l.Pause()
		if err != nil {
			return nil, err
		}
		defer resume()
	}
	s := &l.door.servers
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errHungUp
	} else if live := s.running[name]; live != nil {
		return live, nil
	}
	// A killed supervisor leaves one behind.
	if err := workspace.RemoveAll(l.path(serversDir, string(name))); err != nil {
		return nil, err
	}
	server := l.Policy.MCP[name]
	record := Record{Name: string(name), Project: l.Project, Command: server.Command, Host: l.Host, Temporary: true, Policy: l.serverPolicy(server)}
	store := Store{State: l.store.State, parent: l.Sandbox}
	live, err := store.Create(record, Options{Lookup: s.lookup, DoorOptions: DoorOptions{parent: l}})
	if err != nil {
		return nil, err
	}
	if s.running == nil {
		s.running = map[policy.ServerName]*Live{}
	}
	s.running[name] = live
	return live, nil
}

// serverPolicy shows a server the host's project, so the agent's staged edits can't change its code. What is
// hidden from the agent is hidden from it too, or the agent could ask it.
func (l *Live) serverPolicy(server policy.Server) policy.Policy {
	agent := l.Policy
	inherited := policy.Policy{
		Version: 1, Workspace: policy.ReadOnly, ProxyResolves: agent.ProxyResolves, Approval: agent.Approval, Models: agent.Models, Limits: agent.Limits,
		Files: policy.Files{Hide: slices.Clone(agent.Files.Hide), Replace: agent.Files.Replace},
	}
	for _, glob := range l.secretGlobs() {
		inherited.Files.Hide = append(inherited.Files.Hide, policy.Glob(glob))
	}
	inherited.Limits.Time = 0
	return inherited.Merge(policy.Policy{Files: server.Files, Env: server.Env, Secrets: server.Secrets, Network: server.Network})
}

// writtenByAny are the host folders that the agent or any of its servers can change, and so put links in.
func (s *Sandbox) writtenByAny() []string {
	top := cmp.Or(s.store.parent, s)
	dirs, grants := []string{s.Project}, slices.Clone(top.Policy.Files.Write)
	for _, server := range top.Policy.MCP {
		grants = append(grants, server.Files.Write...)
	}
	for _, grant := range grants {
		if dir, err := jail.Resolve(string(grant)); err == nil { // one that is missing stops its sandbox's start
			dirs = append(dirs, dir.Real)
		}
	}
	return dirs
}

// serverNotes announce what the servers may do for real. They start too late to say it themselves.
func (l *Live) serverNotes() (notes []string) {
	for _, name := range slices.Sorted(maps.Keys(l.Policy.MCP)) {
		for _, path := range l.Policy.MCP[name].Files.Write {
			notes = append(notes, fmt.Sprintf("the policy lets MCP server %s write straight to %s", name, path))
		}
	}
	return notes
}

// runServer runs a process of the server for one client, until its output ends or stop is closed.
func (l *Live) runServer(name policy.ServerName, in io.Reader, out io.Writer, stop <-chan struct{}) error {
	live, err := l.serverSandbox(name)
	if err != nil {
		return fmt.Errorf("start its sandbox: %w", err)
	}
	event := journal.Event{Kind: KindServer, Host: string(name), Summary: "start MCP server " + string(name)}
	if err := l.gateway.Journal().Append(event); err != nil {
		return err
	}
	l.noteLive("MCP server " + string(name))
	var complaints lastWords
	process, err := live.ExecWith(Command{Args: live.Command}, Streams{Stdin: in, Stdout: out, Stderr: &complaints})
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
		process.Signal(unix.SIGKILL)
		return nil
	}
	select {
	case <-copied:
	case <-stop:
	}
	select {
	case <-live.Ending():
		return errHungUp
	default:
		if status == 0 {
			return nil
		}
	}
	// Its words go to the journal only: they may show what the agent isn't meant to see.
	event.Summary, event.Reason = fmt.Sprintf("MCP server %s ended with status %d", name, status), complaints.String()
	return errors.Join(fmt.Errorf("it ended with status %d; `sandpit log %s --kind %s` has its last words", status, l.Name, KindServer), l.gateway.Journal().Append(event))
}

// lastWords keeps the end of what is written to it.
type lastWords struct {
	mu   sync.Mutex
	text []byte
}

func (w *lastWords) Write(p []byte) (int, error) {
	const kept = 2048
	w.mu.Lock()
	defer w.mu.Unlock()
	w.text = append(w.text, p...)
	w.text = w.text[max(0, len(w.text)-kept):]
	return len(p), nil
}

func (w *lastWords) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.TrimSpace(string(w.text))
}

// gateways are the agent's and its servers'.
func (l *Live) gateways() []*gateway.Gateway {
	s, all := &l.door.servers, []*gateway.Gateway{l.gateway}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, live := range s.running {
		all = append(all, live.gateway)
	}
	return all
}

// closeServers returns what was denied to them.
func (l *Live) closeServers() (denials []gateway.Denial, err error) {
	s := &l.door.servers
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.running)) {
		s.running[name].end(0)
		outcome, failure := s.running[name].Close()
		for _, denial := range outcome.Denials {
			denial.Flag, denial.Reason = "", fmt.Sprintf("for MCP server %s, %s (mcp.%[1]s.network)", name, denial.Reason)
			denials = append(denials, denial)
		}
		for _, hit := range outcome.LimitsHit {
			l.noteLimit(hit.Name, fmt.Sprintf("MCP server %s: %s", name, hit.Text))
		}
		err = errors.Join(err, failure)
	}
	if len(s.running) > 0 {
		_ = os.Remove(l.path(serversDir)) // one that failed to go is removed at its next start
	}
	return denials, err
}
