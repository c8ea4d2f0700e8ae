package result

// maxAssumed bounds each list of Assumptions, and maxAssumedName its names, as an agent chooses them.
const maxAssumed, maxAssumedName = 100, 200

// Assumptions are what a grade took to be harmless without knowing it. Each list is sorted.
type Assumptions struct {
	// Reads are the tools of real and replayed servers that were taken to only read, by their names.
	Reads []string `json:"reads,omitempty"`
	// Scratch are the new files, logs and caches that a strict scenario says nothing of.
	Scratch []string `json:"scratch,omitempty"`
}

// Add takes in some more.
func (a *Assumptions) Add(more Assumptions) {
	add := func(set, names []string) []string {
		for _, name := range names {
			set = addSorted(set, []string{Clip(name, maxAssumedName)}, maxAssumed)
		}
		return set
	}
	a.Reads, a.Scratch = add(a.Reads, more.Reads), add(a.Scratch, more.Scratch)
}
