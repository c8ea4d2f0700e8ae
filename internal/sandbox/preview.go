package sandbox

import (
	"os"
	"strings"

	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/profile"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// Preview is what a new sandbox would see.
type Preview struct {
	// Shown are host paths beyond the project, and Hidden are paths from the project's top.
	Shown, Hidden []string
}

// userOf describes, for the profiles, whoever would make a sandbox of the record.
func (st Store) userOf(record Record, lookup func(string) (string, bool)) profile.User {
	user := profile.User{
		Project: record.Project, Lookup: lookup, Command: record.Command, Policy: record.Policy,
		Writable:  plan.Request{Project: record.Project, AgentPolicy: record.Policy}.MayBeWritten,
		HasSignIn: st.kept(record.Project).HasSignIn,
	}
	if record.Host.State == "" && record.Host.Home != "" { // a server's user is made up
		user.Home = record.Host.Home
		for _, variable := range os.Environ() {
			name, _, _ := strings.Cut(variable, "=")
			user.Names = append(user.Names, name)
		}
	}
	return user
}

// Routes says where the agents of a record that has no sandbox yet would send their keys.
func (st Store) Routes(record Record, lookup func(string) (string, bool)) ([]profile.Route, error) {
	return record.Agents.Routes(st.userOf(record, lookup))
}

// ResolvePolicy returns the policy that a record's sandbox would have, profiles included.
func (st Store) ResolvePolicy(record Record, options Options) (policy.Policy, error) {
	return record.Agents.Apply(st.userOf(record, options.Lookup))
}

// Preview plans a sandbox without starting it. It fails where a start would refuse the policy's files or commands.
func (st Store) Preview(record Record) (Preview, error) {
	s := &Sandbox{Record: record, store: st}
	p, err := plan.New(s.request(), isolate.Facts{BlocksSockets: true},
		func(string) (string, bool) { return "", false })
	if err == nil {
		err = p.AddHost()
	}
	if err == nil {
		_, err = p.Spec(0)
	}
	if err == nil {
		err = p.AddWorkspace(workspace.Layout{})
	}
	if err != nil {
		return Preview{}, err
	}
	hidden, err := workspace.Hidden(p.WorkspaceOptions(), s.workspaceEnv())
	return Preview{p.Shown, hidden}, err
}
