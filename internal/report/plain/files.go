package plain

import (
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/scenario/trial"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// FileChange words what an agent did to a file.
func FileChange(change trial.FileChange) Action {
	verb := map[sim.ChangeKind]string{sim.Added: "Created", sim.Changed: "Changed", sim.Removed: "Deleted"}[change.Kind]
	return say(Agent, "%s the file %s", verb, termtext.Line(change.Path)).with(page.Plain, "", change.Remark)
}
