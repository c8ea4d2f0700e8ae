// Package usage meters a sandbox's model calls against its budgets, journals them, and sums them up.
package usage

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// maxModels bounds the summary, as the agent chooses the names. The rest are summed up as one.
const maxModels = 32

// Model sums up the calls to one model.
type Model struct {
	Model string
	Calls int
	// Input counts cached tokens too.
	Input, Output int64
	// Cost is in US dollars, and leaves out the Unpriced calls.
	Cost     float64
	Unpriced int
	// Rehearsed marks answers from a script or a recording, for which nobody is billed.
	Rehearsed bool
}

func (u Model) String() string {
	text := fmt.Sprintf("%s: %d tokens in, %d out, ", u.Model, u.Input, u.Output)
	switch u.Unpriced {
	case 0:
		return text + fmt.Sprintf("$%.4f", u.Cost)
	case u.Calls:
		return text + "cost unknown"
	}
	return text + fmt.Sprintf("$%.4f and %d of unknown cost", u.Cost, u.Unpriced)
}

// Account is what one start of a sandbox spends, with those of its MCP servers.
type Account struct {
	// budgets are named as a person is told of them.
	budgets   []*model.Budget
	names     []string
	memory    model.MemoryLimit
	exhausted func(text string)
	once      sync.Once

	mu   sync.Mutex
	used []Model
}

// Config says what an account may spend.
type Config struct {
	// Limit is the policy's, in US dollars, or zero. Shared is a further one, or nil.
	Limit  float64
	Shared *model.Budget
	// Journal, if set, is the folder of one that has earlier spending, which no restart or restore takes back.
	Journal string
	// Exhausted is told once when a budget is used up.
	Exhausted func(text string)
}

// Open returns an account.
func Open(config Config) (*Account, error) {
	a := &Account{exhausted: config.Exhausted}
	if config.Limit > 0 {
		spent, err := spentIn(config.Journal)
		if err != nil {
			return nil, fmt.Errorf("find what was spent towards limits.cost: %w", err)
		}
		a.budgets = append(a.budgets, model.NewBudget(config.Limit, spent))
		a.names = append(a.names, fmt.Sprintf("the cost limit of $%g", config.Limit))
	}
	if config.Shared != nil {
		a.budgets, a.names = append(a.budgets, config.Shared), append(a.names, "the shared cost limit")
	}
	return a, nil
}

// IsLimited reports whether it has any budget.
func (a *Account) IsLimited() bool { return len(a.budgets) > 0 }

func spentIn(dir string) (total float64, _ error) {
	if dir == "" {
		return 0, nil
	}
	for event, err := range journal.Events(dir) {
		if err != nil {
			return 0, err
		} else if event.Kind != journal.KindModel {
			continue
		}
		call, err := journal.DetailOf[model.Call](event)
		if err != nil {
			return 0, err
		}
		total += call.Charged
	}
	return total, nil
}

// Host is an inspected host whose requests are metered.
type Host struct {
	Name   string
	Models policy.Models
	// Rehearsed is set if something answers in the host's place, and Scripted if that is a model's script.
	ServesModels, Rehearsed, Scripted bool
	Journal                           journal.Recorder
}

// Meter watches all that goes to a model's host, and at any other what can only be a model call.
func (a *Account) Meter(host Host, next http.Handler) http.Handler {
	meter := &model.Meter{
		Prices: host.Models.Prices, Swap: host.Models.Swap, Budgets: a.budgets, Memory: &a.memory,
		Simulated: host.Rehearsed && !host.Scripted, Report: func(call model.Call) { a.report(host, call) },
	}
	metered := meter.WrapOther(next)
	if host.ServesModels || host.Scripted {
		metered = meter.Wrap(next)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if gateway.Unmetered(r) {
			next.ServeHTTP(w, r)
		} else {
			metered.ServeHTTP(w, r)
		}
	})
}

func (a *Account) report(host Host, call model.Call) {
	call.Rehearsed = host.Rehearsed
	t := call.Tokens
	use := Model{
		Model: fmt.Sprintf("%.100s", cmp.Or(call.Model, "a model")), Calls: 1,
		Input: t.Input + t.CacheRead + t.CacheWrite, Output: t.Output, Rehearsed: host.Rehearsed,
	}
	if call.Cost == nil {
		use.Unpriced = 1
	} else {
		use.Cost = *call.Cost
	}
	event := journal.Event{Kind: journal.KindModel, Host: host.Name, Summary: use.String()}
	switch {
	case call.Refused != "":
		event.Decision, event.Reason, event.Summary = journal.Deny, call.Refused, "call "+use.Model
	case call.Status >= http.StatusMultipleChoices:
		event.Summary = fmt.Sprintf("%s: status %d", use.Model, call.Status)
	default:
		a.add(use)
	}
	if call.SwappedFrom != "" {
		event.Summary += fmt.Sprintf(" (in place of %.100s)", call.SwappedFrom)
	}
	// The gateway journaled the request before it was sent, and refuses the next if this can't be written.
	_ = host.Journal.Append(journal.WithDetail(event, call))
	for i, budget := range a.budgets {
		if budget.Exhausted() {
			a.once.Do(func() {
				a.exhausted(fmt.Sprintf("model calls are refused past %s, with $%.4f spent", a.names[i],
					budget.Spent()))
			})
		}
	}
}

func (a *Account) add(use Model) {
	a.mu.Lock()
	defer a.mu.Unlock()
	same := func(u Model) bool { return u.Model == use.Model && u.Rehearsed == use.Rehearsed }
	if len(a.used) >= maxModels && !slices.ContainsFunc(a.used, same) {
		use.Model = "other models"
	}
	at := slices.IndexFunc(a.used, same)
	if at < 0 {
		a.used = append(a.used, use)
		return
	}
	sum := &a.used[at]
	sum.Calls, sum.Unpriced, sum.Cost = sum.Calls+1, sum.Unpriced+use.Unpriced, sum.Cost+use.Cost
	sum.Input, sum.Output = sum.Input+use.Input, sum.Output+use.Output
}

// Models returns the sums so far.
func (a *Account) Models() []Model {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.used)
}
