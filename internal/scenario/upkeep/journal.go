package upkeep

import (
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/gateway/mcp"
	"github.com/sandpit-project/sandpit/internal/journal"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
)

// Journaled reads a sandbox's journal as a conversation: the agent's tasks, and its calls to simulators or,
// if there were none, to MCP servers. A journal has no bodies of other live requests; a recording does.
func Journaled(dir string, agent scenario.Agent) ([]recording.Entry, error) {
	var turns, tasks, simulated, live []recording.Entry
	waiting := map[int64]*recording.ToolCall{}
	for event, err := range journal.Events(dir) {
		if err != nil {
			return nil, err
		}
		switch event.Kind {
		case journal.KindSimulated:
			detail, err := journal.DetailOf[rehearsal.CallDetail](event)
			if err != nil {
				return nil, err
			}
			simulated = append(simulated, recording.Entry{Call: &recording.ToolCall{
				Server:    detail.Simulator,
				Tool:      detail.Call.Tool,
				Arguments: detail.Call.Args,
				Result:    detail.Result.Text(),
				IsError:   detail.Result.Outcome != sim.OK,
			}})
		case journal.KindMCPCall, journal.KindMCPResult:
			detail, _ := journal.DetailOf[mcp.Detail](event) // a message that isn't a call has none
			if event.Decision == journal.Allow {
				arguments, _ := jv.Parse(detail.Arguments)
				waiting[detail.Call] = &recording.ToolCall{
					Server:     event.Host,
					Tool:       detail.Tool,
					Arguments:  arguments,
					Unanswered: true,
				}
				live = append(live, recording.Entry{Call: waiting[detail.Call]})
			} else if c := waiting[detail.Call]; c != nil && event.Kind == journal.KindMCPResult {
				answer, _ := jv.Parse(detail.Result)
				c.Result, c.Structured = answer.Get("content").Index(0).
					Get("text").
					Text(),
					answer.Get("structuredContent")
				c.Unanswered, c.IsError = false, detail.Error != nil || answer.Get("isError").Bool()
			}
		case journal.KindTurn: // a trial's sandbox
			turns = append(turns, said(event.Summary))
		default:
			if task := taskOf(event, agent); task != "" {
				tasks = append(tasks, said(task))
			}
		}
	}
	if turns != nil {
		tasks = turns
	}
	if simulated != nil {
		return slices.Concat(tasks, simulated), nil
	}
	return slices.Concat(tasks, live), nil
}

func said(text string) recording.Entry {
	return recording.Entry{Message: &recording.Message{Role: "user", Text: text}}
}

// taskOf finds a task in the agent's command line, or in the detail that `run --agent` adds for one on stdin.
func taskOf(event journal.Event, agent scenario.Agent) string {
	detail, _ := journal.DetailOf[struct {
		Command []string `json:"command"`
		Task    string   `json:"task"`
	}](event) // most events have neither
	if event.Kind != journal.KindExec {
		return detail.Task
	}
	for _, template := range [][]string{agent.Command, agent.Resume} {
		for i, word := range template {
			before, after, marked := strings.Cut(word, "{task}")
			if marked && len(template) == len(detail.Command) && slices.Equal(template[:i], detail.Command[:i]) {
				return strings.TrimSuffix(strings.TrimPrefix(detail.Command[i], before), after)
			}
		}
	}
	return ""
}
