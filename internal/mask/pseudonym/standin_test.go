package pseudonym

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

func TestFormIsKept(t *testing.T) {
	m, other := New([]byte("one")), New([]byte("two"))
	for _, c := range []struct {
		kind        detect.Kind
		value, form string
	}{
		{detect.Name, "  LI,  Mia ", `^  [A-Z]+,  [A-Z][a-z]+ $`},
		{detect.Name, "Dr. Иван Щукин", `^Dr\. \p{Cyrillic}{4} \p{Cyrillic}{5}$`},
		{detect.Name, "王秀英", `^\p{Han}{3}$`},
		{detect.Username, "mia_li_5207", `^[a-z]+_[a-z]+_[1-9]\d{3}$`},
		{detect.Email, "Mia.Li@shop.vn", `^[A-Z][a-z]+\.[A-Z][a-z]+@[a-z]+\.example$`},
		{detect.Phone, "+1 (780) 555-0142 x12", `^\+1 \(780\) \d{3}-\d{4} x\d\d$`},
		{detect.Address, "12 Harbour Street", `^\d\d [A-Z][a-z]+ Street$`},
		{detect.IP, "10.1.2.3", `^10\.1\.\d+\.\d+$`},
		{detect.Secret, "Bearer sk_live_4eC39HqLyjWD", `^Bearer sk_live_\w{12}$`},
		{detect.BirthDate, "05.04.1990", `^\d\d\.\d\d\.198\d$`},
		{detect.BirthDate, "5-Apr-90", `^\d+-[A-Z][a-z]{2}-8\d$`},
		{detect.BirthDate, "April 5th, 1990", `^[A-Z][a-z]+ \d+(st|nd|rd|th), 198\d$`},
		{detect.BirthDate, "32968", `^32\d{3}$`},
		{detect.BirthDate, "25121990", `^[0-3]\d[01]\d198\d$`},
		{detect.BirthDate, "900405", `^8\d[01]\d[0-3]\d$`},
		{detect.BirthDate, "1990-04", `^198\d-[01]\d$`},
		{detect.BirthDate, "5. März 1990", `^\d+\. [A-Z]\pL+ 198\d$`},
		{detect.BirthDate, "5 tháng 4 năm 1990", `^\d+ tháng (\d|1[0-2]) năm 198\d$`},
		{detect.Phone, "٠٥٠١٢٣٤٥٦٧", `^٠٥٠[٠-٩]{7}$`},
		{detect.Phone, "8.49123E+10", `^\d\.\d{5}E\+10$`},
	} {
		got := m.For(c.kind, c.value)
		if !regexp.MustCompile(c.form).MatchString(got) || got == c.value || got == other.For(c.kind, c.value) {
			t.Errorf("%s %q became %q, want another of the form %s that depends on the key", c.kind, c.value, got, c.form)
		}
	}
}

func TestDifferentValuesStayDifferent(t *testing.T) {
	m := New([]byte("key"))
	names := map[string]bool{}
	for _, list := range []words.Class{words.Given, words.Family, words.Vietnamese} {
		for _, name := range words.List(list) {
			names[name], names[words.Fold(name)] = true, true
		}
	}
	for name := range pools().seats { // somebody may bear an invented name
		names[name] = true
	}
	for i := range 26 * 26 * 26 {
		names[string([]rune{'a' + rune(i%26), 'a' + rune(i/26%26), 'a' + rune(i/676)})] = true
		names[fmt.Sprint(i+1)] = true
	}
	from := map[string]string{}
	for name := range names {
		made := m.phrase(name, 0)
		if earlier, taken := from[made]; taken || made == name {
			t.Fatalf("%q became %q, as did %q", name, made, earlier)
		}
		from[made] = name
	}
}

func TestChecksumsAndOrderHold(t *testing.T) {
	m, r := New([]byte("key")), rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		card := fmt.Sprintf("4%03d %04d %04d %04d", r.IntN(1000), r.IntN(1e4), r.IntN(1e4), r.IntN(1e4))
		if made := m.For(detect.Card, card); made == card || detect.LuhnResidue(made) != detect.LuhnResidue(card) {
			t.Fatalf("card %s became %s", card, made)
		}
		account := fmt.Sprintf("WEST%014d", r.Int64N(1e14))
		iban := fmt.Sprintf("GB%02d%s", 98-detect.IBANResidue("GB00"+account), account)
		if made := m.For(detect.IBAN, iban); made == iban || detect.Value(made) != detect.IBAN {
			t.Fatalf("IBAN %s became %s", iban, made)
		}
		day := time.Date(1940, 1, r.IntN(25_000), 0, 0, 0, 0, time.UTC)
		if a, b := m.Date(day.Format(time.DateOnly), false), m.Date(day.AddDate(0, 0, 1).Format(time.DateOnly), false); a >= b {
			t.Fatalf("%s and the next day became %s and %s", day, a, b)
		}
	}
}

// Users keep masked seeds, and mask new recordings against them with later releases.
func TestPseudonymsAreStable(t *testing.T) {
	if got := New([]byte("key")).For(detect.Email, "mia.li.quibble7@shop.vn"); got != "rosisa.hartridge.heobgsa6@sumateki.example" {
		t.Errorf("got %s", got)
	}
}

func TestVietnameseNamesAgreeWithoutTheirAccents(t *testing.T) {
	m := New([]byte("key"))
	for _, name := range words.List(words.Vietnamese) {
		if with, without := m.word(name), m.word(words.Fold(name)); words.Fold(with) != without {
			t.Errorf("%s became %s, but %s without its accents", name, with, without)
		}
	}
}
