package agents

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/shown"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// Step is a reviewer's decision on an agent's stage.
type Step struct {
	// Fingerprint is that of the agent that the reviewer was shown. A step back needs none.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Stage is the one that they were offered, so that a second click takes no second step. Naming
	// the current one renews it for a changed agent, or changes the cap. An earlier one goes back.
	Stage     promotion.Stage `json:"stage"`
	MaxWrites int             `json:"max_writes,omitempty"`
	Note      string          `json:"note,omitempty"`
	// After, if given, is how many sign-offs the agent had when the reviewer looked. Any later step refuses this one.
	After *int `json:"after,omitempty"`
	// Check, if set, is shown the StageState, and may refuse.
	Check func(shown.State) error `json:"-"`
}

// StageState is what a step from an agent's latest sign-offs rests on.
func StageState(signOffs []promotion.Entry) shown.State {
	now := promotion.Grant{Stage: promotion.Simulated}
	if len(signOffs) > 0 {
		now = signOffs[len(signOffs)-1].Grant
	}
	return shown.State{shown.Value("the stage", now.Brief(), strconv.Itoa(len(signOffs)))}
}

func (step Step) checkFresh(ledger *promotion.Ledger) error {
	if now := ledger.Current(); step.After != nil && *step.After != now.Seq {
		return refusal.Conflict.Errorf("the agent has %s now, and its stage is %s; look at it again",
			termtext.Count(now.Seq, "sign-off"), now.Brief())
	} else if step.Check != nil {
		return step.Check(StageState(ledger.Entries))
	}
	return nil
}

// ledgerBeside names the suite's file beside which an agent's ledger lies. The local team's is the one
// that `sandpit promote` writes, and any other's is the server's own.
func (a *Agents) ledgerBeside(teamName string, r registration) string {
	if teamName == team.LocalName {
		return r.suite
	}
	return a.stateOf(teamName).Path("ledgers", r.id, scenario.FileName)
}

func (a *Agents) ledger(teamName string, r registration) (*promotion.Ledger, error) {
	pinned, err := promotion.OwnKeys(a.stateOf(teamName))
	if err == nil && teamName == team.LocalName {
		var others []promotion.PublicKey
		others, err = promotion.ParseKeys(os.Getenv(promotion.KeysVariable))
		pinned = append(pinned, others...)
	}
	if err != nil {
		return nil, err
	}
	return promotion.Open(a.ledgerBeside(teamName, r), pinned)
}

func (a *Agents) signer(teamName string) (promotion.Signer, error) {
	if err := os.MkdirAll(string(a.stateOf(teamName)), 0o700); err != nil {
		return promotion.Signer{}, err
	}
	return promotion.OpenSigner(a.stateOf(teamName))
}

// Key is the public key of the team's sign-offs, for CI to pin.
func (a *Agents) Key(by team.Caller) (promotion.PublicKey, error) {
	if err := by.Need(team.Reviewer); err != nil {
		return "", err
	}
	signer, err := a.signer(by.Team)
	if err != nil {
		return "", err
	}
	return signer.Public(), nil
}

// Ledger returns an agent's promotions.jsonl.
func (a *Agents) Ledger(by team.Caller, id string) ([]byte, error) {
	r, err := a.find(by, id)
	if err != nil {
		return nil, err
	}
	ledger, err := a.ledger(by.Team, r)
	if err != nil {
		return nil, r.unusable(err)
	}
	return ledger.Text(), nil
}

// SignOff adds a step to the agent's ledger in a person's name, on the conditions of `sandpit promote`.
func (a *Agents) SignOff(by team.Caller, id string, step Step) (promotion.Entry, error) {
	defer a.lock(signing, by.Team)()
	r, err := a.find(by, id)
	if err == nil {
		err = by.NeedPerson()
	}
	if err != nil {
		return promotion.Entry{}, err
	}
	entry, err := a.take(by, r, step)
	if _, refused := errors.AsType[promotion.Refusal](err); refused {
		return entry, refusal.Conflict.Errorf("%s", withoutFolder(err.Error(), filepath.Dir(r.suite)))
	} else if err != nil {
		return entry, err
	}
	path, action := scenario.LedgerOf(a.ledgerBeside(by.Team, r)), "agent.sign-off"
	if entry.IsStepBack() {
		action = "agent.step-back"
	}
	return entry, errors.Join(syncAll(path, filepath.Dir(path)), a.db.Audit(by, action, r.id+" "+entry.Brief()))
}

func (a *Agents) take(by team.Caller, r registration, step Step) (none promotion.Entry, _ error) {
	if step.Stage.UnmarshalText([]byte(step.Stage)) != nil {
		return none, refusal.Invalid.Errorf("name the stage: simulated, read-only, supervised or live")
	}
	to := promotion.Grant{Stage: step.Stage, MaxWrites: step.MaxWrites}
	signOff := promotion.SignOff{By: by.Name, Note: step.Note}
	if err := errors.Join(to.Validate(), signOff.Validate()); err != nil {
		return none, refusal.Invalid.Wrap(err)
	}
	ledger, err := a.ledger(by.Team, r)
	if err != nil {
		return none, r.unusable(err)
	}
	if err := step.checkFresh(ledger); err != nil {
		return none, err
	}
	if signOff.Signer, err = a.signer(by.Team); err != nil {
		return none, err
	}
	if by.Team != team.LocalName {
		_ = os.Remove(ledger.Path() + promotion.LockSuffix) // only a killed server leaves one here
		if err := os.MkdirAll(filepath.Dir(ledger.Path()), 0o700); err != nil {
			return none, err
		}
	}
	now := ledger.Current()
	if to.Stage.Before(now.Stage) || to.Stage == now.Stage && 0 < to.MaxWrites && to.MaxWrites < now.MaxWrites {
		return ledger.Back(to, signOff)
	}
	if err := r.refuseIfPaused(); err != nil {
		return none, err
	}
	c, err := a.candidate(by.Team, r)
	switch {
	case err != nil:
		return none, r.unusable(err)
	case step.Fingerprint == "":
		return none, refusal.Invalid.Errorf("a sign-off quotes the `fingerprint` of the agent that was reviewed")
	case step.Fingerprint != c.Fingerprint:
		return none, refusal.Conflict.Errorf(
			"%s has changed since it was shown to you; look at it again before you sign it off", r.name)
	}
	return ledger.Promote(c.Agent, to, signOff)
}

// syncAll puts files and folders on disk, before a write is acknowledged.
func syncAll(paths ...string) error {
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}
