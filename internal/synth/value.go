package synth

import (
	"fmt"
	"regexp/syntax"
	"strings"
	"time"
	"unicode"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// person keeps a record's names, login and e-mail address in agreement.
type person struct{ given, family, login string }

func capitalised(word string) string {
	runes := []rune(word)
	runes[0] = unicode.ToUpper(runes[0])
	return string(runes)
}

func (d *draw) newPerson() person {
	latin := func(list words.Class) string {
		for {
			if name := pick(d, words.List(list)); name[0] < unicode.MaxASCII {
				return name
			}
		}
	}
	given, family, variant := latin(words.Given), latin(words.Family), d.Int()
	p := person{capitalised(given), capitalised(family), fmt.Sprintf("%s.%s%d", given, family, d.index+1)}
	switch d.quirk {
	case longText:
		p.given, p.family = p.given+" Maximiliana Guadalupe", "O'"+p.family+"-Featherstonehaugh de la Cruz"
	case nonLatin:
		names := [][2]string{
			{
				"Thị Phương Thảo", "Nguyễn",
			}, {"秀英", "王"}, {"Дарья", "Соколова"}, {"ليلى", "الحداد"}, {"서연", "김"}, {"Γιώργος", "Παππάς"},
			{"अनन्या", "शर्मा"}, {"Đức Thắng", "Trịnh"},
		}
		p.given, p.family = names[variant%len(names)][0], names[variant%len(names)][1]
	case nearDuplicate:
		p.family = []string{strings.ToUpper(p.family), p.family + " ", strings.ToLower(p.family)}[variant%3]
	}
	return p
}

func (d *draw) date(fromYear, years int) time.Time {
	return time.Date(fromYear, 1, 1, 0, 0, d.IntN(years*365*24*3600), 0, time.UTC)
}

// personal makes a value of a kind, from ranges that are reserved for examples where there are any.
func (d *draw) personal(kind detect.Kind, key string) (string, bool) {
	mentions := func(parts ...string) bool {
		for _, part := range parts {
			if strings.Contains(strings.ToLower(key), part) {
				return true
			}
		}
		return false
	}
	switch kind {
	case detect.Name:
		if mentions("first", "given", "fore", "middle") {
			return d.person.given, true
		} else if mentions("last", "family", "surname") {
			return d.person.family, true
		}
		return d.person.given + " " + d.person.family, true
	case detect.Username:
		return d.person.login, true
	case detect.Email:
		return d.person.login + "@example." + pick(d, []string{"com", "net", "org"}), true
	case detect.Phone:
		return fmt.Sprintf(pick(d, []string{"+1 %d 555 01%02d", "(%d) 555-01%02d", "%d-555-01%02d"}), 201+d.IntN(780),
			d.IntN(100)), true
	case detect.Address:
		if mentions("2") {
			return fmt.Sprintf("Suite %d", 1+d.IntN(900)), true
		}
		return fmt.Sprintf("%d %s %s", 1+d.IntN(2000),
			pick(d, strings.Fields("Alder Harbour Mill Orchard Quarry Station Willow")),
			pick(d, strings.Fields("Street Road Avenue Lane"))), true
	case detect.Postcode:
		return fmt.Sprintf("%05d", d.IntN(100_000)), true
	case detect.BirthDate:
		return d.date(1940, 65).Format(time.DateOnly), true
	case detect.Card:
		body := fmt.Sprintf("400000%09d", d.IntN(1e9))
		return fmt.Sprint(body, (10-detect.LuhnResidue(body+"0"))%10), true
	case detect.IBAN:
		account := fmt.Sprintf("00000000%010d", d.Int64N(1e10))
		return fmt.Sprintf("DE%02d%s", 98-detect.IBANResidue("DE00"+account), account), true
	case detect.NationalID:
		return fmt.Sprintf("9%02d-%02d-%04d", d.IntN(100), 1+d.IntN(49), d.IntN(10_000)), true
	case detect.IP:
		return fmt.Sprintf("%s.%d", pick(d, []string{"192.0.2", "198.51.100", "203.0.113"}), 1+d.IntN(254)), true
	case detect.Secret:
		return fmt.Sprintf("%016x%016x", d.Uint64(), d.Uint64()), true
	case detect.FreeText:
		return d.sentence(), true
	}
	return "", false
}

func (d *draw) sentence() string {
	text := pick(d, []string{"The parcel", "My last order", "The invoice", "This item", "The booking", "Our account"}) +
		" " +
		pick(d, []string{
			"arrived late", "was charged twice", "looks fine", "needs a new date", "is missing a part",
			"can't be found",
		}) +
		pick(d, []string{".", ", please advise.", " again!", "; no reply so far.", `, and it says "pending".`})
	foreign := pick(d, []string{
		"Đơn hàng đến trễ, vui lòng kiểm tra lại.", "荷物がまだ届いていません。", "لم يصل الطلب بعد", "Заказ пришёл не полностью 📦",
	})
	switch d.quirk {
	case longText:
		return strings.Repeat(text+"\n", 40)
	case nonLatin:
		return foreign
	}
	return text
}

// matching makes text that a regular expression accepts.
func (d *draw) matching(pattern *syntax.Regexp) (text string) {
	repeat := func(least, most int) {
		for range least + d.IntN(most-least+1) {
			text += d.matching(pattern.Sub[0])
		}
	}
	switch pattern.Op {
	case syntax.OpLiteral:
		return string(pattern.Rune)
	case syntax.OpCharClass:
		for try := 0; try < 200 && len(pattern.Rune) > 0; try++ {
			i := 2 * d.IntN(len(pattern.Rune)/2)
			r := pattern.Rune[i] + d.Int32N(min(pattern.Rune[i+1]-pattern.Rune[i], 60)+1)
			if text = string(r); unicode.IsPrint(r) {
				break
			}
		}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return string('a' + d.Int32N(26))
	case syntax.OpAlternate:
		return d.matching(pick(d, pattern.Sub))
	case syntax.OpStar, syntax.OpPlus:
		repeat(1, 10)
	case syntax.OpQuest:
		repeat(0, 1)
	case syntax.OpRepeat:
		repeat(pattern.Min, max(pattern.Min, min(pattern.Max, pattern.Min+12)))
	default:
		for _, part := range pattern.Sub {
			text += d.matching(part)
		}
	}
	return text
}
