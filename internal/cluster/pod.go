package cluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
)

// protocol is the version of what a client and a pod say to each other.
const protocol = 1

type stage string

// A pod is broken if its shard can't be run, which another try wouldn't mend.
const (
	waiting  stage = "waiting"
	working  stage = "working"
	finished stage = "finished"
	broken   stage = "broken"
)

// State is how far a pod is.
type State struct {
	Version int   `json:"version"`
	Stage   stage `json:"stage"`
	Done    int   `json:"done,omitempty"`
	// Sum is the SHA-256 of a finished shard's file.
	Sum   string `json:"sum,omitempty"`
	Error string `json:"error,omitempty"`
}

// The files through which a pod's main process and the client's visits talk.
const (
	luggageDir   = "luggage"
	stateFile    = "state.json"
	shardFile    = "results.shard"
	visitedFile  = "visited"
	releasedFile = "released"
)

// Pod is the folder that a pod works in. Run is its main process, and the client calls the rest by `kubectl exec`.
type Pod string

// Volume is that folder in a Job's pods.
const Volume Pod = volume

func (p Pod) path(name ...string) string { return filepath.Join(string(p), filepath.Join(name...)) }

func (p Pod) has(name string) bool {
	_, err := os.Lstat(p.path(name))
	return err == nil
}

func (p Pod) touch(name string) error { return atomicfile.Write(p.path(name), nil, 0o600) }

// Status writes the State.
func (p Pod) Status(out io.Writer) error {
	text, err := os.ReadFile(p.path(stateFile))
	if errors.Is(err, fs.ErrNotExist) && p.has(luggageDir) {
		text, err = json.Marshal(State{Version: protocol, Stage: working})
	} else if errors.Is(err, fs.ErrNotExist) {
		text, err = json.Marshal(State{Version: protocol, Stage: waiting})
	}
	if err == nil {
		_, err = out.Write(text)
	}
	return cmp.Or(err, p.touch(visitedFile))
}

// Receive unpacks the bundle, all of it or none.
func (p Pod) Receive(in io.Reader) error {
	dir, err := os.MkdirTemp(string(p), "arriving")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := unpack(in, dir); err != nil {
		return fmt.Errorf("unpack the suite: %w", err)
	}
	return cmp.Or(p.touch(visitedFile), os.Rename(dir, p.path(luggageDir)))
}

// Send writes the finished shard's file.
func (p Pod) Send(out io.Writer) error {
	file, err := os.Open(p.path(shardFile))
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(out, file)
	return err
}

// Release lets the pod succeed.
func (p Pod) Release() error { return p.touch(releasedFile) }

// Run waits for the bundle, runs the pod's shard, and waits to be released. It gives up, whatever
// it is doing, once the client has stayed away for that long. An error has the Job try again.
func (p Pod) Run(ctx context.Context, timeout time.Duration, release string, log io.Writer) error {
	index, err := strconv.Atoi(os.Getenv("JOB_COMPLETION_INDEX"))
	if err != nil {
		return errors.New("this is for the pods of `sandpit test --on kubernetes`")
	}
	if err := errors.Join(os.MkdirAll(os.Getenv("HOME"), 0o700), p.touch(visitedFile)); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var done atomic.Int64
	var ended chan State
	state := State{Version: protocol, Stage: waiting}
	defer func() {
		if stop(); state.Stage == working {
			<-ended
		}
	}()
	for tick := time.Tick(200 * time.Millisecond); !p.has(releasedFile); {
		before := state
		select {
		case <-ctx.Done():
			return errors.New("the pod was told to stop")
		case state = <-ended:
			if ctx.Err() != nil {
				continue
			}
			fmt.Fprintln(log, "the shard is", state.Stage, state.Error)
		case <-tick:
			if info, err := os.Stat(p.path(visitedFile)); err != nil || time.Since(info.ModTime()) > timeout {
				return fmt.Errorf("`sandpit test` hasn't been heard from for %s", timeout)
			} else if state.Stage == waiting && p.has(luggageDir) {
				state.Stage, ended = working, make(chan State, 1)
				go func() { ended <- p.work(ctx, index, release, func(n, _ int) { done.Store(int64(n)) }) }()
			}
		}
		if state.Done = int(done.Load()); state != before {
			if err := atomicfile.WriteJSON(p.path(stateFile), state); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p Pod) work(ctx context.Context, index int, release string, progress func(done, total int)) State {
	sum := sha256.New()
	err := atomicfile.Stream(p.path(shardFile), 0o600, func(file io.Writer) error {
		return carryOut(ctx, p.path(luggageDir), index, release, progress, io.MultiWriter(file, sum))
	})
	if err != nil {
		return State{Version: protocol, Stage: broken, Error: err.Error()}
	}
	return State{Version: protocol, Stage: finished, Sum: fmt.Sprintf("%x", sum.Sum(nil))}
}
