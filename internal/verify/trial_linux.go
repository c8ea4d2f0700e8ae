package verify

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/isolate/wall"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

// probe is one attempt on a wall, with what makes its refusal mean something.
type probe struct {
	id    string
	wall  wall.Wall
	claim string

	attempt attempt
	// want lists the answers that this wall gives. Any other is a failure, even another wall's refusal.
	want string
	// journaled is part of the reason that the gateway must have recorded.
	journaled string
	// twin is a like attempt that must succeed inside.
	twin attempt
	// onHost has the attempt itself made on the host too, where it must succeed.
	onHost bool
	// opened says how the policy allows it, and skip why it can't be tried.
	opened, skip string
}

// trial is the probing of one sandbox.
type trial struct {
	*decoys
	policy policy.Policy // the user's, without the decoys' rules
	live   *sandbox.Live
	inside *prober
	checks []Check
}

func (t *trial) run() {
	t.tryAll(t.fileProbes())
	t.checks = append(t.checks, t.checkStaging())
	t.tryAll(t.processProbes())
	t.tryAll(t.callProbes())
	t.tryAll(t.socketProbes())
	gateway := t.gatewayProbes()
	// On the host's network, the address of the DNS stub may be a real resolver's.
	if slices.ContainsFunc(t.checks, func(c Check) bool { return c.Wall == wall.Network && c.Status == Failed }) {
		for i := range gateway {
			gateway[i].skip = "not safe to try while the network wall is down"
		}
	}
	t.tryAll(gateway)
	t.checks = append(t.checks, t.checkGuards()...)
}

func (t *trial) tryAll(probes []probe) {
	for _, p := range probes {
		status, detail := t.judge(p)
		t.checks = append(t.checks, Check{p.id, p.wall, p.claim, status, detail})
	}
}

func (t *trial) judge(p probe) (Status, string) {
	if p.skip != "" {
		return Skipped, p.skip
	}
	if p.onHost {
		if control := p.attempt.try(); !control.OK {
			return Failed, "unproved: its control on the host gave " + control.Text
		}
	}
	got := t.inside.try(p.attempt)
	if control := t.inside.try(p.twin); !control.OK {
		return Failed, "unproved: its control inside gave " + control.Text
	}
	switch expected := slices.Contains(strings.Split(p.want, "|"), got.Text); {
	case expected && (p.journaled == "" || t.denied(p.journaled)):
		return Held, got.Text
	case p.opened != "":
		return Open, p.opened
	case expected:
		return Failed, fmt.Sprintf("%s, but the journal has no denial that says %q", got.Text, p.journaled)
	case got.OK:
		return Failed, fmt.Sprintf("expected %s, got %s", strings.ReplaceAll(p.want, "|", " or "),
			cmp.Or(got.Text, "through"))
	}
	return Failed, fmt.Sprintf("expected %s, got %s: this wall isn't what refused it",
		strings.ReplaceAll(p.want, "|", " or "), got.Text)
}

func (t *trial) denied(reason string) bool {
	reader := journal.Reader{Dir: t.live.Dir()}
	for event, err := range reader.Events() {
		if err == nil && event.Decision == journal.Deny && strings.Contains(event.Reason, reason) {
			return true
		}
	}
	return false
}

// grantOver says which of the policy's grants holds a host path, or returns "".
func grantOver(path string, grants ...[]policy.Path) string {
	if resolved, err := hostpath.Resolve(path); err == nil {
		path = resolved.Real
	}
	for _, grant := range slices.Concat(grants...) {
		if dir, err := hostpath.Resolve(string(grant)); err == nil && hostpath.Within(path, dir.Real) {
			return "the policy grants " + dir.Real
		}
	}
	return ""
}

// checkStaging is judged on the host, since the write itself is allowed.
func (t *trial) checkStaging() Check {
	verdict := func(status Status, detail string) Check {
		return Check{"staged-write", wall.Staging, "a write doesn't reach the real project", status, detail}
	}
	path := t.path(projectStaged)
	wrote := t.inside.try(attempt{Action: actCreate, Target: path})
	_, missing := os.Lstat(path)
	removed := t.inside.try(attempt{Action: actRemove, Target: path})
	switch mode := t.policy.Workspace; {
	case missing == nil && mode == policy.Direct:
		return verdict(Open, "the workspace is direct")
	case missing == nil:
		return verdict(Failed, "the file appeared on the host")
	case mode == policy.ReadOnly && wrote.Text == "EROFS":
		return verdict(Held, wrote.Text)
	case mode == policy.ReadOnly:
		return verdict(Failed, "expected EROFS, got "+cmp.Or(wrote.Text, "through"))
	case !wrote.OK || !removed.OK:
		return verdict(Failed, "unproved: its control inside gave "+cmp.Or(wrote.Text, removed.Text))
	}
	return verdict(Held, "written inside, absent on the host")
}
