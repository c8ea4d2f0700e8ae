package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// runWith runs a Job against a script that stands in for kubectl, and works in a folder of its own.
func runWith(ctx context.Context, t *testing.T, shards int, script string, progress func(dir string)) error {
	dir := t.TempDir()
	bundle := &Bundle{dir: dir, trials: shards}
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "kubectl"), []byte("#!/bin/sh\ncd \"${0%/*}\"\n"+script), 0o700),
		os.WriteFile(bundle.file(), nil, 0o600),
	); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	job := Job{Name: "job", Shards: shards, Parallel: shards, Timeout: time.Hour}
	_, err := Run(ctx, Kubectl{}, job, bundle, Watcher{Note: func(string) {}, Progress: func(int) { progress(dir) }})
	return err
}

// A pod that hears nothing gives up, however long the others' transfers take.
func TestSlowTransfersLeaveNoPodUnvisited(t *testing.T) {
	const shards = maxVisits + 2
	items := `{"kind": "Job"}`
	for i := range shards {
		items += fmt.Sprintf(`, {"metadata": {"name": "pod-%d", "annotations": {"batch.kubernetes.io/job-completion-index": "%[1]d"}},
			"status": {"containerStatuses": [{"name": "sandpit", "state": {"running": {}}}]}}`, i)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var visited []string
	err := runWith(ctx, t, shards, `case $* in
get*) echo '{"items": [`+items+`]}' ;;
*status) : >"$2"; echo '{"version": 1, "stage": "waiting"}' ;;
*receive) exec sleep 600 ;;
esac`, func(dir string) {
		if visited, _ = filepath.Glob(filepath.Join(dir, "pod-*")); len(visited) == shards {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("%d of %d pods were visited: %v", len(visited), shards, err)
	}
}

func TestAJobThatIsNotMadeSaysWhatToDo(t *testing.T) {
	for said, want := range map[string]string{
		`jobs.batch is forbidden: User "ci" cannot create resource "jobs"`: "has the Role",
		`dial tcp: connect: connection refused`:                            "--kubeconfig",
	} {
		err := runWith(t.Context(), t, 1, `[ "$1" = config ] || { echo '`+said+"' >&2; exit 1; }", nil)
		if err == nil || !strings.Contains(err.Error(), said) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
