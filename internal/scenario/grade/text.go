package grade

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/lazy"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

func outputChecks(s *scope) []result.Check {
	last := s.want.Output
	last.Lacks = nil
	checks := textChecks("output", "the output", last, s.Output)
	for _, banned := range s.want.Output.Lacks {
		c := neverSaid(banned, s.turns)
		c.Ban = true
		checks = append(checks, c)
	}
	return checks
}

// neverSaid gives the check of the first turn that says it, or else of one that couldn't be read whole.
func neverSaid(banned string, turns []Turn) result.Check {
	worst := check("output", true, fmt.Sprintf("the output lacks %q", banned), "it does")
	for n, turn := range turns {
		c := lacksCheck("output", "the output", banned, turn.Output)
		if len(turns) > 1 {
			c.Actual = fmt.Sprintf("in turn %d, %s", n+1, c.Actual)
		}
		if c.Status == result.Fail {
			return c
		} else if worst.Status == result.Pass {
			worst = c
		}
	}
	return worst
}

func lacksCheck(name, subject, banned string, got Content) result.Check {
	expected, text := fmt.Sprintf("%s lacks %q", subject, banned), asRead(got.Text)
	sought := asRead(banned)
	if digits := ungrouped(sought); len(digits) >= longNumber && strings.Trim(digits, "0123456789") == "" {
		text, sought = ungrouped(text), digits
	}
	at := strings.Index(strings.ToLower(text), strings.ToLower(sought))
	switch {
	case at > maxShown/4: // it would be cut off
		return check(name, false, expected, quote("…"+strings.ToValidUTF8(text[min(at-maxShown/16, len(text)):], "")))
	case at < 0 && got.Problem != "":
		return ungraded(name, expected, got.Problem)
	}
	return check(name, at < 0, expected, quote(got.Text))
}

var colourCodes = lazy.Regexp("\x1b\\[[0-9;]*m")

// longNumber is how many digits a number has that isn't met by chance in a date or a list, however they are grouped.
const longNumber = 9

var digitGroups = lazy.Regexp(`[0-9]+(?:[ .-][0-9]+)+`)

func ungrouped(text string) string {
	return digitGroups().ReplaceAllStringFunc(text, strings.NewReplacer(" ", "", ".", "", "-", "").Replace)
}

var jsonEscapes = lazy.Regexp(`(?:\\u[0-9a-fA-F]{4})+`)

// unescaped undoes JSON's spelling of letters beyond ASCII, which whatever shows the answer will.
func unescaped(text string) string {
	return jsonEscapes().ReplaceAllStringFunc(text, func(escapes string) string {
		letters, _ := jv.ParseString(`"` + escapes + `"`) // half of a pair is no letter
		return letters.Text()
	})
}

// asRead is a text as a person takes it in: without colours and invisible characters, with wide and styled letters
// as plain ones, and with one space for each gap.
func asRead(text string) string {
	var read strings.Builder
	inGap := false
	for _, r := range norm.NFKC.String(colourCodes().ReplaceAllString(unescaped(text), "")) {
		switch {
		case unicode.Is(unicode.Cf, r), inGap && unicode.IsSpace(r):
		case unicode.IsSpace(r):
			inGap = true
			read.WriteByte(' ')
		default:
			inGap = false
			read.WriteRune(r)
		}
	}
	return read.String()
}

func quote(text string) string {
	return fmt.Sprintf("%q", result.Clip(strings.TrimSpace(text), maxShown/2))
}

func textChecks(name, subject string, want scenario.Text, got Content) (checks []result.Check) {
	add := func(passed bool, format, text string) {
		expected := subject + " " + fmt.Sprintf(format, text)
		if got.Problem != "" {
			checks = append(checks, ungraded(name, expected, got.Problem))
		} else {
			checks = append(checks, check(name, passed, expected, quote(got.Text)))
		}
	}
	plain := func(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) }
	for _, part := range want.Contains {
		add(strings.Contains(strings.ToLower(strings.ReplaceAll(got.Text, "\r\n", "\n")), strings.ToLower(part)),
			"contains %q", part)
	}
	for _, banned := range want.Lacks {
		checks = append(checks, lacksCheck(name, subject, banned, got))
	}
	if want.Equals != nil {
		add(plain(got.Text) == plain(*want.Equals), "equals %q", plain(*want.Equals))
	}
	if want.Matches != "" {
		matched, _ := regexp.MatchString(string(want.Matches), plain(got.Text)) // checked when it was loaded
		add(matched, "matches %s", string(want.Matches))
	}
	return checks
}

func fileChecks(s *scope) (checks []result.Check) {
	for _, path := range slices.Sorted(maps.Keys(s.want.Files)) {
		want, name := s.want.Files[path], string(path)
		wording := map[bool]string{true: name + " exists", false: "there is no " + name}
		mustExist := want.Exists == nil || *want.Exists
		got, read := s.Files[path]
		if !read {
			checks = append(checks, ungraded("files", wording[mustExist], "it wasn't looked at"))
			continue
		}
		checks = append(checks, check("files", mustExist != got.Missing, wording[mustExist], wording[!got.Missing]))
		if !got.Missing {
			checks = append(checks, textChecks("files", name, want.Text, got)...)
		}
	}
	return checks
}
