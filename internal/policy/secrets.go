package policy

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// Secrets are the values that stay outside, by the variable that holds each one's placeholder inside.
type Secrets map[EnvName]Secret

// Secret is where a value comes from and where it may go. With no File or Command, it comes from the
// host's variable of the same name.
type Secret struct {
	// Hosts are HOST[:PORT] patterns. They grant nothing: a network rule must permit the host too.
	Hosts   []string `json:"hosts"`
	File    Path     `json:"file,omitempty"`
	Command Command  `json:"command,omitempty"`
	// Headers carry the secret, beyond the usual credential headers.
	Headers []string `json:"headers,omitempty"`
	// Optional lets a run start without the value.
	Optional bool `json:"optional,omitempty"`
}

// Validate implements config.Validator.
func (s *Secret) Validate() error {
	if len(s.Hosts) == 0 {
		return errors.New("say where this secret may go, as in `hosts: [api.example.com]`")
	}
	if s.File != "" && len(s.Command) > 0 {
		return errors.New("keep only one of file and command")
	}
	for _, host := range s.Hosts {
		if p, err := parsePattern(host); err != nil {
			return fmt.Errorf("host %q: %w", host, err)
		} else if p.wildcard && p.host == "" {
			return errors.New(`"*" would hand the secret to anyone; name its hosts`)
		}
	}
	return nil
}

// GoesTo reports whether a parsed host and port are the secret's own. A pattern with no port covers every port.
func (s Secret) GoesTo(host string, port uint16) bool {
	for _, text := range s.Hosts {
		if p, err := parsePattern(text); err == nil && p.covers(host) && (p.port == 0 || p.port == port) {
			return true
		}
	}
	return false
}

func (s Secrets) anchor(anchor func(Path) Path) {
	for name, secret := range s {
		secret.File = anchor(secret.File)
		s[name] = secret
	}
}

// Command is a program and its arguments. No shell reads it.
type Command []string

// Validate implements config.Validator.
func (c Command) Validate() error {
	if len(c) == 1 && strings.Contains(c[0], " ") && !strings.HasPrefix(c[0], "/") {
		return fmt.Errorf("no shell reads this; write it as a list: [%s]", strings.Join(strings.Fields(c[0]), ", "))
	}
	return nil
}

// Approval is how long things wait for a person. Zero means the default.
type Approval struct {
	// Hold is how long a request is kept open before the agent is told to retry.
	Hold Duration `json:"hold,omitempty"`
	// Timeout is how long a question, and then an unused approval, lasts.
	Timeout Duration `json:"timeout,omitempty"`
	Webhook Webhook  `json:"webhook,omitempty"`
}

// Webhook is a URL that is told what waits.
type Webhook string

// Validate implements config.Validator.
func (w Webhook) Validate() error {
	if u, err := url.Parse(string(w)); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return errors.New("want a URL that starts with https:// or http://")
	}
	return nil
}

// ForJournal returns the policy with only the host of its webhook, as the rest of such a URL is often a credential.
func (p Policy) ForJournal() Policy {
	if u, err := url.Parse(string(p.Approval.Webhook)); err == nil && u.Host != "" {
		p.Approval.Webhook = Webhook(u.Scheme + "://" + u.Host)
	}
	return p
}
