package infer_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/infer"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/serve"
)

const styles = "testdata/styles.yaml"

func TestValidRequestsAreTakenInEveryStyle(t *testing.T) {
	converse(t, made(t, styles), `
		POST /v1/orders metadata[order]=7&metadata[0]=x&items[0][price]=p1&items[0][quantity]=2&items[1][price]=p2 => 201 "metadata":{"order":"7","0":"x"},"items":[{"price":"p1","quantity":2},{"price":"p2"}]
		POST /v1/orders items[][price]=p1&items[][quantity]=2&items[][price]=p2&total=5&note=b => 201 [{"price":"p1","quantity":2},{"price":"p2"}]
		POST /v1/orders {"items":[{"price":"p"}],"total":9,"note":"a","id":77} => 201 {"id":3,"status":"open"
		POST /v1/orders => 201 "id":4
		POST /v1/orders items[0][quantity]=2 => 422 {"title":"items[0].price is required","status":422}
		POST /v1/orders items=1&items[0][price]=p => 422 two forms
		GET /v1/orders?ids=1,3 => 200 "id":1*"id":3*"total_count":2
		GET /v1/orders?ids=1,x => 422 ids[1] must be
		GET /v1/orders?status=paid|cancelled => 200 "data":[]
		GET /v1/orders?status=paid|open => 200 "total_count":4
		GET /v1/orders?note=a%20b => 200 "id":2*"id":3*"total_count":2
		GET /v1/orders?total[]=5 => 200 "id":2*"total_count":1
		GET /v1/orders?total[]=5&total[]=9 => 200 "total_count":2
		GET /v1/orders?filter[status]=paid => 200 "total_count":0
		GET /v1/orders?min_total=6 => 200 "id":3*"total_count":1
		GET /v1/orders?sort=-total&page[size]=1 => 200 "id":3*"next":"https://api.example/v1/orders?page%5Bnumber%5D=2&page%5Bsize%5D=1&sort=-total"
		GET /v1/orders?page[size]=3&page[number]=2 => 200 [{"id":4*"next":null
		PATCH /v1/orders/4 => 200 "id":4
		PATCH /v1/orders/4 {} => 422 note is required
		PATCH /v1/orders/4 {"total":1} => 422 note is required
		POST /people/v2/buyers {"name":"Ada"} => 201 "id":"BY00000001"`)
}

func TestARepeatedIdempotencyKeyTakesEffectOnce(t *testing.T) {
	simulator := made(t, styles)
	converse(t, simulator, `
		POST /v1/orders @Idempotency-Key:k1 total=5 => 201 "id":1
		POST /v1/orders @Idempotency-Key:k1 total=5 => 201 "id":1
		POST /v1/orders @Idempotency-Key:k1 total=6 => 422 another request
		POST /v1/orders @Idempotency-Key:k2 total=x => 422 total
		POST /v1/orders @Idempotency-Key:k2 total=5 => 201 "id":2
		GET /v1/orders => 200 "total_count":2`)

	path := filepath.Join(t.TempDir(), "state")
	for range 2 {
		state, err := simulator.OpenState(path, sim.Hooks{})
		check(t, err)
		serve.New(state).Answer(request("POST /v1/orders @Idempotency-Key:k total=5"))
		if changes := state.Changes(); len(changes) != 1 {
			t.Errorf("%+v", changes)
		}
	}
}

func TestRecordsBelongTogether(t *testing.T) {
	converse(t, made(t, styles), `
		POST /v1/orders buyer_id=BY00000001 => 422 not found in buyers
		POST /people/v2/buyers {"name":"Ada"} => 201
		POST /v1/orders buyer_id=BY00000001 => 201
		POST /v1/orders => 201
		POST /v1/orders/1/notes {"text":"a"} => 201 "ticket":1 !_order
		POST /v1/orders/2/notes {"text":"b"} => 201 "ticket":1
		POST /v1/orders/9/notes {"text":"c"} => 404 {"title":"\"9\" not found in orders","status":404}
		GET /v1/orders/9/notes => 404
		GET /v1/orders/2/notes => 200 "b" !"a"
		GET /v1/orders/2/notes/;which=1 => 200 "b"
		GET /v1/orders/2/notes/;which=2 => 404
		GET /v1/orders/2 => 200 "notes_count":1
		POST /v1/orders/2:cancel => 200 "status":"cancelled"
		GET /v1/orders/2 => 200 "status":"cancelled"`)
}

