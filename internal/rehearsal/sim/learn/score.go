package learn

// Score counts calls by how a simulator's answer compares with production's.
type Score struct {
	Right int `json:"right"`
	// Incomplete answers lack fields, and say so.
	Incomplete int `json:"incomplete"`
	Loud       int `json:"loud"`
	Wrong      int `json:"wrong"`
}

// Calls counts them all.
func (s Score) Calls() int { return s.Right + s.Incomplete + s.Loud + s.Wrong }

// Plus adds two scores.
func (s Score) Plus(other Score) Score {
	return Score{s.Right + other.Right, s.Incomplete + other.Incomplete, s.Loud + other.Loud, s.Wrong + other.Wrong}
}

func (o outcome) score() Score {
	return [...]Score{{Right: 1}, {Incomplete: 1}, {Loud: 1}, {Wrong: 1}}[o]
}

// scoreOn plays exchanges that begin with the learner's own, and scores those from one on.
func (l *learner) scoreOn(exchanges []exchange, from int, visit func(int, outcome)) (score Score, _ error) {
	w, err := l.worldOf(exchanges)
	if err != nil {
		return score, err
	}
	results, err := l.play(w, l.Definition, l.seeds())
	for i := from; i < len(results); i++ {
		score = score.Plus(results[i].outcome.score())
		visit(i, results[i].outcome)
	}
	return score, err
}
