package sim_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

// withRule takes a rule's body, with | between its lines.
func withRule(t *testing.T, body string) *sim.State {
	t.Helper()
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "sim.yaml"),
		[]byte("{version: 1, name: a, rules: r.star, tools: {f: {rule: f}}}"), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "r.star"),
		[]byte("def f(args):\n  n = args['n']\n  "+strings.ReplaceAll(body, "|", "\n  ")+"\n"), 0o600))
	simulator, err := sim.Load(dir)
	check(t, err)
	return simulator.NewState(sim.Hooks{})
}

// Each rule works with a small argument, and would take over 256 MiB with the large one.
func TestARuleCannotFillTheMemory(t *testing.T) {
	for _, body := range []string{
		`return len("x" * (n * n))`,
		`return len(n * n * [0])`,
		`return len(list(range(n * n)))`,
		`return len(sorted(iterable = range(n * n)))`,
		`return max(*range(n * n))`,
		`l = []|l += range(n * n)`,
		`d = {"l": [0]}|(d["l"]) *= n * n`,
		`s = "x" * n|return len(s.replace("x", s))`,
		`s = "x" * n|return len(s.join([""] * n))`,
		`s = "x" * n|return len(("{0}" * n).format(s))`,
		`s = "x" * n|return len(("%(s)s" * n) % {"s": s})`,
		`return len(str(["x" * n] * n))`,
		`return len(sorted([["x" * n] * n], key = repr))`,
		`return ["x" * n] * n`,
		`s = "x" * n|while n:|  n -= 1|  t = s|  t += "y"`,
		`l = [0] * n|for _ in range(n):|  t = l[:]`,
		`x = 3|for _ in range(n):|  x = x * x`,
	} {
		state := withRule(t, body)
		call(t, state, "f", `{"n":3}`, sim.OK, "")
		problem := call(t, state, "f", `{"n":20000}`, sim.Broken, "more than 256 MiB").Problem
		if !strings.Contains(problem, "r.star:") {
			t.Errorf("%s: no line in %s", body, problem)
		}
	}
}

func TestMeteringChangesNoMeaning(t *testing.T) {
	for body, want := range map[string]string{
		`keys, d = [0, 1], {0: 1, 1: 1}|d[keys.pop()] += n|return [keys, d[0], d[1]]`:   "[[0],1,4]",
		`a = [1]|b = a|a += [n]|return b`:                                               "[1,3]",
		`g = lambda a, b = n * 2, *c, **d: [a, b, c, d]|return g(*[-n], **{"k": ~n})`:   `[-3,6,[],{"k":-4}]`,
		`return [x // 2 for x in sorted(range(n + 2), key = abs)[1:] if x % 2 == 0]`:    "[1,2]",
		`n -= 1|n <<= 2|n //= 3|return "%d %s" % (n, "-".join(["a", "b"]) if n else 0)`: "2 a-b",
	} {
		if got := call(t, withRule(t, body), "f", `{"n":3}`, sim.OK, "").Text(); got != want {
			t.Errorf("%s: %s, want %s", body, got, want)
		}
	}
	call(t, withRule(t, `return n + "x"`), "f", `{"n":3}`, sim.Broken, "r.star:3:12: in f: unknown binary op")
}

func TestASlowRuleIsStopped(t *testing.T) {
	state := withRule(t, `l = [0] * n|for _ in range(n):|  1 in l`)
	call(t, state, "f", `{"n":3}`, sim.OK, "")
	state.Simulator().SetRuleTime(time.Millisecond)
	call(t, state, "f", `{"n":100000}`, sim.Broken, "more than 1ms")
}
