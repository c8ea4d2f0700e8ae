package fleet

import (
	"context"
	"io"
	"slices"
	"sync"
)

const (
	// MaxKeptOutput is how much of a command's latest output can be read again.
	MaxKeptOutput = 1 << 20
	// Small writes to one stream are joined up to maxChunk, and at most maxChunks are kept.
	maxChunk  = 32 << 10
	maxChunks = 4096
)

// Stream is one of a command's outputs.
type Stream string

const (
	Stdout   Stream = "stdout"
	Stderr   Stream = "stderr"
	Terminal Stream = "terminal"
)

// Chunk is a piece of output. Offset counts the bytes before it, of all streams.
type Chunk struct {
	Stream Stream
	Offset int64
	Data   []byte
}

func (c Chunk) end() int64 { return c.Offset + int64(len(c.Data)) }

// output keeps a command's latest output. It makes the command wait for a slow Follower, and for nobody else.
type output struct {
	mu        sync.Mutex
	changed   sync.Cond
	chunks    []Chunk
	size      int64
	ended     bool
	followers []*Follower
}

func newOutput() *output {
	o := &output{}
	o.changed.L = &o.mu
	return o
}

func (o *output) write(stream Stream, data []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.chunks) > 0 && (o.kept()+int64(len(data)) > MaxKeptOutput || len(o.chunks) >= maxChunks) {
		if slices.ContainsFunc(o.followers, func(f *Follower) bool { return f.next < o.chunks[0].end() }) {
			o.changed.Wait()
		} else {
			o.chunks[0], o.chunks = Chunk{}, o.chunks[1:]
		}
	}
	if last := len(o.chunks) - 1; last >= 0 && o.chunks[last].Stream == stream &&
		len(o.chunks[last].Data)+len(data) <= maxChunk {
		o.chunks[last].Data = append(o.chunks[last].Data, data...)
	} else {
		o.chunks = append(o.chunks, Chunk{stream, o.size, slices.Clone(data)})
	}
	o.size += int64(len(data))
	o.changed.Broadcast()
}

// kept needs the lock.
func (o *output) kept() int64 {
	if len(o.chunks) == 0 {
		return 0
	}
	return o.size - o.chunks[0].Offset
}

func (o *output) update(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
	o.changed.Broadcast()
}

func (o *output) follow(from int64) *Follower {
	f := &Follower{output: o}
	o.update(func() { f.next, o.followers = min(from, o.size), append(o.followers, f) })
	return f
}

// Follower reads a command's output, and misses nothing that comes while it is open. The caller must Close it.
type Follower struct {
	output *output
	next   int64
}

// Next waits for more output. It returns io.EOF once the command has exited and all has been read.
func (f *Follower) Next(ctx context.Context) (Chunk, error) {
	o := f.output
	defer context.AfterFunc(ctx, func() { o.update(func() {}) })()
	o.mu.Lock()
	defer o.mu.Unlock()
	for f.next >= o.size && !o.ended && ctx.Err() == nil {
		o.changed.Wait()
	}
	if err := ctx.Err(); err != nil { // first, or steady output would outlast a revoked token
		return Chunk{}, err
	} else if f.next >= o.size {
		return Chunk{}, io.EOF
	}
	chunk := o.chunks[slices.IndexFunc(o.chunks, func(c Chunk) bool { return c.end() > f.next })]
	if seen := f.next - chunk.Offset; seen > 0 {
		chunk.Offset, chunk.Data = f.next, chunk.Data[seen:]
	}
	f.next, chunk.Data = chunk.end(), slices.Clip(chunk.Data)
	o.changed.Broadcast()
	return chunk, nil
}

// Close lets the command go on alone.
func (f *Follower) Close() {
	o := f.output
	o.update(func() { o.followers = slices.DeleteFunc(o.followers, func(other *Follower) bool { return other == f }) })
}