func TestWhatIsNotModelledIsLoud(t *testing.T) {
	converse(t, made(t, styles), `
		POST /v1/orders total=5 => 201
		GET /v1/orders?q=x => 501 Sandpit-Error:[unsimulated]*the effect of q is not modelled; add it to
		GET /v1/orders?colour=red => 501 the effect of colour
		GET /v1/orders?filter[mood]=good => 501 the effect of filter.mood
		GET /v1/orders?sort=colour => 501 to sort by
		GET /v1/orders/1?fields=id => 501 the effect of fields
		GET /v1/orders/1?api_key=made-up => 200
		POST /v1/orders coupon=x => 501 the effect of coupon
		PATCH /v1/orders/1 {"note":"n","notify":true} => 501 the effect of notify
		PATCH /v1/orders/1 @If-Match:abc {"note":"n"} => 501 the effect of If-Match
		GET /v1/orders/1 => 200 "total":5 !"note":"n"
		PATCH /v1/orders/1 {"note":"n","notify":false} => 200 "note":"n" !notify
		POST /v1/orders/1/reprice => 501 in the place of its
		POST /v1/orders/1:cancel => 200
		POST /v1/orders/1:cancel => 501 what production says then is unknown
		GET /v1/rates => 501 add them to the seed as rates.json
		GET /v1/balance => 501 "error":{"message":"sandpit: `)
}

func TestADocumentMayLieInSeveralFiles(t *testing.T) {
	converse(t, made(t, "testdata/split/api.yaml"), `
		POST /pets {"name":"Rex","friends":[{"name":"x"}]} => 400 friends[0].name must have at least 2
		POST /pets {"name":"Rex"} => 201 "id":"00000000-0000-4000-8000-000000000001"
		GET /pets/00000000-0000-4000-8000-000000000001 => 200 Rex`)
	for ref, want := range map[string]string{
		"gone.yaml#/a": "can't be read", "https://docs.example/a.yaml": "fetches nothing",
		"/etc/a.json": "fetches nothing",
		"notes.txt":   "names no .json or .yaml", "#/nope": "leads nowhere",
	} {
		path := save(t, "api.yaml",
			fmt.Sprintf("openapi: 3.0.0\npaths: {/a: {get: {responses: {200: {$ref: %q}}}}}", ref))
		if _, err := infer.Read([]string{path}, infer.Options{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", ref, err)
		}
	}
}

func TestOnlyPicksRoutes(t *testing.T) {
	for pattern, want := range map[string]string{
		"/v1/orders/{id}/notes": "get_orders_orderid_notes post_orders_orderid_notes readNote",
		"POST /people/*":        "post_buyers", "read*": "readNote", "GET /v1/rates": "get_rates",
	} {
		simulator, _ := makeAt(t, filepath.Join(t.TempDir(), "api"), infer.Options{Only: []string{pattern}}, styles)
		if got := strings.Join(simulator.ToolNames(), " "); got != want {
			t.Errorf("%s: %s", pattern, got)
		}
		if strings.HasSuffix(pattern, "notes") {
			converse(t, simulator, `POST /v1/orders/1/notes {} => 501 add them to the seed as orders.json`)
		}
	}
	_, err := infer.Read([]string{styles}, infer.Options{Only: []string{"/v1/order"}})
	if !strings.Contains(fmt.Sprint(err), "picks nothing") {
		t.Error(err)
	}
}

func TestARecordIsTheSameWhereverItIsMadeOrListed(t *testing.T) {
	converse(t, made(t, "testdata/aliases.yaml"), `
		POST /boards {"data":{"name":"a","site":"s1","team":"t1"}} => 201 "gid":"1"*"site":{"gid":"s1"}
		POST /sites/s1/boards {"data":{"name":"b"}} => 201 "gid":"2"*"site":{"gid":"s1"}
		POST /teams/t1/boards {"data":{"name":"c"}} => 201 "gid":"3"*"team":{"gid":"t1"}
		GET /boards/2 => 200 "name":"b"
		GET /sites/s1/boards => 200 "name":"a"*"name":"b" !"name":"c"
		GET /teams/t1/boards => 200 "name":"a"*"name":"c" !"name":"b"
		POST /cards {"data":{"name":"x","boards":["9"]}} => 400 not found in boards
		POST /cards {"data":{"name":"x","boards":["1"]}} => 201 "boards":[{"gid":"1"*"name":"a"
		POST /cards {"data":{"name":"y","boards":["1","2"]}} => 201
		GET /boards/2/cards => 200 "name":"y" !"name":"x"
		GET /boards/9/cards => 404
		POST /cards/1/copies {"data":{}} => 501 how its records relate to cards is unknown`)
}

func TestWhatADocumentLeavesOutIsNotMadeUp(t *testing.T) {
	converse(t, made(t, "testdata/aliases.yaml"), `
		POST /boards {"data":{"name":"a"}} => 201
		POST /cards {"data":{"boards":["1"],"link":"mine"}} => 201 "resource_type":"card"*"completed_by":null !mine
		POST /cards {"data":{"boards":["1"]}} => 201
		GET /boards/1/cards?limit=2 => 200 "gid":"2"
		GET /boards/1/cards?limit=1 => 501 the token for the next page is unknown
		GET /cards?completed_since=2026-01-01T00:00:00Z => 501 completed_since is not modelled
		GET /cards/1 => 200 Sandpit-Unmodelled:[link]`)
}
