// Package price says what a model's tokens cost at a provider. Start at Find.
package price

import (
	"cmp"
	_ "embed"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/policy"
)

//go:embed prices.txt
var table string

// Tier is a class of service.
type Tier string

// The tiers.
const (
	Standard Tier = "standard"
	Flex     Tier = "flex"
	Priority Tier = "priority"
)

// Rates are in US dollars per million tokens, and per thousand searches.
type Rates struct{ Input, Output, CacheRead, CacheWrite, CacheWriteHour, Search float64 }

// row holds from a date, for prompts of more tokens than above.
type row struct {
	Rates
	tier  Tier
	from  string
	above int64
}

// List is a model's prices. The zero value is an unknown price.
type List struct {
	rows []row
	// Given marks a price from the policy, which holds for every tier.
	Given bool
	// Borrowed marks the maker's price, at a provider that lists none of its own.
	Borrowed bool
}

// Known reports whether there is a price.
func (l List) Known() bool { return l.rows != nil }

// Rates returns those for a prompt of so many tokens. If the tier isn't listed, they are the standard ones.
func (l List) Rates(tier Tier, prompt int64, at time.Time) (rates Rates, listed bool) {
	today := at.UTC().Format(time.DateOnly)
	for _, wanted := range []Tier{Standard, tier} {
		for _, r := range l.rows {
			if r.tier == wanted && r.from <= today && (prompt > r.above || r.above == 0) {
				rates, listed = r.Rates, wanted == tier
			}
		}
	}
	return rates, listed || l.Given
}

// Dearest is a price that no listed model passes, for a call to one that can't be identified.
func Dearest() List {
	var most Rates
	for _, rows := range builtIn() {
		for _, r := range rows {
			most.Input, most.Output = max(most.Input, r.Input), max(most.Output, r.Output)
		}
	}
	return given(policy.Price{Input: &most.Input, Output: &most.Output})
}

func given(p policy.Price) List {
	rates := Rates{
		Input: *p.Input, Output: *p.Output, CacheWriteHour: 2 * *p.Input,
		CacheRead: *cmp.Or(p.CacheRead, p.Input), CacheWrite: *cmp.Or(p.CacheWrite, p.Input),
	}
	return List{rows: []row{{Rates: rates, tier: Standard}}, Given: true}
}

type key struct{ provider, name string }

var builtIn = sync.OnceValue(func() map[key][]row {
	// usualSearch is for a model whose provider lists no price for a search.
	const usualSearch = 10
	prices := map[key][]row{}
	var provider string
	var names []string
	for line := range strings.Lines(table) {
		switch fields := strings.Fields(line); line[0] {
		case '#':
		case '[':
			provider = strings.Trim(fields[0], "[]")
		case '\t':
			var n [7]float64
			for i := range n {
				n[i], _ = strconv.ParseFloat(fields[2+i], 64) // a test reads the whole table
			}
			rates := Rates{n[1], n[2], n[3], n[4], n[5], cmp.Or(n[6], usualSearch)}
			r := row{rates, Tier(fields[0]), fields[1], int64(n[0])}
			for _, name := range names {
				prices[key{provider, name}] = append(prices[key{provider, name}], r)
			}
		default:
			names = fields[1:]
		}
	}
	return prices
})

// Find returns a model's price: the one given for it, or the provider's own, or else its maker's.
func Find(provider, model string, overrides map[string]policy.Price) List {
	spellings := Spellings(model)
	for _, name := range spellings {
		if p := overrides[name]; p.Input != nil && p.Output != nil {
			return given(p)
		}
	}
	// At Bedrock, the start of a name says whether the model is served at the price of one region.
	own := spellings
	if provider == "aws" {
		own = versionless(spellings[1])
	}
	for _, name := range own {
		if rows := builtIn()[key{provider, name}]; rows != nil {
			return List{rows: rows}
		}
	}
	const makers = "anthropic openai google x-ai deepseek mistral moonshotai zai minimax meta"
	for _, name := range spellings {
		for maker := range strings.FieldsSeq(makers) {
			if rows := builtIn()[key{maker, name}]; rows != nil {
				return List{rows: rows, Borrowed: maker != provider}
			}
		}
	}
	return List{}
}
