package infer_test

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/infer"
)

// shop is a service of another make than the real ones that the end-to-end tests learn from. It has
// envelopes, opaque ids and cursors, derived fields, effects on other records, and refusals.
type shop struct {
	products, orders []map[string]any
	random           *rand.Rand
	now              time.Time
}

func newShop() *shop {
	s := &shop{random: rand.New(rand.NewPCG(3, 4)), now: time.Date(2026, 5, 1, 9, 0, 0, 0, time.UTC)}
	for i, sku := range []string{"mug", "cap", "pen"} {
		s.products = append(s.products, map[string]any{"sku": sku, "price": 2.5 * float64(i+1), "stock": 500.0})
	}
	return s
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body map[string]any
	_ = json.NewDecoder(r.Body).Decode(&body)
	s.now = s.now.Add(time.Second)
	status, answer := s.answer(r.Method, strings.Split(r.URL.Path, "/")[2:], r.URL.Query(), body)
	if text, failed := answer.(string); failed {
		answer = map[string]any{"error": map[string]any{"message": text}}
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer)
}

func find(records []map[string]any, field string, value any) int {
	return slices.IndexFunc(records, func(record map[string]any) bool { return record[field] == value })
}

func (s *shop) answer(method string, path []string, query url.Values, body map[string]any) (int, any) {
	one := func(status int, record map[string]any) (int, any) { return status, map[string]any{"data": record} }
	switch route := fmt.Sprint(method, " ", path[0], len(path)); {
	case route == "GET products1":
		return 200, map[string]any{"data": s.products}
	case route == "GET products2" && find(s.products, "sku", path[1]) >= 0:
		return one(200, s.products[find(s.products, "sku", path[1])])
	case route == "GET orders1":
		return s.list(query)
	case route == "POST orders1":
		at, quantity := find(s.products, "sku", body["product_id"]), body["quantity"].(float64)
		if at < 0 {
			return 422, fmt.Sprint("No product ", body["product_id"])
		} else if quantity < 1 {
			return 422, "Too few"
		}
		s.products[at]["stock"] = s.products[at]["stock"].(float64) - quantity
		s.orders = append(s.orders, map[string]any{
			"id":         fmt.Sprintf("ord_%08x", s.random.Uint32()),
			"product_id": body["product_id"], "quantity": quantity, "status": "open",
			"total": quantity * s.products[at]["price"].(float64),
			"email": strings.ToLower(body["email"].(string)), "version": 1.0,
			"created_at": s.now.Unix(), "expires_at": s.now.Add(48 * time.Hour).Unix(),
		})
		return one(201, s.orders[len(s.orders)-1])
	case path[0] == "stats":
		return 200, map[string]any{"orders": len(s.orders)}
	case path[0] == "whoami":
		return 200, map[string]any{"account": "acme"}
	case path[0] != "orders" || find(s.orders, "id", path[1]) < 0:
		return 404, "Nothing at " + path[1]
	}
	order := s.orders[find(s.orders, "id", path[1])]
	switch {
	case method == "GET":
		return one(200, order)
	case method == "PATCH":
		order["email"] = strings.ToLower(body["email"].(string))
	case path[2] == "haggle":
		order["total"] = float64(s.random.IntN(1000))
	case order["status"] != "open":
		return 409, fmt.Sprint("The order is ", order["status"])
	default:
		order["status"] = "cancelled"
	}
	order["version"] = order["version"].(float64) + 1
	return one(200, order)
}

func (s *shop) list(query url.Values) (int, any) {
	found := slices.DeleteFunc(slices.Clone(s.orders), func(order map[string]any) bool {
		return query.Has("state") && order["status"] != query.Get("state")
	})
	slices.Reverse(found)
	after, _ := hex.DecodeString(query.Get("cursor"))
	found = found[find(found, "id", string(after))+1:]
	size, _ := strconv.Atoi(cmp.Or(query.Get("limit"), "5"))
	meta := map[string]any{"next_cursor": nil}
	if len(found) > size {
		found, meta["next_cursor"] = found[:size], hex.EncodeToString([]byte(found[size-1]["id"].(string)))
	}
	return 200, map[string]any{"data": append([]map[string]any{}, found...), "meta": meta}
}

