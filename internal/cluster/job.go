// Package cluster runs a suite's shards as the pods of an Indexed Job. Kubernetes places and retries
// them; this package drives kubectl, which hands each pod the suite and fetches what it made.
//
//	bundle, err := cluster.Pack(store, plan, order, host, leave)  // the project, less its secrets
//	files, err := cluster.Run(ctx, kubectl, job, bundle, watcher) // a shard's file for each pod
//
// Pod is the other end, which `sandpit pod` runs in the container.
package cluster

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	// container is the name of a pod's only container, and volume the folder that it works in.
	container = "sandpit"
	volume    = "/work"
	// jobLabel has the name of the Job, on it and on its pods.
	jobLabel = "app.kubernetes.io/instance"
	// retries is how often a shard's pod is replaced.
	retries = 3
	// nodeGrace is how long a pod stays on a node that has gone silent. Kubernetes' own default is five minutes.
	nodeGrace = 30 * time.Second
)

// Job is what to ask of the cluster. Texts that are empty are left to its defaults.
type Job struct {
	Name, Namespace   string
	Image, PullPolicy string
	PullSecrets       []string
	// Shards is the number of pods, of which Parallel run at once.
	Shards, Parallel int
	// Secrets name Kubernetes Secrets, whose keys become variables for the policy to use.
	Secrets []string
	// CPU and Memory are Kubernetes quantities for each pod.
	CPU, Memory  string
	NodeSelector map[string]string
	RuntimeClass string
	// Privileged is for runtimes that have no user namespaces for pods.
	Privileged bool
	// Deadline bounds it all. Timeout is how long the client and a pod each wait for the other.
	Deadline, Timeout time.Duration
}

// quote makes any text one YAML value.
func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

// Manifest is the Job in YAML. It is all that a run creates.
//
// It has no podFailurePolicy, as a Job with one replaces a pod only once that has ended, and a pod on
// a dead node never ends. So a pod exits 0 whatever its trials did, and only its loss is retried.
func (j Job) Manifest() string {
	var text strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	optional := func(key, value string) {
		if value != "" {
			add("%s: %s", key, quote(value))
		}
	}
	add("apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: %s", quote(j.Name))
	optional("  namespace", j.Namespace)
	add(`  labels: &labels {app.kubernetes.io/name: sandpit, app.kubernetes.io/component: test, %s: %s}
spec:
  completionMode: Indexed
  completions: %d
  parallelism: %d
  backoffLimitPerIndex: %d
  maxFailedIndexes: 0
  activeDeadlineSeconds: %.0f
  ttlSecondsAfterFinished: %.0f
  template:
    metadata:
      labels: *labels
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true # so that the pod's own init reaps orphans
      terminationGracePeriodSeconds: 10`, jobLabel, quote(j.Name), j.Shards, j.Parallel, retries, j.Deadline.Seconds(), j.Timeout.Seconds())
	if !j.Privileged {
		add("      hostUsers: false")
	}
	optional("      runtimeClassName", j.RuntimeClass)
	selector := map[string]string{"kubernetes.io/os": "linux"}
	maps.Copy(selector, j.NodeSelector)
	add("      nodeSelector:")
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		add("        %s: %s", quote(key), quote(selector[key]))
	}
	add("      tolerations:")
	for _, taint := range []string{"not-ready", "unreachable"} {
		add("        - {key: node.kubernetes.io/%s, operator: Exists, effect: NoExecute, tolerationSeconds: %.0f}",
			taint, nodeGrace.Seconds())
	}
	list := func(key, item string, names []string) {
		for i, name := range names {
			if i == 0 {
				add("%s:", key)
			}
			add(item, quote(name))
		}
	}
	list("      imagePullSecrets", "        - name: %s", j.PullSecrets)
	add(`      securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000}
      volumes: [{name: work, emptyDir: {}}, {name: tmp, emptyDir: {}}]
      containers:
        - name: %s
          image: %s`, container, quote(j.Image))
	optional("          imagePullPolicy", j.PullPolicy)
	add(`          command: [sandpit, pod, run, --patience, %s]
          env:
            - {name: HOME, value: %s/home}
            - {name: SANDPIT_HOME, value: %[2]s/state}`, j.Timeout, volume)
	list("          envFrom", "            - secretRef: {name: %s}", j.Secrets)
	add(`          resources:
            requests: {cpu: %s, memory: %s}
            limits: {memory: %[2]s}
          volumeMounts: [{name: work, mountPath: %s}, {name: tmp, mountPath: /tmp}]
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            readOnlyRootFilesystem: true`, quote(j.CPU), quote(j.Memory), volume)
	if j.Privileged {
		add("            privileged: true")
	} else {
		add(`            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            # A sandbox makes namespaces and mounts its own /proc, which the runtime's defaults refuse.
            procMount: Unmasked
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}`)
	}
	return text.String()
}
