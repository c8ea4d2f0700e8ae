package ipc

import (
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"

	"github.com/sandpit-project/sandpit/internal/isolate/linux/wire"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

func TestEveryMessageSurvivesTheWire(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for range 200 {
		for _, kind := range []reflect.Type{reflect.TypeFor[wire.Request](), reflect.TypeFor[wire.Reply]()} {
			sent, _ := quick.Value(kind, random)
			body, got := encode(nil, sent), reflect.New(kind).Elem()
			if err := decode(body, got); err != nil || !reflect.DeepEqual(got.Interface(), sent.Interface()) {
				t.Fatalf("sent %+v, got %+v, %v", sent, got, err)
			}
			if decode(body[:random.Intn(len(body))], reflect.New(kind).Elem()) == nil {
				t.Fatalf("a part of %+v passed for a message", sent)
			}
		}
	}
}

// An empty list lets nothing be executed, and no list lets everything.
func TestAnEmptyListStaysAList(t *testing.T) {
	for _, list := range [][]string{nil, {}} {
		var got wire.Plan
		if err := decode(encode(nil, reflect.ValueOf(wire.Plan{Executables: list})), reflect.ValueOf(&got).Elem()); err != nil || (got.Executables == nil) != (list == nil) {
			t.Errorf("sent %#v, got %#v, %v", list, got.Executables, err)
		}
	}
}

func FuzzReply(f *testing.F) {
	f.Add(encode(nil, reflect.ValueOf(wire.Reply{ID: 3, Status: -1, Usage: &wire.Usage{}, Trace: &spec.Trace{Path: "/bin/ls", Args: []string{"-l"}}})))
	f.Fuzz(func(t *testing.T, body []byte) {
		var first, second wire.Reply
		if decode(body, reflect.ValueOf(&first).Elem()) != nil {
			return
		}
		if err := decode(encode(nil, reflect.ValueOf(first)), reflect.ValueOf(&second).Elem()); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v became %+v, %v", first, second, err)
		}
	})
}
