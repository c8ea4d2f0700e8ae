package api

import (
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
)

const (
	// maxPage bounds the text in a diff or a page of a journal.
	maxPage       = 16 << 20
	defaultEvents = 500
	maxEvents     = 10_000
)

type changedFile struct {
	Path   string `json:"id"`
	Status string `json:"status"`
	Folder bool   `json:"folder,omitempty"`
	review.Details
	OldMode string `json:"old_mode,omitempty"`
	NewMode string `json:"new_mode,omitempty"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
	Patch   string `json:"patch,omitempty"`
}

type diff struct {
	Summary review.Summary `json:"summary"`
	Files   []changedFile  `json:"files"`
	Refs    []repo.Ref     `json:"refs,omitempty"`
	// Staged is what git's index has beyond the commits, and Committed the flagged files that either changes.
	Staged    []repo.File      `json:"staged,omitempty"`
	Committed []review.Carried `json:"committed,omitempty"`
	// Ignored are the top folders of the ignored files that are left out, and Outside what lies beside the project.
	Ignored []string           `json:"ignored,omitempty"`
	Outside []string           `json:"outside,omitempty"`
	Records []rehearsal.Change `json:"records,omitempty"`
	Notes   []string           `json:"notes,omitempty"`
	// Verdict is a reviewer's, on exactly these changes.
	Verdict *sandbox.ReviewDecision `json:"verdict,omitempty"`
	// Truncated means that later files are listed without their patches.
	Truncated bool `json:"truncated,omitempty"`

	room int
}

func getDiff(c *call, s *fleet.Sandbox) error {
	ignored, err := c.flag("ignored")
	if err != nil {
		return err
	}
	var changes *review.Review
	if err := s.Stored().Hold(func(held sandbox.Held) (err error) {
		changes, err = held.Workspace.Review()
		return err
	}); err != nil {
		return c.team.Tell(err)
	}
	defer changes.Close()
	d := diff{
		Summary: changes.Summary(), Files: []changedFile{}, Notes: changes.Notes, Outside: s.Stored().Outside(),
		room: maxPage,
	}
	if d.Verdict = s.Stored().DecisionOn(changes); changes.Suspect {
		d.Notes = append(d.Notes, review.ErrSuspect.Error())
	}
	if d.Records, err = rehearsal.Changes(s.Stored()); err != nil {
		d.Notes = append(d.Notes, c.team.Tell(err).Error())
	}
	if err := errors.Join(d.addFiles(changes.Changes, ignored), d.addRepos(changes.Repos)); err != nil {
		return c.team.Tell(err)
	}
	return reply(c, http.StatusOK, d)
}

func (d *diff) addFiles(changes []*review.Change, withIgnored bool) error {
	var leftOut []*review.Change
	for _, change := range changes {
		if change.Implied {
			continue
		} else if change.Ignored && !withIgnored {
			leftOut = append(leftOut, change)
			continue
		}
		file := changedFile{
			Path: change.Path, Status: change.Status(), Folder: change.IsFolder(), Details: change.Details(),
		}
		if change.Old.Perm != change.New.Perm {
			file.OldMode, file.NewMode = modeText(change.Old.Perm), modeText(change.New.Perm)
		}
		if d.Truncated = d.room < 0; !d.Truncated {
			patch, err := change.Patch(false)
			if err != nil {
				return err
			}
			file.Added, file.Removed, file.Binary, file.Patch = patch.Added, patch.Removed, patch.Binary, patch.Text
			d.room -= len(patch.Text)
		}
		d.Files = append(d.Files, file)
	}
	d.Ignored = review.Tops(leftOut)
	return nil
}

func modeText(perm uint32) string { return strings.TrimLeft(strconv.FormatUint(uint64(perm), 8), "0") }

func (d *diff) addRepos(repos []*review.Repo) error {
	fit := func(files []repo.File) []repo.File {
		for i := range files {
			if d.Truncated = d.room < 0; d.Truncated {
				files[i].Patch = ""
			}
			d.room -= len(files[i].Patch)
		}
		return files
	}
	for _, one := range repos {
		for _, ref := range one.Refs {
			described, _ := one.Commits(ref)
			ref.Commits = slices.Clone(ref.Commits)
			at := 0
			for commit := range described {
				if d.room -= len(commit.Body); d.room < 0 {
					commit.Body, d.Truncated = "", true
				}
				commit.Files = fit(commit.Files)
				ref.Commits[at], at = commit, at+1
			}
			d.Refs = append(d.Refs, ref)
		}
		staged, err := one.Staged()
		if d.Staged, d.Committed = append(d.Staged, fit(staged)...), append(d.Committed, one.Carried...); err != nil {
			return err
		}
		if why := one.Stuck(); why != "" {
			d.Notes = append(d.Notes, why)
		}
	}
	return nil
}

type journalPage struct {
	Events []journal.Event `json:"events"`
	Next   int64           `json:"next"`
	More   bool            `json:"more"`
}

func readJournal(c *call) error {
	s, err := c.team.SandboxOrJournal(c.r.PathValue("sandbox"))
	if err != nil {
		return err
	}
	from, err := c.number("from", 0, 1<<40)
	if err != nil {
		return err
	}
	limit, err := c.number("limit", defaultEvents, maxEvents)
	if err != nil {
		return err
	}
	reader, page := journal.Reader{
		Dir: s.Stored().Dir(), Offset: from,
	}, journalPage{
		Events: []journal.Event{}, Next: from,
	}
	for event, err := range reader.Events() {
		if err != nil {
			return err
		}
		if page.More = int64(len(page.Events)) == limit || page.Next-from > maxPage; page.More {
			break
		}
		page.Events, page.Next = append(page.Events, event), reader.Offset
	}
	return reply(c, http.StatusOK, page)
}

func verifyJournal(c *call) error {
	s, err := c.team.SandboxOrJournal(c.r.PathValue("sandbox"))
	if err != nil {
		return err
	}
	verdict, err := s.Stored().VerifyJournal()
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, verdict)
}

func listApprovals(c *call) error {
	waiting, err := c.team.Pending("")
	return replyList(c, waiting, err)
}

func getApproval(c *call) error {
	waiting, err := c.team.Pending(c.r.PathValue("approval"))
	if len(waiting) > 0 {
		return reply(c, http.StatusOK, waiting[0])
	} else if err != nil {
		return err
	}
	return fleet.NotWaiting()
}

func decideApproval(c *call) error {
	request, err := decode[struct {
		Approve   *bool  `json:"approve"`
		WholeKind bool   `json:"whole_kind"`
		Reason    string `json:"reason"`
	}](c)
	if err != nil {
		return err
	} else if request.Approve == nil || len(request.Reason) > math.MaxUint16 {
		return refusal.Invalid.Errorf(`say {"approve": true} or {"approve": false}, with a reason of at most 64 KiB`)
	}
	return c.done(
		c.team.Decide(
			c.caller,
			sandbox.Decision{
				ID: c.r.PathValue("approval"), Approve: *request.Approve, WholeKind: request.WholeKind,
				Reason: request.Reason,
			},
		),
	)
}
