package e2e

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// sshServer serves ~/remote.git to the key ~/keys/client, and adds its own key to known_hosts. It returns its address.
// Root's sshd wants a folder under /run, so it runs in a sandbox too, one for each connection.
func (d *desk) sshServer(name string) string {
	const sshd = "/usr/sbin/sshd"
	if _, err := os.Stat(sshd); err != nil {
		testenv.Missing(d.t, "needs sshd: install openssh-server")
	}
	d.outside(fmt.Sprintf(`ssh-keygen -qt ed25519 -N '' -f ~/%[1]s; echo "%[1]s $(cat ~/%[1]s.pub)" >>~/.ssh/known_hosts`, name)).ok()
	settings := d.write("~/"+name+".conf", fmt.Sprintf("HostKey %s\nAuthorizedKeysFile %s\nStrictModes no\nUsePAM no\n",
		d.path("~/"+name), d.path("~/keys/client.pub")))
	policy := d.write("~/"+name+".yaml",
		fmt.Sprintf("version: 1\nfiles: {read: [~/%[1]s, ~/%[1]s.conf, ~/keys], write: [~/remote.git]}\n", name))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	d.must(err)
	ended := make(chan struct{})
	d.t.Cleanup(func() { listener.Close(); <-ended })
	go func() {
		defer close(ended)
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			socket, _ := conn.(*net.TCPConn).File()
			server := d.command(binary, "run", "-q", "--rm", "--policy", policy, "--", sshd, "-i", "-f", settings)
			server.Stdin, server.Stdout = socket, socket
			_ = server.Run() // the client reports
			socket.Close()
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestTheLentSSHAgentLogsInOnlyAtNamedHosts(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "ssh-agent", "openssh-client")
	d := newDesk(t)
	d.gitInit()
	d.outside("mkdir ~/.ssh ~/keys; git init -q --bare ~/remote.git; ssh-keygen -qt ed25519 -N '' -f ~/keys/client").ok()
	d.env = append(d.env, "SSH_AUTH_SOCK="+d.path("~/agent"))
	d.policy("ssh_agent: [named.test]", fmt.Sprintf("network: [{host: 'named.test:22', upstream: '%s'}, {host: 'other.test:22', upstream: '%s'}]",
		d.sshServer("named.test"), d.sshServer("other.test")))
	d.inside("true").exits(125).says("SSH_AUTH_SOCK names no agent")

	agent := d.command("ssh-agent", "-D", "-a", d.path("~/agent"))
	d.must(agent.Start())
	defer func() { _ = agent.Process.Kill(); _ = agent.Wait() }()
	d.eventually("the agent listens", func() bool { return d.exists("~/agent") })
	d.outside("ssh-add -q ~/keys/client; rm ~/keys/client; cp ~/keys/client.pub .").ok()

	d.inside(`git push -q named.test:$HOME/remote.git HEAD:refs/heads/pushed
		GIT_SSH_COMMAND="ssh -o StrictHostKeyChecking=no -o BatchMode=yes" git push other.test:$HOME/remote.git HEAD:refs/heads/other || echo refused
		ssh-add -T client.pub || echo refused
		ssh-add -D || echo refused`, "--name", "box").ok().prints("refused", "refused", "refused").
		says("log in as you at named.test", "is of no host under ssh_agent")
	d.outside("git -C ~/remote.git branch --format='%(refname:short)'; ssh-add -T client.pub").ok().prints("pushed")
	var decisions []string
	for _, event := range d.events("box", "--kind", string(journal.KindSSHAgent)) {
		decisions = append(decisions, string(event.Decision)+" "+event.Rule)
	}
	if got := strings.Join(decisions, ","); !strings.HasPrefix(got, "allow named.test,deny ,deny ,deny ") || strings.Count(got, "allow") > 1 {
		t.Errorf("the journal has %q", got)
	}
}
