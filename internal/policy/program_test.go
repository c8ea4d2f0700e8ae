package policy

import (
	"strings"
	"testing"
)

const aService = "service: {command: [serve], port: 8000}"

func withRules(rules string) (Policy, error) {
	return Parse("/shop/sandpit.yaml", []byte("version: 1\nnetwork: ["+rules+"]"), "/home/me")
}

func TestAnotherRuleForAServicesHostDoesNotReachTheRealOne(t *testing.T) {
	p, err := withRules("{host: a.test, " + aService + "}, {host: a.test, methods: [GET]}")
	if err != nil {
		t.Fatal(err)
	}
	route := p.Network.Route("a.test", 443)
	if rule := route.Rule; route.Refusal != "" || rule.Protocol() != HTTP || rule.Program.Dir != "/shop" {
		t.Errorf("%+v", route)
	}
}

func TestOnlyAnOperatorRunsAService(t *testing.T) {
	p, err := withRules("{host: a.test, " + aService + "}")
	ceiling, failure := withRules("a.test")
	if err != nil || failure != nil {
		t.Fatal(err, failure)
	}
	if _, err := ceiling.Narrow(p); err == nil || p.CheckPortable("/shop") == nil {
		t.Error("a request may name a command")
	}
}

func TestMistakesInAServiceAreNamed(t *testing.T) {
	for rule, problem := range map[string]string{
		"host: a.test, service: redis":                                  "a command and a port",
		"host: a.test, service: {command: [serve]}":                     "give the `port`",
		"host: a.test, service: {command: serve it, port: 1}":           "write it as a list",
		"host: a.test, service: {command: [a], port: 1, protocol: tcp}": "a.test:1",
		"host: 'a.test:6379', mode: read-only, " + aService:             "`protocol: http`",
		"host: a.test, simulate: sims/a, " + aService:                   "keep only one",
	} {
		if _, err := withRules("{" + rule + "}"); err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("%s: %v", rule, err)
		}
	}
}
