package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"sync"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/model"
)

// KindModel is a call to a model, once it has ended or been refused: model.Call.
const KindModel journal.Kind = "model"

const (
	limitCost = "cost"
	// maxModelUses bounds the summary, as the agent chooses the names. The rest are summed up as one.
	maxModelUses = 32
)

// ModelUse sums up the calls to one model.
type ModelUse struct {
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

func (u ModelUse) String() string {
	text := fmt.Sprintf("%s: %d tokens in, %d out, ", u.Model, u.Input, u.Output)
	switch u.Unpriced {
	case 0:
		return text + fmt.Sprintf("$%.4f", u.Cost)
	case u.Calls:
		return text + "cost unknown"
	}
	return text + fmt.Sprintf("$%.4f and %d of unknown cost", u.Cost, u.Unpriced)
}

type models struct {
	budgets  []*model.Budget
	room     model.Room
	limitHit sync.Once

	mu   sync.Mutex
	used []ModelUse
}

// openBudgets reads earlier spending from the journal, which no restart or restore takes back.
func (l *Live) openBudgets() error {
	m := &l.door.models
	if parent := l.door.options.parent; parent != nil {
		m.budgets = parent.door.models.budgets
		return nil
	}
	if limit := l.Policy.Limits.Cost; limit > 0 {
		spent, err := l.spent()
		if err != nil {
			return fmt.Errorf("find what was spent towards limits.cost: %w", err)
		}
		m.budgets = append(m.budgets, model.NewBudget(float64(limit), spent))
	}
	if shared := l.door.options.Budget; shared != nil {
		m.budgets = append(m.budgets, shared)
	}
	return nil
}

func (s *Sandbox) spent() (total float64, _ error) {
	for event, err := range journal.Events(s.Dir()) {
		if errors.Is(err, fs.ErrNotExist) && !s.saved {
			break
		} else if err != nil {
			return 0, err
		} else if event.Kind != KindModel {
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

// meter watches all that goes to a model host, and at any other inspected host what can only be a model call.
func (l *Live) meter(host string, behind backend, next http.Handler) http.Handler {
	meter := &model.Meter{
		Prices: l.Policy.Models.Prices, Swap: l.Policy.Models.Swap, Budgets: l.door.models.budgets, Room: &l.top().door.models.room,
		Report: func(call model.Call) { l.reportCall(host, call, behind.Handler != nil) },
	}
	meter.Simulated = behind.Handler != nil && !behind.isModel
	metered := meter.WrapOther(next)
	if l.isModelHost(host) || behind.isModel {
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

func (l *Live) isModelHost(host string) bool {
	return model.IsHost(host) || slices.Contains(l.Agents.Added.ModelHosts, host)
}

func (l *Live) reportCall(host string, call model.Call, rehearsed bool) {
	call.Rehearsed = rehearsed
	t := call.Tokens
	use := ModelUse{
		Model: fmt.Sprintf("%.100s", cmp.Or(call.Model, "a model")), Calls: 1,
		Input: t.Input + t.CacheRead + t.CacheWrite, Output: t.Output, Rehearsed: rehearsed,
	}
	if call.Cost == nil {
		use.Unpriced = 1
	} else {
		use.Cost = *call.Cost
	}
	event := journal.Event{Kind: KindModel, Host: host, Summary: use.String()}
	switch {
	case call.Refused != "":
		event.Decision, event.Reason, event.Summary = journal.Deny, call.Refused, "call "+use.Model
	case call.Status >= http.StatusMultipleChoices:
		event.Summary = fmt.Sprintf("%s: status %d", use.Model, call.Status)
	default:
		l.top().door.models.add(use)
	}
	if call.SwappedFrom != "" {
		event.Summary += fmt.Sprintf(" (in place of %.100s)", call.SwappedFrom)
	}
	// The gateway journaled the request before it was sent, and refuses the next if this can't be written.
	_ = l.gateway.Journal().Append(journal.WithDetail(event, call))
	l.top().noteExhausted()
}

func (l *Live) noteExhausted() {
	m := &l.door.models
	for _, budget := range m.budgets {
		if !budget.Exhausted() {
			continue
		}
		limit := fmt.Sprintf("the cost limit of $%g", l.Policy.Limits.Cost)
		if budget == l.door.options.Budget {
			limit = "the shared cost limit"
		}
		m.limitHit.Do(func() {
			l.noteLimit(limitCost, fmt.Sprintf("model calls are refused past %s, with $%.4f spent", limit, budget.Spent()))
		})
	}
}

func (m *models) add(use ModelUse) {
	m.mu.Lock()
	defer m.mu.Unlock()
	same := func(u ModelUse) bool { return u.Model == use.Model && u.Rehearsed == use.Rehearsed }
	if len(m.used) >= maxModelUses && !slices.ContainsFunc(m.used, same) {
		use.Model = "other models"
	}
	at := slices.IndexFunc(m.used, same)
	if at < 0 {
		m.used = append(m.used, use)
		return
	}
	sum := &m.used[at]
	sum.Calls, sum.Unpriced, sum.Cost = sum.Calls+1, sum.Unpriced+use.Unpriced, sum.Cost+use.Cost
	sum.Input, sum.Output = sum.Input+use.Input, sum.Output+use.Output
}

func (m *models) uses() []ModelUse {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.used)
}
