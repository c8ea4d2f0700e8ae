package attach

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
)

func screenAfter(t testing.TB, size Size, outputs ...string) *screen {
	s := newScreen(size, func([]byte) {})
	t.Cleanup(s.close)
	for _, output := range outputs {
		s.write([]byte(output))
	}
	return s
}

func stateOf(s *screen) string {
	var modes strings.Builder
	s.writeModes(&modes, func(mode int) bool { return s.modes[mode] })
	return fmt.Sprintf("%q", []any{s.emulator.Render(), s.emulator.CursorPosition().String(),
		fmt.Sprint(s.emulator.IsAltScreen(), s.keyboards), s.pen.String(), modes.String(), s.region, s.otherKeys})
}

func TestATerminalThatJoinsEndsUpTheSame(t *testing.T) {
	size := Size{5, 20}
	for _, output := range []string{
		"",
		"one\r\n\x1b[1;31mtwo 世界\x1b[m\r\n\x1b[4m> ",
		strings.Repeat("line\r\n", 30) + strings.Repeat("x", 20) + "\r\nlast\x1b[2;3H",
		"under\x1b[?1049h\x1b[?25l\x1b[?1;1002;1006;2004h\x1b[2;4r\x1b[3;3Hmiddle",
		"\x1b[>1u\x1b[>5u\x1b[<u\x1b[>4;2m",
	} {
		kept := screenAfter(t, size, output)
		joined := screenAfter(t, size, "$ sandpit attach\r\n", string(kept.enter(true)))
		if got, want := stateOf(joined), stateOf(kept); got != want {
			t.Errorf("after %q:\n got %s\nwant %s", output, got, want)
		}
		if !kept.emulator.IsAltScreen() && !strings.HasSuffix(joined.text(), kept.text()) {
			t.Errorf("after %q the history is %q", output, joined.text())
		}
		joined.write(kept.leave())
		var modes strings.Builder
		if joined.writeModes(&modes, func(int) bool { return true }); modes.Len()+len(joined.keyboards) > 0 || joined.emulator.IsAltScreen() {
			t.Errorf("after %q, leaving gives %s", output, stateOf(joined))
		}
	}
}

func TestJoiningWithinASequenceOrCharacter(t *testing.T) {
	const output = "a\x1b[31m世\x1b]0;title\ab"
	for at := range len(output) {
		kept := screenAfter(t, Size{5, 20}, output[:at])
		if got := screenAfter(t, Size{5, 20}, string(kept.enter(true)), output[at:]).text(); got != "a世b" {
			t.Errorf("joining at byte %d shows %q", at, got)
		}
	}
}

func TestAFrozenTerminalHoldsUpNobody(t *testing.T) {
	ours, theirs := net.Pipe()
	v := newViewer(ours, func(Ending) {})
	for range 1000 {
		v.send(make([]byte, 64<<10), func() []byte { return []byte("redrawn") })
	}
	v.end(nil, Ending{})
	if got, _ := io.ReadAll(theirs); len(got) > 3<<20 || !strings.Contains(string(got), "redrawn") {
		t.Errorf("it got %d bytes, and want a redraw in the place of most", len(got))
	}
}

func TestATitleStaysOffTheScreen(t *testing.T) {
	s := screenAfter(t, Size{5, 40}, "\x1b]0;✳ Fix the", " login\aready")
	if s.text() != "ready" || strings.TrimSpace(s.title) != "Fix the login" || s.rang {
		t.Errorf("screen %q, title %q, rang %v", s.text(), s.title, s.rang)
	}
}

func TestASmallerTerminalKeepsThePrompt(t *testing.T) {
	s := screenAfter(t, Size{6, 20}, "a\r\nb\r\nc\r\nd\r\n> ")
	s.resize(Size{2, 20})
	s.write([]byte("typed"))
	if want := []string{"a", "b", "c", "d", ">", "typed"}; !slices.Equal(strings.Fields(s.text()), want) || s.emulator.String() != "d\n> typed" {
		t.Errorf("got %q, with %q in view", s.text(), s.emulator.String())
	}
}

func FuzzScreen(f *testing.F) {
	f.Add("x\x1b[2000000000b\x1b[2000000000I\x1b[2000000000S\x1b[6n\x1b[c")
	f.Add("\x1b[9;2r\x1b[?69h\x1b[1;900s\x1b[900;900H\x1b[5L\x1b[<9u\x1b]8;;" + strings.Repeat("u", 9000) + "\ax")
	f.Fuzz(func(t *testing.T, output string) {
		s := screenAfter(t, Size{5, 20}, output)
		s.resize(Size{3, 7})
		s.write([]byte("\x18\x1bcok"))
		if len(s.enter(true)) == 0 || len(s.leave()) == 0 || !strings.Contains(s.text(), "ok") {
			t.Errorf("the screen is lost: %q", s.text())
		}
	})
}
