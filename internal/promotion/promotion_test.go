package promotion

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/state"
)

func newSigner(t *testing.T) Signer {
	t.Helper()
	dir, err := state.At(t.TempDir())
	must(t, err)
	signer, err := OpenSigner(dir)
	must(t, err)
	return signer
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, reason string) {
	t.Helper()
	if !errors.As(err, new(Refusal)) || !strings.Contains(err.Error(), reason) {
		t.Fatalf("want a refusal with %q, got %v", reason, err)
	}
}

func agentWith(prompt string, passed bool) Agent {
	return Agent{
		Identity: Identity{
			Name:        "support",
			Risk:        "medium",
			Fingerprint: "f-" + prompt,
			Parts:       map[string]string{"policy": "p", "file prompt.md": prompt},
		},
		Pass: func() (string, error) {
			if !passed {
				return "", refuse("no pass")
			}
			return "run-" + prompt, nil
		},
	}
}

// promoted returns a suite's ledger with so many steps taken.
func promoted(t *testing.T, steps int) (suite string, l *Ledger, signOff SignOff) {
	t.Helper()
	suite, signOff = filepath.Join(t.TempDir(), "suite.yaml"), SignOff{By: "Release <Owner> & co", Signer: newSigner(t)}
	l, err := Open(suite, nil)
	must(t, err)
	for range steps {
		_, err := l.Promote(agentWith("a", true), Grant{}, signOff)
		must(t, err)
	}
	return suite, l, signOff
}

func TestStepsGoOneAtATime(t *testing.T) {
	_, l, signOff := promoted(t, 0)
	agent := agentWith("a", true)
	_, err := l.Promote(agent, Grant{Stage: Supervised}, signOff)
	refused(t, err, "one stage at a time")
	_, err = l.Promote(agentWith("a", false), Grant{}, signOff)
	refused(t, err, "no pass")
	_, err = l.Promote(agent, Grant{}, SignOff{By: " ", Signer: signOff.Signer})
	if err == nil || !strings.Contains(err.Error(), "named sign-off") {
		t.Fatal(err)
	}
	restricted := agent
	restricted.Risk = "restricted"
	_, err = l.Promote(restricted, Grant{}, signOff)
	refused(t, err, "never leaves")
	if _, err := os.Stat(l.Path()); err == nil {
		t.Fatal("a refused step left a ledger")
	}

	for _, step := range []struct{ ask, want Grant }{
		{Grant{}, Grant{ReadOnly, 0}}, {Grant{}, Grant{Supervised, 0}}, {Grant{}, Grant{Live, DefaultMaxWrites}},
		{Grant{MaxWrites: 50}, Grant{Live, 50}},
	} {
		if entry, err := l.Promote(agent, step.ask, signOff); err != nil || entry.Grant != step.want {
			t.Fatalf("want %v, got %v, %v", step.want, entry.Grant, err)
		}
	}
	_, err = l.Promote(agent, Grant{}, signOff)
	refused(t, err, "already")
	_, err = l.Promote(agentWith("b", false), Grant{MaxWrites: 51}, signOff)
	refused(t, err, "no pass")
	_, _, err = l.Admit(restricted)
	refused(t, err, "never leaves")
}

func TestAStepBackSignsOffNothingNew(t *testing.T) {
	_, l, signOff := promoted(t, 3)
	changed := agentWith("b", false)
	_, err := l.Promote(changed, Grant{MaxWrites: 2}, signOff)
	must(t, err)
	for _, want := range []Stage{Supervised, ReadOnly} {
		if entry, err := l.Back(Grant{}, signOff); err != nil || entry.Stage != want {
			t.Fatal(entry, err)
		}
		_, err = l.Check(changed, ReadOnly)
		refused(t, err, "has changed")
	}
	_, err = l.Back(Grant{Stage: Supervised}, signOff)
	refused(t, err, "no step back")
	_, err = l.Check(agentWith("a", false), Supervised)
	refused(t, err, "needs supervised")
	_, err = l.Check(agentWith("a", false), ReadOnly)
	must(t, err)
}

