package signin

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// How long an unused link works.
const (
	InvitationLife = 7 * 24 * time.Hour
	localLinkLife  = time.Hour
)

// Link lets one person in, once. A newer one for them replaces it.
type Link struct {
	team.Caller
	InvitedBy string    `json:"invited_by"`
	Expires   time.Time `json:"expires"`
	// Code is the secret, known only when the link is made.
	Code string `json:"-"`
	// Renews is set in a new link for somebody who was a member already.
	Renews bool `json:"-"`
}

// NeedsPassword is false for the local user, who can always make another link.
func (l Link) NeedsPassword() bool { return l.Team != team.LocalName }

// Address is the link itself, below a server's URL.
func (l Link) Address(server string) string { return server + "/join?code=" + l.Code }

// Invite makes a link for a person to join by's team. For a member it is the way to a new password, and a role that
// is given holds at once. With no role they keep theirs, and a newcomer is a reviewer.
func (s *Service) Invite(by team.Caller, name string, role team.Role) (Link, error) {
	member, err := s.Find(by.Team, name)
	if refusal.NotFound.Is(err) {
		return s.InviteNewcomer(by, name, cmp.Or(role, team.Reviewer))
	} else if err := cmp.Or(err, mayInvite(by)); err != nil {
		return Link{}, err
	}
	person := team.Caller{Team: by.Team, Name: member.Name, Role: cmp.Or(role, member.Role)}
	link, err := s.makeLink(by, person, InvitationLife, func(tx *sql.Tx) error {
		if role == "" {
			return nil
		}
		return team.SetRole(tx, by, member.Name, role)
	})
	link.Renews = true
	return link, err
}

// InviteNewcomer is Invite that refuses a member's name, as the link would hand over their account.
func (s *Service) InviteNewcomer(by team.Caller, name string, role team.Role) (Link, error) {
	if err := mayInvite(by); err != nil {
		return Link{}, err
	} else if member, err := s.Find(by.Team, name); err == nil {
		return Link{}, refusal.Conflict.Errorf("the team has a member named %s already; "+
			"give a newcomer another name, or use the buttons beside the member's", member.Name)
	} else if !refusal.NotFound.Is(err) {
		return Link{}, err
	}
	return s.makeLink(by, team.Caller{Team: by.Team, Name: name, Role: role}, InvitationLife, nil)
}

func mayInvite(by team.Caller) error {
	if by.Team == team.LocalName {
		return refusal.Forbidden.Errorf(
			"nobody can be invited to your own sandboxes; make a team with `sandpit team add`")
	}
	return by.Need(team.Admin)
}

// LocalLink makes a link for the user whose sandboxes the local team stands for.
func (s *Service) LocalLink(name string) (Link, error) {
	if err := s.db.AddLocalTeam(); err != nil {
		return Link{}, err
	}
	user := team.Caller{Team: team.LocalName, Name: name, Role: team.Admin}
	return s.makeLink(team.Operator(team.LocalName), user, localLinkLife, nil)
}

// makeLink does first, if that is given, in the same transaction.
func (s *Service) makeLink(by, person team.Caller, life time.Duration, first func(*sql.Tx) error) (Link, error) {
	link := Link{
		Caller: person, InvitedBy: by.Name, Expires: now().Add(life).Truncate(time.Second),
		Code: team.RandomHex(secretBytes),
	}
	return link, s.db.Write(func(tx *sql.Tx) error {
		if first != nil {
			if err := first(tx); err != nil {
				return err
			}
		}
		if err := team.Join(tx, person); err != nil {
			return err
		}
		if _, err := tx.Exec(`REPLACE INTO links VALUES (?, ?, ?, ?, ?, ?)`, team.Hash(link.Code), person.Team,
			person.Name, person.Role, by.Name, link.Expires); err != nil {
			return err
		}
		return team.Audit(tx, by, "member.invite", person.Name+" as "+string(person.Role))
	})
}

const linkColumns = `team, name, role, invited_by, expires`

// linkWorks takes the time and the operator's name. A link ends with its maker's right to invite, or a
// removed admin could come back as anyone for whom they had made one.
const linkWorks = `expires > ?2 AND (invited_by = ?3
	OR invited_by IN (SELECT name FROM accounts WHERE team = links.team AND role = 'admin'))`

func scanLink(row *sql.Row) (l Link, err error) {
	if err = row.Scan(&l.Team, &l.Name, &l.Role, &l.InvitedBy, &l.Expires); errors.Is(err, sql.ErrNoRows) {
		err = refusal.NotFound.Errorf("this link has been used or has run out")
	}
	return l, err
}

// Peek says whom a link is for, and doesn't use it up: mail and chat programs fetch links to preview them.
func (s *Service) Peek(code string) (Link, error) {
	return scanLink(
		s.db.SQL.QueryRow(`SELECT `+linkColumns+` FROM links WHERE hash = ?1 AND `+linkWorks, team.Hash(code), now(),
			team.Operator("").Name),
	)
}

// Accept uses a link up, and returns a new session's secret. It ends the person's other sessions.
func (s *Service) Accept(ctx context.Context, code, password string) (session string, err error) {
	link, err := s.Peek(code)
	if err != nil {
		return "", err
	}
	var stored string
	if link.NeedsPassword() {
		if stored, err = s.hashNew(ctx, password); err != nil {
			return "", err
		}
	}
	err = s.db.Write(func(tx *sql.Tx) error {
		// The role may have changed while the password was hashed.
		link, err = scanLink(tx.QueryRow(`DELETE FROM links WHERE hash = ? RETURNING `+linkColumns, team.Hash(code)))
		if err != nil {
			return err
		}
		if _, err := tx.Exec(`DELETE FROM sessions WHERE team = ? AND name = ?`, link.Team, link.Name); err != nil {
			return err
		}
		if link.NeedsPassword() {
			if _, err := tx.Exec(`REPLACE INTO accounts VALUES (?, ?, ?, ?)`, link.Team, link.Name, link.Role,
				stored); err != nil {
				return err
			}
		}
		session, err = startSession(tx, link.Caller)
		return err
	})
	if err == nil {
		s.attempts.reset(link.Team, link.Name)
	}
	return session, err
}
