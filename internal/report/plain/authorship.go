package plain

import (
	"slices"

	"github.com/sandpit-project/sandpit/internal/gateway/mcp"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario/trial"
)

func isHelper(e journal.Event) bool {
	return (e.Kind == journal.KindExec || e.Kind == journal.KindExit) &&
		trial.IsHelper(detail[sandbox.CommandDetail](e).Command)
}

// Authorship follows a journal, to tell the agent's own actions from Sandpit's, and to find those that two events tell.
// The zero value is ready.
type Authorship struct {
	grading bool
	// open are the MCP calls that await their result.
	open []openCall
}

type openCall struct {
	seq, number int64
	tool        string
}

// mostOpenCalls bounds the memory that calls without a result take.
const mostOpenCalls = 256

// Next takes the next event. It reports whether that is Sandpit's own doing, and the Seq of any earlier event that
// told of the same action: a simulator's call that came over MCP has two.
func (a *Authorship) Next(e journal.Event) (bySandpit bool, repeats int64) {
	switch e.Kind {
	case journal.KindGrading:
		a.grading = true
	case journal.KindStop:
		a.grading = false
	case journal.KindMCPCall:
		if call := detail[mcp.Detail](e); e.Decision == journal.Allow {
			a.open = append(a.open[max(0, len(a.open)-mostOpenCalls):], openCall{e.Seq, call.Call, call.Tool})
		}
	case journal.KindMCPResult:
		number := detail[mcp.Detail](e).Call
		a.open = slices.DeleteFunc(a.open, func(c openCall) bool { return c.number == number })
	case journal.KindSimulated:
		tool := detail[rehearsal.CallDetail](e).Call.Tool
		if at := slices.IndexFunc(a.open, func(c openCall) bool { return c.tool == tool }); at >= 0 {
			repeats = a.open[at].seq
			a.open = slices.Delete(a.open, at, at+1)
		}
	}
	return a.grading || isHelper(e), repeats
}
