package workspace

import (
	"fmt"
	"io"
	"sync"

	"github.com/sandpit-project/sandpit/internal/workspace/base"
)

// Pins are the pictures that many sandboxes start from, by the options that they were taken with.
type Pins struct {
	mu       sync.Mutex
	pictures map[string]*base.Picture
	holds    []io.Closer
}

// Of returns the project as it was at the first call with such options.
func (p *Pins) Of(options Options, env Env) (*base.Picture, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	options.Mode = ""
	key := fmt.Sprintf("%#v", options)
	if p.pictures[key] == nil {
		picture, hold, err := Pin(options, env)
		if err != nil {
			return nil, err
		}
		if p.pictures == nil {
			p.pictures = map[string]*base.Picture{}
		}
		p.pictures[key], p.holds = picture, append(p.holds, hold)
	}
	return p.pictures[key], nil
}

// Release lets them be swept, once no more sandboxes will be made.
func (p *Pins) Release() {
	for _, hold := range p.holds {
		hold.Close()
	}
}
