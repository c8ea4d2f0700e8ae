package sshagent

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sandpit-project/sandpit/internal/policy"
)

// knownHosts says which of the lent logins a server's key belongs to.
type knownHosts struct {
	logins []policy.SSHLogin
	check  ssh.HostKeyCallback
	// text is a known_hosts file of those servers alone.
	text string
}

func addressOf(login policy.SSHLogin) string {
	_, host, port := login.Split()
	return policy.JoinHostPort(host, port)
}

func readKnownHosts(files []string, logins []policy.SSHLogin) (*knownHosts, error) {
	check, err := knownhosts.New(files...)
	if err != nil {
		return nil, err
	}
	known := &knownHosts{logins: logins, check: check}
	// The library lists a host's keys only when it refuses another.
	other, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public())
	if err != nil {
		return nil, err
	}
	for _, login := range logins {
		refusal, ok := errors.AsType[*knownhosts.KeyError](check(addressOf(login), &net.TCPAddr{}, other))
		if _, host, port := login.Split(); !ok || len(refusal.Want) == 0 {
			return nil, fmt.Errorf("~/.ssh/known_hosts has no key of %s; first connect from outside: ssh -p %d %[1]s",
				host, port)
		}
		for _, key := range refusal.Want {
			known.text += markerOf(key) + knownhosts.Line([]string{addressOf(login)}, key.Key) + "\n"
		}
	}
	return known, nil
}

func markerOf(key knownhosts.KnownKey) string {
	const authority = "@cert-authority"
	text, _ := os.ReadFile(key.Filename) // it has just been read
	if lines := strings.Split(string(text), "\n"); key.Line <= len(lines) &&
		strings.HasPrefix(strings.TrimSpace(lines[key.Line-1]), authority) {
		return authority + " "
	}
	return ""
}

func (k *knownHosts) loginsOf(key ssh.PublicKey) (logins []policy.SSHLogin) {
	for _, login := range k.logins {
		if k.check(addressOf(login), &net.TCPAddr{}, key) == nil {
			logins = append(logins, login)
		}
	}
	return logins
}
