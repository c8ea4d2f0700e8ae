package attach

import (
	"net"
	"sync"
	"time"
)

// viewer is an attached terminal. Output is queued for it, so that one which has frozen holds up nobody.
type viewer struct {
	stream net.Conn
	wake   chan struct{}
	// gone is closed once it has been told why its stream ended.
	gone chan struct{}

	mu     sync.Mutex
	queued []byte
	ending *Ending
}

func newViewer(stream net.Conn, tell func(Ending)) *viewer {
	v := &viewer{stream: stream, wake: make(chan struct{}, 1), gone: make(chan struct{})}
	go func() {
		defer close(v.gone)
		for range v.wake {
			v.mu.Lock()
			output, ending := v.queued, v.ending
			v.queued = nil
			v.mu.Unlock()
			if _, _ = stream.Write(output); ending != nil { // a terminal that is lost ends its session too
				stream.Close()
				tell(*ending)
				return
			}
		}
	}()
	return v
}

// send queues output. A viewer that has fallen far behind gets what redraw returns in the place of all it missed.
func (v *viewer) send(output []byte, redraw func() []byte) {
	const mostQueued = 1 << 20
	v.update(func() {
		if v.queued = append(v.queued, output...); len(v.queued) > mostQueued {
			v.queued = redraw()
		}
	})
}

// end queues the last output.
func (v *viewer) end(output []byte, ending Ending) {
	const timeout = 5 * time.Second
	_ = v.stream.SetWriteDeadline(time.Now().Add(timeout))
	v.update(func() { v.queued, v.ending = append(v.queued, output...), &ending })
}

func (v *viewer) update(change func()) {
	v.mu.Lock()
	change()
	v.mu.Unlock()
	select {
	case v.wake <- struct{}{}:
	default:
	}
}

// Ending says why a terminal is no longer attached. With no field set, its user detached.
type Ending struct {
	// Replaced means that another terminal has attached.
	Replaced bool
	// Exited means that the command has ended. Summary is what Sandpit has to say of the run.
	Exited  bool
	Status  int
	Summary string
}
