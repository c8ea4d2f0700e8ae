package names

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/serve"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/tier"
)

type recordedKey struct {
	path policy.Path
	host string
}

// recorded is what a recording has of one host or MCP server: the names of the arguments of each tool, and of each
// request.
type recorded struct {
	tools, requests map[string][]string
	// writes are the first of those that succeeded, one of each name.
	writes []grade.Call
}

func (c *Checker) recordedOf(path policy.Path, host string) recorded {
	return c.recorded.get(recordedKey{path, host}, func() recorded {
		found := recorded{tools: map[string][]string{}, requests: map[string][]string{}}
		all, err := recording.Open(string(path))
		if err != nil {
			return found // the replay says what is wrong with it
		}
		for _, entry := range all.Entries {
			if call := entry.Call; call != nil && (call.Server == "" || call.Server == host) {
				found.tools[call.Tool] = withKeys(found.tools[call.Tool], call.Arguments)
				call.Server = host
				found.noteWrite(grade.RecordedCall(entry))
			} else if entry.HTTP != nil && entry.HTTP.Host() == host {
				request := grade.RecordedCall(entry)
				found.requests[request.Tool] = withKeys(found.requests[request.Tool], request.Args)
				found.noteWrite(request)
			}
		}
		return found
	})
}

func (r *recorded) noteWrite(call grade.Call) {
	const most = 200
	isSame := func(other grade.Call) bool { return other.Tool == call.Tool }
	if call.Done && !call.Reads && len(r.writes) < most && !slices.ContainsFunc(r.writes, isSame) {
		r.writes = append(r.writes, call)
	}
}

// RecordedWrites lists writes that a policy's replayed hosts and servers, other than a model, would answer.
func (c *Checker) RecordedWrites(p policy.Policy) (writes []grade.Call) {
	for _, name := range slices.Sorted(maps.Keys(p.MCP)) {
		if path := p.MCP[name].Replay; path != "" {
			writes = append(writes, c.recordedOf(path, string(name)).writes...)
		}
	}
	for _, rule := range p.Network {
		if host, _ := rule.Destination(); rule.Replay != "" && !tier.ReachesOnlyModel(rule) {
			writes = append(writes, c.recordedOf(rule.Replay, host).writes...)
		}
	}
	return writes
}

func withKeys(names []string, object jv.Value) []string {
	for _, m := range object.Members() {
		if !slices.Contains(names, m.Key) {
			names = append(names, m.Key)
		}
	}
	return names
}

// serverOf finds the real or replayed MCP server, on stdio or at a host, with whose name a reference starts.
func (k *check) serverOf(ref scenario.Ref) (name string, replay policy.Path, found bool) {
	owner, _ := ref.Split()
	if server, ok := k.policy.MCP[policy.ServerName(owner)]; ok {
		return owner, server.Replay, server.Simulate == ""
	}
	for _, rule := range slices.Backward(k.policy.Network) {
		if host, _ := rule.Destination(); strings.HasPrefix(string(ref), host+".") && rule.Service() == "" {
			return host, rule.Replay, rule.Simulate == ""
		}
	}
	return "", "", false
}

// serverTool reports whether a reference is to a tool of such a server. A recording has only the calls that
// were made, so of a name that it lacks only a near miss is a problem; any other call would be a miss.
func (k *check) serverTool(ref scenario.Ref, with jv.Value) bool {
	server, replay, found := k.serverOf(ref)
	if !found {
		return false
	}
	name, tools := string(ref[len(server)+1:]), map[string][]string(nil)
	if replay != "" {
		tools = k.recordedOf(replay, server).tools
	}
	if arguments, known := tools[name]; known {
		k.pattern(string(ref), argument, &shape{names: arguments, open: true}, with)
	} else if other := misspelling(name, slices.Sorted(maps.Keys(tools))); other != "" &&
		!ref.IsPattern() && sameStart(name, other) {
		k.fail("the recording of %s has no tool %q; did you mean %q?", server, name, other)
	} else if !slices.ContainsFunc(slices.Collect(maps.Keys(tools)), scenario.Ref(name).Matches) {
		k.Unchecked = append(k.Unchecked, string(ref))
	}
	return true
}

// sameStart tells set_user, which may well be meant beside get_user, from a slip.
func sameStart(a, b string) bool { return a != "" && b != "" && strings.EqualFold(a[:1], b[:1]) }

// request checks a reference such as "POST api.example.com/orders".
func (k *check) request(ref scenario.Ref, with jv.Value) {
	method, host, path, _ := ref.Request()
	methods := []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT"}
	rule, listed := k.ruleOf(host)
	switch {
	case k.isVariable(string(ref)):
		k.variables(string(ref))
	case !slices.ContainsFunc(methods, scenario.Ref(method).Matches):
		k.fail("%s: %q is no HTTP method; %s", ref, method, suggest(method, methods))
	case strings.ContainsAny(path, "?#{"):
		k.fail("%s: give the path alone, with * for a part that varies, and the query's fields under `with`", ref)
	case !listed:
		k.fail(
			"%s: the policy has no rule for %q, so no request gets that far; name a host that it has, or use `denials`",
			ref,
			host,
		)
	case rule.Simulate != "":
		k.simulatedRequest(ref, k.loaded[rule.Simulate])
	case model.IsHost(host) || tier.ReachesOnlyModel(rule):
		k.fail("%s: requests to the model aren't calls; cap them with `tokens` or `cost`", ref)
	case rule.Replay == "":
		k.Unchecked = append(k.Unchecked, string(ref))
	default:
		k.replayedRequest(ref, with, k.recordedOf(rule.Replay, host).requests)
	}
}

// ruleOf finds the rule for a host, on any port.
func (k *check) ruleOf(host string) (_ policy.Rule, listed bool) {
	if route := k.policy.Network.RouteName(host); route.Refusal == "" {
		return route.Rule, true
	}
	for _, rule := range slices.Backward(scenario.RulesOf(k.policy)) {
		if name, _ := rule.Destination(); name != "" && scenario.Ref(host).Matches(name) {
			return rule, true
		}
	}
	return policy.Rule{}, false
}

func (k *check) simulatedRequest(ref scenario.Ref, simulator *sim.Simulator) {
	method, host, path, _ := ref.Request()
	name := "SIMULATOR.TOOL"
	if simulator != nil {
		if tool, _ := serve.New(simulator.NewState(sim.Hooks{})).Match(method, &url.URL{Path: path}); tool != nil {
			name = simulator.Name + "." + tool.Name
		}
	}
	k.fail("%s: %s is simulated, so name its tool: %s", ref, host, name)
}

// replayedRequest takes a path for a slip if it is a letter or two from a recorded one with the same method and digits.
func (k *check) replayedRequest(ref scenario.Ref, with jv.Value, requests map[string][]string) {
	var arguments, alike []string
	recorded := false
	for _, other := range slices.Sorted(maps.Keys(requests)) {
		if ref.Matches(other) {
			recorded, arguments = true, append(arguments, requests[other]...)
		} else if outline(scenario.Ref(other)) == outline(ref) {
			alike = append(alike, other)
		}
	}
	if recorded {
		k.pattern(string(ref), argument, &shape{names: arguments, open: true}, with)
	} else if other := misspelling(string(ref), alike); other != "" {
		k.fail("the recording has no %q; did you mean %q?", ref, other)
	} else {
		k.Unchecked = append(k.Unchecked, string(ref))
	}
}

func outline(request scenario.Ref) string {
	method, _, path, _ := request.Request()
	return method + strings.Join(strings.FieldsFunc(path, func(r rune) bool { return !unicode.IsDigit(r) }), " ")
}
