// Package timestamp reads the ways in which APIs spell a moment.
package timestamp

import (
	"strconv"
	"strings"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

const httpLayout = "Mon, 02 Jan 2006 15:04:05 GMT"

// Parse reads a date, with or without a time, and returns the layout that would spell it so. No zone means UTC.
func Parse(text string) (at time.Time, layout string, ok bool) {
	const dateSize, clockSize = len(time.DateOnly), len(time.DateTime)
	switch {
	case len(text) < dateSize:
		return at, "", false
	case text[3] == ',' && strings.HasSuffix(text, "GMT"):
		layout = httpLayout
	case text[3] == ',':
		layout = time.RFC1123Z
	case text[4] != '-' || text[7] != '-':
		return at, "", false
	case len(text) < clockSize:
		layout = time.DateOnly
	default:
		layout = time.DateOnly + text[dateSize:dateSize+1] + time.TimeOnly
		zone := strings.TrimLeft(text[clockSize:], ".0123456789")
		if fraction := len(text) - clockSize - len(zone); fraction > 1 {
			layout += "." + strings.Repeat("0", fraction-1)
		}
		layout += map[int]string{1: "Z07:00", 3: "-07", 5: "-0700", 6: "-07:00"}[len(zone)]
	}
	at, err := time.Parse(layout, text)
	return at, layout, err == nil
}

// Read also takes a count of seconds or milliseconds since 1970, from 2001 to 2065. It returns the
// template that spells the clock in the same way.
func Read(value jv.Value) (at time.Time, template string, ok bool) {
	text := value.Text()
	if at, layout, ok := Parse(text); ok {
		switch layout {
		case time.RFC3339:
			return at, "{now}", true
		case time.DateOnly:
			return at, "{today}", true
		}
		return at, "{now|as " + layout + "}", true
	}
	count, err := strconv.ParseInt(text, 10, 64)
	switch end := map[jv.Kind]string{jv.Number: "}", jv.String: "|text}"}[value.Kind()]; {
	case err != nil:
	case count >= 1e9 && count < 3e9:
		return time.Unix(count, 0), "{unix" + end, true
	case count >= 1e12 && count < 3e12:
		return time.UnixMilli(count), "{unix_ms" + end, true
	}
	return at, "", false
}
