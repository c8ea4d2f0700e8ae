package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/journal"
)

// inTransit signs a journal between machines. It has no key, as a machine's own never leaves it: it shows
// damage on the way, and only the way itself can keep a forger out.
func inTransit() journal.Signer { return journal.Signer{ID: "in transit"} }

// HeadForTravel returns the head to send with the journal's lines to another machine's ReceiveJournal.
func (s *Sandbox) HeadForTravel() ([]byte, error) {
	signer, err := s.signer()
	if err != nil {
		return nil, err
	}
	return signer.HandOver(s.Dir(), inTransit())
}

// ReceiveJournal checks another machine's journal, and stores it under this one's signature as a
// sandbox that has nothing else.
func (st Store) ReceiveJournal(name, project, from string, head []byte, lines io.Reader) (err error) {
	s, lock, err := st.reserve(Record{Name: name, Project: project, From: from, JournalOnly: true})
	if err != nil {
		return err
	}
	defer lock.Close()
	defer func() {
		if err != nil {
			err = errors.Join(err, st.removeDir(name))
		}
	}()
	err = atomicfile.Stream(s.path(journal.FileName), 0o600, func(file io.Writer) error {
		_, err := io.Copy(file, lines)
		return err
	})
	if err := errors.Join(err, os.WriteFile(s.path(journal.HeadName), head, 0o600)); err != nil {
		return err
	}
	if verdict, err := journal.Verify(s.Dir(), inTransit()); err != nil {
		return err
	} else if verdict.Status == journal.Altered {
		return fmt.Errorf("it was altered: %s", verdict.Reason)
	}
	signer, err := s.signer()
	if err == nil {
		head, err = inTransit().HandOver(s.Dir(), signer)
	}
	if err == nil {
		err = os.WriteFile(s.path(journal.HeadName), head, 0o600)
	}
	if err != nil {
		return err
	}
	return s.save()
}
