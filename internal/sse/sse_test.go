package sse

import (
	"slices"
	"testing"
)

func TestEveryLineEndSplitsAlike(t *testing.T) {
	for _, stream := range []string{
		"id: 1\ndata: a\ndata:b\n\n: note\n\ndata: cut",
		"id: 1\r\ndata: a\r\ndata:b\r\n\r\n: note\r\n\r\ndata: cut",
		"id: 1\rdata: a\rdata:b\r\r: note\r\rdata: cut",
	} {
		var data []string
		events := Split([]byte(stream))
		for _, event := range events {
			data = append(data, string(event.Data()))
		}
		if want := []string{"a\nb", "", "cut"}; !slices.Equal(data, want) {
			t.Fatalf("%q has the data %q, want %q", stream, data, want)
		}
		if got := string(events[0].WithData([]byte("c"))); got != "id: 1\ndata: c\n\n" {
			t.Errorf("%q was rewritten as %q", stream, got)
		}
	}
}

func TestAnEventPastTheLimitIsSkippedWhole(t *testing.T) {
	var got []string
	s := Splitter{Limit: 16, Handle: func(e Event) { got = append(got, string(e)) }}
	_, _ = s.Write([]byte("data: far too long to hold\ndata: 1\n\ndata: 2\n\n"))
	if !s.Skipped || !slices.Equal(got, []string{"data: 2\n\n"}) {
		t.Errorf("got %q, skipped: %v", got, s.Skipped)
	}
}
