package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandpit-project/sandpit/internal/cluster"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario/gate"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/shard"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

const (
	onKubernetes = "kubernetes"
	// maxPods keeps a listing of them within reason.
	maxPods    = 2000
	minTimeout = 10 * time.Second
	maxTimeout = 365 * 24 * time.Hour
)

// clusterFlags make `test` the client of a Kubernetes Job.
type clusterFlags struct {
	on      string
	dryRun  bool
	kubectl cluster.Kubectl
	job     cluster.Job
	own     *pflag.FlagSet
}

func (f *clusterFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.on, "on", "local", "run the trials in `PLACE`: local or kubernetes")
	f.own = pflag.NewFlagSet("", pflag.ContinueOnError)
	flags, job := f.own, &f.job
	flags.StringVar(&job.Image, "image", "", "the pods' `IMAGE`, with sandpit and what the agent needs")
	flags.IntVar(&job.Shards, "shards", 2, "split the trials among `N` pods")
	flags.IntVar(&job.Parallel, "parallel", 0, "run at most `N` pods at once (default: all)")
	flags.StringArrayVar(&job.Secrets, "secret", nil, "take the policy's variables from the Secret `NAME` (repeatable)")
	flags.StringVar(&job.CPU, "cpu", "1", "request `N` cores for each pod, such as 2 or 500m")
	flags.StringVar(&job.Memory, "memory", "2Gi", "give each pod `SIZE` of memory")
	flags.StringToStringVar(&job.NodeSelector, "node-selector", nil, "run only on nodes with the label `KEY=VALUE`")
	flags.StringVar(&job.RuntimeClass, "runtime-class", "", "set the pods' runtimeClassName to `NAME`")
	flags.BoolVar(&job.Privileged, "privileged", false, "run privileged pods, for nodes without user namespaces")
	flags.StringVar(&job.PullPolicy, "pull-policy", "", "pull the image by `POLICY`: Always, IfNotPresent or Never")
	flags.StringArrayVar(&job.PullSecrets, "pull-secret", nil, "pull the image with the Secret `NAME` (repeatable)")
	flags.DurationVar(&job.Deadline, "deadline", 24*time.Hour, "end the Job after `TIME`")
	flags.DurationVar(&job.Timeout, "patience", 10*time.Minute,
		"wait `TIME` for pods, and have them wait as long for this command")
	flags.StringVar(&f.kubectl.Kubeconfig, "kubeconfig", "", "use the kubeconfig in `FILE`")
	flags.StringVar(&f.kubectl.Context, "context", "", "use the kubeconfig's context `NAME`")
	flags.StringVar(&f.kubectl.Namespace, "namespace", "", "run in the namespace `NAME`")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the Job's manifest, and run nothing")
	flags.VisitAll(func(flag *pflag.Flag) { flag.Usage = onKubernetes + ": " + flag.Usage })
	cmd.Flags().AddFlagSet(flags)
}

func (f *clusterFlags) check(cmd *cobra.Command) (err error) {
	switch job := f.job; {
	case f.on == "local":
		f.own.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				err = fmt.Errorf("--%s is for --on kubernetes; add that, or for a CI matrix use --shard I/N", flag.Name)
			}
		})
		return err
	case f.on != onKubernetes:
		return fmt.Errorf("--on: %q is no place to run; give local or kubernetes", f.on)
	case cmd.Flags().Changed("shard"):
		return errors.New("--shard is one job of a CI matrix; on Kubernetes, give --shards N")
	case job.Image == "":
		return errors.New("name the pods' image with --image; packaging/kubernetes/Containerfile builds one")
	case job.Shards < 1 || job.Shards > maxPods || job.Parallel < 0:
		return fmt.Errorf("--shards and --parallel: give a number from 1 to %d", maxPods)
	case job.Cores() < 0.01 || job.Cores() > maxJobs:
		return fmt.Errorf("--cpu: give from 0.01 to %d cores, as in 2 or 500m", maxJobs)
	case !cluster.IsSize(job.Memory):
		return errors.New("--memory: give it in Kubernetes' units, such as 512Mi or 2Gi")
	case !slices.Contains([]string{"", "Always", "IfNotPresent", "Never"}, job.PullPolicy):
		return errors.New("--pull-policy: give Always, IfNotPresent or Never")
	case min(job.Timeout, job.Deadline) < minTimeout || max(job.Timeout, job.Deadline) > maxTimeout:
		return fmt.Errorf("--patience and --deadline: give from %s to %.0fh", minTimeout, maxTimeout.Hours())
	case slices.ContainsFunc(slices.Concat(job.Secrets, job.PullSecrets), func(name string) bool {
		return !cluster.IsName(name)
	}):
		return errors.New(
			"--secret and --pull-secret take the lower-case name of a Kubernetes Secret, not a variable or its value; make one with `kubectl create secret generic`")
	}
	return nil
}

