package review

import (
	"errors"
	"fmt"
	"maps"
	"path"

	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
	"github.com/sandpit-project/sandpit/internal/workspace/transaction"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// signing is a repository whose commits wait for the user's signer.
type signing struct {
	*repo.Signing
	group int
	// unsigned are its writes without that.
	unsigned []transaction.Write
}

// Sign runs the user's signer, and makes the plan write the signed commits, which it returns.
// It comes once the user has agreed, since a signer may ask for a passphrase or a touch.
func (p *Plan) Sign() (repo.Signed, error) {
	if p.writeSet == nil || len(p.writeSet.signings) == 0 {
		return nil, nil
	}
	w, made := p.writeSet, repo.Signed{}
	for _, s := range w.signings {
		if err := s.Sign(); err != nil {
			return nil, fmt.Errorf("nothing was applied, because the commits can't be signed: %w; "+
				"see that `git commit` signs, or apply them with --no-sign", err)
		}
		maps.Copy(made, s.Made)
		for root, tip := range p.Tips {
			p.Tips[root] = s.Renamed(tip)
		}
		w.replaceUnsigned(s)
	}
	w.signings = nil
	w.addFolders()
	p.Writes = w.sorted()
	return made, w.failed
}

// replaceUnsigned changes only objects, logs and the new values of refs. What each write expects to find on the host
// stays as it was planned, since the user may have committed meanwhile.
func (w *writeSet) replaceUnsigned(s signing) {
	follows := func(write transaction.Write) bool {
		return write.Role == transaction.Object || write.Role == transaction.Note
	}
	refs := map[tree.Key]bool{}
	for _, write := range s.unsigned {
		root, name := write.Key.Split()
		if refs[write.Key] = write.Role == transaction.Ref; follows(write) {
			delete(w.files, write.Key)
		}
		if dir := path.Dir(name); write.Role == transaction.Object && len(path.Base(dir)) == 2 {
			delete(w.files, tree.KeyOf(root, dir))
		}
	}
	for i, write := range w.refs {
		if refs[write.Key] && write.New.Kind != tree.Absent {
			w.refs[i].New = transaction.RefNode(string(s.Renamed(gitfmt.ID(write.New.Digest))))
		}
	}
	writes, err := s.Writes()
	for _, write := range writes {
		if write.Role == transaction.Note {
			write.Group = s.group
		}
		if follows(write) {
			w.files[write.Key] = &write
		}
	}
	w.failed = errors.Join(w.failed, err)
}
