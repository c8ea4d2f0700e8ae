package policytool

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/policy"
)

func TestExplain(t *testing.T) {
	p, err := policy.Parse("/project/sandpit.yaml", []byte(`version: 1
network:
  - {host: "*.docs.test", mode: read-only}
  - {host: wiki.docs.test}
  - {host: "*.bad.docs.test", mode: deny}
  - {host: "x.bad.docs.test:8080"}
  - {host: api.test, paths: ["/pay/**", "/projects/*/keys"], mode: ask}
  - {host: api.test}
  - {host: api.test, mode: deny, methods: [DELETE]}
  - {host: api.test, mode: deny, paths: ["/admin/**"]}
  - {host: narrow.test, paths: ["/open/**"], methods: [GET]}
  - {host: shop.test, simulate: sims/shop, tools: [get]}
  - {host: shop.test}
  - {host: "db.test:5432", mode: read-only}
  - "*:8443"
secrets: {KEY: {hosts: [wiki.docs.test]}}`), "/home")
	if err != nil {
		t.Fatal(err)
	}
	for request, want := range map[string]string{
		"GET a.b.docs.test":                    "allow the rule lets reads pass",
		"POST A.Docs.Test./x":                  "deny the host is read-only",
		"POST wiki.docs.test":                  "allow the rule allows it [the real KEY",
		"GET http://wiki.docs.test":            "a request with KEY is refused",
		"GET docs.test":                        "deny no rule allows this port [to allow it: --allow docs.test",
		"GET evildocs.test:81":                 "--allow evildocs.test:81",
		"GET x.bad.docs.test:8080":             "deny a rule denies this host",
		"POST api.test/other":                  "allow",
		"POST api.test/pay":                    "ask",
		"POST api.test/PAY/x":                  "ask",
		"POST api.test/projects/a%2Fb/keys":    "ask",
		"POST api.test/pay;x/y":                "deny servers read this path in different ways",
		"delete api.test/other":                "deny a rule denies this request",
		"GET api.test//Admin/":                 "deny a rule denies this request",
		"GET api.test/x/..%5cadmin":            "deny a rule denies this request",
		"GET api.test/x/%252e%252e/admin":      "deny a rule denies this request",
		"HEAD narrow.test/open/a":              "allow",
		"GET narrow.test/opener":               "deny no rule allows this method and path",
		"GET narrow.test/open/..;/x":           "deny servers read",
		"GET shop.test":                        "/project/sims/shop answers",
		"GET postgres://db.test:5432":          "deny " + policy.NotHTTP,
		"GET any.test:8443":                    "allow",
		"GET localhost:8443":                   "deny no rule allows this host [to allow it: --allow localhost:8443",
		"GET https://api.test@192.0.2.1:8443/": "deny no rule allows this host",
	} {
		method, address, _ := strings.Cut(request, " ")
		e, err := ExplainURL(p, strings.ToUpper(method), address)
		if got := fmt.Sprintln(e.Outcome, e.Reason, e.Notes); err != nil || !strings.Contains(got, want) || want == "allow" && e.Outcome != want {
			t.Errorf("%s: got %s %v", request, got, err)
		}
	}
	if _, err := ExplainURL(p, "GET", "api.test/admin%00"); err == nil || !strings.Contains(err.Error(), "malformed") {
		t.Errorf("a malformed path: %v", err)
	}
	if e, _ := ExplainURL(policy.Policy{}, "GET", "a.test"); e.Outcome != "deny" {
		t.Errorf("an empty policy: %+v", e)
	}
}
