package network_test

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// sshServer serves ~/remote.git to the key ~/keys/client, and adds its own key to known_hosts. It returns its address.
// Root's sshd wants a folder under /run, so it runs in a sandbox too, one for each connection.
func sshServer(d *harness.Machine, name string) string {
	const sshd = "/usr/sbin/sshd"
	if _, err := os.Stat(sshd); err != nil {
		testenv.Missing(d.T, "needs sshd: install openssh-server")
	}
	d.Outside(fmt.Sprintf(`ssh-keygen -qt ed25519 -N '' -f ~/%[1]s; echo "%[1]s $(cat ~/%[1]s.pub)" >>~/.ssh/known_hosts`, name)).OK()
	settings := d.Write("~/"+name+".conf", fmt.Sprintf("HostKey %s\nAuthorizedKeysFile %s\nStrictModes no\nUsePAM no\n",
		d.Path("~/"+name), d.Path("~/keys/client.pub")))
	policy := d.Write("~/"+name+".yaml",
		fmt.Sprintf("version: 1\nfiles: {read: [~/%[1]s, ~/%[1]s.conf, ~/keys], write: [~/remote.git]}\n", name))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	d.Must(err)
	ended := make(chan struct{})
	d.T.Cleanup(func() { listener.Close(); <-ended })
	go func() {
		defer close(ended)
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			socket, _ := conn.(*net.TCPConn).File()
			server := d.Command(harness.Binary, "run", "-q", "--rm", "--policy", policy, "--", sshd, "-i", "-f", settings)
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
	d := harness.NewMachine(t)
	d.GitInit()
	d.Outside("mkdir ~/.ssh ~/keys; git init -q --bare ~/remote.git; ssh-keygen -qt ed25519 -N '' -f ~/keys/client").OK()
	d.Env = append(d.Env, "SSH_AUTH_SOCK="+d.Path("~/agent"))
	d.Policy("ssh_agent: [named.test]", fmt.Sprintf("network: [{host: 'named.test:22', upstream: '%s'}, {host: 'other.test:22', upstream: '%s'}]",
		sshServer(d, "named.test"), sshServer(d, "other.test")))
	d.Inside("true").Exits(125).Says("SSH_AUTH_SOCK names no agent")

	agent := d.Command("ssh-agent", "-D", "-a", d.Path("~/agent"))
	d.Must(agent.Start())
	defer func() { _ = agent.Process.Kill(); _ = agent.Wait() }()
	d.Eventually("the agent listens", func() bool { return d.Exists("~/agent") })
	d.Outside("ssh-add -q ~/keys/client; rm ~/keys/client; cp ~/keys/client.pub .").OK()

	d.Inside(`git push -q named.test:$HOME/remote.git HEAD:refs/heads/pushed
		GIT_SSH_COMMAND="ssh -o StrictHostKeyChecking=no -o BatchMode=yes" git push other.test:$HOME/remote.git HEAD:refs/heads/other || echo refused
		ssh-add -T client.pub || echo refused
		ssh-add -D || echo refused`, "--name", "box").OK().Prints("refused", "refused", "refused").
		Says("log in as you at named.test", "is of no host under ssh_agent")
	d.Outside("git -C ~/remote.git branch --format='%(refname:short)'; ssh-add -T client.pub").OK().Prints("pushed")
	var decisions []string
	for _, event := range d.Events("box", "--kind", string(journal.KindSSHAgent)) {
		decisions = append(decisions, string(event.Decision)+" "+event.Rule)
	}
	if got := strings.Join(decisions, ","); !strings.HasPrefix(got, "allow named.test,deny ,deny ,deny ") || strings.Count(got, "allow") > 1 {
		t.Errorf("the journal has %q", got)
	}
}