// record writes a recording of a customer's seeded doings at a shop. Lines that hold a skipped word aren't sent.
func record(t *testing.T, s *shop, seed uint64, rounds int, skipped ...string) string {
	t.Helper()
	var recorded recording.Recording
	random := rand.New(rand.NewPCG(seed, 1))
	send := func(format string, args ...any) jv.Value {
		line := fmt.Sprintf(format, args...)
		if slices.ContainsFunc(skipped, func(word string) bool { return strings.Contains(line, word) }) {
			return jv.Value{}
		}
		r, reply := request(line), httptest.NewRecorder()
		s.ServeHTTP(reply, r)
		e := &recording.Exchange{Method: r.Method, URL: r.URL.String(), Status: reply.Code}
		e.Request.Text, e.Response.Text = append(strings.SplitN(line, " ", 3), "")[2], reply.Body.String()
		recorded.Entries = append(recorded.Entries, recording.Entry{Time: s.now, HTTP: e})
		answer, _ := jv.Parse(reply.Body.Bytes())
		return answer
	}
	for _, path := range []string{"products", "orders", "stats", "whoami", "orders/ord_00000000", "products/hat"} {
		send("GET /v1/%s", path)
	}
	send(`POST /v1/orders {"product_id":"hat","quantity":1,"email":"a@b.example"}`)
	send(`POST /v1/orders {"product_id":"mug","quantity":0,"email":"a@b.example"}`)
	for round := range rounds {
		sku := s.products[random.IntN(3)]["sku"]
		send(`POST /v1/orders {"product_id":%q,"quantity":%d,"email":"Ada%d@b.example"}`, sku, 1+random.IntN(4), round)
		id := s.orders[random.IntN(len(s.orders))]["id"]
		send("GET /v1/products/%s", sku)
		send([]string{"POST /v1/orders/%s/cancel", `PATCH /v1/orders/%s {"email":"Bo@b.example"}`,
			"POST /v1/orders/%s/cancel", "POST /v1/orders/%s/haggle"}[round%4], id)
		send("GET /v1/orders/%s", id)
		list := "GET /v1/orders?" + []string{"", "limit=2", "state=open", "state=cancelled&limit=3"}[random.IntN(4)]
		if cursor := send("%s", list).Get("meta").Get("next_cursor").Text(); cursor != "" {
			send("%s&cursor=%s", list, cursor)
		}
	}
	send("GET /v1/stats")
	send("GET /v1/whoami")
	var text strings.Builder
	check(t, recorded.Write(&text))
	return save(t, "shop.jsonl", text.String())
}

const shopRules = `
	GET /v1/orders => 200 {"data":[],"meta":{"next_cursor":null}}
	POST /v1/orders {"product_id":"cap","quantity":7,"email":"Zed@C.example"} => 201 "id":"ord_00000001"*"status":"open","total":35,"version":1*"zed@c.example"
	POST /v1/orders {"product_id":"pen","quantity":3,"email":"y@c.example"} => 201 "total":22.5
	GET /v1/products/cap => 200 "stock":493
	POST /v1/orders {"product_id":"sock","quantity":1,"email":"y@c.example"} => 422 No product sock
	POST /v1/orders {"product_id":"pen","quantity":-2,"email":"y@c.example"} => 422 Too few
	GET /v1/orders/ord_12345678 => 404 Nothing at ord_12345678
	GET /v1/products/sock => 404 Nothing at sock
	PATCH /v1/orders/ord_00000002 {"email":"X@c.example"} => 200 "version":2*"x@c.example"
	POST /v1/orders/ord_00000001/cancel => 200 "status":"cancelled"*"version":2
	POST /v1/orders/ord_00000001/cancel => 409 The order is cancelled
	GET /v1/orders?limit=1 => 200 ord_00000002*"next_cursor":"ord_00000002" !ord_00000001
	GET /v1/orders?limit=1&cursor=ord_00000002 => 200 ord_00000001*"next_cursor":null
	GET /v1/orders?state=open => 200 ord_00000002 !ord_00000001`

func TestRulesAreLearnedFromARecording(t *testing.T) {
	simulator, draft := makeAt(t, filepath.Join(t.TempDir(), "shop"), infer.Options{}, record(t, newShop(), 1, 24))
	converse(t, simulator, shopRules)
	if held := draft.HeldOut; draft.Replayed.Wrong > 0 || held["post_v1_orders"].Right < 10 ||
		held["post_v1_orders_order_id_haggle"].Loud < 2 {
		t.Errorf("%+v, and held out %+v", draft.Replayed, held)
	}
}

