package draft

import (
	"strings"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/timestamp"
)

// IsTouched reports whether a field is named like the time of the last change.
func IsTouched(field string) bool {
	return naming.Has(field, "updated modified update") && len(naming.Words(field)) <= 3 && !naming.Has(field, "by")
}

// IsBirth reports whether a field is named like the time of making.
func IsBirth(field string) bool {
	return naming.Has(field, "created creation create inserted") &&
		len(naming.Words(field)) <= 2 && !naming.Has(field, "by") ||
		naming.Is(field, "timestamp")
}

func (r *resource) isMoment(field string) bool {
	return r.record.field(field).kind() == "string" || r.record.field(field).kind() == "number"
}

// clockFor is the template that spells the time as a field does.
func clockFor(field shape) jv.Value {
	_, template, ok := timestamp.Read(field.example)
	switch format := field.Keyword("format").Text(); {
	case ok:
	case field.kind() == "number":
		template = "{unix}"
	case strings.Contains(format, "2822"):
		template = "{now|as " + time.RFC1123Z + "}"
	case format == "date":
		template = "{today}"
	default:
		template = "{now}"
	}
	return jv.NewString(template)
}
