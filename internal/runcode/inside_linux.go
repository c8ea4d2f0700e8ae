package runcode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/helper"
)

// Serve is the main function of Mode.
func Serve(args []string) { helper.Job(serve).Serve(args) }

// bench is where a job is built and run, inside the sandbox.
type bench struct {
	job
	dir string
	env []string
	// room is how much more output may be kept.
	room int
}

func serve(_ []string, in io.Reader, out io.Writer) (err error) {
	b := bench{env: os.Environ(), room: maxOutput}
	if err := json.NewDecoder(in).Decode(&b.job); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("/tmp", "code"); err != nil {
		return err
	}
	for name, value := range b.Language.Env {
		b.env = append(b.env, name+"="+os.ExpandEnv(value))
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		<-helper.Abandoned()
		cancel()
	}()
	var answer report
	if err = os.WriteFile(filepath.Join(b.dir, b.Language.File), []byte(b.Source), 0o644); err == nil {
		if failure := b.work(ctx, &answer); failure != nil {
			answer.Missing = failure.Error()
		}
	}
	_ = os.RemoveAll(b.dir) // what the program made unremovable goes with the sandbox's /tmp
	if err != nil {
		return err
	}
	return helper.Send(out, answer)
}

// work fails if a program of the toolchain doesn't.
func (b *bench) work(ctx context.Context, answer *report) error {
	if len(b.Language.Compile) > 0 {
		compiled, err := b.run(ctx, b.Language.Compile, b.dir, "", compileTimeout)
		if err != nil {
			return err
		}
		if answer.Compile = &compiled; compiled.Status != 0 {
			if compiled.TimedOut || len(b.Language.diagnose(compiled.Stdout+compiled.Stderr)) > 0 {
				return nil
			}
			return b.probe(ctx)
		}
	}
	for _, input := range b.Inputs {
		process, err := b.run(ctx, b.Language.Run, "", input, b.Timeout)
		if err != nil {
			return err
		}
		answer.Runs = append(answer.Runs, process)
	}
	return nil
}

// probe tells a version manager's shim with nothing behind it from a compiler that refused the code.
func (b *bench) probe(ctx context.Context) error {
	command := b.Language.Probe
	if len(command) == 0 {
		command = []string{b.Language.Compile[0], "--version"}
	}
	probed, err := b.run(ctx, command, b.dir, "", compileTimeout)
	if err == nil && probed.Status != 0 {
		return fmt.Errorf(
			"%s doesn't work in the sandbox (%.300s); if it keeps files in a home folder, grant them under `files.read`", command[0], strings.TrimSpace(probed.Stderr))
	}
	return err
}

func (b *bench) run(ctx context.Context, command []string, dir, input string, timeout time.Duration) (Process, error) {
	fill, args := strings.NewReplacer("{dir}", b.dir, "{file}", b.Language.File, "{main}", b.Language.Main), []string{}
	for _, word := range command {
		args = append(args, fill.Replace(word))
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	stdout, stderr := capture{room: min(maxStream, b.room/2)}, capture{room: min(maxStream, b.room/2)}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, b.env, strings.NewReader(input), &stdout, &stderr
	// What a program leaves running ends with it, and may hold its streams only for a moment.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	forgetOwnMemory()
	began := time.Now()
	switch err := cmd.Start(); {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return Process{}, fmt.Errorf("%s isn't in the sandbox", args[0])
	case errors.Is(err, fs.ErrPermission) && strings.HasPrefix(args[0], b.dir):
		return Process{
			Status: 126, Stderr: "the compiled program may not be executed, as under a policy with a `commands:` list",
		}, nil
	case errors.Is(err, fs.ErrPermission):
		return Process{}, fmt.Errorf("the sandbox may not execute %s", args[0])
	case errors.Is(err, context.DeadlineExceeded):
		return Process{Status: 128 + int(unix.SIGKILL), TimedOut: true}, nil
	case err != nil:
		return Process{Status: 126, Stderr: err.Error()}, nil
	}
	for errors.Is(unix.Waitid(unix.P_PID, cmd.Process.Pid, nil, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
	process := Process{Seconds: time.Since(began).Seconds(), TimedOut: ctx.Err() != nil}
	_ = unix.Kill(-cmd.Process.Pid, unix.SIGKILL) // there may be nothing left
	_ = cmd.Wait()                                // its state says more
	status, used := cmd.ProcessState.Sys().(syscall.WaitStatus), cmd.ProcessState.SysUsage().(*syscall.Rusage)
	if process.Status = status.ExitStatus(); status.Signaled() {
		process.Status = 128 + int(status.Signal())
	}
	process.CPUSeconds, process.PeakMemory = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(),
		used.Maxrss<<10
	process.Stdout, process.Stderr, process.Truncated = string(stdout.kept), string(stderr.kept), stdout.overflowed ||
		stderr.overflowed
	b.room -= len(stdout.kept) + len(stderr.kept)
	return process, nil
}

// forgetOwnMemory lets go of this program's pages, which come back as they are needed. The kernel counts
// what a process held before its exec towards its peak, and that would hide the peak of any small program.
func forgetOwnMemory() {
	maps, _ := os.ReadFile("/proc/self/maps") // without it the figure is only coarser
	for line := range strings.Lines(string(maps)) {
		var from, to uintptr
		var rights string
		if n, _ := fmt.Sscanf(line, "%x-%x %s", &from, &to, &rights); n == 3 && rights[1] != 'w' &&
			strings.Contains(line, os.Args[0]) {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, unix.MADV_DONTNEED)
		}
	}
	const resetPeak = "5"
	_ = os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0)
}

// capture keeps the start of a stream.
type capture struct {
	kept       []byte
	room       int
	overflowed bool
}

func (c *capture) Write(p []byte) (int, error) {
	n := min(len(p), c.room-len(c.kept))
	c.kept, c.overflowed = append(c.kept, p[:n]...), c.overflowed || n < len(p)
	return len(p), nil
}
