package attach

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"

	"github.com/sandpit-project/sandpit/internal/console"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// The emulator runs outside the sandbox's limits, so what a command can make it keep or do is bounded.
const (
	maxScrollback    = 1000
	maxRows, maxCols = 500, 1000
	maxString        = 512
	maxParameter     = 9999
	maxKeyboards     = 16
)

// Size is that of a terminal.
type Size struct{ Rows, Cols int }

func (s Size) bounded() Size {
	if s.Rows <= 0 || s.Cols <= 0 {
		return Size{24, 80}
	}
	return Size{min(s.Rows, maxRows), min(s.Cols, maxCols)}
}

// keptModes are the private modes that a terminal which joins is put in, with how a terminal usually has them:
// cursor keys, wrapping, the cursor, mouse and focus reports, and bracketed paste.
var keptModes = map[int]bool{
	1: false, 7: true, 25: true, 2004: false, 2031: false,
	1000: false, 1002: false, 1003: false, 1004: false, 1006: false,
}

// screen is what a terminal would show, and the state that it would be in. It is for one goroutine at a time.
type screen struct {
	emulator *vt.Emulator
	answer   func([]byte)
	boundary console.Boundary
	inString int // bytes so far
	// begun is the start of a sequence or character whose end is yet to come.
	begun []byte

	title string
	rang  bool
	modes map[int]bool
	pen   uv.Style
	// region and otherKeys are the sequences that last set the scrolling region, and xterm's modifyOtherKeys.
	region, otherKeys string
	// keyboards is the stack of flags of kitty's keyboard protocol.
	keyboards []int
}

// newScreen passes what a terminal would reply to answer, which must not block.
func newScreen(size Size, answer func([]byte)) *screen {
	s := &screen{answer: answer, modes: map[int]bool{}}
	s.open(size)
	return s
}

func (s *screen) open(size Size) {
	e := vt.NewEmulator(size.Cols, size.Rows)
	e.SetScrollbackSize(maxScrollback)
	setMode := func(on bool) func(ansi.Mode) {
		return func(mode ansi.Mode) {
			_, private := mode.(ansi.DECMode)
			if _, kept := keptModes[mode.Mode()]; private && kept {
				s.modes[mode.Mode()] = on
			}
		}
	}
	e.SetCallbacks(vt.Callbacks{
		Bell: func() { s.rang = true }, Title: func(title string) { s.title = termtext.Line(title) },
		EnableMode: setMode(true), DisableMode: setMode(false),
	})
	s.emulator = e
	s.watchSequences()
	go func() {
		for buffer := make([]byte, 1024); ; {
			n, err := e.Read(buffer)
			if err != nil {
				return
			}
			s.answer(slices.Clone(buffer[:n]))
		}
	}()
}

// watchSequences notes the state that the emulator doesn't give out, and drops sequences with absurd numbers.
func (s *screen) watchSequences() {
	first := func(params ansi.Params, at, usual int) int { n, _, _ := params.Param(at, usual); return n }
	watch := func(prefix, final byte, see func(ansi.Params)) {
		s.emulator.RegisterCsiHandler(ansi.Command(prefix, 0, final), func(p ansi.Params) bool { see(p); return false })
	}
	watch(0, 'm', func(p ansi.Params) { uv.ReadStyle(p, &s.pen) })
	watch(0, 'r', func(p ansi.Params) {
		s.region = fmt.Sprintf("\x1b[%d;%dr", first(p, 0, 1), first(p, 1, s.emulator.Height()))
	})
	watch('>', 'm', func(p ansi.Params) {
		if first(p, 0, 4) == 4 {
			s.otherKeys = fmt.Sprintf("\x1b[>4;%dm", first(p, 1, 0))
		}
	})
	watch('>', 'u', func(p ansi.Params) {
		s.keyboards = append(s.keyboards[max(0, len(s.keyboards)-maxKeyboards):], first(p, 0, 0))
	})
	watch('<', 'u', func(p ansi.Params) { s.keyboards = s.keyboards[:max(0, len(s.keyboards)-max(first(p, 0, 1), 0))] })
	for _, notification := range []int{99, 777} {
		s.emulator.RegisterOscHandler(notification, func([]byte) bool { s.rang = true; return true })
	}
	absurd := func(params ansi.Params) bool {
		return slices.ContainsFunc(params, func(p ansi.Param) bool { return p.Param(0) > maxParameter })
	}
	for _, final := range []byte("@ILMPSTXZbhl") {
		s.emulator.RegisterCsiHandler(int(final), absurd)
		s.emulator.RegisterCsiHandler(ansi.Command('?', 0, final), absurd)
	}
}

