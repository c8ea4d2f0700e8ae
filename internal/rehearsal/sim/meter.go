package sim

import (
	"strconv"

	"go.starlark.net/syntax"
)

// Starlark counts steps but not memory, and one step can ask for gigabytes. So before a rules file is
// compiled, whatever can allocate much is sent through the functions of budget.go. No rule can spell
// their names.
const (
	hidden      = "$"
	meterCall   = hidden + "call"   // f(x) is $call(f, x)
	meterBinary = hidden + "binary" // x * y is $binary(*, x, y)
	meterAssign = hidden + "assign" // x += y is x += $assign(+, x, y)
	meterMade   = hidden + "made"   // x[1:] is $made(x[1:])
)

// meter rewrites a file in place.
func meter(file *syntax.File) {
	var places []*syntax.Expr
	var blocks []*[]syntax.Stmt
	add := func(more ...*syntax.Expr) { places = append(places, more...) }
	addAll := func(list []syntax.Expr) {
		for i := range list {
			add(&list[i])
		}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.File:
			blocks = append(blocks, &n.Stmts)
		case *syntax.DefStmt:
			blocks = append(blocks, &n.Body)
		case *syntax.IfStmt:
			blocks = append(blocks, &n.True, &n.False)
			add(&n.Cond)
		case *syntax.ForStmt:
			blocks = append(blocks, &n.Body)
			add(&n.X)
		case *syntax.WhileStmt:
			blocks = append(blocks, &n.Body)
			add(&n.Cond)
		case *syntax.AssignStmt:
			add(&n.RHS)
		case *syntax.ExprStmt:
			add(&n.X)
		case *syntax.ReturnStmt:
			add(&n.Result)
		case *syntax.BinaryExpr:
			add(&n.X, &n.Y)
		case *syntax.UnaryExpr:
			add(&n.X)
		case *syntax.ParenExpr:
			add(&n.X)
		case *syntax.DotExpr:
			add(&n.X)
		case *syntax.IndexExpr:
			add(&n.X, &n.Y)
		case *syntax.SliceExpr:
			add(&n.X, &n.Lo, &n.Hi, &n.Step)
		case *syntax.CondExpr:
			add(&n.Cond, &n.True, &n.False)
		case *syntax.LambdaExpr:
			add(&n.Body)
		case *syntax.Comprehension:
			add(&n.Body)
		case *syntax.ForClause:
			add(&n.X)
		case *syntax.IfClause:
			add(&n.Cond)
		case *syntax.DictEntry:
			add(&n.Key, &n.Value)
		case *syntax.ListExpr:
			addAll(n.List)
		case *syntax.TupleExpr:
			addAll(n.List)
		case *syntax.CallExpr:
			add(&n.Fn)
			addAll(n.Args)
		}
		return true
	})
	// Inner expressions come first, as an outer one's rewriting copies them.
	for i := len(places) - 1; i >= 0; i-- {
		*places[i] = metered(*places[i])
	}
	for _, block := range blocks {
		*block = meterAssignments(*block)
	}
}

func metered(expr syntax.Expr) syntax.Expr {
	switch e := expr.(type) {
	case *syntax.CallExpr:
		for _, argument := range e.Args {
			spread, ok := argument.(*syntax.UnaryExpr)
			if ok && (spread.Op == syntax.STAR || spread.Op == syntax.STARSTAR) {
				spread.X = callOf(meterMade, spread.OpPos, spread.X)
			}
		}
		return callOf(meterCall, e.Lparen, append([]syntax.Expr{e.Fn}, e.Args...)...)
	case *syntax.BinaryExpr:
		if syntax.PLUS <= e.Op && e.Op <= syntax.GTGT {
			return callOf(meterBinary, e.OpPos, operator(e.Op, e.OpPos), e.X, e.Y)
		}
	case *syntax.UnaryExpr:
		if e.Op == syntax.MINUS || e.Op == syntax.TILDE {
			return callOf(meterMade, e.OpPos, e)
		}
	case *syntax.SliceExpr, *syntax.DictExpr, *syntax.Comprehension:
		return callOf(meterMade, syntax.Start(e), e)
	}
	return expr
}

// meterAssignments sees to x += y. In a[i] += y, it names a and i, so that each is still evaluated once.
func meterAssignments(block []syntax.Stmt) (rewritten []syntax.Stmt) {
	for _, statement := range block {
		if s, ok := statement.(*syntax.AssignStmt); ok && s.Op != syntax.EQ {
			at := s.OpPos
			named := func(role string, value syntax.Expr) (one, other syntax.Expr) {
				name := hidden + role + strconv.Itoa(int(at.Line)) + ":" + strconv.Itoa(int(at.Col))
				rewritten = append(rewritten,
					&syntax.AssignStmt{OpPos: at, Op: syntax.EQ, LHS: identifier(name, at), RHS: value})
				return identifier(name, at), identifier(name, at)
			}
			for paren, ok := s.LHS.(*syntax.ParenExpr); ok; paren, ok = s.LHS.(*syntax.ParenExpr) {
				s.LHS = paren.X
			}
			var before syntax.Expr = identifier("None", at) // nothing else can be assigned to
			switch target := s.LHS.(type) {
			case *syntax.Ident:
				before = identifier(target.Name, target.NamePos)
			case *syntax.IndexExpr:
				read := *target
				target.X, read.X = named("of", target.X)
				target.Y, read.Y = named("at", target.Y)
				before = &read
			}
			s.RHS = callOf(meterAssign, at, operator(s.Op-syntax.PLUS_EQ+syntax.PLUS, at), before, s.RHS)
		}
		rewritten = append(rewritten, statement)
	}
	return rewritten
}

func identifier(name string, at syntax.Position) *syntax.Ident {
	return &syntax.Ident{Name: name, NamePos: at}
}

func operator(op syntax.Token, at syntax.Position) syntax.Expr {
	return &syntax.Literal{Token: syntax.INT, TokenPos: at, Value: int64(op)}
}

func callOf(name string, at syntax.Position, args ...syntax.Expr) syntax.Expr {
	return &syntax.CallExpr{Fn: identifier(name, at), Lparen: at, Args: args, Rparen: at}
}
