package recording

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/lazy"
)

const (
	clock = `\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?: ?(?:Z|GMT|UTC|[AP]M|[+-]\d\d:?\d\d))?`
	month = `(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|` +
		`Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)`
	uuid = `[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`
)

var (
	randomID = lazy.Regexp(uuid)
	changing = lazy.Regexp(uuid + `|\d{4}-\d\d-\d\d(?:[T ]` + clock + `)?|\b` + clock +
		`|\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?(?:` + month + ` +\d\d?|\d\d? ` + month + `)\b(?:,? \d{4})?`)
	// changingInPrompt is what agents add to a tool's output: durations, process ids and scratch paths.
	changingInPrompt = lazy.Regexp(`(?i)\b\d+(?:\.\d+)? ?(?:ms|s|seconds?)\b|` +
		`\b(?:PG?ID|chunk ID|session ID):? \w+|/tmp/[\w./-]+`)
	// oneOffField names a value that a client makes anew for each request.
	oneOffField = lazy.Regexp(`(?i)(?:^|[._-])(?:_|nonce|idempotency[_-]?key|` +
		`(?:request|trace|span|correlation)[_-]?id|traceparent)$`)
	// toolOutput is where a model request holds what a tool printed, in each API but OpenAI's chat.
	toolOutput = lazy.Regexp(`\.content\[\d+\]\.content\b|^body\.input\[\d+\]\.output\b|\.functionResponse\.`)
	// promptFrame is the part of a model request that describes the agent and its machine, not the conversation.
	promptFrame = lazy.Regexp(`^body\.(?:system|instructions|systemInstruction|tools|` +
		`metadata|client_metadata|prompt_cache_key|safety_identifier|user)\b` +
		`|^body\.(?:input\[\d+\]\.(?:id|internal_\w+)|` +
		`contents\[\d+\]\.parts\[\d+\]\.function(?:Call|Response)\.id)\b|\.cache_control\b`)
)

// tolerance decides which differences between a recorded request and a new one don't count.
type tolerance struct {
	recorded *step
	// run is the replay so far.
	run     period
	toModel bool
	// issued knows the UUIDs that a server gave out. They name real things, unlike a client's own.
	issued func(id string) bool
	// renamed maps a client's UUIDs in the recording to those that it made this time.
	renamed map[string]string
}

// differences lists what counts.
func (t tolerance) differences(sent jsonvalue.Value) []jsonvalue.Change {
	return slices.DeleteFunc(jsonvalue.Diff(t.recorded.Meaning, sent), func(c jsonvalue.Change) bool {
		if t.toModel && promptFrame().MatchString(c.Path) {
			return true
		}
		if c.Before == nil || c.After == nil || c.Before.Kind() != c.After.Kind() {
			return false
		}
		was, is := c.Before.Text(), c.After.Text()
		if oneOffField().MatchString(c.Path) && !t.issued(was) || t.recorded.Run.holds(was) && t.run.holds(is) {
			return true
		}
		was = randomID().ReplaceAllStringFunc(was, func(id string) string { return cmp.Or(t.renamed[id], id) })
		if c.Path == "path" {
			return fits(was, is)
		}
		was, is = t.steady(c.Path, was, is, t.recorded.Run), t.steady(c.Path, is, was, t.run)
		// An agent passes on to its model what a replayed tool gave it, which has had secrets removed.
		return fits(was, is) || t.toModel && fits(is, was)
	})
}

// steady blanks out the parts of a field's text that differ from the other request's by chance alone.
func (t tolerance) steady(path, text, other string, run period) string {
	if t.toModel {
		text = changingInPrompt().ReplaceAllString(text, "\x00")
	}
	printed := t.toModel && t.isToolOutput(path) // listings and logs are full of times
	return changing().ReplaceAllStringFunc(text, func(part string) string {
		byChance := printed || !strings.Contains(other, part) && run.holds(part)
		if randomID().MatchString(part) {
			byChance = !t.recorded.Read && !t.issued(part) // a read makes nothing, so its UUIDs say what is asked for
		}
		if byChance {
			return "\x00"
		}
		return part
	})
}

func (t tolerance) isToolOutput(path string) bool {
	var i int
	_, err := fmt.Sscanf(path, "body.messages[%d]", &i)
	return toolOutput().MatchString(path) ||
		err == nil && t.recorded.Meaning.Get("body").Get("messages").Index(i).Get("role").Text() == "tool"
}

// noteRenamed notes which UUIDs a match has paired.
func noteRenamed(renamed map[string]string, recorded, sent jsonvalue.Value) {
	for _, c := range jsonvalue.Diff(recorded, sent) {
		if c.Before != nil && c.After != nil {
			was, is := uuidsIn(c.Before.Text()), uuidsIn(c.After.Text())
			for i := range min(len(was), len(is)) {
				renamed[was[i]] = strings.Clone(is[i])
			}
		}
	}
}

// fits compares texts, of which the recorded one may have had secrets removed.
func fits(recorded, sent string) bool {
	if recorded == sent || !strings.Contains(recorded, Redacted) {
		return recorded == sent
	}
	matched, err := regexp.MatchString("^"+strings.ReplaceAll(regexp.QuoteMeta(recorded), Redacted, `\S+`)+"$", sent)
	return err == nil && matched
}
