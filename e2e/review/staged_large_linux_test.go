package review_test

import (
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestGitInALargeRepositorySeesTheHostsNewFilesAfterARestart(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	// Long names make a large index of few files, and old folders are ones whose times git believes.
	d.Outside(`long=$(printf %0200d 0); mkdir -p config src $long/$long/$long; touch config/kept src/kept
		seq -f "$long/$long/$long/$long%g" 700 | xargs touch`).OK()
	d.GitInit()
	d.Outside("echo KEY=made-up >config/.env; touch -d '1 hour ago' config").OK()
	const status = "git status --porcelain"
	d.Inside("touch src/agents; touch -d '1 hour ago' . src; "+status+"; grep -c UNTR .git/index", "--name", "box").OK().Prints("?? src/agents", "1")
	d.Outside("touch top src/hosts config/hosts").OK()
	d.Again("box", status).OK().Prints("?? config/hosts", "?? src/agents", "?? src/hosts", "?? top")

	d.Again("box", "git add src/agents").OK()
	d.Sandpit("apply", "--yes").OK()
	d.Inside(status+" >/dev/null", "--workspace", "direct").OK()
	d.Outside("git diff --cached --name-only; grep -c UNTR .git/index || true").OK().Prints("src/agents", "0")
}
