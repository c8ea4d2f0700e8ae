package signin

import (
	"database/sql"
	"slices"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/shown"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// Status says how far a member has come towards signing in.
type Status string

// The statuses.
const (
	Joined    Status = "joined"
	Invited   Status = "invited"
	Lapsed    Status = "link ran out"
	TokenOnly Status = "token only"
)

// Member is a member of a team, with their ways in.
type Member struct {
	team.Caller
	Status Status
	// Tokens are those that still work.
	Tokens []team.Token
}

// State is what a decision about a member depends on.
func (m Member) State() shown.State {
	return shown.State{
		shown.Value(m.Name+"'s role", string(m.Role)), shown.Value(m.Name+"'s status", string(m.Status)),
	}
}

// Members lists a team by name.
func (s *Service) Members(teamName string) ([]Member, error) {
	callers, err := s.db.Members(teamName)
	if err != nil {
		return nil, err
	}
	tokens, err := s.db.Tokens(teamName)
	if err != nil {
		return nil, err
	}
	statuses, err := team.Collect(func(row *sql.Rows, m *Member) error { return row.Scan(&m.Name, &m.Status) })(
		s.db.SQL.Query(`SELECT name, ?4 FROM accounts WHERE team = ?1
			UNION ALL SELECT name, iif(`+linkWorks+`, ?5, ?6) FROM links WHERE team = ?1`,
			teamName, now(), team.Operator("").Name, Joined, Invited, Lapsed))
	byName, members := map[string]*Member{}, make([]Member, len(callers))
	for i, caller := range callers {
		members[i] = Member{Caller: caller, Status: TokenOnly}
		byName[caller.Name] = &members[i]
	}
	for _, found := range statuses {
		if member := byName[found.Name]; member != nil && member.Status != Joined {
			member.Status = found.Status
		}
	}
	for _, token := range tokens {
		if member := byName[token.Name]; member != nil && !token.Revoked && now().Before(token.Expires) {
			member.Tokens = append(member.Tokens, token)
		}
	}
	return members, err
}

// Find returns the member whom a person means by a name, however they typed it. An exact match comes first.
func (s *Service) Find(teamName, name string) (Member, error) {
	members, err := s.Members(teamName)
	if err != nil {
		return Member{}, err
	}
	folded := team.FoldName(name)
	for _, matches := range []func(Member) bool{
		func(m Member) bool { return m.Name == name },
		func(m Member) bool { return team.FoldName(m.Name) == folded && m.Status == Joined },
		func(m Member) bool { return team.FoldName(m.Name) == folded },
	} {
		if at := slices.IndexFunc(members, matches); at >= 0 {
			return members[at], nil
		}
	}
	return Member{}, refusal.NotFound.Errorf("the team has no member %.100q", name)
}
