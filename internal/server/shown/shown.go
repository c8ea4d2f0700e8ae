// Package shown binds a decision to what a person saw when they made it.
//
// A page describes what it shows as a State, which travels with its form. The code that carries the
// decision out describes things as they are now, under its own lock, and calls Check.
package shown

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

// longestText keeps a form small. The digest still covers the whole value.
const longestText = 120

// Fact is one thing that a decision depends on.
type Fact struct {
	// Name is a singular noun phrase, such as "the stage".
	Name string `json:"n"`
	// Text is the value in words, if it has any.
	Text   string `json:"t,omitempty"`
	Digest string `json:"d"`
}

// Value is a fact that reads well in "NAME was TEXT, and is now TEXT". Any ids must match too.
func Value(name, text string, ids ...string) Fact {
	fact := Opaque(name, append([]string{text}, ids...)...)
	if fact.Text = text; len(text) > longestText {
		fact.Text = strings.ToValidUTF8(text[:longestText], "") + "…"
	}
	return fact
}

// Opaque is a fact, such as a hash, of which one can only say "NAME has changed".
func Opaque(name string, ids ...string) Fact {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", ids))
	return Fact{Name: name, Digest: hex.EncodeToString(sum[:16])}
}

// State is all that a decision depends on. The zero value matches nothing.
type State []Fact

// Encode returns the state as the value of a form's field.
func (s State) Encode() string {
	text, _ := json.Marshal(s) // strings always encode
	return base64.RawURLEncoding.EncodeToString(text)
}

// Decode reads what Encode wrote. Anything else gives the zero State.
func Decode(field string) State {
	var s State
	if text, err := base64.RawURLEncoding.DecodeString(field); err != nil || json.Unmarshal(text, &s) != nil {
		return nil
	}
	return s
}

// Check returns a refusal of the kind Conflict that says what has changed, unless every fact of now was shown.
func (s State) Check(now State) error {
	if len(s) == 0 || len(now) == 0 {
		return refusal.Conflict.Errorf("nothing was done, because the form didn't say what you were shown")
	}
	if changes := s.Changes(now); changes != "" {
		return refusal.Conflict.Errorf("nothing was done, because your page was out of date: %s", changes)
	}
	return nil
}

// Changes says how now differs from what was shown, or is "".
func (s State) Changes(now State) string {
	var changes []string
	for _, is := range now {
		var was Fact
		if at := slices.IndexFunc(s, func(f Fact) bool { return f.Name == is.Name }); at >= 0 {
			was = s[at]
		}
		switch {
		case was.Digest == is.Digest:
		case was.Text != "" && is.Text != "" && was.Text != is.Text:
			changes = append(changes, fmt.Sprintf("%s was %s, and is now %s", is.Name, was.Text, is.Text))
		default:
			changes = append(changes, is.Name+" has changed")
		}
	}
	return strings.Join(changes, "; ")
}
