package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// SSHLogin is [USER@]HOST[:PORT], at which the user's SSH agent may log in for the sandbox.
type SSHLogin string

// Validate implements config.Validator.
func (l SSHLogin) Validate() error {
	user, host, named := strings.Cut(string(l), "@")
	if !named {
		host = user
	}
	p, err := parsePattern(host)
	if err == nil && (p.wildcard || user == "") {
		err = errors.New("name one host, with no wildcard")
	}
	if err != nil {
		return fmt.Errorf("%q is not [USER@]HOST[:PORT], as in git@github.com: %w", string(l), err)
	}
	return nil
}

// Split returns its parts. With no user, it is for any.
func (l SSHLogin) Split() (user, host string, port uint16) {
	user, host, named := strings.Cut(string(l), "@")
	if !named {
		user, host = "", user
	}
	p, _ := parsePattern(host)
	return user, p.host, cmp.Or(p.port, 22)
}

// covers reports whether a login grants all that another does.
func (l SSHLogin) covers(other SSHLogin) bool {
	user, host, port := l.Split()
	otherUser, otherHost, otherPort := other.Split()
	return host == otherHost && port == otherPort && (user == "" || user == otherUser)
}

// LentLogins are those under ssh_agent whose real host the rules let SSH reach. A signature for any other could be
// used only by someone outside.
func (p Policy) LentLogins() []SSHLogin {
	return slices.DeleteFunc(slices.Clone(p.SSHAgent), func(login SSHLogin) bool {
		_, host, port := login.Split()
		route := p.Network.Route(host, port)
		return route.Refusal != "" || route.Inspected()
	})
}

func narrowLogins(ceiling, request []SSHLogin) ([]SSHLogin, error) {
	if request == nil {
		return slices.Clone(ceiling), nil
	}
	for _, asked := range request {
		if !slices.ContainsFunc(ceiling, func(given SSHLogin) bool { return given.covers(asked) }) {
			return nil, beyond("the SSH agent for " + string(asked))
		}
	}
	return slices.Clone(request), nil
}
