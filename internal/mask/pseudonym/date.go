package pseudonym

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// Spelling is a date as it was written, with where its parts stand.
type Spelling struct {
	Date             time.Time
	text             string
	year, month, day words.Token
}

// Date moves a date back by the key's number of days, the same for all, so that their order holds
// and a birth stays before what followed it. dayFirst says how to read 01/02/1990.
func (m *Maker) Date(value string, dayFirst bool) string {
	days := 366 + int(m.hash("days")%365)
	if spelling, ok := ParseDate(value, dayFirst); ok {
		return spelling.With(spelling.Date.AddDate(0, 0, -days))
	}
	if made, ok := compactDate(value, dayFirst, days); ok {
		return made
	}
	n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
	switch size := max(n, -n); {
	case err != nil || 1 <= n && n <= 31 || 1800 <= n && n <= 2200:
		return m.dateParts(value, days)
	case size < 100_000: // a spreadsheet's count of days
		n -= int64(days)
	case size < 5e9: // seconds since 1970
		n -= int64(days) * 86_400
	default:
		n -= int64(days) * 86_400_000
	}
	return strconv.FormatInt(n, 10)
}

// compactDate moves a date of six or eight digits that doesn't start with its century.
func compactDate(value string, dayFirst bool, days int) (string, bool) {
	layouts := []string{"01022006", "02012006", "060102", "010206", "020106"}
	if dayFirst {
		layouts = []string{"02012006", "01022006", "020106", "060102", "010206"}
	}
	for _, layout := range layouts {
		if len(value) != len(layout) {
			continue
		}
		if date, err := time.Parse(layout, value); err == nil && date.Year() >= 1900 && date.Year() < 2100 {
			return date.AddDate(0, 0, -days).Format(layout), true
		}
	}
	return "", false
}

// dateParts masks what isn't a whole date, so that a year stays a year, a month a month and a day a day.
func (m *Maker) dateParts(text string, days int) string {
	var out strings.Builder
	end := 0
	for token, ok := words.Next(text, 0); ok; token, ok = words.Next(text, token.End) {
		part := text[token.Start:token.End]
		n, _ := strconv.ParseUint(part, 10, 16)
		switch month, language := findMonth(part); {
		case month > 0:
			part = matchCase(monthNames()[language][m.next(uint64(month-1), 12, 0)], part)
		case 1800 <= n && n <= 2200:
			part = strconv.Itoa(int(n) - (days+182)/365)
		case 1 <= n && n <= 12:
			part = fmt.Sprintf("%0*d", len(part), 1+m.next(n-1, 12, 0))
		case 13 <= n && n <= 31:
			part = strconv.FormatUint(13+m.next((n-13)%16, 16, 0), 10) // a day that every month has
		default:
			part = m.phrase(part, 0)
		}
		out.WriteString(text[end:token.Start] + part)
		end = token.End
	}
	return out.String() + text[end:]
}

// ParseDate reads a day, month and year in any order and with any separators.
func ParseDate(text string, dayFirst bool) (Spelling, bool) {
	var parts []words.Token
	named := -1
	for token, ok := words.Next(text, 0); ok && len(parts) < 3; token, ok = words.Next(text, token.End) {
		if !token.Digits && monthNamed(text[token.Start:token.End]) > 0 {
			named = len(parts)
		} else if !token.Digits {
			continue
		}
		parts = append(parts, token)
	}
	if len(parts) > 0 && parts[0].Digits && parts[0].End-parts[0].Start == 8 {
		at := parts[0].Start
		parts, named = []words.Token{{Start: at, End: at + 4}, {Start: at + 4, End: at + 6},
			{Start: at + 6, End: at + 8}}, -1
	}
	if len(parts) < 3 {
		return Spelling{}, false
	}
	number := func(part words.Token) int {
		n, _ := strconv.Atoi(text[part.Start:part.End])
		return n + monthNamed(text[part.Start:part.End])
	}
	s := Spelling{text: text, month: parts[0], day: parts[1], year: parts[2]}
	switch {
	case parts[0].End-parts[0].Start == 4 && named != 0:
		s.year, s.month, s.day = parts[0], parts[1], parts[2]
	case named == 0 || named < 0 && number(parts[1]) > 12:
	case named == 1 || dayFirst || number(parts[0]) > 12 || text[parts[0].End] == '.' ||
		strings.Contains(words.Fold(text), "thang"):
		s.day, s.month = parts[0], parts[1]
	}
	year := number(s.year)
	if s.year.End-s.year.Start == 2 {
		year = 1930 + (year+70)%100
	}
	s.Date = time.Date(year, time.Month(number(s.month)), number(s.day), 0, 0, 0, 0, time.UTC)
	return s, year > 1000 && year < 10000 && s.Date.Day() == number(s.day) && int(s.Date.Month()) == number(s.month)
}

