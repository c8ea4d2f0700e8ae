package sandbox

import (
	"github.com/sandpit-project/sandpit/internal/jail"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// Preview is what a new sandbox would see.
type Preview struct {
	// Shown are host paths beyond the project, and Hidden are paths from the project's top.
	Shown, Hidden []string
}

// ResolvePolicy returns the policy that a record's sandbox would have, profiles included.
func (st Store) ResolvePolicy(record Record, options Options) (policy.Policy, error) {
	record, err := st.withProfiles(record, options.Lookup)
	return record.Policy, err
}

// Preview plans a sandbox without starting it. It fails where a start would refuse the policy's files or commands.
func (st Store) Preview(record Record) (Preview, error) {
	record.SharedCache = false
	s, view := &Sandbox{Record: record, store: st}, jail.NewView()
	if err := s.checkApart(); err != nil {
		return Preview{}, err
	}
	view.AddSystem(s.Host.account())
	around, err := s.buildView(view)
	if err != nil {
		return Preview{}, err
	}
	if _, err = s.executables(); err == nil {
		err = (&Live{Sandbox: s}).coverSecretFiles(around)
	}
	if err != nil {
		return Preview{}, err
	}
	hidden, err := workspace.Hidden(s.workspaceOptions(), s.workspaceEnv())
	return Preview{view.Shown(), hidden}, err
}
