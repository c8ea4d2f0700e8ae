package agents

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/agents/upload"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// Upload stores a run that was made elsewhere, in the caller's name. The same bytes again change
// nothing, and are not new.
func (a *Agents) Upload(by team.Caller, body io.Reader) (_ Run, isNew bool, err error) {
	t, terms, err := a.termsOf(by, team.Developer)
	if err != nil {
		return Run{}, false, err
	}
	defer a.lock(uploading, by.Team)()
	room, err := terms.DiskLeft()
	if err != nil {
		return Run{}, false, err
	}
	body = http.MaxBytesReader(nil, io.NopCloser(body), min(room, 2*upload.MaxSize))
	scratch, err := newScratch(t)
	if err != nil {
		return Run{}, false, err
	}
	defer os.RemoveAll(scratch)
	sum := sha256.New()
	run, err := upload.Read(io.TeeReader(body, sum), filepath.Join(scratch, "run"), func(agent string) string {
		return uploadPrefix + agent
	})
	if invalid, ok := errors.AsType[upload.Invalid](err); ok {
		return Run{}, false, refusal.Invalid.Wrap(invalid)
	} else if err != nil {
		return Run{}, false, err
	}
	if time.Since(run.Started) > time.Duration(terms.Retention) {
		return Run{}, false, refusal.Invalid.Errorf(
			"the run is older than the team's retention of %s; run the suite again", terms.Retention)
	}
	o := origin{By: by.Name, CI: by.CI, Digest: fmt.Sprintf("sha256:%x", sum.Sum(nil))}
	if known, err := a.Run(by, run.ID); err == nil {
		if earlier, err := readOrigin(known.Dir); err != nil || earlier.Digest == o.Digest {
			return known, false, err
		}
		return Run{}, false, refusal.Conflict.Errorf(
			"the team has another run with the id %s, and a run is never replaced; run the suite again", run.ID)
	} else if !refusal.NotFound.Is(err) {
		return Run{}, false, err
	}
	if err := o.write(run.Dir); err != nil {
		return Run{}, false, err
	}
	if err := moveRun(run, result.DirOf(a.stateOf(by.Team), run.Suite, run.ID)); err != nil {
		return Run{}, false, err
	}
	stored, err := a.Run(by, run.ID)
	return stored, true, errors.Join(err, a.db.Audit(by, "run.upload", run.ID))
}

// moveRun puts a whole run in place at once.
func moveRun(run *result.Run, to string) error {
	err := syncAll(filepath.Join(run.Dir, result.RunFile), filepath.Join(run.Dir, result.TrialsFile),
		filepath.Join(run.Dir, originFile), run.Dir)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(to), 0o700)
	}
	if err == nil {
		err = os.Rename(run.Dir, to)
	}
	if err != nil {
		return err
	}
	run.Dir = to
	return syncAll(filepath.Dir(to), filepath.Dir(filepath.Dir(to)))
}
