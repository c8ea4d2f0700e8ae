package pseudonym

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// pool holds one list of real names and the invented ones that stand in for them. No name is both,
// so a pseudonym doesn't name the next customer. A name is a list of spellings, of which the first
// has no accents, so that Nguyễn and nguyen get pseudonyms that differ only in their accents.
type pool struct{ real, invented [][]string }

// seat is where a spelling is in the pools.
type seat struct {
	pool, name, spelling int
	invented             bool
}

type seating struct {
	pools []pool
	seats map[string]seat
}

var pools = sync.OnceValue(func() *seating {
	all := &seating{seats: map[string]seat{}}
	// Vietnamese comes first, since the list of family names has some of its names without their accents.
	all.add(words.Vietnamese, "b ch d h kh l m n nh ph s t th tr v x",
		"a*m â*n a*ch a*ng iê*m iê*n oa*t oa*n uâ*n uyê*n ươ*c ươ*ng u*y ư*u iê*u i*nh")
	all.add(words.Given,
		"ad al am ar av bel br cal car cel cor dal dar del dor el em ev fal fen gal hal id il is jal jar jes jor kal kel ker lan len lor mal mar mel mer nal ner nor or per ral ren ros sal sel tal tam tor val ver zel",
		"ana anne aris eda elia elle enna eric etta ian ias ida ien ika ina ion ira isa ita ius oria osa una uel vin wen")
	all.add(words.Family,
		"ald ash bal bex bram brock cal carn crom dal dun eld fair farn gar glen hal hart hol kel kings lang lind mar mor nor oak pem rad ros sel stan thorn tor ver wex whit win",
		"berg borne brook bury combe croft dahl dale field ford gard holm hurst land mere mont quist ridge shaw stead strom wick worth")
	return all
})

// add makes the pool for a list. A star in an ending is where a tone mark goes.
func (all *seating) add(list words.Class, beginnings, endings string) {
	var p pool
	place := func(names *[][]string, spelling string, invented bool) {
		plain := words.Fold(spelling)
		at, seated := all.seats[plain]
		if !seated {
			at = seat{len(all.pools), len(*names), 0, invented}
			*names, all.seats[plain] = append(*names, []string{plain}), at
		}
		if at.pool == len(all.pools) && !slices.Contains((*names)[at.name], spelling) {
			at.spelling = len((*names)[at.name])
			(*names)[at.name], all.seats[spelling] = append((*names)[at.name], spelling), at
		}
	}
	for _, name := range words.List(list) {
		if words.Fold(name)[0] < unicode.MaxASCII { // other scripts stay in their own
			place(&p.real, name, false)
		}
	}
	for beginning := range strings.FieldsSeq(beginnings) {
		for ending := range strings.FieldsSeq(endings) {
			for _, tone := range "\u0301\u0323\u0300\u0309\u0303" {
				if name := norm.NFC.String(beginning + strings.Replace(ending, "*", string(tone),
					1)); words.Of(words.Fold(name)) == 0 {
					place(&p.invented, name, true)
				}
				if !strings.Contains(ending, "*") {
					break
				}
			}
		}
	}
	all.pools = append(all.pools, p)
}

// swap exchanges a listed name and the invented one that the key pairs it with. It goes both ways,
// in case somebody bears the invented name.
func (m *Maker) swap(word string) (string, bool) {
	at, ok := pools().seats[word]
	if !ok {
		return "", false
	}
	p := pools().pools[at.pool]
	others := p.invented
	if at.invented {
		others = p.real
	}
	i := m.shuffle(uint64(at.name), uint64(len(p.invented)), uint64(at.pool+1), at.invented)
	if i >= uint64(len(others)) || at.spelling >= len(others[i]) {
		return "", false
	}
	return others[i][at.spelling], true
}
