package web

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/staged"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// inboxSize is how many items of each kind the inbox shows at once.
const inboxSize = 50

// waiting lists the writes that wait for a person, oldest first. With an error, the list may lack some.
func (v *request) waiting() ([]sandbox.Pending, error) {
	t, err := v.fleet()
	if err != nil {
		return nil, err
	}
	all, err := t.Pending("")
	return all, t.Tell(err)
}

func (s *Site) inboxPage(v *request) (reply, error) {
	changes := loadLater(page.Tag("div"), "/inbox/staged").Of(page.Quiet("Comparing files…"))
	return view{
		title: "Inbox", lead: "What agents are asking to do. None of it happens until a person says so.",
		body: page.Join(page.Section("Waiting writes", v.waitingList()), page.Section("Staged changes", changes)),
	}, nil
}

func (s *Site) inboxCount(v *request) (reply, error) {
	all, err := v.waiting()
	count := page.If(len(all) > 0, page.Text(strconv.Itoa(len(all))))
	if err != nil && len(all) == 0 {
		count = page.Text("?")
	}
	return fragment{page.If(!count.IsZero(), count, page.Tag("span", "unseen").Text(" waiting"))}, nil
}

func (v *request) waitingList() page.Markup {
	all, err := v.waiting()
	var unknown page.Markup
	if err != nil {
		unknown = alert("More may be waiting, as not every sandbox answered. " + describe(err))
	} else if len(all) == 0 {
		return empty("Nothing is waiting",
			"When an agent needs approval to change or send something, it appears here by itself.",
			linkButton("/try", "Try an agent"))
	}
	cards := page.Each(all[:min(len(all), inboxSize)], func(p sandbox.Pending) page.Markup {
		box, err := v.sandbox(p.Sandbox)
		if err != nil {
			return page.Markup{} // it has just ended
		}
		return v.waitingCard(box, p, listedBodySize)
	})
	return page.Join(cards, moreFollow(len(all)), unknown)
}

func moreFollow(count int) page.Markup {
	return page.If(count > inboxSize,
		page.Quiet(fmt.Sprintf("%d more follow once these are decided.", count-inboxSize)))
}

// stagedItem is a sandbox whose changes nobody has decided on.
type stagedItem struct {
	box teamSandbox
	staged.Overview
}

func (s *Site) stagedFragment(v *request) (reply, error) {
	t, err := v.fleet()
	if err != nil {
		return nil, err
	}
	// A team's other sandboxes are those of tests and conversations, whose files are thrown away.
	candidates := t.Leased()
	if t.IsLocal() {
		candidates, err = t.All()
	}
	damaged := page.If(err != nil, alert("Some sandboxes can't be opened. `sandpit ls` says why."))
	var items []stagedItem
	for _, candidate := range candidates {
		if v.Context().Err() != nil {
			return fragment{}, nil //nolint:nilerr // the visitor has left, which is no failure to log
		}
		box, err := v.sandboxOf(t, candidate)
		if err != nil || box.JournalOnly || box.isRehearsal() {
			continue
		}
		if overview := s.staged.Overview(box.Sandbox, box.info.State == fleet.Live, t.IsLocal()); overview.Undecided {
			items = append(items, stagedItem{box, overview})
		}
	}
	if items == nil && damaged.IsZero() {
		return fragment{empty("No changes to review",
			"The files that an agent changes stay in its sandbox, and are listed here for you to read.")}, nil
	}
	slices.SortStableFunc(items, func(a, b stagedItem) int { return min(len(b.Risky), 1) - min(len(a.Risky), 1) })
	cards := page.Each(items[:min(len(items), inboxSize)], v.stagedCard)
	return fragment{page.Join(cards, moreFollow(len(items)), damaged)}, nil
}

func (v *request) stagedCard(item stagedItem) page.Markup {
	const named = 3
	box := item.box
	summary, action := summaryWords(item.Summary), linkButton(box.address("changes"), "Review the changes")
	if box.projectIsGone() {
		summary, action = "Its project is gone. It ran", v.discardForm(box)
	} else if item.Err != nil {
		summary, action = "Its changes can't be read. It ran", linkButton(box.address("changes"), "See why")
	}
	return page.Tag("article", "card padded spread").With("data-key", box.Name).Of(
		page.Tag("div").Of(
			row(page.Tag("h3", "title").Text(box.title()), box.liveBadge(),
				page.If(len(item.Risky) > 0, page.Badge(page.Caution, termtext.Count(len(item.Risky), "risky file"))),
				page.If(item.Denied > 0, page.Badge(page.Bad, termtext.Count(item.Denied, "denied file")))),
			page.Tag("p", "quiet").Of(page.Text(summary+" "+box.origin()+" · started "), ago(box.Created)),
			page.Each(item.Risky[:min(len(item.Risky), named)], func(path string) page.Markup {
				return page.Tag("p").Of(pathCode(path))
			})),
		action)
}

func (box teamSandbox) projectIsGone() bool {
	_, err := os.Stat(box.Project)
	return box.team.IsLocal() && errors.Is(err, fs.ErrNotExist)
}
