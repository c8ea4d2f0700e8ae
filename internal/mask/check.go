package mask

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"os"
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// Check counts what Run would replace, and changes nothing. It passes over files that Run or synth
// wrote, and over values that are plainly placeholders.
func Check(ctx context.Context, job Job) (*Report, error) {
	job.Output, job.Key = "", []byte("only counted")
	if _, err := os.Stat(job.Plan); job.Plan != "" && err != nil {
		return nil, fmt.Errorf("read the plan: %w; check the path", err)
	}
	if !IsDatabaseURL(job.Input) {
		job.Plan = cmp.Or(job.Plan, PlanBeside(job.Input))
	}
	r, err := start(ctx, job)
	if err != nil {
		return nil, err
	}
	defer r.known.release()
	r.passes = 3
	if err := r.understand(); err != nil {
		return nil, err
	}
	for _, f := range r.fields.list {
		if f.partlyMasked && !missedBefore(f, f.rule) {
			f.rule = Keep
		}
	}
	err = r.everyCore(r.fields.sources, nil, func() visitor { return r.count })
	return r.report(), err
}

// passedByReceipt reports whether a file needs no check. One that the first release masked is still
// searched for the fields that it is known to have missed.
func (r *run) passedByReceipt(path, name string) bool {
	switch found := r.receipts.find(path); {
	case found.version == 0:
		return false
	case found.version == 1:
		if r.partlyMasked == nil {
			r.partlyMasked = map[string]bool{}
		}
		r.partlyMasked[name] = true
		r.note(name + ": checked only in part, because release 0.1 masked it, which left more than this one does; " +
			"mask its source again")
		return false
	case found.private:
		r.note(name + ": not checked, because you masked it; for others to know that, commit the " + receiptName +
			" that was written with it")
	default:
		r.note(name + ": not checked, because " + receiptName + " lists it as written by Sandpit")
	}
	return true
}

func (r *run) count(record []cell) {
	for _, c := range record {
		var spans []detect.Span
		text := c.value
		switch {
		case c.binary:
			if replacesBytes(c.field) {
				c.field.found.Add(1)
			}
		case isPlaceholder(text):
		case c.field.rule.Whole():
			spans = partsOf(c.field, text)
		default:
			text, _ = unescape(text)
			spans = r.find(c.field, text)
		}
		for _, span := range spans {
			if !isPlaceholder(text[span.Start:span.End]) {
				c.field.found.Add(1)
			}
		}
	}
}

// isPlaceholder reports whether a value can be no one's: a reserved address, or what a schema's sample
// holds, such as "string" and AC0000.
func isPlaceholder(value string) bool {
	value = strings.ToLower(strings.TrimSpace(value))
	if address, err := netip.ParseAddr(value); err == nil {
		return address.IsLoopback() || address.IsUnspecified() || strings.HasPrefix(value, "192.0.2.") ||
			strings.HasPrefix(value, "198.51.100.") || strings.HasPrefix(value, "203.0.113.") ||
			strings.HasPrefix(value, "2001:db8:")
	}
	if _, domain, ok := strings.Cut(value, "@"); ok && !strings.ContainsAny(value, " ,;") {
		return detect.ReservedDomain(domain)
	}
	fillers, others := 0, 0
	for _, r := range value {
		if r == '0' || r == 'a' && len(value) > 8 || r == 'x' || r == '*' {
			fillers++
		} else if words.IsLetter(r) || '1' <= r && r <= '9' {
			others++
		}
	}
	return detect.Blank(value) || strings.HasPrefix("string", strings.TrimRight(value, "x")) || isSampleValue(value) ||
		others <= 1 && len(value) <= 2 || others <= 2 && fillers > 2*others || others*8 <= fillers
}

var isSampleValue = words.NewSet("2026-01-01 2026-01-01t00:00:00z https://example.com/ example.com c2ftcgxl")
