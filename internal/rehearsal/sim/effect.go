package sim

import (
	"maps"
	"slices"

	"go.starlark.net/syntax"
)

// Modelled reports whether the records show what a call of the tool does. They don't for a tool that
// writes and only answers: an example, or a rule that has no way to store anything.
func (t *Tool) Modelled() bool {
	switch action, _ := t.Action(); action {
	case "example", "todo":
		return !t.Writes()
	case "rule":
		return !t.Writes() || t.ruleStores
	}
	return true
}

// ArgumentNames lists the arguments that the definition names: in the input's schema, the route, the
// id, the filters, the paging and the like. A schema may let others through.
func (t *Tool) ArgumentNames() []string {
	names := slices.Concat(t.input.Properties(), t.input.Required(), t.HTTP.Parameters(), t.Paging.Arguments(),
		slices.Collect(maps.Keys(t.Filters)), slices.Collect(maps.Keys(t.Within)), slices.Collect(maps.Keys(t.Expand)),
		t.Ignore, t.Unmodelled, []string{t.Body, t.Fields, t.Sorting.By, t.Sorting.Direction})
	if t.Get+t.Update+t.Delete != "" {
		names = append(names, t.ID)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// storingRules names the globals of a rules file that can reach db.add, db.put or db.delete.
func storingRules(file *syntax.File) map[string]bool {
	users, stores := map[string][]string{}, map[string]bool{}
	for _, statement := range file.Stmts {
		owner := globalOf(statement)
		syntax.Walk(statement, func(node syntax.Node) bool {
			switch n := node.(type) {
			case *syntax.DotExpr:
				if of, ok := n.X.(*syntax.Ident); ok && of.Name == "db" {
					return n.Name.Name != "get" && n.Name.Name != "list"
				}
			case *syntax.Ident:
				users[n.Name] = append(users[n.Name], owner)
			}
			return true
		})
	}
	for queue := []string{"db"}; len(queue) > 0; queue = queue[1:] {
		for _, user := range users[queue[0]] {
			if !stores[user] {
				stores[user], queue = true, append(queue, user)
			}
		}
	}
	return stores
}

// globalOf returns the name that a statement defines, or "".
func globalOf(statement syntax.Stmt) string {
	switch s := statement.(type) {
	case *syntax.DefStmt:
		return s.Name.Name
	case *syntax.AssignStmt:
		if name, ok := s.LHS.(*syntax.Ident); ok {
			return name.Name
		}
	}
	return ""
}
