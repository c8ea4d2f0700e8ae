package web

import (
	"slices"
	"strconv"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
)

// inboxSize is how many items of each kind the inbox shows at once.
const inboxSize = 50

// waiting lists the writes that wait for a person, oldest first.
func (v *visit) waiting() ([]sandbox.Pending, error) {
	t, err := v.fleet()
	if err != nil {
		return nil, err
	}
	all, _ := t.Pending("") // a sandbox that doesn't answer can't take a decision either
	return all, nil
}

func (s *Site) inboxPage(v *visit) (reply, error) {
	waiting, err := v.waitingList()
	if err != nil {
		return nil, err
	}
	return view{title: "Inbox", lead: "What agents are asking to do. None of it happens until a person says so.",
		body: page.Join(
			page.Section("Waiting writes", waiting),
			page.Section("Staged changes", loadLater(page.Tag("div"), "/inbox/staged").Of(page.Quiet("Comparing files…"))))}, nil
}

func (s *Site) inboxCount(v *visit) (reply, error) {
	all, err := v.waiting()
	return fragment{page.If(len(all) > 0, page.Text(strconv.Itoa(len(all))), page.Tag("span", "unseen").Text(" waiting"))}, err
}

func (v *visit) waitingList() (page.Markup, error) {
	all, err := v.waiting()
	if len(all) == 0 {
		return empty("Nothing is waiting", "When an agent needs approval to change or send something, it appears here by itself.", linkButton("/try", "Try an agent")), err
	}
	cards := page.Each(all[:min(len(all), inboxSize)], func(p sandbox.Pending) page.Markup {
		box, err := v.sandbox(p.Sandbox)
		if err != nil {
			return page.Markup{} // it has just ended
		}
		return v.waitingCard(box, p, listedBodySize)
	})
	return page.Join(cards,
		page.If(len(all) > inboxSize, page.Quiet(strconv.Itoa(len(all)-inboxSize)+" more follow once these are decided."))), err
}

// staged is a sandbox whose changes nobody has decided on.
type staged struct {
	box     teamSandbox
	summary review.Summary
	risky   []string
}

// undecided looks at a sandbox without pausing it, which is close enough for a list.
func undecided(v *visit, box teamSandbox) (item staged, ok bool) {
	space, err := box.Workspace()
	if err != nil || space.Mode() == workspace.Direct {
		return item, false
	}
	found, err := space.Review()
	if err != nil {
		return staged{box: box}, true // its own page says why
	}
	defer found.Close()
	changes := shownChanges(found)
	if len(changes)+len(found.Repos) == 0 {
		return item, false
	}
	if verdict := box.VerdictOn(found); verdict != nil && v.settles(*verdict) {
		return item, false
	}
	return staged{box, review.Summarize(changes, found.Repos), riskyPaths(found)}, true
}

func (s *Site) stagedFragment(v *visit) (reply, error) {
	t, err := v.fleet()
	if err != nil {
		return nil, err
	}
	// A team's other sandboxes are those of tests and conversations, whose files are thrown away.
	candidates := t.Leased()
	if t.IsLocal() {
		candidates, _ = t.All() // one that can't be opened has nothing to apply
	}
	var items []staged
	for _, candidate := range candidates {
		if len(items) == inboxSize || v.Context().Err() != nil {
			break
		}
		if box, err := v.sandboxOf(t, candidate); err == nil && !box.JournalOnly && !box.isRehearsal() {
			if item, found := undecided(v, box); found {
				items = append(items, item)
			}
		}
	}
	if items == nil {
		return fragment{empty("No changes to review", "The files that an agent changes stay in its sandbox, and are listed here for you to read.")}, err
	}
	slices.SortStableFunc(items, func(a, b staged) int { return min(len(b.risky), 1) - min(len(a.risky), 1) })
	return fragment{page.Join(page.Each(items, staged.card),
		page.If(len(items) == inboxSize, page.Quiet("Older ones follow once these are decided.")))}, err
}

func (item staged) card() page.Markup {
	const named = 3
	return page.Tag("article", "card padded spread").Of(
		page.Tag("div").Of(
			row(page.Tag("h3", "title").Text(item.box.title()), item.box.liveBadge(),
				page.If(len(item.risky) > 0, page.Badge(page.Caution, termtext.Count(len(item.risky), "risky file")))),
			page.Tag("p", "quiet").Of(page.Text(summaryWords(item.summary)+" "+item.box.origin()+" · started "), ago(item.box.Created)),
			page.Each(item.risky[:min(len(item.risky), named)], func(path string) page.Markup { return page.Tag("p").Of(page.Tag("code").Text(termtext.Line(path))) })),
		linkButton(item.box.address("changes"), "Review the changes"))
}
