package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/filelock"
)

// While a run is under way, its process holds the lock on progressFile in the run's folder, and looks for cancelFile.
// That is how the review pages follow and end a test that was started in a terminal.
const progressFile, cancelFile = "progress", "cancel"

const presenceInterval = 200 * time.Millisecond

// showPresence returns a context that Cancel ends. Call leave once the run is stored.
func (r *runner) showPresence(ctx context.Context) (_ context.Context, leave func(), _ error) {
	progress, request := filepath.Join(r.out.Dir, progressFile), filepath.Join(r.out.Dir, cancelFile)
	os.Remove(request) // it was for an earlier start
	file, err := os.OpenFile(progress, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return ctx, nil, err
	}
	lock, err := filelock.Take(progress, filelock.Exclusive)
	if err != nil {
		return ctx, nil, errors.Join(err, file.Close())
	}
	ctx, cancel := context.WithCancelCause(ctx)
	left := make(chan struct{})
	go func() {
		defer close(left)
		for ticks := time.Tick(presenceInterval); ctx.Err() == nil; {
			r.mu.Lock()
			done := r.done
			r.mu.Unlock()
			_, _ = file.WriteAt(fmt.Appendf(nil, "%12d", done), 0) // only a progress bar reads it
			if reason, err := os.ReadFile(request); err == nil {
				cancel(fmt.Errorf("%.500s; the same command goes on from here", reason))
			}
			select {
			case <-ticks:
			case <-ctx.Done():
			}
		}
	}()
	return ctx, func() {
		cancel(nil)
		<-left
		os.Remove(progress)
		os.Remove(request)
		file.Close()
		lock.Close()
	}, nil
}

// Progress reports whether any process is running the run in a folder, and how many trials it has done.
func Progress(dir string) (done int, running bool) {
	path := filepath.Join(dir, progressFile)
	lock, err := filelock.Take(path, filelock.TryShared)
	if err == nil {
		lock.Close()
	}
	if !errors.Is(err, filelock.ErrHeld) {
		return 0, false
	}
	text, _ := os.ReadFile(path)
	done, _ = strconv.Atoi(strings.TrimSpace(string(text))) // it may have only just begun
	return done, true
}

// Cancel asks the process that runs the run in a folder to stop, and waits until it has.
func Cancel(ctx context.Context, dir, reason string) error {
	if err := atomicfile.Write(filepath.Join(dir, cancelFile), []byte(reason), 0o600); err != nil {
		return err
	}
	for ticks := time.Tick(presenceInterval); ; {
		if _, running := Progress(dir); !running {
			return nil
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
