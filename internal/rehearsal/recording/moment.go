package recording

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/lazy"
)

// clockSlack is how far outside a run a time may lie, and still count as read from the clock.
const clockSlack = 2 * time.Minute

// period is the time in which a client may have read its clock for a request.
type period struct{ From, To time.Time }

var (
	weekday    = lazy.Regexp(`^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? `)
	clockParts = lazy.Regexp(`^(?:(\d{4}-\d\d-\d\d)[T ])?(\d\d:\d\d)(:\d\d)?(?:\.\d+)? ?` +
		`(Z|GMT|UTC|[AP]M|[+-]\d\d:?\d\d)?$`)
	sinceEpoch  = lazy.Regexp(`^(1\d{9})(?:\d{3}){0,3}(?:\.\d+)?$`)
	dateLayouts = []string{time.DateOnly, "Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006"}
)

// holds reports whether text is a date, a time or a count since 1970 that a clock showed within the period.
// Text with no zone may be in UTC or in this machine's zone.
func (p period) holds(text string) bool {
	if p.To.IsZero() {
		return false
	}
	from, to := p.From.Add(-clockSlack), p.To.Add(clockSlack)
	if parts := sinceEpoch().FindStringSubmatch(text); parts != nil {
		seconds, _ := strconv.ParseInt(parts[1], 10, 64) // ten digits
		return from.Unix() <= seconds && seconds <= to.Unix()
	}
	for _, zone := range []*time.Location{time.UTC, time.Local} {
		for _, near := range []time.Time{from, to} {
			if start, length := moment(text, near.In(zone)); start.Before(to) && start.Add(length).After(from) {
				return true
			}
		}
	}
	return false
}

// moment reads a day or a minute, and takes what the text leaves out from near. It is zero for other text.
func moment(text string, near time.Time) (start time.Time, length time.Duration) {
	parts := clockParts().FindStringSubmatch(text)
	if parts == nil {
		words := strings.Fields(strings.NewReplacer(",", "",
			"Sept ", "Sep ").Replace(weekday().ReplaceAllString(text, "")))
		if len(words) == 2 {
			words = append(words, near.Format("2006"))
		}
		for _, layout := range dateLayouts {
			if day, err := time.ParseInLocation(layout, strings.Join(words, " "), near.Location()); err == nil {
				return day, 24 * time.Hour
			}
		}
		return time.Time{}, 0
	}
	day, clock, suffix, layout := parts[1], parts[2], strings.ReplaceAll(parts[4], ":", ""), "15:04"
	if offset, err := time.Parse("-0700", suffix); err == nil {
		near = near.In(offset.Location())
	} else if slices.Contains([]string{"AM", "PM"}, suffix) {
		clock, layout = clock+suffix, "03:04PM"
	} else if suffix != "" {
		near = near.UTC()
	}
	if day == "" {
		day = near.Format(time.DateOnly)
	}
	start, _ = time.ParseInLocation(time.DateOnly+layout, day+clock, near.Location())
	return start, time.Minute
}