func TestWhatARecordingDoesNotShowIsLoud(t *testing.T) {
	converse(t, made(t, record(t, newShop(), 2, 24)), `
		GET /v1/stats => 200 {"orders":0}
		POST /v1/orders {"product_id":"cap","quantity":1,"email":"z@c.example"} => 201
		GET /v1/stats => 501
		GET /v1/whoami => 200 acme
		POST /v1/orders/ord_00000001/haggle => 501 no rule was found for the total
		POST /v1/orders {"product_id":"cap","quantity":1} => 501 email is required
		POST /v1/orders {"product_id":"cap","quantity":"1","email":"z@c.example"} => 501 quantity must be
		POST /v1/orders {"product_id":"cap","quantity":1,"email":"z@c.example","coupon":"x"} => 501 coupon
		PATCH /v1/orders/ord_00000001 {"quantity":5} => 501 quantity
		GET /v1/orders?state=all => 501 state=all
		GET /v1/orders?state=open,cancelled => 501 state
		GET /v1/orders?email=z@c.example => 501 email
		DELETE /v1/orders/ord_00000001 => 501 not simulated`)
}

func TestRecordsThatWereNeverShownAreNotDenied(t *testing.T) {
	used := newShop()
	record(t, used, 3, 30)
	converse(t, made(t, record(t, used, 4, 4, "cursor")), `
		GET /v1/orders?limit=50 => 501 never recorded
		GET /v1/orders/ord_12345678 => 501 never recorded
		GET /v1/orders/ord_00000000 => 404`)
}

func TestRecordingsMayBeginAfreshOrGoOn(t *testing.T) {
	going := newShop()
	first, again := record(t, newShop(), 5, 12), record(t, newShop(), 6, 12)
	joined := save(t, "joined.jsonl", read(t, first)+read(t, again))
	for _, sources := range [][]string{{first, again}, {joined}, {record(t, going, 5, 12), record(t, going, 6, 12)}} {
		converse(t, made(t, sources...), shopRules)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(text)
}

func TestImprovingKeepsHandEdits(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "shop")
	makeAt(t, dir, infer.Options{}, record(t, newShop(), 7, 16, "state=", "PATCH"))
	edited := strings.NewReplacer(
		"name: shop\n", "name: shop\nowner: payments # ask them\n",
		"status: open", "status: open # as agreed\n      channel: web",
		"  get_v1_whoami:\n",
		"  get_v1_whoami:\n    # Ours.\n    example: {account: mine}\n    description: Who\n  unused:\n",
		"GET /v1/whoami", "GET /v1/unused",
	).Replace(read(t, dir, "sim.yaml"))
	edited = strings.Replace(edited, "    description: Who\n", "    http: GET /v1/whoami\n", 1)
	check(t, os.WriteFile(filepath.Join(dir, "sim.yaml"), []byte(edited), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "data/products.json"),
		[]byte(`[{"sku":"cap","price":100,"stock":9}]`), 0o600))

	for range 2 {
		simulator, _ := makeAt(t, dir, infer.Options{}, dir, record(t, newShop(), 8, 24))
		converse(t, simulator, `
			POST /v1/orders {"product_id":"cap","quantity":2,"email":"z@c.example"} => 201 "channel":"web","total":200
			PATCH /v1/orders/ord_00000001 {"email":"X@c.example"} => 200 x@c.example
			GET /v1/orders?state=cancelled => 200 "data":[]
			GET /v1/products/pen => 200
			GET /v1/whoami => 200 mine`)
		for _, comment := range []string{"owner: payments # ask them", "# as agreed", "# Ours."} {
			if text := read(t, dir, "sim.yaml"); !strings.Contains(text, comment) {
				t.Errorf("%q is gone from:\n%s", comment, text)
			}
		}
	}
}

func TestARecordingCorrectsADocument(t *testing.T) {
	document := save(t, "shop.yaml", `
openapi: 3.0.0
servers: [{url: /v1}]
paths:
  /orders:
    get:
      parameters: [{name: email, in: query, schema: {type: string}}, {name: limit, in: query, schema: {type: integer}}]
      responses: {200: {content: {application/json: {schema: {properties: {data: {type: array, items: {$ref: "#/components/schemas/Order"}}}}}}}}
    post:
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
      responses: {201: {$ref: "#/components/responses/One"}}
  /orders/{id}:
    get: {responses: {200: {$ref: "#/components/responses/One"}}}
    delete: {responses: {204: {}}}
components:
  responses: {One: {content: {application/json: {schema: {properties: {data: {$ref: "#/components/schemas/Order"}}}}}}}
  schemas: {Order: {properties: {id: {type: string}, email: {type: string}, quantity: {type: integer}, status: {type: string, default: new}}}}`)
	converse(t, made(t, record(t, newShop(), 9, 24), document), shopRules+`
		GET /v1/orders?email=x@c.example => 200 ord_00000002 !ord_00000001
		DELETE /v1/orders/ord_00000002 => 204
		GET /v1/orders/ord_00000002 => 404`)
}
