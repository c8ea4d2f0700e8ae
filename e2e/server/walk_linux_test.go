package server_test

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

// walk is one operation's visit. It makes whatever the operation's path names, in the owner's team.
type walk struct {
	owner harness.Member
	made  map[string]string
}

// thing makes what a path parameter of this name stands for. A new parameter needs a case here.
func (w walk) thing(name string) string {
	if w.made[name] != "" {
		return w.made[name]
	}
	in := func() harness.Served { return w.owner.Having(w.thing("sandbox")) }
	var id string
	switch name {
	case "sandbox":
		id = w.owner.Upload(`{}`, tarOf("src/main.py", "print(1)\n")).Is(201).ID()
		w.owner.Having(id).At("POST /snapshots", `{"label": "installed"}`).Is(204)
	case "command":
		id = strings.TrimPrefix(in().Later("exec cat"), "/commands/")
	case "approval":
		in().Later("curl -s -d refund https://api.test/")
		id = w.owner.NextApproval()
	case "token":
		id = w.owner.Invite("Grace", "reviewer").TokenID
	case "member":
		id = "Edsger"
		w.owner.Invite(id, "reviewer")
	case "secret":
		id = "OWNERS_KEY"
		w.owner.Call("PUT /v1/team/secrets/"+id, `{"value": "made-up"}`).Is(204)
	case "agent", "run", "problem":
		id = w.agentThing(name)
	case "trial":
		return "0" // which is no secret
	default:
		w.owner.T.Fatalf("say in walk.thing how to make a {%s}", name)
	}
	w.made[name] = id
	return id
}

// request fills in an operation from the document's examples, with ids from thing.
func (w walk) request(doc *harness.OpenAPI, op harness.Operation, thing func(string) string) (line, body string, header []string) {
	line = regexp.MustCompile(`{\w+}`).ReplaceAllStringFunc(op.String(), func(name string) string { return thing(strings.Trim(name, "{}")) })
	query := url.Values{}
	for _, list := range []string{op.At + "/parameters", "/paths/" + harness.PointerPart(op.Path) + "/parameters"} {
		for i := 0; doc.Get(fmt.Sprint(list, "/", i)) != nil; i++ {
			if p := doc.Get(fmt.Sprint(list, "/", i)).(map[string]any); p["in"] == "query" && p["required"] == true {
				query.Set(p["name"].(string), fmt.Sprint(p["example"]))
			}
		}
	}
	body, kind := exampleBody(doc, w.owner.T, op)
	header = []string{"Content-Type", kind}
	// What an example can't say.
	switch doc.Get(op.At + "/operationId") {
	case "unpackArchive":
		body = string(tarOf("more.txt", "more\n"))
	case "followCommand":
		w.owner.Having(w.thing("sandbox")).At("POST /commands/"+w.thing("command")+"/stdin?close=true", "last words").Is(204)
	case "attachCommand":
		header = []string{"Connection", "Upgrade", "Upgrade", "websocket", "Sec-WebSocket-Version", "13", "Sec-WebSocket-Key", "c2l4dGVlbiBieXRlcyEhIQ=="}
	}
	line, body = w.agentRequest(doc.Get(op.At+"/operationId"), line, body)
	return line + "?" + query.Encode(), body, header
}

// TestEveryRouteRefuses takes its routes from the OpenAPI document, so a new one is covered as soon as it is described.
func TestEveryRouteRefuses(t *testing.T) {
	t.Parallel()
	o, doc := harness.NewMachine(t).Serve(), harness.APIDocument(t)
	grants := policyFile(o, "network:", o.NewSite("api.test", nil).Rule("mode: ask"))
	roles := []string{"reviewer", "developer", "admin"}
	admin, stranger := o.Team("owners", "--grants", grants), o.Team("strangers")
	owners := []harness.Member{admin.Invite("Ada", roles[0]), admin.Invite("Alan", roles[1]), admin}
	revoked := admin.Invite("Charles", "admin")
	o.Sandpit("token", "revoke", revoked.TokenID).OK()

	// These give each list something that a stranger mustn't find in theirs.
	standing := walk{admin, map[string]string{"team": "owners"}}
	for _, name := range []string{"approval", "token", "secret", "member", "run", "problem"} {
		standing.thing(name)
	}
	var open []string
	for _, op := range doc.Operations {
		role, _ := doc.Get(op.At + "/x-role").(string)
		if security, set := doc.Get(op.At + "/security").([]any); set && len(security) == 0 {
			open = append(open, op.String())
			harness.Member{Office: o}.Call(op.String(), "").Is(200).Omits("owners", "strangers")
			continue
		}
		level := slices.Index(roles, role)
		if level < 0 {
			t.Fatalf("%s has the x-role %q", op, role)
		}
		w := walk{admin, map[string]string{}}
		line, body, header := w.request(doc, op, w.thing)
		harness.Member{Office: o}.Call(line, body, header...).Is(401).Says("send a token")
		harness.Member{Office: o, Token: "sandpit_0123"}.Call(line, body, header...).Is(401).Says("doesn't know that token")
		revoked.Call(line, body, header...).Is(401).Says("was revoked")
		for _, tooLow := range owners[:level] {
			tooLow.Call(line, body, header...).Is(403).Says("takes the role " + role)
		}

		got := stranger.Call(line, body, header...)
		for _, id := range standing.made {
			if !strings.Contains(line, id) {
				got.Omits(id)
			}
		}
		// A route without an id acts on the caller's own team, and so does one that makes what it names.
		if strings.Contains(op.Path, "{") && doc.Get(op.At+"/operationId") != "setSecret" {
			unknownLine, unknown := line, got.Stdout
			for _, id := range w.made {
				madeUp := strings.Repeat("7", len(id))
				unknownLine, unknown = strings.Replace(unknownLine, "/"+id, "/"+madeUp, 1), strings.ReplaceAll(unknown, id, madeUp)
			}
			got.Is(404)
			stranger.Call(unknownLine, body, header...).Is(404).Prints(strings.TrimSpace(unknown))
		}

		if allowed := owners[level].Call(line, body, header...); allowed.Code >= 300 {
			allowed.Fail("want the role %s to be served", role)
		}
		if id := w.made["sandbox"]; id != "" {
			admin.Call("DELETE /v1/sandboxes/"+id, "")
		}
	}
	if want := []string{"GET /v1/health", "GET /v1/openapi.yaml"}; !slices.Equal(open, want) {
		t.Errorf("these need no token: %q", open)
	}
	if strings.Contains(o.Log(), "sandpit_") || !strings.Contains(o.Log(), `"team":"owners","by":"Ada"`) {
		t.Errorf("the log must name callers, and hold no token:\n%s", o.Log())
	}
	o.KeptNowhere(admin.Token)
}
