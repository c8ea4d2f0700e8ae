package recording

import "testing"

func TestASecretSplitAcrossEventsIsRemoved(t *testing.T) {
	stream := func(pieces ...string) (text string) {
		for _, piece := range pieces {
			text += `data: {"delta":{"type":"text_delta","text":"` + piece + "\"}}\n\n"
		}
		return text
	}
	exchange := &Exchange{URL: "https://model.test/", Response: Payload{Text: stream("It is sk-ma", `de\/u`, "p-key, not sk-", "made.")}}
	NewScrubber("sk-made/up-key").Scrub(Entry{HTTP: exchange})
	if want := stream("It is "+Redacted, "", ", not sk-", "made."); exchange.Response.Text != want {
		t.Errorf("got %s", exchange.Response.Text)
	}
}
