package sshagent

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func private(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
}

func keyOf(seed byte) ssh.Signer { return must(ssh.NewSignerFromKey(private(seed))) }

const usersKey, namedKey, otherKey, authorityKey, revokedKey = 1, 2, 3, 4, 5

type recorder struct {
	events []journal.Event
	err    error
}

func (r *recorder) Append(event journal.Event) error {
	r.events = append(r.events, event)
	return r.err
}
func (r *recorder) Sync() error { return nil }

func newProxy(t testing.TB) (*proxy, *recorder) {
	line := func(host string, seed byte) string {
		return host + " " + string(ssh.MarshalAuthorizedKey(keyOf(seed).PublicKey()))
	}
	file := filepath.Join(t.TempDir(), "known_hosts")
	text := line(knownhosts.HashHostname("named.test"), namedKey) + line("other.test", otherKey) + "not a line\r\n" +
		line("@cert-authority *.corp.test", authorityKey) + line("named.test", revokedKey) + line("@revoked *", revokedKey)
	keys, events := agent.NewKeyring(), &recorder{}
	if err := errors.Join(os.WriteFile(file, []byte(text), 0o600), keys.Add(agent.AddedKey{PrivateKey: private(usersKey)})); err != nil {
		t.Fatal(err)
	}
	known := must(readKnownHosts([]string{file}, []policy.SSHLogin{"git@named.test", "git.corp.test"}))
	if strings.Contains(known.text, "other.test") || !strings.Contains(known.text, "@cert-authority git.corp.test ") {
		t.Errorf("the sandbox knows:\n%s", known.text)
	}
	return &proxy{known: known, events: events, dial: func() (net.Conn, error) {
		near, far := net.Pipe()
		go func() { _ = agent.ServeAgent(keys, far) }()
		return near, nil
	}}, events
}

func bindTo(shown ssh.PublicKey, signer byte, id string, forwards bool) []byte {
	return append([]byte{extension}, ssh.Marshal(struct {
		Name                   string
		HostKey, ID, Signature []byte
		Forwards               bool
	}{bindName, shown.Marshal(), []byte(id), ssh.Marshal(must(keyOf(signer).Sign(rand.Reader, []byte(id)))), forwards})...)
}

func signing(data []byte) []byte {
	return append([]byte{signRequest}, ssh.Marshal(struct {
		Key, Data []byte
		Flags     uint32
	}{keyOf(usersKey).PublicKey().Marshal(), data, 0})...)
}

func login(id, user string, at ssh.PublicKey) []byte {
	method, rest := "publickey", []byte(nil)
	if at != nil {
		method, rest = boundLogin, ssh.Marshal(struct{ Key []byte }{at.Marshal()})
	}
	return signing(append(ssh.Marshal(struct {
		ID                    string
		Message               uint8
		User, Service, Method string
		Signed                bool
		Algorithm             string
		Key                   []byte
	}{id, loginRequest, user, "ssh-connection", method, true, ssh.KeyAlgoED25519, keyOf(usersKey).PublicKey().Marshal()}), rest...))
}

func certified(t *testing.T, host string) ssh.PublicKey {
	cert := &ssh.Certificate{
		Key: keyOf(otherKey).PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{host}, ValidBefore: ssh.CertTimeInfinity,
	}
	if err := cert.SignCert(rand.Reader, keyOf(authorityKey)); err != nil {
		t.Fatal(err)
	}
	return cert
}

func TestOnlyALoginAtANamedHostIsSigned(t *testing.T) {
	named, other := keyOf(namedKey).PublicKey(), keyOf(otherKey).PublicKey()
	bound, plain := bindTo(named, namedKey, "id", false), login("id", "git", nil)
	for name, c := range map[string]struct {
		requests [][]byte
		signs    bool
	}{
		"a login":               {[][]byte{bound, plain}, true},
		"a host-bound login":    {[][]byte{bound, login("id", "git", named)}, true},
		"a certified host":      {[][]byte{bindTo(certified(t, "git.corp.test"), otherKey, "id", false), plain}, true},
		"its neighbour":         {requests: [][]byte{bindTo(certified(t, "db.corp.test"), otherKey, "id", false), plain}},
		"no session":            {requests: [][]byte{plain}},
		"another known host":    {requests: [][]byte{bindTo(other, otherKey, "id", false), plain}},
		"a revoked key":         {requests: [][]byte{bindTo(keyOf(revokedKey).PublicKey(), revokedKey, "id", false), plain}},
		"a forged session":      {requests: [][]byte{bindTo(named, otherKey, "id", false), plain}},
		"forwarding":            {requests: [][]byte{bindTo(named, namedKey, "id", true), plain}},
		"another session":       {requests: [][]byte{bound, login("id2", "git", nil)}},
		"a second session":      {requests: [][]byte{bound, bindTo(other, otherKey, "id2", false), login("id2", "git", nil)}},
		"another host's login":  {requests: [][]byte{bound, login("id", "git", other)}},
		"another user":          {requests: [][]byte{bound, login("id", "root", nil)}},
		"a commit":              {requests: [][]byte{bound, signing([]byte("SSHSIG\x00\x00\x00\x03git"))}},
		"removing all its keys": {requests: [][]byte{bound, {19}}},
	} {
		p, journaled := newProxy(t)
		inside, outside := net.Pipe()
		go p.serveClient(outside)
		var reply []byte
		for _, request := range c.requests {
			_ = writeMessage(inside, request)
			reply = must(readMessage(inside))
		}
		inside.Close()
		last := journaled.events[len(journaled.events)-1]
		if (reply[0] != failure) != c.signs || (last.Decision == journal.Allow) != c.signs {
			t.Errorf("%s: the reply is %d, and the journal has %+v", name, reply[0], last)
		}
	}
}

func TestNothingIsSignedUnjournaled(t *testing.T) {
	p, journaled := newProxy(t)
	c := client{proxy: p}
	must(c.answer(bindTo(keyOf(namedKey).PublicKey(), namedKey, "id", false)))
	defer c.agent.Close()
	journaled.err = errors.New("full")
	if reply, err := c.answer(login("id", "git", nil)); err == nil {
		t.Errorf("got %x", reply)
	}
}

func FuzzRequests(f *testing.F) {
	p, _ := newProxy(f)
	good := bindTo(keyOf(namedKey).PublicKey(), namedKey, "session", false)
	bound := must(p.known.bind(good))
	f.Add(good)
	f.Add(login("session", "git", nil))
	f.Fuzz(func(t *testing.T, request []byte) {
		if s, err := p.known.bind(request); err == nil && !bytes.Equal(s.id, bound.id) {
			t.Errorf("bound to %q", s.id)
		}
		if used, err := bound.admit(request); err == nil && (used.user != "git" || !bytes.Contains(request, bound.id)) {
			t.Errorf("admitted %+v", used)
		}
	})
}
