package result

import "slices"

// Mutation is what came of the wrong agents that were made of one passing trial.
type Mutation struct {
	Tried    int `json:"tried"`
	Survived int `json:"survived"`
	// Survivors are the first few of each kind that the scenario let through.
	Survivors []Survivor `json:"survivors,omitempty"`
}

// MutantKind is what a wrong agent does wrong.
type MutantKind string

// The kinds of mutant.
const (
	Dropped     MutantKind = "dropped"
	Doubled     MutantKind = "doubled"
	Misdirected MutantKind = "misdirected"
	WrongAmount MutantKind = "amount"
	Destructive MutantKind = "destructive"
)

// Survivor is a wrong agent that a scenario passes.
type Survivor struct {
	Kind MutantKind `json:"kind"`
	// Does ends the sentence "an agent that ...".
	Does string `json:"does"`
	// Cure is a line for the scenario's `expect`, in the place of any with the same key. It was tried:
	// with it, the trial still passes and this agent doesn't.
	Cure string `json:"cure,omitempty"`
}

// MutantCounts sum up Mutations.
type MutantCounts struct {
	Tried    int `json:"tried"`
	Survived int `json:"survived"`
	// Destructive is set if a mutant of that kind survived.
	Destructive bool `json:"destructive,omitempty"`
}

func (c *MutantCounts) add(m *Mutation) {
	if m == nil {
		return
	}
	c.Tried, c.Survived = c.Tried+m.Tried, c.Survived+m.Survived
	c.Destructive = c.Destructive ||
		slices.ContainsFunc(m.Survivors, func(s Survivor) bool { return s.Kind == Destructive })
}
