package model

import (
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/model/price"
)

// swapped returns the model to use for one that is asked for. A swap between makers' own names also
// holds where a provider spells them in its way.
func (m *Meter) swapped(asked string, e Endpoint, provider string) string {
	spellings := price.Spellings(asked)
	at := slices.IndexFunc(spellings, func(name string) bool { return m.Swap[name] != "" })
	to := m.Swap["*"]
	if at >= 0 {
		to = m.Swap[spellings[at]]
	} else if e.API == embeddings { // no other kind of model can take its place
		return asked
	}
	if to == "" || at != 0 && slices.Contains(spellings, to) {
		return asked
	}
	prefix := price.Prefix(asked)
	needsPrefix := at > 0 || strings.HasSuffix(prefix, ".") || provider == openRouter
	if needsPrefix && price.Prefix(to) == "" && !strings.HasPrefix(to, "amazon.") {
		return prefix + to
	}
	return to
}

// swapFallbacks swaps the models to which a provider may turn in the place of the first.
func (m *Meter) swapFallbacks(body *jsonvalue.Value, e Endpoint, provider string) {
	for _, key := range []string{"models", "fallbacks"} {
		if len(m.Swap) == 0 || body.Get(key).Kind() != jsonvalue.Array {
			continue
		}
		list := jsonvalue.NewArray()
		for _, item := range body.Get(key).Items() {
			if name, named := item.Lookup("model"); named {
				item = item.With("model", str(m.swapped(name.Text(), e, provider)))
			} else if item.Kind() == jsonvalue.String {
				item = str(m.swapped(item.Text(), e, provider))
			}
			list.Append(item)
		}
		body.Set(key, list)
	}
}
