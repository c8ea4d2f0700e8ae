// Package doctor says whether this host can run sandboxes, and how to cure it if not.
// Check and Advise read the host once into a plain value; the diagnosis is a function of that.
package doctor

import (
	"errors"
	"slices"
	"strings"
	"syscall"
)

// Status grades a finding.
type Status string

// Sandboxes run despite a Warn, but lack something. With a Fail they don't start.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Finding is the outcome of one check.
type Finding struct {
	ID     string `json:"id"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Cure   string `json:"cure,omitempty"`
}

// host is all that the checks know of a machine.
type host struct {
	os, release string
	binary      string // real path
	root        bool
	container   string // "Docker", "Podman", "Kubernetes" or ""
	filtered    bool   // already under a seccomp filter
	sysctls     map[string]string
	// createErr is from making a user namespace; useErr from mounting in one.
	createErr, useErr error
	seccomp           bool
	landlock          int // ABI version
	landlockErr       error
	securityModules   string
	overlay, tproxy   presence
	stateDir          string
	stateFS           string
	stateErr          error
	stateXattrErr     error
	cgroupErr         error
}

// presence is whether the kernel has a feature, built in or as a module.
type presence int

const (
	unknown presence = iota
	absent
	present
)

// Check examines this host.
func Check() []Finding {
	h := readHost()
	h.cgroupErr = probeCgroups()
	return h.check()
}

// Advise returns the cure for a sandbox that failed to start with err, or "" if the host isn't at fault.
func Advise(err error) string {
	if err == nil {
		return ""
	}
	return readHost().advise(err)
}

func (h host) check() []Finding {
	if h.os != "linux" || h.wsl1() {
		return []Finding{h.checkKernel()}
	}
	return []Finding{h.checkKernel(), h.checkNamespaces(), h.checkSeccomp(), h.checkLandlock(),
		h.checkOverlay(), h.checkState(), h.checkTproxy(), h.checkCgroups()}
}

func (h host) advise(err error) string {
	// The error may have crossed a process boundary, so its words are all that is left.
	text := strings.ToLower(err.Error())
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
	}
	concerned := map[string]bool{
		"overlayfs":    mentions("overlay"),
		"state-folder": mentions("overlay"),
		"tproxy":       mentions("tproxy", "nftables"),
	}
	var advice []string
	for _, f := range h.check() {
		if f.Status == Fail || f.Status == Warn && concerned[f.ID] {
			advice = append(advice, f.Detail+"\n"+f.Cure)
		}
	}
	refused := errors.Is(err, syscall.EPERM) || errors.Is(err, syscall.EACCES) ||
		mentions("not permitted", "permission denied")
	if len(advice) == 0 && h.container != "" && refused && mentions("mount") {
		return "This container may not mount what a sandbox needs.\n" + h.containerCure()
	}
	return strings.Join(advice, "\n\n")
}
