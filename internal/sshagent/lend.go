// Package sshagent lends the user's SSH agent to a sandbox, for logins at the hosts that the policy names and for
// nothing else. Start at Lend.
//
// OpenSSH tells an agent which server a connection is for: it passes on the server's signature of the session's id
// (session-bind@openssh.com). The proxy checks that against the user's known_hosts, and then lets through only a
// request to sign a login to that very session. No other server would take that signature.
package sshagent

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/net/netutil"

	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
)

const (
	socketVariable, socketName = "SSH_AUTH_SOCK", "ssh-agent"
	// knownHostsInside is a file that ssh reads by default, and that hosts seldom have.
	knownHostsInside = "/etc/ssh/ssh_known_hosts2"
	maxConnections   = 64
)

// ErrUnready is a host that lacks what a loan needs: a running agent, or a server's key.
var ErrUnready = errors.New("the policy's ssh_agent can't be lent")

// Lend adds the agent's socket and the servers' keys to a plan, and serves until the result is closed.
func Lend(p *plan.Plan, lookup func(string) (string, bool), events journal.Recorder) (io.Closer, error) {
	logins := p.Policy.LentLogins()
	for _, login := range p.Policy.SSHAgent {
		if _, host, port := login.Split(); !slices.Contains(logins, login) {
			p.Notes = append(p.Notes, fmt.Sprintf("your SSH agent isn't lent for %s, as no rule lets SSH through to %s",
				login, policy.JoinHostPort(host, port)))
		}
	}
	if len(logins) == 0 {
		return io.NopCloser(nil), nil
	}
	socket, _ := lookup(socketVariable)
	if info, err := os.Stat(socket); err != nil || info.Mode().Type() != os.ModeSocket {
		return nil, fmt.Errorf("%w: %s names no agent; start one, and add your key with ssh-add", ErrUnready,
			socketVariable)
	}
	known, err := readKnownHosts(knownHostsFiles(p), logins)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnready, err)
	}
	dir := filepath.Join(p.Dir, "sockets")
	listener, err := listenIn(dir)
	if err != nil {
		return nil, fmt.Errorf("lend the SSH agent: %w", err)
	}
	p.AddOwn(spec.Mount{Kind: spec.Bind, Target: spec.SocketsDir, Source: dir})
	p.AddFile(knownHostsInside, known.text)
	p.Env[socketVariable] = spec.SocketsDir + "/" + socketName
	for _, login := range logins {
		p.Notes = append(p.Notes,
			fmt.Sprintf("the policy lends your SSH agent: the agent can log in as you at %s", login))
	}
	lent := &proxy{known: known, events: events, dial: func() (net.Conn, error) { return net.Dial("unix", socket) }}
	go lent.serve(netutil.LimitListener(listener, maxConnections))
	return listener, nil
}

// knownHostsFiles leaves out one that an agent could have added a key of its own to.
func knownHostsFiles(p *plan.Plan) []string {
	own := filepath.Join(cmp.Or(p.Host.Operator, p.Host.Home), ".ssh/known_hosts")
	files := []string{own, own + "2", "/etc/ssh/ssh_known_hosts", knownHostsInside}
	return slices.DeleteFunc(files, func(file string) bool {
		info, err := os.Stat(file)
		return err != nil || !info.Mode().IsRegular() || p.MayBeWritten(file)
	})
}

// listenIn goes by a descriptor, since a socket's path may have only 107 bytes. The folder lies in one that only
// the user can enter.
func listenIn(dir string) (net.Listener, error) {
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
		return nil, err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	listener, err := net.ListenUnix("unix",
		&net.UnixAddr{Name: fmt.Sprint("/proc/self/fd/", folder.Fd(), "/", socketName)})
	if err == nil {
		listener.SetUnlinkOnClose(false) // that path won't lead there any more
	}
	return listener, err
}
