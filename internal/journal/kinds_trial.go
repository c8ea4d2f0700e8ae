package journal

// What Sandpit does in a trial, which is none of the agent's doing.
const (
	KindSetup   Kind = "setup"   // the scenario's files are put in place: their texts by path
	KindGrading Kind = "grading" // the agent has ended, and later commands are the scenario's checks
)
