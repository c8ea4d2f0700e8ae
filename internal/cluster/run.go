package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/termtext"
)

const (
	pollTime = time.Second
	// eventsTime is the least between two looks at the events, which only a pod that doesn't start needs.
	eventsTime = 5 * time.Second
	// quietTime is how long a failure that may pass goes unmentioned.
	quietTime = 20 * time.Second
	// maxVisits bounds the kubectl processes that talk to pods at once. Not all may carry files,
	// which can take long, since the pods that hear nothing meanwhile would give up.
	maxVisits, maxTransfers = 12, 8
)

const roleAdvice = "packaging/kubernetes/test.yaml has the Role that a run needs"

// Watcher is told how a run goes, on Run's own goroutine.
type Watcher struct {
	Note func(text string)
	// Progress counts trials. It falls when a pod is lost.
	Progress func(done int)
}

// follower is one Job, as its client sees it.
type follower struct {
	Watcher
	kubectl Kubectl
	job     Job
	bundle  *Bundle

	// files are the shards that have come back, by index. The first for each is the one that counts.
	files   map[int]string
	done    map[int]int
	pods    map[string]*pod
	visits  chan visit
	visitor sync.WaitGroup
	busy    int
	// transfers has an entry for each visit that is carrying a file.
	transfers chan struct{}

	said                          map[string]bool
	lastLoss, lastObstacle        string
	everRan                       bool
	answered, advanced, sawEvents time.Time
}

// Run creates the Job, and returns the file of each shard, in the bundle's folder. However it ends,
// it deletes the Job.
func Run(ctx context.Context, kubectl Kubectl, job Job, bundle *Bundle, watcher Watcher) (files []string, err error) {
	if err := kubectl.check(ctx); err != nil {
		return nil, err
	}
	f := &follower{
		Watcher: watcher, kubectl: kubectl, job: job, bundle: bundle,
		files: map[int]string{}, done: map[int]int{}, pods: map[string]*pod{}, said: map[string]bool{},
		visits: make(chan visit, maxVisits), transfers: make(chan struct{}, maxTransfers),
	}
	warnings, err := kubectl.run(ctx, requestTime, strings.NewReader(job.Manifest()), io.Discard, "create",
		"--validate=false", "--filename=-")
	if err == nil || ctx.Err() != nil { // it may have been made all the same
		defer f.cleanUp(ctx)
	}
	if err != nil && isRefusal(err) {
		return nil, fmt.Errorf("create the Job: %w; check --namespace; %s", err, roleAdvice)
	} else if err != nil {
		return nil, fmt.Errorf(
			"create the Job: %w; check --kubeconfig, --context and --namespace, or see the Job with --dry-run", err)
	}
	f.once(warnings)
	f.Note(fmt.Sprintf("started Job %s, with %s", job.Name, termtext.Count(job.Shards, "shard")))
	if err := f.follow(ctx); err != nil {
		return nil, err
	}
	for _, index := range slices.Sorted(maps.Keys(f.files)) {
		files = append(files, f.files[index])
	}
	return files, nil
}

// cleanUp doesn't wait for the pods to go, since one on a dead node never does.
func (f *follower) cleanUp(ctx context.Context) {
	args := []string{"delete", "job", f.job.Name, "--ignore-not-found", "--wait=false"}
	if _, err := f.kubectl.run(context.WithoutCancel(ctx), requestTime, nil, io.Discard, args...); err != nil {
		f.Note(fmt.Sprintf("the Job is left to end by itself (%v); to remove it now: kubectl %s", err,
			termtext.ShellLine(append(f.kubectl.flags(), args[:3]...))))
	}
}

func (f *follower) once(text string) {
	if text != "" && !f.said[text] {
		f.said[text] = true
		f.Note(text)
	}
}

func (f *follower) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer f.visitor.Wait()
	defer cancel()
	f.answered, f.advanced, f.sawEvents = time.Now(), time.Now(), time.Now()
	poll := time.After(0)
	for len(f.files) < f.job.Shards {
		var err error
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case v := <-f.visits:
			err = f.heard(v)
		case <-poll:
			start := time.Now()
			err = f.look(ctx)
			poll = time.After(max(pollTime, 2*time.Since(start))) // a large Job or a slow cluster is asked less often
		}
		if err != nil {
			return err
		}
		f.dispatch(ctx)
		total := 0
		for _, done := range f.done {
			total += done
		}
		f.Progress(total)
	}
	return nil
}

