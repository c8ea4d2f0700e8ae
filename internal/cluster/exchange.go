package cluster

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/shard"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// visitTime is the least between two visits to a pod that is at work.
const visitTime = 2 * time.Second

// pod is one attempt at a shard. Every visit is short and may be repeated, so a broken connection costs nothing.
type pod struct {
	name, node string
	index      int
	// over is set once it is lost or has been let go.
	reachable, over bool
	// cancel is set during a visit.
	cancel        context.CancelFunc
	due, answered time.Time
}

// visit is what came of one.
type visit struct {
	*pod
	state               State
	file                string
	delivered, released bool
	err                 error
}

func (f *follower) share(p *pod) result.Share {
	return result.Share{Number: p.index + 1, Of: f.job.Shards}
}

func (f *follower) track(o object) *pod {
	p := f.pods[o.Metadata.Name]
	if p == nil {
		p = &pod{name: o.Metadata.Name, index: o.index()}
		f.pods[p.name] = p
	}
	if p.node, p.reachable = o.Spec.NodeName, o.reachable(); !p.reachable {
		p.answered = time.Time{}
		if p.cancel != nil {
			p.cancel()
		}
	}
	if why := o.loss(); why != "" && (f.everRan || !o.obstacle().lasting) {
		f.lose(p, why)
	}
	return p
}

func (f *follower) lose(p *pod, why string) {
	if p.cancel != nil {
		p.cancel()
	}
	if !p.over && f.files[p.index] == "" {
		f.done[p.index], f.lastLoss = 0, fmt.Sprintf("shard %s lost its pod %s: %s", f.share(p), p.name, why)
		f.Note(f.lastLoss + "; the Job starts it again")
	}
	p.over = true
}

// dispatch visits the pods that have waited longest.
func (f *follower) dispatch(ctx context.Context) {
	for _, p := range slices.SortedFunc(maps.Values(f.pods), func(a, b *pod) int { return a.due.Compare(b.due) }) {
		if f.busy == maxVisits || !p.reachable || p.over || p.cancel != nil || time.Now().Before(p.due) ||
			len(f.files) == f.job.Shards {
			continue
		}
		if f.busy++; p.answered.IsZero() {
			p.answered = time.Now()
		}
		visitCtx, cancel := context.WithCancel(ctx)
		p.cancel = cancel
		have := f.files[p.index] != ""
		f.visitor.Go(func() { f.visits <- f.visit(visitCtx, p, have) })
	}
}

// visit takes a pod one step on. It changes nothing of the follower's or the pod's.
func (f *follower) visit(ctx context.Context, p *pod, haveShard bool) (v visit) {
	if v.pod = p; haveShard { // also a pod that the Job made again after its shard had come back
		_, v.err = f.kubectl.run(ctx, requestTime, nil, io.Discard, inPod(p.name, "release")...)
		v.released = v.err == nil
		return v
	}
	switch v.state, v.err = answer[State](ctx, f.kubectl, 1<<20, inPod(p.name, "status")...); {
	case v.err != nil:
	case v.state.Version != protocol:
		v.state = State{
			Stage: broken, Error: "the image's Sandpit can't work with this one; put the same release in both",
		}
	case v.state.Stage == waiting:
		f.ifRoom(func() { v.delivered, v.err = true, f.deliver(ctx, p) })
	case v.state.Stage == finished:
		f.ifRoom(func() { v.file, v.err = f.fetch(ctx, p, v.state) })
	}
	return v
}

// ifRoom leaves a transfer to a later visit while too many are under way.
func (f *follower) ifRoom(transfer func()) {
	select {
	case f.transfers <- struct{}{}:
		transfer()
		<-f.transfers
	default:
	}
}

func (f *follower) deliver(ctx context.Context, p *pod) error {
	file, err := os.Open(f.bundle.file())
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = f.kubectl.run(ctx, f.job.Timeout, file, io.Discard, inPod(p.name, "receive", "--stdin")...)
	return err
}

// fetch checks the sum, since kubectl can cut a stream short and still succeed.
func (f *follower) fetch(ctx context.Context, p *pod, state State) (string, error) {
	path := filepath.Join(f.bundle.dir, p.name+".shard")
	return path, atomicfile.Stream(path, 0o600, func(file io.Writer) error {
		sum := sha256.New()
		_, err := f.kubectl.run(ctx, f.job.Timeout, nil, &capped{to: io.MultiWriter(file, sum), room: shard.MaxSize},
			inPod(p.name, "send")...)
		if err == nil && fmt.Sprintf("%x", sum.Sum(nil)) != state.Sum {
			err = errors.New("its results arrived damaged")
		}
		return err
	})
}

func (f *follower) heard(v visit) error {
	v.cancel()
	v.cancel, v.due = nil, time.Now().Add(visitTime)
	f.busy--
	share := f.share(v.pod)
	switch count := share.Len(f.bundle.trials); {
	case v.over && v.file == "", v.err != nil && (v.over || !v.reachable):
		return nil
	case v.err != nil:
		return f.bear(v.err, v.answered, "reach the pod "+v.name)
	case v.released:
		v.over = true
	case v.state.Stage == broken:
		return fmt.Errorf("shard %s, on %s: %s", share, v.node, v.state.Error)
	case f.files[v.index] != "":
	case v.file != "":
		f.files[v.index], f.done[v.index], v.due = v.file, count, time.Time{}
		f.Note(fmt.Sprintf("shard %s is back from %s, with %s", share, v.node, termtext.Count(count, "trial")))
	case v.delivered:
		f.Note(fmt.Sprintf("shard %s is running on %s, in pod %s", share, v.node, v.name))
	default:
		f.done[v.index] = min(max(v.state.Done, 0), count)
	}
	v.answered = time.Now()
	return nil
}
