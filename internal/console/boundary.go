package console

import "unicode/utf8"

// place is where a terminal's parser stands.
type place int

const (
	between place = iota
	afterEscape
	inControl // CSI
	inString  // OSC, DCS and the like
)

// Boundary follows a command's output just far enough to know where its sequences and characters end.
type Boundary struct {
	at      place
	missing int // bytes of a character
}

// Reached reports whether other output may come next.
func (s *Boundary) Reached() bool { return s.at == between && s.missing == 0 }

// InString reports whether the next byte belongs to a title, a link or the like.
func (s *Boundary) InString() bool { return s.at == inString }

// Follow takes the next byte.
func (s *Boundary) Follow(b byte) {
	const bell, cancel, substitute, escape = 7, 0x18, 0x1a, 0x1b
	switch missing := s.missing; {
	case b == escape:
		s.at, s.missing = afterEscape, 0
	case b == cancel, b == substitute, s.at == inString && b == bell, s.at == inControl && b >= '@':
		s.at = between
	case s.at == afterEscape && b == '[':
		s.at = inControl
	case s.at == afterEscape && (b == ']' || b == 'P' || b == 'X' || b == '^' || b == '_'):
		s.at = inString
	case s.at == afterEscape && b >= '0':
		s.at = between
	case s.at != between:
	case b < utf8.RuneSelf:
		s.missing = 0
	case !utf8.RuneStart(b):
		s.missing = max(missing-1, 0)
	default:
		s.missing = max(int(b>>4)-0xc, 1)
	}
}

// TidyScreen shows the cursor and ends colours, mouse reports, bracketed paste and the alternate
// screen, for a command that was killed before it could.
const TidyScreen = "\x1b[?25h\x1b[0m\x1b[?1000;1002;1003;1004;1006;2004l\x1b[?1047l"
