package web

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario/gate"
	"github.com/sandpit-project/sandpit/internal/server/conversations"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// teamSandbox is a sandbox of the visitor's team. The pages reach one in no other way.
type teamSandbox struct {
	*sandbox.Sandbox
	info fleet.Info
	team *fleet.Team
}

func (v *request) isLocal() bool { return v.caller.Team == team.LocalName }

func (v *request) fleet() (*fleet.Team, error) { return v.site.config.Fleet.Team(v.caller.Team) }

func (v *request) sandbox(name string) (teamSandbox, error) {
	t, err := v.fleet()
	if err != nil {
		return teamSandbox{}, err
	}
	found, err := t.SandboxOrJournal(name)
	if err != nil {
		return teamSandbox{}, err
	}
	return v.sandboxOf(t, found)
}

func (v *request) sandboxOf(t *fleet.Team, s *fleet.Sandbox) (teamSandbox, error) {
	stored := s.Stored()
	if stored == nil {
		return teamSandbox{}, errNotFound
	}
	info := s.Info()
	if agent, person := v.site.conversations.Parties(t.Name, stored.Name); person != "" {
		info.Agent, info.By = agent+", talking to "+person, person
	}
	return teamSandbox{stored, info, t}, nil
}

// isRehearsal is true of a trial and a conversation, whose files nobody approves.
func (box teamSandbox) isRehearsal() bool {
	return gate.IsSandbox(box.Name) || conversations.IsSandbox(box.Name)
}

func (box teamSandbox) address(below ...string) string {
	return address(append([]string{"sandboxes", box.Name}, below...)...)
}

// title is what ran: the agent's name, or else the command.
func (box teamSandbox) title() string {
	return plain.Clip(cmp.Or(box.info.Agent, commandWords(box.Command), "Sandbox "+box.Name), 70)
}

// commandWords is a command as people would say it: a script without its shell, and no quotes.
func commandWords(command []string) string {
	if script := plain.Script(command); script != "" {
		command = []string{script}
	}
	return strings.Join(strings.Fields(strings.Join(command, " ")), " ")
}

// origin says where it ran, or for whom.
func (box teamSandbox) origin() string {
	if box.team.IsLocal() && !conversations.IsSandbox(box.Name) {
		return "in " + filepath.Base(box.Project) + " as " + box.Name
	}
	return "for " + box.info.By
}

// place is origin that always names the sandbox.
func (box teamSandbox) place() string {
	if strings.HasSuffix(box.origin(), " as "+box.Name) || box.isRehearsal() {
		return box.origin()
	}
	return box.origin() + " in the sandbox " + box.Name
}

func (box teamSandbox) liveBadge() page.Markup {
	return page.If(box.info.State == fleet.Live, page.Badge(page.Info, "running"))
}
