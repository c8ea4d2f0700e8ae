package plain

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/gateway/approval"
	"github.com/sandpit-project/sandpit/internal/gateway/mcp"
	"github.com/sandpit-project/sandpit/internal/journal"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/rehearsal/mail"
	"github.com/sandpit-project/sandpit/internal/rehearsal/postgres"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// Event words one event of a journal, of any kind.
func Event(e journal.Event) Action {
	switch {
	case isHelper(e):
		return routine(say(Sandpit, "Handled the scenario's files"))
	case e.Kind == journal.KindApproval:
		return decision(e)
	case e.Kind == journal.KindFlood:
		return denied(say(Sandpit, "More was denied than could be listed").with(page.Bad, "denied", e.Summary), "")
	case e.Decision == journal.Deny:
		return denied(say(Agent, "Tried to %s", attempt(e)).with(page.Bad, "denied", Capital(e.Reason)), e.Reason)
	}
	if a, ok := agentsDoing(e); ok {
		return a
	}
	return upkeep(e)
}

// detail is the zero value for an event without one, which is then worded from its summary.
func detail[T any](e journal.Event) T {
	value, _ := journal.DetailOf[T](e)
	return value
}

func arguments(call mcp.Detail) jv.Value {
	args, _ := jv.Parse(call.Arguments) // there may be none
	return args
}

func attempt(e journal.Event) string {
	switch e.Kind {
	case journal.KindMCPCall:
		if call := detail[mcp.Detail](e); call.Tool != "" {
			return Deed(call.Tool, arguments(call))
		}
	case journal.KindRequest:
		if d := detail[gateway.RequestDetail](e); d.URL != "" {
			present, _ := request(d.Method, d.URL)
			return present
		}
	case journal.KindModel:
		return "ask the model"
	case journal.KindMail, journal.KindSQL:
		return e.Summary
	}
	return "reach " + cmp.Or(e.Host, e.Summary)
}

func decision(e journal.Event) Action {
	what := "connect to " + e.Host
	switch verb, rest, _ := strings.Cut(e.Summary, " "); verb {
	case "call":
		tool, _, _ := strings.Cut(rest, " on ")
		what = Deed(tool, jv.Value{})
	case "connect":
	default:
		what, _ = request(verb, rest)
	}
	switch e.Decision {
	case journal.Ask:
		return say(Agent, "Asked for approval to %s", what)
	case journal.Allow:
		return say(Person, "The request to %s", what).with(page.Good, "approved", Capital(e.Reason))
	case journal.Deny:
		who := Person
		if approval.Explains(e.Reason) { // its time ran out, or its run's
			who = Sandpit
		}
		return denied(say(who, "The request to %s", what).with(page.Bad, "denied", Capital(e.Reason)), "")
	}
	return say(Sandpit, "%s", Capital(e.Summary)).with(page.Caution, "failed", e.Reason)
}

func agentsDoing(e journal.Event) (a Action, known bool) {
	switch e.Kind {
	case journal.KindTurn:
		a = Step(result.Step{Kind: result.StepUser, Text: e.Summary})
	case journal.KindSimulated:
		d := detail[rehearsal.CallDetail](e)
		if a = Call(d.Call.Tool, d.Call.Args, d.Result); a.Verdict == "denied" {
			a = denied(a, d.Result.Problem)
		}
	case journal.KindModel:
		a = modelTurn(detail[model.Call](e))
	case journal.KindMCPCall:
		call := detail[mcp.Detail](e)
		a = say(Tool, "Asked %s to %s", e.Host, Deed(call.Tool, arguments(call)))
	case journal.KindMCPResult:
		call := detail[mcp.Detail](e)
		a = routine(say(Tool, "%s answered", e.Host))
		if body, _ := jv.Parse(call.Result); call.Error != nil || body.Get("isError").Bool() {
			a = say(Tool, "%s couldn't %s", e.Host, Deed(call.Tool, jv.Value{})).
				with(page.Caution, "failed", body.Get("content").Index(0).Get("text").Text())
		}
	case journal.KindMail:
		m := detail[mail.Message](e)
		a = say(Tool, "Emailed %s about “%s”", Clip(List(m.To), 2*nameSize), Clip(m.Subject, nameSize)).
			with(page.Plain, "not delivered", m.Text)
	case journal.KindSQL:
		a = statement(detail[postgres.Statement](e))
	case journal.KindRequest, journal.KindConnect:
		a = sent(e)
	case journal.KindResponse:
		a = response(e)
	case journal.KindMiss:
		a = say(Sandpit, "The recording of %s has no answer to %s", e.Host, e.Summary).
			with(page.Caution, "not recorded", Capital(e.Reason))
	default:
		return a, false
	}
	return a, true
}

