package server_test

import (
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestTwoPeopleDecideAboutAgentsInChromium(t *testing.T) {
	d := harness.NewServiceMachine(t)
	d.Sandpit("team", "add", "shop").OK()
	d.Sandpit("agent", "add", d.Path("~/shop"), "--team", "shop").OK()
	d.Sandpit("agent", "add", "wrong-row.yaml", "--team", "shop").OK()
	token := d.Sandpit("token", "create", "--team", "shop", "--role", "developer", "--name", "Dev").OK().Stdout
	server, _ := servePages(d)
	d.Env = append(d.Env, "TOKEN="+strings.TrimSpace(token), "API="+server+"/v1")
	d.Outside(`api() { path=$1; shift; curl -sS --fail-with-body --oauth2-bearer "$TOKEN" "$API$path" "$@"; }
		field() { grep -o "\"$1\":\"[^\"]*" | head -n 1 | cut -d '"' -f 4; }
		api "/runs/$(api /agents/careful/runs -X POST | field id)?wait=300"
		fingerprint=$(api /agents/careful | field fingerprint)
		for stage in read-only supervised live; do
			api /agents/careful/sign-offs -d "{\"stage\": \"$stage\", \"fingerprint\": \"$fingerprint\"}"
		done`).OK().Says(`"stage":"live"`)

	const longName = "Bartholomew Featherstonehaugh-Cholmondeley"
	browse(d, "agents.mjs", map[string]any{
		"server": server, "link": invitation(d, "shop", "Ann Lee"), "otherLink": invitation(d, "shop", longName),
		"longName": longName, "suite": d.Path("~/shop/suite.yaml"), "script": d.Path("~/shop/agents/careful.sh"),
	})
}
