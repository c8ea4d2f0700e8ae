package base

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sandpit-project/sandpit/internal/textfile"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// meter follows one copy.
type meter struct {
	total        int64
	files, bytes atomic.Int64
	done         chan struct{}
}

// startMeter refuses a copy that the disk has no room for, and reports on one that is long.
func (b *builder) startMeter(r *rootBuilder) (*meter, error) {
	const manyFiles, manyBytes, block = 5000, 200 << 20, 4096
	m, byTop, count := &meter{done: make(chan struct{})}, map[string]int64{}, int64(0)
	var largest layer.File
	for _, f := range r.files {
		if f.Kind != tree.File {
			continue
		}
		size := f.From.Size
		if count++; f.Share {
			continue
		} else if size > manyBytes {
			info, _ := r.host.Stat(f.Path)
			size = min(size, info.Disk) // it may be sparse
		}
		top, _, _ := strings.Cut(f.Path, "/")
		if m.total, byTop[top] = m.total+size, byTop[top]+size; f.From.Size > largest.From.Size {
			largest = f
		}
	}
	// Half of what is free stays so, for the agent and for the user.
	if unit, free, _ := r.out.Room(); free >= 0 && m.total > manyBytes && m.total+count*block > free*unit/2 &&
		!r.out.SharesBlocks(r.host, largest.Path) {
		var most string
		for top, size := range byTop {
			if size > byTop[most] {
				most = top
			}
		}
		return nil, fmt.Errorf(
			"a copy would take %s, and only %s is free; %s takes %s: put it under files.read if the agent only "+
				"reads it, or under files.hide", textfile.Size(m.total), textfile.Size(free*unit), most,
			textfile.Size(byTop[most]))
	}
	if b.progress != nil && (count > manyFiles || m.total > manyBytes) {
		b.progress(fmt.Sprintf("copying %d files (%s) of %s; later starts copy only what has changed", count,
			textfile.Size(m.total), r.Path))
		go m.report(b.progress, count)
	}
	return m, nil
}

func (m *meter) report(progress func(string), count int64) {
	ticker := time.NewTicker(2 * time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-m.done:
			return
		case <-ticker.C:
			progress(fmt.Sprintf("copied %d of %d files (%s)", min(m.files.Load(), count), count,
				textfile.Size(m.bytes.Load())))
		}
	}
}

func (m *meter) add(size int64) {
	m.files.Add(1)
	m.bytes.Add(size)
}

func (m *meter) stop() { close(m.done) }
