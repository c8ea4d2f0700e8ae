package shown

import (
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

func TestCheckSaysWhatHasChanged(t *testing.T) {
	long := strings.Repeat("é", 200)
	stage, code := Value("the stage", "live"), Opaque("the code", "a", "b")
	seen := Decode(State{stage, code, Value("the note", long)}.Encode())
	if err := seen.Check(State{code, stage}); err != nil {
		t.Error(err)
	}
	for want, now := range map[string]State{
		"the stage was live, and is now simulated":    {Value("the stage", "simulated"), code},
		"the stage has changed; the code has changed": {Value("the stage", "live", "again"), Opaque("the code", "ab")},
		"the note has changed":                        {Value("the note", long+"!")},
		"the pause has changed":                       {stage, Value("the pause", "Ann's")},
		"what you were shown":                         nil,
	} {
		if err := seen.Check(now); !refusal.Conflict.Is(err) || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	now := State{Opaque("the request", "hash")}
	for _, seed := range []string{"", "bnVsbA", "W3t9XQ", "%", now.Encode()} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, field string) {
		if seen := Decode(field); seen.Check(now) == nil && !strings.Contains(seen[0].Digest, now[0].Digest) &&
			len(seen) == 1 {
			t.Errorf("%q passes", field)
		}
	})
}