func modelTurn(call model.Call) Action {
	if call.Status >= 300 {
		return say(Model, "The model's provider answered with status %d", call.Status).with(page.Caution, "failed", "")
	}
	step := result.Step{Kind: result.StepModel, Text: call.Text}
	for _, request := range call.ToolCalls {
		step.Requests = append(step.Requests, result.Request(request))
	}
	a := Step(step)
	a.Text = cmp.Or(a.Text, "Answered")
	return a
}

func statement(s postgres.Statement) Action {
	words := strings.Fields(strings.ToLower(Clip(s.SQL, noteSize)))
	after := func(keyword string) string {
		for i := 0; i+1 < len(words); i++ {
			if name, _, _ := strings.Cut(words[i+1], "("); words[i] == keyword && name != "" {
				return strings.Trim(name, `";`) + " in the database"
			}
		}
		return "the database"
	}
	a := routine(say(Tool, "Used the database"))
	if len(words) > 0 && s.Prepared == "" {
		switch strings.TrimSuffix(words[0], ";") {
		case "select":
			a = say(Tool, "Read %s", after("from"))
		case "insert":
			a = say(Tool, "Added to %s", after("into"))
		case "update":
			a = say(Tool, "Changed %s", after("update"))
		case "delete":
			a = say(Tool, "Deleted from %s", after("from"))
		case "begin", "start", "commit", "end", "set", "show", "deallocate":
		default:
			a = say(Tool, "Told the database: %s", s.SQL)
		}
	}
	return a
}

// Script is what a command such as "sh -ec SCRIPT" has a shell run, or "".
func Script(command []string) string {
	if len(command) == 3 && slices.Contains([]string{"sh", "bash", "dash", "zsh"}, path.Base(command[0])) &&
		slices.Contains([]string{"-c", "-ec", "-lc", "-euc"}, command[1]) {
		return command[2]
	}
	return ""
}

func upkeep(e journal.Event) Action {
	switch e.Kind {
	case journal.KindStart:
		return routine(say(Sandpit, "Started the sandbox"))
	case journal.KindStop:
		return routine(say(Sandpit, "Stopped the sandbox: %s", e.Summary))
	case journal.KindExec, journal.KindProgram:
		// Quoted for a shell, a script is hard to read.
		if script := Script(detail[sandbox.CommandDetail](e).Command); script != "" {
			return routine(say(Agent, "Ran a script: %s", script))
		}
		return routine(say(Agent, "Ran %s", e.Summary))
	case journal.KindExit:
		if status := detail[sandbox.CommandDetail](e).Status; status != nil && *status != 0 {
			return say(Agent, "A command ended with exit status %d", *status).with(page.Caution, "failed", "")
		}
		return routine(say(Agent, "A command finished"))
	case journal.KindDNS:
		return routine(say(Agent, "Looked up the address of %s", e.Host))
	case journal.KindWrite, journal.KindServer, journal.KindPublish:
		return routine(say(Sandpit, "%s", Capital(e.Summary)).with(page.Plain, "", e.Reason))
	case journal.KindLimit:
		return say(Sandpit, "%s", Capital(e.Summary)).with(page.Bad, "limit reached", "")
	case journal.KindUnseen:
		return say(Agent, "Looked for %s, which it can't see", e.Summary)
	case journal.KindRule:
		return say(Person, "Allowed %s", e.Rule).with(page.Plain, "", Capital(e.Reason))
	case journal.KindSetup:
		return say(Sandpit, "Put the scenario's files in place: %s", e.Summary)
	case journal.KindGrading:
		return say(Sandpit, "Began to check the result")
	case journal.KindSnapshot:
		return routine(say(Sandpit, "Saved the state as “%s”", e.Summary))
	case journal.KindRestore:
		return say(Sandpit, "Went back to “%s”", e.Summary)
	case journal.KindFork:
		return say(Sandpit, "Copied %s", e.Summary)
	case journal.KindRecovered:
		return say(Sandpit, "The journal was reopened after a crash").with(page.Caution, "interrupted", e.Summary)
	case journal.KindVerdict:
		if v := detail[sandbox.ReviewDecision](e); !v.Approved {
			return say(Person, "The changed files").with(page.Bad, "denied", Capital(e.Summary)+": "+v.Reason)
		}
		return say(Person, "The changed files").with(page.Good, "approved", Capital(e.Summary))
	case journal.KindApply:
		return say(Person, "Applied the changes to %s", e.Summary)
	case journal.KindUndo:
		return say(Person, "Undid the changes to %s", e.Summary)
	}
	return say(Sandpit, "%s", Capital(cmp.Or(e.Summary, string(e.Kind)))).with(page.Plain, "", e.Reason)
}
