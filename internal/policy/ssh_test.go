package policy

import (
	"slices"
	"testing"
)

func TestTheSSHAgentIsAGrant(t *testing.T) {
	ceiling := Policy{SSHAgent: []SSHLogin{"git@a.test", "b.test:2222"}}
	for login, within := range map[SSHLogin]bool{
		"git@A.test:22": true, "me@b.test:2222": true, "a.test": false, "root@a.test": false, "b.test": false,
	} {
		if _, err := ceiling.Narrow(Policy{SSHAgent: []SSHLogin{login}}); (err == nil) != within {
			t.Errorf("%s: %v", login, err)
		}
	}
	if ceiling.CheckPortable("") == nil {
		t.Error("a server's caller may lend itself the operator's agent")
	}
	for _, login := range []SSHLogin{"", "@a.test", "git@", "*.a.test", "ssh://a.test", "git@a.test:acme/repo"} {
		if login.Validate() == nil {
			t.Errorf("%q is taken", login)
		}
	}
}

func TestTheSSHAgentIsLentOnlyWhereSSHPasses(t *testing.T) {
	p := Policy{
		SSHAgent: []SSHLogin{"open.test", "web.test", "denied.test", "asked.test"},
		Network: Network{
			{Host: "open.test:22"}, {Host: "web.test"}, {Host: "denied.test:22"}, {Host: "denied.test", Mode: Deny},
			{Host: "asked.test:22", Mode: Ask},
		},
	}
	if got := p.LentLogins(); !slices.Equal(got, []SSHLogin{"open.test"}) {
		t.Errorf("lent for %q", got)
	}
}