// monthNames lists the months of each language, English first.
//
//nolint:misspell // the months are in many languages
var monthNames = sync.OnceValue(func() (languages [][]string) {
	for line := range strings.Lines(`january february march april may june july august september october november december
		januar februar märz april mai juni juli august september oktober november dezember
		janvier février mars avril mai juin juillet août septembre octobre novembre décembre
		enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
		janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro
		gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre
		января февраля марта апреля мая июня июля августа сентября октября ноября декабря`) {
		languages = append(languages, strings.Fields(line))
	}
	return languages
})

// findMonth reads a month's name, or the start of an English one. It returns 0 for any other word.
func findMonth(word string) (month, language int) {
	if len(word) < 3 || word[0] <= '9' {
		return 0, 0
	}
	for language, names := range monthNames() {
		for i, name := range names {
			if language == 0 {
				name = name[:min(len(name), len(word))]
			}
			if strings.EqualFold(word, name) {
				return i + 1, language
			}
		}
	}
	return 0, 0
}

func monthNamed(word string) int {
	month, _ := findMonth(word)
	return month
}

// With spells another date in the same way.
func (s Spelling) With(date time.Time) string {
	old := func(part words.Token) string { return s.text[part.Start:part.End] }
	named := monthNamed(old(s.month)) > 0
	width := 2
	if len(old(s.day)) == 1 || len(old(s.month)) == 1 ||
		named && old(s.day)[0] != '0' && s.text[min(s.day.End, len(s.text)-1)] != '-' {
		width = 1
	}
	day, month := fmt.Sprintf("%0*d", width, date.Day()), fmt.Sprintf("%0*d", width, date.Month())
	if named {
		_, language := findMonth(old(s.month))
		month = monthNames()[language][date.Month()-1]
		if language == 0 && (!strings.EqualFold(old(s.month), s.Date.Month().String()) ||
			len(old(s.month)) == 3 && strings.HasPrefix(s.text[s.month.End:], "-")) {
			month = month[:3]
		}
		month = matchCase(month, old(s.month))
	}
	if strings.HasPrefix(s.text[s.day.End:], ordinal(s.Date.Day())) {
		s.day.End, day = s.day.End+2, day+ordinal(date.Day())
	}
	year := fmt.Sprintf("%04d", date.Year())
	replacements := map[words.Token]string{s.day: day, s.month: month, s.year: year[max(0, 4-len(old(s.year))):]}
	parts := []words.Token{s.day, s.month, s.year}
	slices.SortFunc(parts, func(a, b words.Token) int { return b.Start - a.Start })
	text := s.text
	for _, part := range parts {
		text = text[:part.Start] + replacements[part] + text[part.End:]
	}
	return text
}

func ordinal(day int) string {
	if day/10 != 1 && day%10 >= 1 && day%10 <= 3 {
		return [...]string{"st", "nd", "rd"}[day%10-1]
	}
	return "th"
}

// IsMonth reports whether a word names a month.
func IsMonth(word string) bool { return monthNamed(word) > 0 }
