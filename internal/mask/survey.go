package mask

import (
	"strconv"
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/pseudonym"
	"github.com/sandpit-project/sandpit/internal/mask/screen"
	"github.com/sandpit-project/sandpit/internal/mask/words"
	"github.com/sandpit-project/sandpit/internal/table"
)

const (
	sampleValues = 300
	maxCodes     = 300 // different values in a small set
)

// survey is what the first pass has seen of a field's values.
type survey struct {
	values, quantities, binaries int
	samples                      []string
	dayFirst, monthFirst         bool
	// counts has each different value, until there are too many.
	counts  map[string]int
	various bool
	shapes  [shapeCount]int
	// falls counts the whole numbers that were no greater than the one before.
	last, falls int
}

// shape is what a value is on its face.
type shape uint8

const (
	otherShape shape = iota
	shortNumber
	longNumber // or one with a leading zero
	degrees    // a number with so many decimals that it may be a place
	moment     // a recent date, or one with a time of day
	oldDate
	shapeCount
)

func shapeOf(value string) shape {
	switch value = strings.TrimSpace(value); {
	case len(value) > 40:
		return otherShape
	case len(value) <= 3 && isFlag(value):
		return shortNumber
	case strings.HasSuffix(value, "infinity") && len(value) <= len("-infinity"):
		return moment
	case detect.Timestamp(value):
		return dateShape(value)
	case digitsIn(value) == 0:
		return otherShape
	}
	if digits := strings.TrimPrefix(strings.TrimPrefix(value, "#"), "-"); strings.Trim(digits, "0123456789.") == "" &&
		strings.Count(digits, ".") <= 1 {
		return numberShape(digits)
	}
	if number, ok := table.Amount(value); ok && value[0] != '+' &&
		(value[0] != '0' || len(value) > 1 && value[1] == ',') {
		if strings.Contains(value, " ") && !strings.Contains(number.Text(), ".") && digitsIn(value) > 6 {
			return otherShape // 912 345 678
		}
		return numberShape(strings.TrimPrefix(number.Text(), "-"))
	}
	if whole, thousands, ok := strings.Cut(value, ","); ok && len(thousands) == 3 && len(whole) <= 4 &&
		detect.Quantity(value) {
		return shortNumber
	}
	if len(value) <= 18 && strings.IndexByte(value, ':') > 0 && strings.IndexByte(value, ':') <= 2 &&
		strings.Count(value, ":") <= 3 &&
		strings.Trim(value, "0123456789:.+-Z APMapm") == "" {
		return moment
	}
	if isDate(value) && onlyDateWords(value) {
		return dateShape(value)
	}
	return otherShape
}

func numberShape(digits string) shape {
	whole, fraction, _ := strings.Cut(digits, ".")
	cents := len(fraction) == 2 && fraction != "00"
	switch {
	case len(whole) > 1 && whole[0] == '0', len(whole) > 6 && !cents, len(whole) > 9,
		len(whole) > 2 && len(fraction) == 4 && whole > "180":
		return longNumber
	case len(fraction) >= 3 && len(whole) <= 3 && whole != "0":
		return degrees
	}
	return shortNumber
}

func dateShape(value string) shape {
	if len(value) >= len("2006-01-02") && value[4] == '-' && value[:4] >= strconv.Itoa(screen.RecentYear) {
		return moment
	}
	date, ok := pseudonym.ParseDate(value, false)
	timed := strings.Contains(value, ":") && !strings.Contains(value, "00:00:00") && !strings.HasSuffix(value, "0:00")
	switch {
	case !ok && strings.Trim(value, "0-: ") != "":
		return otherShape
	case !ok || timed || date.Date.Year() >= screen.RecentYear:
		return moment
	}
	return oldDate
}

func onlyDateWords(value string) bool {
	numbers := 0
	for token, ok := words.Next(value, 0); ok; token, ok = words.Next(value, token.End) {
		word := value[token.Start:token.End]
		zone := len(word) <= 2 || len(word) <= 4 && word == strings.ToUpper(word) &&
			strings.ContainsAny(word[len(word)-1:], "TC")
		if token.Digits {
			numbers++
		} else if !zone && !pseudonym.IsMonth(word) && !words.Of(words.Fold(word)).Is(words.Calendar) &&
			!isWeekday(words.Fold(word)) {
			return false
		}
	}
	return numbers <= 3 || strings.Contains(value, ":")
}

var isWeekday = words.NewSet("mon tue wed thu fri sat sun")

// numeric reports whether the field held nothing but numbers and dates.
func (s *survey) numeric() bool { return s.values > 0 && s.quantities == s.values }

// mostly reports whether most values have one of these shapes.
func (s *survey) mostly(shapes ...shape) bool {
	count := 0
	for _, shape := range shapes {
		count += s.shapes[shape]
	}
	return count*10 >= s.values*6 && count > 0
}

// observe is the visitor of the survey, which runs on one goroutine.
func observe(record []cell) {
	for _, c := range record {
		if c.binary {
			c.field.binaries++
		} else if value := strings.TrimSpace(c.value); !detect.Blank(value) {
			c.field.observe(value)
		}
	}
}

func (f *field) observe(value string) {
	if f.quantities == f.values && detect.Quantity(value) && len(value) < 36 {
		f.quantities++
	}
	// Later values take a place now and then, so that the sample isn't only the top of the file.
	if f.values++; f.values <= sampleValues {
		f.samples = append(f.samples, strings.Clone(value[:min(len(value), 2000)]))
	} else if f.values%1009 == 0 {
		f.samples[f.values/1009%sampleValues] = strings.Clone(value[:min(len(value), 2000)])
	}
	if f.quantities == f.values && !f.dayFirst && !f.monthFirst && strings.ContainsAny(value[:min(3, len(value))],
		"/-") || f.label == detect.BirthDate && f.values <= sampleValues {
		first, _, _ := strings.Cut(strings.ReplaceAll(value, "-", "/"), "/")
		if date, ok := pseudonym.ParseDate(value, false); ok && date.Date.Day() > 12 && len(first) <= 2 {
			f.dayFirst = len(first) == 2 && first > "12"
			f.monthFirst = !f.dayFirst
		}
	}
	if f.implicit || f.label.Personal() && f.values > sampleValues {
		return
	}
	f.count(value)
	if f.shapes[otherShape] < 1000 || f.shapes[otherShape]*2 < f.values {
		f.shapes[shapeOf(value)]++
	} else {
		f.shapes[otherShape]++
	}
	if f.values <= sampleValues {
		if number, _ := strconv.Atoi(value); number > f.last {
			f.last = number
		} else {
			f.falls++
		}
	}
}

func (s *survey) count(value string) {
	switch _, seen := s.counts[value]; {
	case s.various:
	case seen:
		s.counts[strings.Clone(value)]++
	case len(s.counts) == maxCodes:
		s.counts, s.various = nil, true
	case s.counts == nil:
		s.counts = map[string]int{}
		fallthrough
	default:
		s.counts[strings.Clone(value[:min(len(value), 200)])]++
	}
}

// share is the part of the sample that passes a test.
func (s *survey) share(test func(string) bool) float64 {
	passed := 0
	for _, value := range s.samples {
		if test(value) {
			passed++
		}
	}
	return float64(passed) / float64(max(len(s.samples), 1))
}
