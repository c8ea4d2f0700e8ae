package mask

import (
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/screen"
)

// isCodes reports whether a field has few values, of which nearly all are codes.
func isCodes(f *field) bool {
	if f.topic == detect.Town {
		return true
	}
	codes, covered := codesOf(f), 0
	for value := range codes {
		covered += f.counts[value]
	}
	return !f.various && (covered*10 >= f.values*8 || f.topic == detect.Category && covered > 0)
}

// codesOf picks the codes from a field's values. A town is one only if it is well known.
func codesOf(f *field) map[string]bool {
	codes := map[string]bool{}
	headed, repeated := f.topic == detect.Category, f.values >= 2*len(f.counts)
	for value, count := range f.counts {
		switch {
		case f.role == namesValue && isFieldName(value):
			codes[value] = true
		case f.label == detect.Person || f.label == detect.MaybeName && f.topic != detect.Category:
			if screen.IsStandardCode(value) && !screen.NamesSomeone(value) && !screen.IsPlace(value) {
				codes[value] = true
			}
		case screen.IsStandardCode(value), f.topic != detect.Town && (headed || repeated) &&
			screen.IsCode(value, headed && count > 1):
			codes[value] = true
		}
	}
	return codes
}

// isInListOfPlaces reports whether a field is one line of a table such as {"SFO": "San Francisco", ...}.
func isInListOfPlaces(f *field) bool {
	isEntry := func(f *field) bool { return len(f.key) <= 3 && f.key == strings.ToUpper(f.key) && len(f.counts) == 1 }
	if !isEntry(f) {
		return false
	}
	entries, places := 0, 0
	for _, sibling := range f.parent.children.Range {
		if sibling := sibling.(*field); isEntry(sibling) {
			if entries++; sibling.share(screen.IsPlace) == 1 {
				places++
			}
		}
	}
	return places >= 5 && places*4 >= entries*3
}
