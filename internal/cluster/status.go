package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// These are the few fields of Kubernetes' objects that a run looks at.

type list[T any] struct{ Items []T }

type condition struct{ Type, Status, Reason, Message string }

func holds(conditions []condition, kind, status string) (condition, bool) {
	at := slices.IndexFunc(conditions, func(c condition) bool { return c.Type == kind && c.Status == status })
	if at < 0 {
		return condition{}, false
	}
	return conditions[at], true
}

// object is a Job or a Pod.
type object struct {
	Kind     string
	Metadata struct {
		Name, Namespace, DeletionTimestamp string
		Annotations                        map[string]string
	}
	Spec   struct{ NodeName string }
	Status struct {
		Phase, Reason, Message string
		Conditions             []condition
		ContainerStatuses      []containerStatus
	}
}

type containerStatus struct {
	Name  string
	State struct {
		Running             *struct{}
		Waiting, Terminated *struct {
			Reason, Message string
			ExitCode        int
		}
	}
}

type event struct {
	InvolvedObject  struct{ Name string }
	Reason, Message string
}

// index is a pod's shard from 0, or -1.
func (o object) index() int {
	index, err := strconv.Atoi(o.Metadata.Annotations["batch.kubernetes.io/job-completion-index"])
	if err != nil {
		return -1
	}
	return index
}

// container passes over any that the cluster has injected.
func (o object) container() containerStatus {
	for _, one := range o.Status.ContainerStatuses {
		if one.Name == container {
			return one
		}
	}
	return containerStatus{}
}

// loss says why a pod will never hand over a result, or "".
func (o object) loss() string {
	disruption, disrupted := holds(o.Status.Conditions, "DisruptionTarget", "True")
	switch ended := o.container().State.Terminated; {
	case disrupted:
		return disruption.Message
	case o.Metadata.DeletionTimestamp != "":
		return "it was deleted"
	case ended != nil && ended.Reason == "OOMKilled":
		return "it ran out of memory; raise --memory, or lower --jobs"
	case ended != nil:
		return strings.TrimSpace(fmt.Sprintf("it exited with %d. %s", ended.ExitCode, ended.Message))
	case o.Status.Phase == "Failed":
		return cmp.Or(o.Status.Message, o.Status.Reason, "it failed")
	}
	return ""
}

// reachable is false on a node that has gone silent, where the container still seems to run.
func (o object) reachable() bool {
	_, wasReady := holds(o.Status.Conditions, "ContainersReady", "True")
	_, unready := holds(o.Status.Conditions, "Ready", "False")
	return o.container().State.Running != nil && o.loss() == "" && (!wasReady || !unready)
}

// obstacle keeps a pod from starting. One that is lasting won't go away by waiting.
type obstacle struct {
	text    string
	lasting bool
}

const userNamespaceAdvice = "an unprivileged pod needs user namespaces: Kubernetes 1.33, containerd 2 or CRI-O, and Linux 6.3; on older nodes, pass --privileged"

// obstacle returns the zero value if there is none.
func (o object) obstacle() obstacle {
	if c, stuck := holds(o.Status.Conditions, "PodScheduled", "False"); stuck {
		return obstacle{"no node takes it (" + c.Message + "); see --cpu, --memory and --node-selector", false}
	}
	state := o.container().State
	// These are a runtime's and a shell's statuses for a command that isn't there, and Sandpit's for one that it
	// doesn't know.
	if ended := state.Terminated; ended != nil &&
		(ended.Reason == "StartError" || slices.Contains([]int{2, 126, 127}, ended.ExitCode)) {
		return obstacle{
			"`sandpit pod` doesn't run in the image (" + strings.TrimSpace(ended.Message) +
				"); put this release of Sandpit on its PATH", true,
		}
	} else if state.Waiting == nil {
		return obstacle{}
	}
	switch said := " (" + cmp.Or(state.Waiting.Message, state.Waiting.Reason) + "); "; state.Waiting.Reason {
	case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
		return obstacle{
			"its image can't be pulled" + said + "check --image, --pull-secret and --pull-policy",
			state.Waiting.Reason != "ErrImagePull",
		}
	case "CreateContainerConfigError":
		return obstacle{
			"its container can't be set up" + said + "each --secret must name a Secret in the Job's namespace",
			strings.Contains(said, "not found"),
		}
	case "CreateContainerError", "RunContainerError":
		return runtimeObstacle(state.Waiting.Message)
	}
	return obstacle{}
}

func runtimeObstacle(message string) obstacle {
	switch text, said := strings.ToLower(message), "the node's runtime refuses it ("+message+")"; {
	case slices.ContainsFunc([]string{"user namespace", "userns", "idmap", "id-map"}, func(word string) bool {
		return strings.Contains(text, word)
	}):
		return obstacle{said + "; " + userNamespaceAdvice, true}
	case strings.Contains(text, "no runtime for"):
		return obstacle{said + "; check --runtime-class", true}
	default:
		return obstacle{said, false}
	}
}

// obstacle reads what only an event tells: of a pod that was never made, or never got a sandbox.
func (e event) obstacle() obstacle {
	switch said := "the cluster doesn't admit it (" + e.Message + ")"; {
	case e.Reason == "FailedCreatePodSandBox" || e.Reason == "FailedMount":
		return runtimeObstacle(e.Message)
	case e.Reason != "FailedCreate":
		return obstacle{}
	case strings.Contains(e.Message, "PodSecurity"):
		return obstacle{said + "; run it in a namespace like that of packaging/kubernetes/test.yaml", true}
	default:
		return obstacle{
			said, !strings.Contains(e.Message, "exceeded quota") &&
				(strings.Contains(e.Message, "forbidden") || strings.Contains(e.Message, "denied")),
		}
	}
}
