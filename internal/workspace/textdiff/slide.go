package textdiff

// group is a run of changed lines, which may be empty. The two sides have equally many, with one equal line between
// each.
type group struct{ start, end int }

func (s side) groupAt(start int) group {
	g := group{start, start}
	for g.end < len(s.changed) && s.changed[g.end] {
		g.end++
	}
	return g
}

func (s side) groupUpTo(end int) group {
	g := group{end, end}
	for g.start > 0 && s.changed[g.start-1] {
		g.start--
	}
	return g
}

// up moves a group one line up, if that describes the same change, and joins it to one that it meets.
func (s side) up(g *group) bool {
	if g.start == 0 || s.ids[g.start-1] != s.ids[g.end-1] {
		return false
	}
	s.changed[g.start-1], s.changed[g.end-1] = true, false
	*g = group{s.groupUpTo(g.start - 1).start, g.end - 1}
	return true
}

func (s side) down(g *group) bool {
	if g.end == len(s.ids) || s.ids[g.start] != s.ids[g.end] {
		return false
	}
	s.changed[g.start], s.changed[g.end] = false, true
	*g = group{g.start + 1, s.groupAt(g.end + 1).end}
	return true
}

// slide settles each group that could stand in several places: opposite a change on the other side, or else lowest.
func (s side) slide(other side) {
	for g, opposite := s.groupAt(0), other.groupAt(0); ; g, opposite = s.groupAt(g.end+1),
		other.groupAt(opposite.end+1) {
		meets := false
		for size := 0; size != g.end-g.start; {
			size = g.end - g.start
			for s.up(&g) {
				opposite = other.groupUpTo(opposite.start - 1)
			}
			for meets = opposite.start < opposite.end; s.down(&g); meets = meets || opposite.start < opposite.end {
				opposite = other.groupAt(opposite.end + 1)
			}
		}
		for meets && opposite.start == opposite.end && s.up(&g) {
			opposite = other.groupUpTo(opposite.start - 1)
		}
		if g.end >= len(s.ids) {
			return
		}
	}
}
