package web

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/server/web/signin"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// linkShownFor is how long People shows its maker a new link. Only a hash of it is stored.
const linkShownFor = 15 * time.Minute

const listedAccessChanges = 20

func roleName(role team.Role) string {
	if role == team.Admin {
		return "an admin"
	}
	return "a " + string(role)
}

func roleChoice(chosen team.Role) page.Markup {
	return choice("role", string(chosen),
		string(team.Reviewer), "Reviewer: approves and signs off",
		string(team.Developer), "Developer: also runs things",
		string(team.Admin), "Admin: also manages people")
}

func (s *Site) peoplePage(v *request) (reply, error) { return s.peopleView(v) }

func (s *Site) peopleView(v *request) (view, error) {
	members, err := s.signin.Members(v.caller.Team)
	if err != nil {
		return view{}, err
	}
	acts, err := s.config.DB.AccessChanges(v.caller.Team, listedAccessChanges)
	name := input("name").With("maxlength", strconv.Itoa(team.LongestMemberName)).With("autocomplete", "off")
	invitation := v.form("/people",
		labelled("Name", "It stands beside all that they approve or sign off.", name.Start()),
		labelled("Role", "", roleChoice(team.Reviewer)),
		button("Make an invitation link", "primary"))
	return view{
		title: "People", lead: "Who has access to the team “" + v.caller.Team + "”.",
		body: page.Join(s.newLink(v), page.Tag("ul", "card people").Of(page.Each(members, v.memberItem)),
			page.Section("Invite someone", card(invitation)),
			page.If(len(acts) > 0, page.Section("Latest changes of access", accessTable(acts)))),
	}, err
}

// newLink shows the link that this session made last, until it is used.
func (s *Site) newLink(v *request) page.Markup {
	code, made := s.newLinks.Load(v.csrf)
	if !made {
		return page.Markup{}
	}
	link, err := s.signin.Peek(code.(string))
	if link.Code = code.(string); err != nil {
		return page.Markup{}
	}
	server := "http://" + v.Host
	if v.TLS != nil || s.config.BehindTLS {
		server = "https://" + v.Host
	}
	return page.Tag("div", "notice good").Of(
		page.Tag("p").Textf("Send this link to %s. It works once, until %s. Copy it now: it is shown for only %s.",
			link.Name, date(link.Expires), span(linkShownFor)),
		page.Tag("pre", "whole").Text(link.Address(server)))
}

func (v *request) memberItem(m signin.Member) page.Markup {
	tone := map[signin.Status]page.Tone{
		signin.Joined: page.Good, signin.Invited: page.Caution, signin.Lapsed: page.Bad, signin.TokenOnly: page.Plain,
	}[m.Status]
	about := []string{string(m.Role)}
	if m.CI {
		about = append(about, "a CI job")
	}
	highest := m.Role
	for _, token := range m.Tokens {
		if token.Role.Includes(highest) {
			highest = token.Role
		}
	}
	if len(m.Tokens) > 0 {
		about = append(about, termtext.Count(len(m.Tokens), "token"))
	}
	return page.Tag("li").With("data-key", m.Name).Of(
		row(page.Tag("strong").Text(m.Name), page.Badge(tone, string(m.Status)),
			page.If(highest != m.Role, page.Badge(page.Caution, "has "+roleName(highest)+"'s token")),
			page.Tag("span", "quiet").Text(strings.Join(about, " · "))),
		page.If(m.Name != v.caller.Name, v.memberForms(m)))
}

func (v *request) memberForms(m signin.Member) page.Markup {
	form := func(action string, content ...page.Markup) page.Markup {
		return v.boundForm("/people/"+action+"?"+url.Values{"name": {m.Name}}.Encode(), m.State(), content...)
	}
	return row(
		unfold("Change role…", form("role",
			labelled("Role", "It holds at once. Tokens that could do more are lowered too.", roleChoice(m.Role)),
			button("Change the role of "+m.Name))),
		page.If(!m.CI, unfold("New link…", form("link",
			page.Quiet("Whoever opens it chooses a new password, and acts as "+m.Name+" from then on."),
			button("Make a link for "+m.Name)))),
		unfold("Remove…", form("remove",
			page.Quiet("This signs them out and revokes their tokens."), button("Remove "+m.Name, "danger"))))
}

func accessTable(acts []team.Act) page.Markup {
	verbs := map[string]string{
		"member.invite": "Invited", "member.role": "Changed", "member.remove": "Removed",
		"token.create": "Made the token", "token.revoke": "Revoked the token",
	}
	var rows [][]page.Markup
	for _, act := range acts {
		what := page.Text(verbs[act.Action] + " " + act.Subject)
		rows = append(rows, []page.Markup{what, page.Text(act.By), ago(act.Time)})
	}
	return page.Table("Latest changes of access", []string{"What", "By", "When"}, rows)
}

func (s *Site) invite(v *request) (reply, error) {
	link, problem := s.signin.InviteNewcomer(v.caller, v.field("name"), team.Role(v.field("role")))
	if problem != nil {
		form, err := s.peopleView(v)
		return s.withProblem(v, problem, form), err
	}
	return s.showLink(v, link), nil
}

func (s *Site) showLink(v *request, link signin.Link) reply {
	session := v.csrf
	s.newLinks.Store(session, link.Code)
	time.AfterFunc(linkShownFor, func() { s.newLinks.CompareAndDelete(session, link.Code) })
	return redirect{to: "/people"}
}

// onMember is a form about another member, as the page showed them.
func onMember(act func(*Site, *request, signin.Member) (reply, error)) func(*Site, *request) (reply, error) {
	return func(s *Site, v *request) (reply, error) {
		m, err := s.signin.Find(v.caller.Team, v.FormValue("name"))
		if err != nil {
			return nil, err
		} else if m.Name == v.caller.Name {
			return nil, refusal.Conflict.Errorf("you can't change your own access; ask another admin")
		} else if err := v.shown().Check(m.State()); err != nil {
			return nil, err
		}
		return act(s, v, m)
	}
}

func (s *Site) renewLink(v *request, m signin.Member) (reply, error) {
	link, err := s.signin.Invite(v.caller, m.Name, "")
	if err != nil {
		return nil, err
	}
	return s.showLink(v, link), nil
}

func (s *Site) changeRole(v *request, m signin.Member) (reply, error) {
	role := team.Role(v.field("role"))
	done := redirect{to: "/people", notice: fmt.Sprintf("%s is now %s.", m.Name, roleName(role))}
	return done, s.config.DB.SetRole(v.caller, m.Name, role)
}

func (s *Site) removeMember(v *request, m signin.Member) (reply, error) {
	return redirect{to: "/people", notice: "Removed " + m.Name + "."}, s.config.DB.RemoveMember(v.caller, m.Name)
}
