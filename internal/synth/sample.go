package synth

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/mask"
	"github.com/sandpit-project/sandpit/internal/mask/detect"
)

// sample is the records that a collection is modelled on.
type sample struct {
	*Collection
	records []jv.Value
	ids     []string
	places  map[string]*place
}

// place is what the sample holds at one path.
type place struct {
	values []jv.Value // masked
	kind   detect.Kind
	refers *sample
}

// fromSamples models each collection. A record takes its structure from one of the sample, and each
// value from any, so that no record is someone's.
func fromSamples(samples []*sample) []*Collection {
	// The key can be known only to who has the sample, and still gives the same records each time.
	key := sha256.New()
	for _, s := range samples {
		s.places = map[string]*place{}
		key.Write(jv.NewArray(s.records...).Bytes())
		for _, record := range s.records {
			s.gather(record, "")
		}
	}
	var all []*Collection
	masker := mask.New(key.Sum(nil))
	for _, s := range samples[1:] {
		masker.JSON(s.named()) // so that its people are known in the samples before it
	}
	for _, s := range samples {
		masked, rules := masker.JSONWithRules(s.named())
		for path, p := range s.places {
			s.judge(path, p, samples)
			// The masker weighs all the values, and so finds what the key and the first value don't tell.
			kind, first := detect.Kind(rules[s.Name+strings.ReplaceAll(path, "\n", ".")]), p.values[0]
			fullName := kind == detect.Name && strings.Contains(first.Text(), " ")
			if !p.kind.Personal() && first.Kind() == jv.String &&
				(fullName || kind == detect.Phone || kind == detect.Email) {
				p.kind = kind
			}
			p.values = nil
		}
		s.records = masked.Members()[0].Value.Items()
		for _, record := range s.records {
			s.gather(record, "")
		}
		s.id = sampleIDs(s)
		s.build = func(d *draw) (jv.Value, error) { return s.vary(d, pick(d, s.records), "", ""), nil }
		all = append(all, s.Collection)
	}
	return all
}

func (s *sample) named() jv.Value { return jv.NewObject(jv.Field(s.Name, jv.NewArray(s.records...))) }

// under pools keys that differ only in their digits, such as dates and ids.
func under(path, key string) string {
	if strings.Contains(detect.Shape(key), "999") {
		key = detect.Shape(key)
	}
	return path + "\n" + key
}

func (s *sample) gather(v jv.Value, path string) {
	for _, item := range v.Items() {
		s.gather(item, path)
	}
	for _, member := range v.Members() {
		s.gather(member.Value, under(path, member.Key))
	}
	if v.Text() != "" {
		if s.places[path] == nil {
			s.places[path] = &place{}
		}
		s.places[path].values = append(s.places[path].values, v)
	}
}

// judge decides from the unmasked values whether a place is personal, or a reference.
func (s *sample) judge(path string, p *place, samples []*sample) {
	key := path[strings.LastIndexByte(path, '\n')+1:]
	first := p.values[0]
	if first.Kind() == jv.String {
		if p.kind = detect.Label(key); p.kind == detect.MaybeName &&
			(detect.Label(s.Name) == detect.Person || detect.LooksLikeName(first.Text())) {
			p.kind = detect.Name
		} else if p.kind == "" {
			p.kind = detect.Value(first.Text())
		}
	}
	for _, target := range samples {
		ids, held := map[string]bool{}, 0
		for _, id := range target.ids {
			ids[id] = true
		}
		for _, value := range p.values {
			if ids[value.Text()] {
				held++
			}
		}
		// Small numbers are anyone's ids, so for them the name must agree.
		named := target.namesID(key) || strings.EqualFold(key, singular(target.Name)) ||
			target == s && strings.HasSuffix(key, "_id")
		if held*2 > len(p.values) && (named && p.refers == nil || target.namesID(key) ||
			!detect.Quantity(first.Text())) && path != under("", s.idField) {
			p.refers = target
		}
	}
}

func sampleIDs(s *sample) func(int) jv.Value {
	first := "1"
	if len(s.ids) > 0 {
		first = s.ids[0]
	}
	prefix := strings.TrimRight(first, "0123456789")
	width := len(first) - len(prefix)
	start, _ := strconv.ParseInt("1"+strings.Repeat("0", min(max(width-1, 0), 15)), 10, 64)
	shared := len(s.ids) > 1 && !slices.ContainsFunc(s.ids, func(id string) bool {
		return !strings.HasPrefix(id, prefix)
	})
	return func(i int) jv.Value {
		switch {
		case prefix == "" && s.records[0].Get(s.idField).Kind() == jv.Number:
			return jv.NewInt(start + int64(i))
		case len(first) == 36 && strings.Count(first, "-") == 4:
			return jv.NewString(uuid(s.random("id", i)))
		case prefix == "" || shared && len(detect.NamesInIDs(first, nil)) == 0:
			return jv.NewString(prefix + strconv.FormatInt(start+int64(i), 10))
		case len(first) >= 6 && first == strings.ToUpper(first):
			const codes = 26 * 36 * 36 * 36 * 36 * 36 // six characters, of which the first is a letter
			return jv.NewString(strings.ToUpper(strconv.FormatInt(codes/26*10+int64(i+1)*971_234_567%codes, 36)))
		}
		return jv.NewString(fmt.Sprintf("%s_%d", singular(s.Name), i+1))
	}
}

// vary makes a value like model. key is the model's own key, or for its members' sake its parent's.
func (s *sample) vary(d *draw, model jv.Value, path, key string) jv.Value {
	p := s.places[path]
	switch {
	case model.Kind() == jv.Object:
		var members []jv.Member
		for _, member := range model.Members() {
			if member.Value.Text() != key || key == "" { // a record's own key stays its id
				member.Value = s.vary(d, member.Value, under(path, member.Key), member.Key)
			}
			members = append(members, member)
		}
		return jv.NewObject(members...)
	case model.Kind() == jv.Array:
		return s.varyList(d, model, path, key)
	case path == under("", s.idField):
		return s.id(d.index)
	case model.Text() == "" || p == nil:
		return model
	case p.refers != nil && strings.Count(path, "\n") == 1:
		return p.refers.id(s.owner(path, d.index))
	case p.refers != nil:
		return p.refers.id(d.IntN(s.options.Count))
	}
	text, made := d.personal(p.kind, key)
	if made && d.quirk == gaps && d.IntN(2) == 0 {
		return jv.NewString("")
	} else if made {
		return jv.NewString(text)
	}
	return pick(d, p.values)
}

func (s *sample) varyList(d *draw, model jv.Value, path, key string) jv.Value {
	if p := s.places[path]; p != nil && p.refers != nil {
		back := ""
		for other, each := range p.refers.places {
			if each.refers == s && strings.Count(other, "\n") == 1 &&
				p.refers.records[0].Get(other[1:]).Kind() != jv.Array && (back == "" || other < back) {
				back = other
			}
		}
		if back != "" {
			return jv.NewArray(p.refers.ownedBy(back, d.index)...)
		}
	}
	var items []jv.Value
	for _, item := range model.Items() {
		inner := *d
		if item.Kind() == jv.Object {
			inner.person = d.newPerson()
		}
		if p := s.places[path]; p != nil && p.refers != nil {
			items = append(items, p.refers.id(d.IntN(s.options.Count)))
		} else {
			items = append(items, s.vary(&inner, item, path, key))
		}
	}
	return jv.NewArray(items...)
}