// jobFor makes no pod that would have no trial.
func (f *clusterFlags) jobFor(cmd *cobra.Command, plan *testplan.Plan) cluster.Job {
	job := f.job
	job.Name, job.Namespace = "sandpit-"+strings.ToLower(rand.Text()[:8]), f.kubectl.Namespace
	job.Shards = min(job.Shards, max(plan.Len(), 1))
	if job.Parallel = min(cmp.Or(job.Parallel, job.Shards), job.Shards); job.Privileged {
		note(cmd,
			"weakened: the pods are privileged, so nothing but Sandpit's own walls stands between an agent and the node")
	}
	return job
}

func (f *clusterFlags) printManifest(cmd *cobra.Command, plan *testplan.Plan) error {
	_, err := fmt.Fprint(cmd.OutOrStdout(), f.jobFor(cmd, plan).Manifest())
	return err
}

func (f *clusterFlags) run(cmd *cobra.Command, store sandbox.Store, plan *testplan.Plan,
	options gate.Options) (*result.Run, error) {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C doesn't wait for the cluster
	job := f.jobFor(cmd, plan)
	order := cluster.Order{
		Shards: job.Shards, Jobs: cmp.Or(options.Jobs, int(math.Ceil(job.Cores()))),
		Keep: (options.Keep + job.Shards - 1) / job.Shards, KeepAll: options.KeepAll,
	}
	leave := slices.Concat(options.Hide, filepath.SplitList(os.Getenv("KUBECONFIG")), []string{f.kubectl.Kubeconfig})
	bundle, err := cluster.Pack(ctx, store, plan, order, options.Host, leave)
	var files []string
	if err == nil {
		defer func() { _ = bundle.Remove() }()
		files, err = f.follow(ctx, cmd, job, bundle, plan.Len())
	}
	if ctx.Err() != nil {
		return nil, exitError{128 + int(syscall.SIGINT), errors.New("interrupted")}
	} else if err != nil {
		return nil, err
	}
	shards, err := shard.Open(store, files)
	if err != nil {
		return nil, err
	}
	run, err := mergeShards(cmd, shards, plan, options.Baseline)
	if err == nil && run.Sandpit != version() {
		note(cmd, fmt.Sprintf("the image has Sandpit %s, and this is %s", run.Sandpit, version()))
	}
	return run, err
}

func (f *clusterFlags) follow(ctx context.Context, cmd *cobra.Command, job cluster.Job, bundle *cluster.Bundle,
	trials int) ([]string, error) {
	note(cmd,
		fmt.Sprintf("each pod gets %s, %d KiB in all", termtext.Count(bundle.Files, "file"), (bundle.Size+1023)>>10))
	if len(bundle.Withheld) > 0 {
		note(cmd, "secret and hidden files stay here: "+result.Clip(strings.Join(bundle.Withheld, ", "), 300))
	}
	progress := termtext.NewProgress(cmd.ErrOrStderr(), termtext.Count(trials, "trial"))
	defer progress.Clear()
	// A log has no bar, and gets a line for each tenth.
	tenths, inLog := 0, !termtext.IsTerminal(cmd.ErrOrStderr())
	return cluster.Run(ctx, f.kubectl, job, bundle, cluster.Watcher{
		Note: func(text string) { progress.Clear(); note(cmd, text) },
		Progress: func(done int) {
			if progress.Set(int64(done), int64(trials)); inLog && done < trials && 10*done/trials > tenths {
				tenths = 10 * done / trials
				note(cmd, fmt.Sprintf("%d of %d trials are done", done, trials))
			}
		},
	})
}
