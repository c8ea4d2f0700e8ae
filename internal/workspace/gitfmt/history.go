package gitfmt

import (
	"cmp"
	"math"
	"slices"
)

const (
	// maxWalk bounds the commits that one comparison looks at.
	maxWalk = 200_000
	// slack is how many more known commits it follows, in case their dates are out of order.
	slack = 20
)

// Beyond returns the commits that tip reaches and none of known does, newest first, as
// `git log tip --not known` would. What can't be read ends a line of history.
func (s *Store) Beyond(tip ID, known ...ID) []Commit { return s.beyond([]ID{tip}, known) }

// ShareOut is Beyond for many tips, in one walk. Each commit goes to the first tip that reaches it.
func (s *Store) ShareOut(tips, known []ID) [][]Commit {
	all, shares := s.beyond(tips, known), make([][]Commit, len(tips))
	unclaimed, owners := make(map[ID][]ID, len(all)), make(map[ID]int, len(all))
	for _, commit := range all {
		unclaimed[commit.ID] = commit.Parents
	}
	for i, tip := range tips {
		for next := []ID{tip}; len(next) > 0; next = next[1:] {
			if parents, ok := unclaimed[next[0]]; ok {
				delete(unclaimed, next[0])
				owners[next[0]], next = i, append(next, parents...)
			}
		}
	}
	for _, commit := range all {
		shares[owners[commit.ID]] = append(shares[owners[commit.ID]], commit)
	}
	return shares
}

func (s *Store) beyond(tips, known []ID) []Commit {
	var queue, found []Commit // the queue is sorted oldest first
	old := map[ID]bool{}      // holds every commit that was queued
	done := map[ID]bool{}
	var reach func(id ID, isOld bool)
	reach = func(id ID, isOld bool) {
		wasOld, queued := old[id]
		if queued && (wasOld || !isOld) {
			return
		}
		commit, err := s.Commit(id)
		if old[id] = isOld; err != nil {
			return
		}
		if !queued {
			at, _ := slices.BinarySearchFunc(queue, commit.Time, func(c Commit, time int64) int {
				return cmp.Compare(c.Time, time)
			})
			queue = slices.Insert(queue, at, commit)
		} else if done[id] {
			for _, parent := range commit.Parents {
				reach(parent, true)
			}
		}
	}
	for _, id := range known {
		reach(id, true)
	}
	for _, tip := range tips {
		reach(tip, false)
	}
	for oldest, spare := int64(math.MaxInt64), slack; len(queue) > 0 && len(done) < maxWalk; {
		next := queue[len(queue)-1]
		if next.Time < oldest && !slices.ContainsFunc(queue, func(c Commit) bool { return !old[c.ID] }) {
			if spare--; spare < 0 || len(found) == 0 {
				break
			}
		}
		queue, done[next.ID] = queue[:len(queue)-1], true
		if !old[next.ID] {
			found, oldest = append(found, next), min(oldest, next.Time)
		}
		for _, parent := range next.Parents {
			reach(parent, old[next.ID])
		}
	}
	return slices.DeleteFunc(found, func(c Commit) bool { return old[c.ID] })
}

// Reaches reports whether ancestor is certainly in the history of tip.
func (s *Store) Reaches(tip, ancestor ID) bool {
	// Only a parent link that was really read counts, so a walk that is cut short says no.
	isChild := func(c Commit) bool { return slices.Contains(c.Parents, ancestor) }
	return tip == ancestor || slices.ContainsFunc(s.Beyond(tip, ancestor), isChild)
}

// MergeBase returns the newest commit of other's history that tip was built on, or "".
func (s *Store) MergeBase(tip, other ID) ID {
	commits := s.Beyond(tip, other)
	if len(commits) == 0 {
		return tip
	}
	var newest Commit
	seen := map[ID]bool{}
	for _, commit := range commits {
		seen[commit.ID] = true
	}
	for _, commit := range commits {
		for _, parent := range commit.Parents {
			if base, _ := s.Commit(parent); !seen[parent] &&
				(newest.ID == "" || base.Time > newest.Time || s.Reaches(parent, newest.ID)) {
				newest = base
			}
			seen[parent] = true
		}
	}
	return newest.ID
}
