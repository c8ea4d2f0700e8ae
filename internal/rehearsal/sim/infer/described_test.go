package infer_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/infer"
)

const hotel = "testdata/hotel.yaml"

const rooms = `
	POST /rooms {"name":"a","capacity":2,"price":80,"grade":"high"} => 201
	POST /rooms {"name":"b","capacity":4,"price":150,"grade":"low"} => 201`

func TestAListDoesWhatItsDescriptionSays(t *testing.T) {
	converse(t, made(t, hotel), rooms+`
		GET /rooms?capacity=3 => 200 "name":"b" !"name":"a"
		GET /rooms?price=100 => 200 "name":"a" !"name":"b"
		GET /rooms?floor=1 => 501 floor is not modelled
		GET /rooms?name=A => 200 "name":"a" !"name":"b"
		GET /rooms?sort=-price => 200 "name":"b"*"name":"a"
		GET /rooms?sort=-grade => 501 covers
		POST /bookings {"room_id":1,"start":"2026-03-05"} => 201
		POST /bookings {"room_id":2,"start":"2026-03-01"} => 201
		GET /bookings => 200 "id":2*"id":1
		GET /bookings?sort=status => 501 sort=status is not modelled
		POST /bookings/2/cancel => 200
		GET /bookings => 200 "id":1 !"id":2
		GET /bookings?status=cancelled => 200 "id":2 !"id":1`)
}

func TestAWriteDoesWhatItsDescriptionSays(t *testing.T) {
	converse(t, made(t, hotel), rooms+`
		PUT /rooms/1 {"name":"n"} => 200 "created_at":"2026-01-01T00:00:00Z" !"price":80
		POST /guests {"email":"a@x.example","password":"pw"} => 201 a@x.example !pw
		POST /guests {"email":"a@x.example"} => 409
		POST /bookings {"room_id":1,"guest_id":1,"extras":{"a":"1","b":"2"}} => 201 Sandpit-Unmodelled:[total] !"total"
		PATCH /bookings/1 {"extras":{"a":null}} => 200 "extras":{"b":"2"}
		PATCH /bookings/1 {"extras":{"a":5}} => 400
		POST /bookings {"room_id":1} => 501 already booked
		POST /bookings/1/cancel => 200
		POST /bookings/1/confirm => 501 while status is
		DELETE /rooms/1 => 501 on_delete
		DELETE /rooms/2 => 204
		DELETE /guests/1 => 204
		GET /bookings/1 => 404`)
}

func TestARequiredNumberThatProductionWorksOutIsMarked(t *testing.T) {
	converse(t, made(t, hotel), `POST /guests {"email":"a"} => 201 Sandpit-Unmodelled:[points]*"points":0`)
}

func TestAConflictOfUnknownCauseIsNamed(t *testing.T) {
	_, draft := makeAt(t, filepath.Join(t.TempDir(), "api"), infer.Options{}, hotel)
	if notes := fmt.Sprint(draft.Notes); !strings.Contains(notes, "[putRoom: these declare a conflict") {
		t.Error(notes)
	}
}

func TestValuesLikeThoseThatWereRefusedAreLoud(t *testing.T) {
	for _, every := range []int{3, 15} {
		script := "GET /orders => 200 []\n"
		for id := 1; id <= 20; id++ {
			script += fmt.Sprintf(`POST /orders {"quantity":%d} => 201 {"id":%d,"quantity":%[1]d}`+"\n", id%3+1, id)
			if id%every == 0 {
				script += `POST /orders {"quantity":500} => 409 {"error":"out of stock"}` + "\n"
			}
		}
		converse(t, made(t, recorded(t, script)), `
			POST /orders {"quantity":3} => 201 "quantity":3
			POST /orders {"quantity":400} => 501 quantity must be at most 3`)
	}
}

func TestASearchOfFieldsThatNoCallShowsIsLoud(t *testing.T) {
	const mug, lamp = `{"id":1,"name":"Mug","category":"home"}`, `{"id":2,"name":"Lamp","category":"office"}`
	const calls = `
		GET /products => 200 [` + mug + "," + lamp + `]
		GET /products/1 => 200 ` + mug + `
		GET /products?q=ug => 200 [` + mug + `]
		GET /products?q=am => 200 [` + lamp + `]`
	for evidence, want := range map[string]string{
		"":                               "501 which fields q looks in is unknown",
		"\nGET /products?q=ff => 200 []": "200 [] !Mug",
		"\nGET /products?q=ff => 200 [" + lamp + "]": "200 Mug",
	} {
		converse(t, made(t, recorded(t, calls+evidence)),
			"GET /products?q=lamp => 200 Lamp !Mug\nGET /products?q=home => "+want)
	}
}
