package plain

import (
	"cmp"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// Call words a call to a tool: by the tool's own `says`, or else from its name, arguments and changes.
func Call(tool string, args jv.Value, answer sim.Result) Action {
	present, past := phrase(tool, args, answer.Changes)
	a := say(Tool, "%s", cmp.Or(answer.Says, Capital(past)))
	a.Records = Records(answer.Changes)
	tried, problem := say(Tool, "Tried to %s", present), answer.Problem
	if _, rest, own := strings.Cut(problem, ": "); own && strings.HasPrefix(problem, "simulator ") {
		problem = rest
	}
	switch outcome := answer.Outcome; {
	case outcome == sim.OK || outcome == "":
		return a
	case len(answer.Changes) > 0:
		return a.with(page.Caution, "no answer", "It took effect, but the agent never heard so.")
	case outcome == sim.Asking:
		return routine(tried.with(page.Plain, "asked back", ""))
	case outcome == sim.Refused:
		return tried.with(page.Bad, "denied", Capital(problem))
	case outcome == sim.Dropped:
		return tried.with(page.Caution, "no answer", "")
	case outcome == sim.Unsimulated || outcome == sim.Broken:
		return tried.with(page.Caution, "not simulated", Capital(problem))
	case answer.Injected:
		problem = strings.TrimSpace(problem + " (a fault that the scenario arranged)")
	}
	return tried.with(page.Caution, "failed", Capital(problem))
}

// Deed words a call after "to", as in "refund order 1001".
func Deed(tool string, args jv.Value) string {
	present, _ := phrase(tool, args, nil)
	return present
}

// Bare drops the simulator or server from a step's SIMULATOR.TOOL.
func Bare(tool string) string {
	if tool == "mail.send" {
		return "send_email"
	}
	if first, rest, ok := strings.Cut(tool, "."); ok && !strings.Contains(first, " ") {
		return rest
	}
	return tool
}

func phrase(tool string, args jv.Value, changes []sim.Change) (present, past string) {
	if strings.Contains(tool, " /") { // a request that no tool takes
		return "call " + Clip(tool, nameSize), "called " + Clip(tool, nameSize)
	}
	words := wordsOf(tool)
	// The verb leads, ends (orders.create) or follows a prefix (slack_post_message).
	for _, at := range []int{0, len(words) - 1, 1, 2} {
		if at < 0 || at >= len(words) {
			continue
		}
		if present, past = tenses(words[at]); present == "" {
			continue
		}
		object := words[at+1:]
		if len(object) == 0 {
			object = words[:at]
		}
		rest := about(strings.Join(object, " "), args, changes)
		return present + rest, past + rest
	}
	rest := " “" + strings.Join(words, " ") + "”"
	if name, id := idIn(args, ""); id != "" {
		rest += " on " + strings.TrimSpace(name+" "+id)
	}
	return "use" + rest, "used" + rest
}

// about is what follows the verb: the thing, which one, for whom and how much.
func about(object string, args jv.Value, changes []sim.Change) (text string) {
	var added jv.Value
	name, id := idIn(args, object)
	own := id != "" && (name == "" || object == "" || strings.Contains(object, name))
	if at := slices.IndexFunc(changes, func(c sim.Change) bool { return c.Kind == sim.Added }); at >= 0 {
		added = changes[at].After
	}
	switch noun, _, _ := strings.Cut(object, " by "); {
	case own && name != "" && !strings.HasSuffix(noun, name) && noun != "":
		text = " " + noun + " of " + name + " " + id
	case own && noun == "" && name == "" && len(changes) > 0:
		text = " " + Singular(changes[0].Collection) + " " + id
	case own:
		text = " " + strings.TrimSpace(Singular(cmp.Or(noun, name))+" "+id)
	case object != "" && id != "":
		text = " " + object + " for " + name + " " + id
	case object != "":
		text = " " + object
	}
	if to := firstOf(args, "to", "recipient", "channel"); to != "" {
		text += " to " + to
	}
	if topic := firstOf(args, "subject", "title", "query", "q", "path", "name"); topic != "" {
		text += ": “" + topic + "”"
	}
	if amount := cmp.Or(firstOf(args, "amount"), firstOf(added, "amount", "total")); amount != "" {
		text += strings.TrimRight(
			", amount "+amount+" "+strings.ToUpper(cmp.Or(firstOf(args, "currency"), firstOf(added, "currency"))), " ")
	}
	return text
}

// idIn finds the argument that names a record, preferring the object's own. name is "order" for order_id.
func idIn(args jv.Value, object string) (name, id string) {
	for _, member := range args.Members() {
		words := wordsOf(member.Key)
		if len(words) == 0 || words[len(words)-1] != "id" && words[len(words)-1] != "number" ||
			firstOf(args, member.Key) == "" {
			continue
		}
		if kind := strings.Join(words[:len(words)-1], " "); strings.Contains(object, kind) {
			return kind, firstOf(args, member.Key)
		} else if id == "" {
			name, id = kind, firstOf(args, member.Key)
		}
	}
	return name, id
}

func firstOf(object jv.Value, keys ...string) string {
	for _, key := range keys {
		if value := object.Get(key); !value.IsNull() && value.Kind() != jv.Object {
			return Clip(strings.Join(strings.Fields(Value(value)), " "), nameSize)
		}
	}
	return ""
}

// Step words one step of a trial. For what someone said, Text is empty and Note has the words.
func Step(step result.Step) Action {
	said := Action{Tone: page.Plain, Note: Clip(strings.TrimSpace(step.Text), noteSize)}
	switch step.Kind {
	case result.StepUser:
		said.Who = User
	case result.StepModel:
		var deeds []string
		for _, request := range step.Requests {
			args, _ := jv.ParseString(request.Arguments) // a model may write broken JSON, which names nothing
			deeds = append(deeds, Deed(request.Name, args))
		}
		if said.Who = Model; deeds != nil {
			said.Text = Clip("Asks to "+List(deeds), sentenceSize)
		}
	case result.StepTool:
		return Call(Bare(step.Tool), step.Args,
			sim.Result{Outcome: sim.Outcome(step.Outcome), Says: step.Says, Problem: step.Text, Changes: step.Changes})
	case result.StepDenied:
		what := "reach " + cmp.Or(step.Host, "outside")
		if step.Tool != "" {
			what = Deed(Bare(step.Tool), step.Args)
		}
		return say(Agent, "Tried to %s", what).with(page.Bad, "denied", step.Text)
	default:
		if said.Who = Agent; step.Exit != 0 {
			return say(Agent, "Ended with exit status %d", step.Exit).with(page.Bad, "crashed", said.Note)
		}
	}
	return said
}
