package model

import (
	"cmp"
	"strings"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/lazy"
	"github.com/sandpit-project/sandpit/internal/model/price"
)

// quote is what can be said of a call's cost before it is made.
type quote struct {
	provider, model string
	api             API
	deployment      bool
	list            price.List
	// guessed marks a deployment whose model isn't known yet.
	guessed bool
	tier    price.Tier
	// inRegion marks a call that is kept in one part of the world, at a price that the list leaves out.
	inRegion bool
	most     Tokens
	ceiling  float64
}

func (m *meterAt) quote(host string, e Endpoint, model string, size int, body jsonvalue.Value) quote {
	q := quote{provider: providerOf(host), model: model, api: e.API, tier: tierOf(e.API, body)}
	if strings.HasSuffix(host, ".cognitiveservices.azure.com") { // which serves much besides models
		q.provider = azure
	}
	q.list, q.most = price.Find(q.provider, model, m.Prices), mostTokens(e.API, size, body)
	q.inRegion = isInRegion(host, model, body, q.list)
	if q.deployment = (e.deployment || q.provider == azure) && !q.list.Given; q.deployment {
		if served, seen := m.deployments.find(model); seen {
			q.list = served
		} else if q.guessed = !q.list.Known(); q.guessed {
			q.list = price.Dearest()
		}
	}
	q.ceiling, _ = q.cost(q.list, q.most)
	return q
}

// regionalPremium is what Anthropic and the clouds add for that, for Claude 4.5 and later.
const regionalPremium = 1.1

var earlyClaude = lazy.Regexp(`claude-(v?[23]|instant|(opus|sonnet)-4(-[01])?($|@|-20|-v))`)

func isInRegion(host, model string, body jsonvalue.Value, list price.List) bool {
	if list.Given || !strings.Contains(model, "claude-") || earlyClaude().MatchString(model) {
		return false
	}
	switch providerOf(host) {
	case bedrock:
		return list.Borrowed && !strings.Contains(model, "global.")
	case "google":
		return host != "aiplatform.googleapis.com"
	}
	return body.Get("inference_geo").Text() == "us"
}

// tierOf reads the class of service that a request asks for, or that a reply or its usage states.
func tierOf(api API, v jsonvalue.Value) price.Tier {
	stated := v.Get("service_tier").Text() + v.Get("serviceTier").Text() + v.Get("trafficType").Text()
	if api == Messages { // its priority tier is capacity bought beforehand
		stated = v.Get("speed").Text()
	}
	switch stated = strings.ToLower(stated + v.Get("serviceTier").Get("type").Text()); {
	case stated == "":
		return ""
	case strings.HasSuffix(stated, "priority"), strings.HasSuffix(stated, "fast"):
		return price.Priority
	case strings.HasSuffix(stated, "flex"):
		return price.Flex
	}
	return price.Standard
}

// cost returns what tokens cost, or if that isn't exactly known a high estimate.
func (q quote) cost(list price.List, t Tokens) (dollars float64, exact bool) {
	rates, listed := list.Rates(cmp.Or(q.tier, price.Standard), t.prompt(), time.Now())
	hour := min(t.CacheWriteHour, t.CacheWrite)
	dollars = (float64(t.Input)*rates.Input + float64(t.Output)*rates.Output + float64(t.CacheRead)*rates.CacheRead +
		float64(t.CacheWrite-hour)*rates.CacheWrite + float64(hour)*rates.CacheWriteHour) / 1e6
	if q.inRegion {
		dollars *= regionalPremium
	}
	dollars += float64(t.Searches) * rates.Search / 1e3
	if !listed && q.tier == price.Priority {
		dollars *= highestPremium(q.api)
	}
	return dollars, listed
}

// highestPremium is the most by which a provider has multiplied its price for a faster tier.
func highestPremium(api API) float64 {
	if api == Messages {
		return 6
	}
	return 2.5
}

// charge prices a call that was answered.
func (m *meterAt) charge(q quote, reply *replyReader, call *Call) {
	q.tier = cmp.Or(reply.tier, q.tier)
	// A workspace may have chosen the region for all its calls.
	q.inRegion = q.inRegion || reply.inRegion && q.provider == "anthropic" && !q.list.Given
	served := price.Find(q.provider, reply.model, m.Prices)
	if q.provider == bedrock && !q.deployment {
		served = q.list // only the request's name says whether one region's price holds
	}
	asked, _ := q.cost(q.list, q.most)
	// The request's word isn't enough: a deployment or a list of fallbacks may choose the model.
	if dollars, _ := q.cost(served, q.most); served.Known() && (dollars > asked || q.deployment) || !q.list.Known() {
		q.list, q.guessed = served, false
	}
	if q.deployment && (served.Known() || q.guessed && !call.Incomplete) {
		m.deployments.note(q.model, served)
	}
	switch seen := call.Tokens; {
	case q.provider == openRouter && reply.billed != nil && !q.list.Given:
		call.Cost, call.Charged = reply.billed, *reply.billed
	case !q.list.Known(), q.guessed && len(m.Budgets) == 0:
	case call.Incomplete:
		high := Tokens{Input: max(q.most.Input, seen.prompt()), Output: max(q.most.Output, seen.Output)}
		call.Charged, _ = q.cost(q.list, high)
	default:
		var exact bool
		if call.Charged, exact = q.cost(q.list, seen); exact && !q.guessed {
			call.Cost = new(call.Charged)
		}
	}
}

// maxDeployments bounds what is remembered of one host, as the agent chooses the names.
const maxDeployments = 256

// deployments are the prices of the models that have answered under each name. An unknown one is remembered too.
type deployments struct {
	mu     sync.Mutex
	served map[string]price.List
}

func (d *deployments) find(name string) (price.List, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	list, seen := d.served[name]
	return list, seen
}

func (d *deployments) note(name string, list price.List) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.served == nil || len(d.served) >= maxDeployments {
		d.served = map[string]price.List{}
	}
	d.served[name] = list
}
