package mask

import (
	"fmt"
	"slices"
	"sync"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
)

// searchOutput reads what was written and fails if an original is in it. A hit may be the Bloom
// filter's mistake, so the input confirms it.
func (r *run) searchOutput(written []source) error {
	var suspects sync.Map
	err := r.everyCore(written, nil, func() visitor {
		suspect := func(sum fingerprint, f *field) {
			if _, issued := r.coincidences.Load(sum); !issued {
				suspects.LoadOrStore(sum, f)
			}
		}
		return func(record []cell) {
			values := make([]sighting, 0, 16)
			for _, c := range record {
				if c.binary {
					continue
				} else if c.field.rule.Whole() {
					sum, _, _ := fingerprintOf(c.value)
					values = append(values, sighting{sum: sum, field: c.field})
				} else {
					text, _ := unescape(c.value)
					r.known.search(text, func(_ detect.Span, sum fingerprint) { suspect(sum, c.field) })
				}
			}
			for _, value := range r.known.fetched(values) {
				if r.known.kindOf(value.sum) != "" {
					suspect(value.sum, value.field)
				}
			}
		}
	})
	suspected := false
	for range suspects.Range {
		suspected = true
	}
	if err != nil || !suspected {
		return err
	}
	var mu sync.Mutex
	leak := &LeakError{Plan: r.Plan}
	err = r.everyCore(r.fields.sources, nil, func() visitor {
		return func(record []cell) {
			originals(record, func(sum fingerprint, kind detect.Kind) {
				if f, ok := suspects.Load(sum); ok {
					mu.Lock()
					defer mu.Unlock()
					if place := fmt.Sprintf("%s (%s)", f, kind); !slices.Contains(leak.Places, place) {
						leak.Places = append(leak.Places, place)
					}
				}
			}, func(*field, detect.Kind, string) {})
		}
	})
	if slices.Sort(leak.Places); err == nil && leak.Places != nil {
		return leak
	}
	return err
}
