package agents

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/report/reach"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// Agent is a registered agent as it is now.
type Agent struct {
	ID    string        `json:"id"`
	Name  string        `json:"name"`
	Owner string        `json:"owner,omitempty"`
	Risk  scenario.Risk `json:"risk,omitempty"`
	Model string        `json:"model,omitempty"`
	// Fingerprint names this exact agent. A sign-off quotes it.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Paused is the first of its Pauses, or nil.
	Paused *Pause `json:"paused,omitempty"`
	Pauses Pauses `json:"pauses,omitempty"`
	// Broken says why its suite or its ledger can't be read. What comes from those is then unknown.
	Broken string `json:"broken,omitempty"`

	promotion.Grant
	// Changed says why the last sign-off isn't for the agent as it is now. A sign-off for the same stage renews it.
	Changed string `json:"changed,omitempty"`
	// Obstacle says why `sandpit run --agent` can't start it at its stage.
	Obstacle string `json:"obstacle,omitempty"`
	// NextStage is empty if there is none. Next says in words what it needs, and Ready that this is only a sign-off.
	NextStage promotion.Stage `json:"next_stage,omitempty"`
	Next      string          `json:"next,omitempty"`
	Ready     bool            `json:"ready"`
	// Pass is the id of the run on which a sign-off would rest.
	Pass string `json:"pass,omitempty"`
	// SignOffs are the ledger's entries, oldest first.
	SignOffs []promotion.Entry `json:"sign_offs"`
	// Decisions are those steps with its pauses and registrations, oldest first.
	Decisions []Decision `json:"decisions"`
	// LastRun is its latest that counts, or nil. UncountedRun is the latest that finished, if that doesn't count.
	LastRun      *Run `json:"last_run,omitempty"`
	UncountedRun *Run `json:"uncounted_run,omitempty"`

	// Reach is what it may do at its stage.
	reach.Reach

	// Suite and Simulators are nil if it is Broken. Their paths are the host's: don't show them.
	Suite      *scenario.Suite     `json:"-"`
	Simulators scenario.Simulators `json:"-"`
}

// List returns the team's agents by id.
func (a *Agents) List(by team.Caller) ([]Agent, error) {
	all, err := a.current(by)
	list := make([]Agent, len(all))
	for i, r := range all {
		list[i] = a.describe(by.Team, r)
	}
	return list, err
}

// Get returns an agent by its id or its name.
func (a *Agents) Get(by team.Caller, id string) (Agent, error) {
	r, err := a.find(by, id)
	if err != nil {
		return Agent{}, err
	}
	return a.describe(by.Team, r), nil
}

// Load returns the suite of an agent that is to be tried, under the team's ceiling. It refuses one that is paused.
func (a *Agents) Load(by team.Caller, id string) (*scenario.Suite, error) {
	t, terms, err := a.termsOf(by, team.Reviewer)
	if err != nil {
		return nil, err
	}
	bounds, err := boundsOf(t, terms)
	if err != nil {
		return nil, err
	}
	r, err := a.find(by, id)
	if err = cmp.Or(err, r.refuseIfPaused()); err != nil {
		return nil, err
	}
	suite, err := r.load(by.Team)
	if err == nil {
		err = bounds.Restrict(suite, t.Store, terms.Lookup)
	}
	return suite, r.unusable(err)
}

func (r registration) load(teamName string) (*scenario.Suite, error) {
	suite, err := scenario.Load(r.suite)
	if err == nil && suite.Agent.Name != r.name && teamName != team.LocalName {
		return nil, fmt.Errorf(
			"its suite now names the agent %s; the operator must register that with `sandpit agent add`",
			suite.Agent.Name)
	}
	return suite, err
}

func (r registration) loadAll(teamName string) (*scenario.Suite, scenario.Simulators, error) {
	suite, err := r.load(teamName)
	if err != nil {
		return nil, nil, err
	}
	simulators, err := suite.LoadSimulators()
	return suite, simulators, err
}

// unusable words a fault in the operator's files for the team.
func (r registration) unusable(err error) error {
	if err == nil {
		return nil
	}
	return refusal.Conflict.Errorf("%s can't be used: %s", r.name, withoutFolder(err.Error(), filepath.Dir(r.suite)))
}

// withoutFolder makes the paths in a text start at a folder.
func withoutFolder(text, dir string) string {
	return strings.NewReplacer(dir+string(os.PathSeparator), "", dir, ".").Replace(text)
}