func TestAChangedAgentStartsOnlyAfterAPass(t *testing.T) {
	_, l, _ := promoted(t, 2)
	_, _, err := l.Admit(agentWith("b", false))
	refused(t, err, "changed since it was signed off (file prompt.md changed)")
	grant, notice, err := l.Admit(agentWith("b", true))
	if err != nil || grant.Stage != Supervised || !strings.Contains(notice, "run-b") {
		t.Fatal(grant, notice, err)
	}
	easier := agentWith("b", true)
	easier.Risk, easier.Parts["risk"] = "low", "l"
	_, _, err = l.Admit(easier)
	refused(t, err, "--renew")
}

func TestOnlyAPinnedKeyProvesAnything(t *testing.T) {
	suite, l, signOff := promoted(t, 3)
	pinned := []PublicKey{signOff.Signer.Public()}
	_, err := Open(suite, nil)
	refused(t, err, "isn't pinned")
	lines := bytes.SplitAfter(l.text, []byte("\n"))
	_, forged, _ := promoted(t, 3)
	for reason, text := range map[string][]byte{
		":3: the entry was altered": bytes.Replace(l.text, []byte(`"max_writes":10`), []byte(`"max_writes":99`),
			1),
		":2: the entry doesn't follow":     bytes.Join([][]byte{lines[0], lines[2]}, nil),
		":4: the entry doesn't follow":     bytes.Join([][]byte{l.text, lines[2]}, nil),
		":1: the entry is signed with a":   forged.text,
		":1: this is not a ledger entry":   append([]byte("<<<<<<< HEAD\n"), l.text...),
		":1: the entry has version 3; upd": bytes.Replace(l.text, []byte(`"version":2`), []byte(`"version":3`), 1),
		"there were steps after step 2":    bytes.Join(lines[:2], nil),
		"there were steps after step 1": slices.Concat(bytes.TrimSuffix(lines[0], []byte("}\n")),
			[]byte(`,"end":"`+l.last.End+`"}`)),
	} {
		must(t, os.WriteFile(l.Path(), text, 0o644))
		_, err := Open(suite, pinned)
		refused(t, err, reason)
	}

	// As git on Windows and an editor leave it.
	saved := append([]byte("\xef\xbb\xbf"), bytes.TrimSpace(bytes.ReplaceAll(l.text, []byte("\n"), []byte("\r\n")))...)
	must(t, os.WriteFile(l.Path(), saved, 0o644))
	l, err = Open(suite, pinned)
	must(t, err)
	_, err = l.Back(Grant{}, signOff)
	must(t, err)
	if l, err = Open(suite, pinned); err != nil || l.Current().Stage != Supervised || l.Current().By != signOff.By {
		t.Fatal(l, err)
	}
}

func TestAnEarlierCopyCannotUndoAStepBack(t *testing.T) {
	home, err := state.At(t.TempDir())
	must(t, err)
	_, l, signOff := promoted(t, 2)
	supervised := *l
	_, err = l.Promote(agentWith("a", true), Grant{}, signOff)
	must(t, errors.Join(err, l.Remember(home), supervised.Remember(home)))
	live := *l
	_, err = l.Back(Grant{}, signOff)
	must(t, errors.Join(err, l.Remember(home), supervised.Remember(home)))
	refused(t, live.Remember(home), "seen step 4 take the agent back to supervised")
}

func TestARacingStepIsNotLost(t *testing.T) {
	suite, first, signOff := promoted(t, 2)
	second, err := Open(suite, []PublicKey{signOff.Signer.Public()})
	must(t, err)
	_, err = first.Back(Grant{}, signOff)
	must(t, err)
	_, err = second.Promote(agentWith("a", true), Grant{}, signOff)
	if err == nil || !strings.Contains(err.Error(), "came first") {
		t.Fatal(err)
	}
}
