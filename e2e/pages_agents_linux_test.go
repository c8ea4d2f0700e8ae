package e2e

import (
	"strings"
	"testing"
)

func TestTwoPeopleDecideAboutAgentsInChromium(t *testing.T) {
	d := newServiceDesk(t)
	d.sandpit("team", "add", "shop").ok()
	d.sandpit("agent", "add", d.path("~/shop"), "--team", "shop").ok()
	d.sandpit("agent", "add", "wrong-row.yaml", "--team", "shop").ok()
	token := d.sandpit("token", "create", "--team", "shop", "--role", "developer", "--name", "Dev").ok().stdout
	server, _ := d.servePages()
	d.env = append(d.env, "TOKEN="+strings.TrimSpace(token), "API="+server+"/v1")
	d.outside(`api() { path=$1; shift; curl -sS --fail-with-body --oauth2-bearer "$TOKEN" "$API$path" "$@"; }
		field() { grep -o "\"$1\":\"[^\"]*" | head -n 1 | cut -d '"' -f 4; }
		api "/runs/$(api /agents/careful/runs -X POST | field id)?wait=300"
		fingerprint=$(api /agents/careful | field fingerprint)
		for stage in read-only supervised live; do
			api /agents/careful/sign-offs -d "{\"stage\": \"$stage\", \"fingerprint\": \"$fingerprint\"}"
		done`).ok().says(`"stage":"live"`)

	const longName = "Bartholomew Featherstonehaugh-Cholmondeley"
	d.browse("agents.mjs", map[string]any{
		"server": server, "link": d.invitation("shop", "Ann Lee"), "otherLink": d.invitation("shop", longName),
		"longName": longName, "suite": d.path("~/shop/suite.yaml"), "script": d.path("~/shop/agents/careful.sh"),
	})
}