// look takes in the state of the Job and its pods.
func (f *follower) look(ctx context.Context) error {
	all, err := get[list[object]](ctx, f.kubectl, "jobs,pods", "--selector="+jobLabel+"="+f.job.Name)
	if err != nil {
		return f.bear(err, f.answered, "watch the Job")
	}
	f.answered = time.Now()
	var job *object
	var obstacles []obstacle
	waiting, running := map[string]bool{}, 0
	gone := maps.Clone(f.pods)
	for _, o := range all.Items {
		if o.Kind == "Job" {
			job = &o
		} else if index := o.index(); 0 <= index && index < f.job.Shards {
			delete(gone, o.Metadata.Name)
			if obstacles = append(obstacles, o.obstacle()); f.track(o).reachable {
				running++
			} else if o.Status.Phase == "Pending" && o.loss() == "" {
				waiting[o.Metadata.Name] = true
			}
		}
	}
	for name, p := range gone {
		f.lose(p, "it was deleted")
		delete(f.pods, name)
	}
	if running > 0 {
		f.everRan, f.advanced = true, time.Now()
	}
	if err := f.checkJob(job); err != nil {
		return err
	}
	if waiting[f.job.Name] = running+len(waiting) == 0; running < min(f.job.Parallel, f.job.Shards-len(f.files)) {
		obstacles = append(obstacles, f.eventObstacles(ctx, waiting)...)
	}
	return f.checkObstacles(obstacles)
}

// bear puts up with a failure that may pass, until timeout runs out.
func (f *follower) bear(err error, since time.Time, doing string) error {
	if isRefusal(err) {
		return fmt.Errorf("%s: %w; %s", doing, err, roleAdvice)
	} else if time.Since(since) > f.job.Timeout {
		return fmt.Errorf("%s: gave up after %s: %w", doing, f.job.Timeout, err)
	} else if time.Since(since) > quietTime && !f.said[doing] {
		f.said[doing] = true
		f.Note(fmt.Sprintf("still trying to %s: %v", doing, err))
	}
	return nil
}

func (f *follower) checkJob(job *object) error {
	if job == nil || job.Metadata.DeletionTimestamp != "" {
		return fmt.Errorf("the Job %s was deleted before its shards were done", f.job.Name)
	}
	for _, kind := range []string{"FailureTarget", "Failed"} {
		if c, failed := holds(job.Status.Conditions, kind, "True"); failed && c.Reason == "DeadlineExceeded" {
			return fmt.Errorf("the Job ran past its --deadline of %s", f.job.Deadline)
		} else if failed {
			return fmt.Errorf("the Job failed (%s), as a shard's pod is replaced only %d times; %s", c.Reason,
				retries, f.lastLoss)
		}
	}
	return nil
}

// eventObstacles are those of the named objects. Events only explain, so a failure to get them is no error.
func (f *follower) eventObstacles(ctx context.Context, about map[string]bool) (obstacles []obstacle) {
	if time.Since(f.sawEvents) < eventsTime {
		return nil
	}
	f.sawEvents = time.Now()
	events, _ := get[list[event]](ctx, f.kubectl, "events", "--field-selector=type=Warning")
	for _, e := range events.Items {
		if about[e.InvolvedObject.Name] {
			obstacles = append(obstacles, e.obstacle())
		}
	}
	return obstacles
}

// checkObstacles waits, if any pod has run: the rest may only lack room, or have met one bad node.
func (f *follower) checkObstacles(obstacles []obstacle) error {
	for _, o := range obstacles {
		if o.lasting && !f.everRan {
			return errors.New("a pod can't start: " + o.text)
		} else if o.text != "" {
			f.lastObstacle = ": " + o.text
			if kind, _, _ := strings.Cut(o.text, "("); !f.said[kind] {
				f.said[kind] = true
				f.Note("a pod is waiting" + f.lastObstacle)
			}
		}
	}
	if time.Since(f.advanced) > f.job.Timeout {
		return fmt.Errorf("no pod has run for %s, the --patience%s", f.job.Timeout, f.lastObstacle)
	}
	return nil
}
