package rehearsal

import (
	"fmt"
	"path/filepath"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/mail"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

type mailbox struct {
	*mail.Mailbox
	path string
}

func mailPath(s *sandbox.Sandbox) string { return filepath.Join(s.StateDir(), "mail.messages") }

func (r *Rehearsal) openMailbox() (service, error) {
	path := mailPath(r.live.Sandbox)
	opened, err := mail.Open(path)
	if err != nil {
		return nil, fmt.Errorf("mail: %w", err)
	}
	opened.Approve = r.ApproveMail
	return mailbox{opened, path}, nil
}

// save has nothing to do, as each message is written when it comes.
func (mailbox) save() error { return nil }

func (m mailbox) close(bool) (SimulatorUse, error) {
	changes, err := mail.Changes(m.path)
	return SimulatorUse{Name: policy.MailService, Service: journal.KindMail, Calls: m.Captured(), Changes: changes}, err
}
