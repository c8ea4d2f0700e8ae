package mcp

import (
	"encoding/json"
	"sync"
)

// maxHints bounds the tools that are remembered, as a server chooses their number.
const maxHints = 20_000

type toolKey struct {
	host string
	port int
	name string
}

// hints hold, for the tools whose servers have said so, whether each only reads.
type hints struct {
	mu       sync.Mutex
	readOnly map[toolKey]bool
}

// note takes any result, and learns from one that is a listing.
func (h *hints) note(f *Filter, result json.RawMessage) {
	var listing struct {
		Tools []struct {
			Name        string
			Annotations struct{ ReadOnlyHint, DestructiveHint *bool }
		}
	}
	_ = json.Unmarshal(result, &listing) // what has another shape says nothing
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.readOnly == nil {
		h.readOnly = map[toolKey]bool{}
	}
	for _, tool := range listing.Tools {
		key, said := toolKey{f.Host, f.Port, tool.Name}, tool.Annotations
		delete(h.readOnly, key)
		switch {
		case len(h.readOnly) >= maxHints || len(tool.Name) > maxName:
		case said.ReadOnlyHint != nil:
			h.readOnly[key] = *said.ReadOnlyHint
		case said.DestructiveHint != nil && *said.DestructiveHint:
			h.readOnly[key] = false
		}
	}
}

func (h *hints) of(f *Filter, tool string) *bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if readOnly, said := h.readOnly[toolKey{f.Host, f.Port, tool}]; said {
		return &readOnly
	}
	return nil
}
