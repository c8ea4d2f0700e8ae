package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/textfile"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// spaceUser is something in the state folder, and how to be rid of it.
type spaceUser struct {
	size       int64
	what, cure string
}

// tellSpace lists the largest things that are left: of one project, or of all if that is "".
func tellSpace(cmd *cobra.Command, store sandbox.Store, project string) error {
	const most = 10
	total, _ := workspace.DiskUse(string(store.State)) // running sandboxes change it under the walk
	users, rest := spaceUsers(store, project), total
	slices.SortStableFunc(users, func(a, b spaceUser) int { return cmp.Compare(b.size, a.size) })
	var rows [][]string
	for i, user := range users {
		if user.size > 0 && i < most {
			rows, rest = append(rows, []string{textfile.Size(user.size), user.what, user.cure}), rest-user.size
		}
	}
	if rest > 0 {
		rows = append(rows, []string{textfile.Size(rest), "the rest, and other projects", "sandpit prune --all"})
	}
	note(cmd, fmt.Sprintf("%s takes %s:", store.State, textfile.Size(total)))
	return printTable(cmd.ErrOrStderr(), []string{"DISK", "WHAT", "TO FREE IT"}, rows)
}

func spaceUsers(store sandbox.Store, only string) (users []spaceUser) {
	list, _ := store.List(only) // prune has said what can't be opened
	projects := []string{cmp.Or(only, store.Project)}
	in := func(project, command string) string {
		if project == store.Project {
			return command
		}
		return "cd " + termtext.ShellWord(project) + " && " + command
	}
	for _, s := range list {
		opened, _ := workspace.DiskUse(s.MirrorDir())
		users = append(users,
			spaceUser{s.DiskUse(), "the sandbox " + s.Name, in(s.Project, "sandpit discard "+s.Name)},
			spaceUser{opened, "the editor's folder of " + s.Name, in(s.Project, "sandpit open "+s.Name+" --close")})
		projects = append(projects, s.Project)
	}
	for _, project := range slices.Compact(slices.Sorted(slices.Values(projects))) {
		space := store.SpaceOf(project)
		users = append(users,
			spaceUser{space.Bases, "copies of the project", in(project, "sandpit prune --unapplied")},
			spaceUser{space.Caches, "download and build caches", in(project, "sandpit prune --caches")},
			spaceUser{space.History, "conversations and sign-ins", in(project, "sandpit prune --history")})
	}
	runs, _ := workspace.DiskUse(store.State.Path("runs"))
	return append(users, spaceUser{runs, "test runs, of all projects", "sandpit prune --all --runs"})
}
