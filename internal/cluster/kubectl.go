package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

// Limits on kubectl's answers. A pod is about 10 KiB.
const (
	requestTime = 2 * time.Minute
	maxAnswer   = 256 << 20
	maxMessage  = 4 << 10
)

// Kubectl is the user's kubectl, with their kubeconfig. What is empty is left to it.
type Kubectl struct{ Kubeconfig, Context, Namespace string }

func (k Kubectl) flags() (flags []string) {
	for _, flag := range []string{
		"--kubeconfig=" + k.Kubeconfig, "--context=" + k.Context, "--namespace=" + k.Namespace,
	} {
		if !strings.HasSuffix(flag, "=") {
			flags = append(flags, flag)
		}
	}
	return flags
}

// check refuses a kubectl that knows no cluster, which would send the Job to whatever listens on localhost:8080.
func (k Kubectl) check(ctx context.Context) error {
	if _, err := exec.LookPath("kubectl"); err != nil {
		return errors.New("--on kubernetes needs kubectl on the PATH; install it")
	}
	inCluster := os.Getenv("KUBERNETES_SERVICE_HOST") != ""
	if _, err := k.run(ctx, requestTime, nil, io.Discard, "config", "view", "--minify"); err != nil && !inCluster &&
		ctx.Err() == nil {
		return fmt.Errorf("kubectl knows no cluster (%w); name one with --kubeconfig or --context", err)
	}
	return nil
}

// run returns what kubectl warned of. Its error is what kubectl said.
func (k Kubectl) run(ctx context.Context, limit time.Duration, in io.Reader, out io.Writer,
	args ...string) (warnings string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("kubectl %s took more than %s", args[0], limit))
	defer cancel()
	var said bytes.Buffer
	cmd := exec.CommandContext(ctx, "kubectl", append(k.flags(), args...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = in, out, &capped{
		to: &said, room: maxMessage, quiet: true,
	}, time.Second
	cmd.SysProcAttr = endsWithParent()
	err = cmd.Run()
	var lines []string
	for line := range strings.Lines(said.String()) {
		if !strings.Contains(line, ".go:") { // its log lines repeat the error
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	switch warnings = strings.TrimSpace(strings.Join(lines, " ")); {
	case err == nil:
		return warnings, nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	}
	return "", errors.New(cmp.Or(warnings, "kubectl: "+err.Error()))
}

func get[T any](ctx context.Context, k Kubectl, args ...string) (value T, err error) {
	return answer[T](ctx, k, maxAnswer, append([]string{"get", "--output=json"}, args...)...)
}

func answer[T any](ctx context.Context, k Kubectl, limit int64, args ...string) (value T, err error) {
	var text bytes.Buffer
	if _, err := k.run(ctx, requestTime, nil, &capped{to: &text, room: limit}, args...); err != nil {
		return value, err
	}
	if err := json.Unmarshal(text.Bytes(), &value); err != nil {
		return value, fmt.Errorf("the answer to kubectl %s: %w", args[0], err)
	}
	return value, nil
}

// inPod is the arguments that run a step of `sandpit pod` there.
func inPod(name, step string, flags ...string) []string {
	return append(append([]string{"exec", name, "--container=" + container}, flags...), "--", "sandpit", "pod", step)
}

// isRefusal reports whether trying again is of no use.
func isRefusal(err error) bool {
	return strings.Contains(err.Error(), "is forbidden: User")
}

// capped takes no more than there is room for. Past that it fails, unless it is quiet.
type capped struct {
	to    io.Writer
	room  int64
	quiet bool
}

func (c *capped) Write(data []byte) (int, error) {
	if int64(len(data)) > c.room && !c.quiet {
		return 0, errors.New("it sent more than was expected")
	}
	n, err := c.to.Write(data[:min(int64(len(data)), c.room)])
	c.room -= int64(n)
	return len(data), err
}
