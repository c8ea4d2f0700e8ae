package sandbox

import (
	"errors"

	"github.com/sandpit-project/sandpit/internal/sshagent"
)

// lendSSHAgent fails only a first start for want of an agent: a resumed sandbox may be for something else.
func (l *Live) lendSSHAgent() error {
	loan, err := sshagent.Lend(l.Plan, l.options.Lookup, l.gateway.Journal())
	if errors.Is(err, sshagent.ErrUnready) && l.resumed {
		l.Plan.Notes = append(l.Plan.Notes, err.Error())
		return nil
	} else if err == nil {
		l.onRelease(loan.Close)
	}
	return err
}
