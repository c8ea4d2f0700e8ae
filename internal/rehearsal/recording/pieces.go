package recording

import (
	"maps"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/lazy"
)

var stringField = lazy.Regexp(`"(\w+)"\s*:\s*"((?:[^"\\\n]|\\.)+)"`)

// acrossEvents finds a secret that a stream spells out over several events, as a model does a few
// characters at a time. It reads the strings of each key as one text.
func (s Scrubber) acrossEvents(stream string) string {
	if len(s.spellings) == 0 || !strings.HasPrefix(stream, "data:") && !strings.Contains(stream, "\ndata:") {
		return stream
	}
	type strand struct {
		text   []byte
		places []int32 // of each byte in the stream
	}
	strands := map[string]strand{}
	for _, at := range stringField().FindAllStringSubmatchIndex(stream, -1) {
		key := stream[at[2]:at[3]]
		joined := strands[key]
		for place := at[4]; place < at[5]; place++ {
			joined = strand{append(joined.text, stream[place]), append(joined.places, int32(place))}
		}
		strands[key] = joined
	}
	edits := map[int32]string{}
	for _, joined := range strands {
		for _, word := range s.spellings {
			for from, to := range occurrences(string(joined.text), word) {
				for _, place := range joined.places[from:to] {
					edits[place] = ""
				}
				edits[joined.places[from]] = Redacted
			}
		}
	}
	var out strings.Builder
	done := 0
	for _, place := range slices.Sorted(maps.Keys(edits)) {
		out.WriteString(stream[done:place] + edits[place])
		done = int(place) + 1
	}
	return out.String() + stream[done:]
}
