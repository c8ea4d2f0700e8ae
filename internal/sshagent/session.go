package sshagent

import (
	"bytes"
	"errors"
	"fmt"

	"golang.org/x/crypto/ssh"

	"github.com/sandpit-project/sandpit/internal/policy"
)

// The messages of an agent, and of a login, that matter here.
const (
	failure, success     = 5, 6
	listKeys, keyList    = 11, 12
	signRequest          = 13
	extension            = 27
	loginRequest         = 50
	bindName, boundLogin = "session-bind@openssh.com", "publickey-hostbound-v00@openssh.com"
	maxSessionID         = 128
)

// session is a connection to one of the named servers, as that server has vouched for it.
type session struct {
	id, hostKey []byte
	// logins are those whose host has that key.
	logins []policy.SSHLogin
}

func isBind(request []byte) bool {
	return bytes.HasPrefix(request, append([]byte{extension, 0, 0, 0, byte(len(bindName))}, bindName...))
}

// bind reads the request in which ssh names its server.
func (k *knownHosts) bind(request []byte) (*session, error) {
	var claim struct {
		Name                   string `sshtype:"27"`
		HostKey, ID, Signature []byte
		Forwards               bool
	}
	var signature ssh.Signature
	if ssh.Unmarshal(request, &claim) != nil || ssh.Unmarshal(claim.Signature, &signature) != nil ||
		len(claim.ID) > maxSessionID {
		return nil, errors.New("the request can't be read")
	}
	key, err := ssh.ParsePublicKey(claim.HostKey)
	if err != nil {
		return nil, errors.New("the server's key can't be read")
	}
	switch logins := k.loginsOf(key); {
	case logins == nil:
		return nil, fmt.Errorf("the server's key %s is of no host under ssh_agent", ssh.FingerprintSHA256(key))
	case key.Verify(claim.ID, &signature) != nil:
		return nil, errors.New("the server hasn't signed this session")
	case claim.Forwards:
		return nil, errors.New("the agent is never forwarded")
	default:
		return &session{id: claim.ID, hostKey: claim.HostKey, logins: logins}, nil
	}
}

// use is a login that a signature would allow.
type use struct {
	policy.SSHLogin
	user, fingerprint string
}

// admit reads a request for a signature. It passes only a login to this session, as a user that the policy names.
func (s *session) admit(request []byte) (use, error) {
	var asked struct {
		Key   []byte `sshtype:"13"`
		Data  []byte
		Flags uint32
	}
	var login struct {
		ID                    []byte
		Message               uint8
		User, Service, Method string
		Signed                bool
		Algorithm             string
		Key                   []byte
		Rest                  []byte `ssh:"rest"`
	}
	if ssh.Unmarshal(request, &asked) != nil || ssh.Unmarshal(asked.Data, &login) != nil ||
		login.Message != loginRequest || login.Service != "ssh-connection" || !login.Signed ||
		!bytes.Equal(login.Key, asked.Key) {
		return use{}, errors.New("it signs only logins")
	}
	plain := login.Method == "publickey" && len(login.Rest) == 0
	bound := login.Method == boundLogin && bytes.Equal(login.Rest, ssh.Marshal(struct{ Key []byte }{s.hostKey}))
	key, err := ssh.ParsePublicKey(asked.Key)
	if err != nil || !bytes.Equal(login.ID, s.id) || !plain && !bound {
		return use{}, errors.New("the login is not to the server that was named")
	}
	for _, lent := range s.logins {
		if user, _, _ := lent.Split(); user == "" || user == login.User {
			return use{lent, login.User, ssh.FingerprintSHA256(key)}, nil
		}
	}
	return use{}, fmt.Errorf("ssh_agent has %s, and not the user %.64q", s.logins[0], login.User)
}
