package service

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
)

// MaxDeliveries bounds the webhooks of one turn, as a service may answer each with a change that causes another.
const MaxDeliveries = 1000

// Delivery is one webhook, and what became of it.
type Delivery struct {
	Simulator string
	sim.Event
	// Answer is the service's. Failure is set unless its status was a 2xx.
	Answer  string
	Failure error
}

// Webhooks sends simulators' events to the service, one at a time and in order, while it goes on working.
type Webhooks struct {
	alive    context.Context
	endpoint *scenario.HTTP
	client   *http.Client
	record   func(Delivery)

	mu sync.Mutex
	// turn holds the deliveries since the last Wait, of which the first sent have been made.
	turn []Delivery
	sent int
	// idle is closed when all have. It is nil while nothing is being sent.
	idle    chan struct{}
	failure error
}

// NewWebhooks sends through dial until alive ends, and passes each delivery to record once it is over.
func NewWebhooks(
	alive context.Context, endpoint *scenario.HTTP, dial func(port int) (net.Conn, error), record func(Delivery),
) *Webhooks {
	// Senders of webhooks take a redirect for a failure.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := &http.Client{Transport: transportThrough(dial), CheckRedirect: stay}
	return &Webhooks{alive: alive, endpoint: endpoint, client: client, record: record}
}

// Send queues an event, if the service has subscribed to it. It doesn't block.
func (w *Webhooks) Send(simulator string, event sim.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch subscription, ok := w.endpoint.Webhooks[simulator]; {
	case !ok || !subscription.Wants(event.Name) || w.failure != nil:
	case len(w.turn) == MaxDeliveries:
		w.failure = fmt.Errorf("it caused more than %d webhooks in one turn, the last being %s.%s",
			MaxDeliveries, simulator, event.Name)
	default:
		w.turn = append(w.turn, Delivery{Simulator: simulator, Event: event})
		if w.idle == nil {
			w.idle = make(chan struct{})
			go w.drain()
		}
	}
}

func (w *Webhooks) drain() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for ; w.sent < len(w.turn) && w.failure == nil; w.sent++ {
		d := w.turn[w.sent]
		w.mu.Unlock()
		d.Answer, d.Failure = w.deliver(d)
		w.record(d)
		w.mu.Lock()
		if w.turn[w.sent] = d; d.Failure != nil {
			w.failure = fmt.Errorf("the webhook %s.%s failed: %w", d.Simulator, d.Name, d.Failure)
		}
	}
	close(w.idle)
	w.idle = nil
}

func (w *Webhooks) deliver(d Delivery) (string, error) {
	subscription := w.endpoint.Webhooks[d.Simulator]
	address, body := w.endpoint.Resolve(subscription.URL), bytes.NewReader(d.Body.Bytes())
	request, err := http.NewRequestWithContext(w.alive, http.MethodPost, address, body)
	if err != nil {
		return "", err
	}
	if request.Header, err = d.Sign(subscription.Secret, time.Now()); err != nil {
		return "", err
	}
	got, err := exchange(w.client, request)
	return string(got.body), err
}

// Wait returns the deliveries since the last Wait, once none is left to make. After one has failed, none is made.
func (w *Webhooks) Wait() ([]Delivery, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.idle != nil {
		idle := w.idle
		w.mu.Unlock()
		<-idle
		w.mu.Lock()
	}
	made := w.turn[:w.sent]
	w.turn, w.sent = nil, 0
	return made, w.failure
}
