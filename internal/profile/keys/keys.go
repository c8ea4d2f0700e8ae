// Package keys gets real credentials on the host: from a command, from AWS's chain, or from Google's.
// Each is a Source.
package keys

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

const (
	// MaxSize bounds what a secret is read from.
	MaxSize = 64 << 10
	// timeout leaves time to unlock a password manager.
	timeout = 2 * time.Minute
)

// Source returns the present values of one credential, by variable. It keeps them while they last.
type Source func(context.Context) (map[string]string, error)

// Command is a source that runs a program again once its last answer is as old as lifetime. If that is 0, it runs once.
func Command(name string, command []string, lifetime time.Duration) Source {
	return cached(func(ctx context.Context) (map[string]string, time.Time, error) {
		output, err := Output(ctx, command)
		value := string(bytes.TrimSpace(output))
		if err == nil && value == "" {
			err = errors.New("it printed nothing")
		}
		var expires time.Time
		if lifetime > 0 {
			expires = time.Now().Add(lifetime)
		}
		return map[string]string{name: value}, expires, err
	})
}

// cached asks fetch again when the time that it gave has come. The zero time never does.
func cached(fetch func(context.Context) (map[string]string, time.Time, error)) Source {
	var mu sync.Mutex
	var values map[string]string
	var expires time.Time
	var failure error
	return func(ctx context.Context) (map[string]string, error) {
		mu.Lock()
		defer mu.Unlock()
		if values != nil && expires.IsZero() || time.Now().Before(expires) {
			return values, failure
		}
		asked := ctx
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		fresh, until, err := fetch(ctx)
		if err != nil && asked.Err() != nil {
			return nil, err // only this caller has gone
		}
		if values, expires, failure = fresh, until, err; err != nil {
			// Each part of a credential, and each waiting request, would otherwise run the same failing command.
			values, expires = nil, time.Now().Add(5*time.Second)
		}
		return values, failure
	}
}

// Output runs a command at the root, so that it obeys no settings file of the project's.
func Output(ctx context.Context, command []string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var output, complaint boundedBuffer
	run := exec.CommandContext(ctx, command[0], command[1:]...)
	run.Dir, run.Stdout, run.Stderr, run.WaitDelay = "/", &output, &complaint, time.Second
	// A password manager may leave an agent behind that holds the pipes.
	if err := run.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		if ctx.Err() != nil {
			return nil, fmt.Errorf("no answer in %s", timeout)
		}
		return nil, errors.New(strings.TrimSuffix(fmt.Sprintf("%v: %.300s", err, bytes.TrimSpace(complaint)), ": "))
	}
	return output, nil
}

type boundedBuffer []byte

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(*b)+len(p) > MaxSize {
		return 0, io.ErrShortBuffer
	}
	*b = append(*b, p...)
	return len(p), nil
}

// madeBy reports whether this machine's firmware names a cloud. Elsewhere, its metadata address isn't tried.
func madeBy(cloud string) bool {
	for _, file := range []string{"sys_vendor", "bios_version", "product_name"} {
		if text, _ := os.ReadFile("/sys/class/dmi/id/" + file); strings.Contains(strings.ToLower(string(text)), cloud) {
			return true
		}
	}
	return false
}