// write takes output. Of a title or link the emulator gets only a start in ASCII, since it takes the byte 0x9c
// within a character for the end.
func (s *screen) write(output []byte) {
	plain := make([]byte, 0, len(output))
	for _, b := range output {
		was := s.boundary.InString()
		if s.boundary.Follow(b); !was || !s.boundary.InString() {
			plain, s.inString = append(plain, b), 0
		} else if b < 0x80 && s.inString < maxString {
			plain, s.inString = append(plain, b), s.inString+1
		}
		if s.boundary.Reached() {
			s.begun = s.begun[:0]
		} else if len(s.begun) < maxString {
			s.begun = append(s.begun, b)
		}
	}
	s.guarded(func() { _, _ = s.emulator.Write(plain) })
}

// guarded starts over with an empty screen if the emulator fails, which mustn't end the agent.
func (s *screen) guarded(use func()) {
	size := Size{s.emulator.Height(), s.emulator.Width()}
	defer func() {
		if recover() != nil {
			s.close()
			s.open(size)
		}
	}()
	use()
}

func (s *screen) close() { _ = s.emulator.Close() }

// resize keeps the line with the cursor in view, as a terminal does.
func (s *screen) resize(size Size) {
	s.guarded(func() {
		e := s.emulator
		if size == (Size{e.Height(), e.Width()}) {
			return
		}
		if at := e.CursorPosition(); at.Y >= size.Rows && !e.IsAltScreen() && s.boundary.Reached() {
			scroll := strings.Repeat("\x1bD", at.Y+1-size.Rows)
			_, _ = fmt.Fprintf(e, "\x1b[r\x1b[%dH%s\x1b[%d;%dH", e.Height(), scroll, size.Rows, at.X+1)
		}
		e.Resize(size.Cols, size.Rows)
		s.region = ""
	})
}

// enter makes a terminal of the screen's size show it. What that showed before scrolls away.
func (s *screen) enter(withHistory bool) []byte {
	e, out := s.emulator, &strings.Builder{}
	if e.IsAltScreen() {
		out.WriteString("\x1b[?1049h\x1b[H\x1b[2J")
	} else if withHistory {
		for _, line := range e.Scrollback().Lines() {
			out.WriteString(line.Render() + "\x1b[m\r\n")
		}
	}
	out.WriteString("\r" + strings.ReplaceAll(e.Render(), "\n", "\x1b[m\r\n"))
	at := e.CursorPosition()
	fmt.Fprintf(out, "%s\x1b[%d;%dH\x1b[m%s%s", s.region, at.Y+1, at.X+1, s.pen.String(), s.otherKeys)
	for _, flags := range s.keyboards {
		fmt.Fprintf(out, "\x1b[>%du", flags)
	}
	s.writeModes(out, func(mode int) bool { return s.modes[mode] })
	return append([]byte(out.String()), s.begun...)
}

// leave gives a terminal that shows the screen back to its shell, below all that is on it.
func (s *screen) leave() []byte {
	e, out := s.emulator, &strings.Builder{}
	out.WriteString("\x18\x1b[m\x1b[?2026l") // 0x18 ends a sequence that the command has begun
	s.writeModes(out, func(mode int) bool { return keptModes[mode] })
	if s.otherKeys != "" {
		out.WriteString("\x1b[>4m")
	}
	if len(s.keyboards) > 0 {
		fmt.Fprintf(out, "\x1b[<%du", len(s.keyboards))
	}
	if out.WriteString("\x1b[r"); e.IsAltScreen() {
		out.WriteString("\x1b[?1049l")
	} else {
		fmt.Fprintf(out, "\x1b[%dH\r\n", strings.Count(strings.TrimRight(e.String(), " \r\n"), "\n")+1)
	}
	return []byte(out.String())
}

// writeModes sets the modes in which the screen differs from a usual terminal.
func (s *screen) writeModes(out io.Writer, on func(mode int) bool) {
	for _, mode := range slices.Sorted(maps.Keys(s.modes)) {
		if s.modes[mode] != keptModes[mode] {
			fmt.Fprintf(out, "\x1b[?%d%c", mode, map[bool]rune{true: 'h', false: 'l'}[on(mode)])
		}
	}
}

// text is the scrollback and the screen, without colours.
func (s *screen) text() string {
	var out strings.Builder
	for _, line := range s.emulator.Scrollback().Lines() {
		out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return strings.TrimRight(out.String()+s.emulator.String(), " \r\n")
}
