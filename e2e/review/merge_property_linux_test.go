package review_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	mergeSeed  = flag.Uint64("merge-seed", 0, "the first seed of TestRandomWorkOnBothSides")
	mergeSeeds = flag.Uint64("merge-seeds", 24, "how many seeds TestRandomWorkOnBothSides tries")
)

var workFiles = []string{"a", "b", "c d", "dir/e", "dir/f", "dir/sub/g", "other/h", "loose", "other/loose"}

// randomWork is file and git work. Each line that it writes is a word of its own, such as agent7.
func randomWork(random *rand.Rand, side string) string {
	operations := []string{
		"sed -i Ls/.*/W/ F", "sed -i Ls/.*/W/ F", "sed -i Ls/.*/W/ F", "sed -i La\\\\W F", "sed -i Ld F", "test -f F && echo W >>F",
		"echo W >W", "echo W >dir/W", "mkdir -p new; echo W >new/W", "echo W >both", "rm F", "mv F W", "git mv F other/W",
		"mv dir moved", "chmod +x F", "ln -s W linkW", "rm F && mkdir F && echo W >F/x",
		"git add F", "git commit -m W", "git commit -am W", "git commit -am W", "git add -A; git commit -m W",
		"git stash", "git stash -u", "git stash pop || git reset", "git tag W", "git branch W", "git gc", "git status",
		"git log -1 --format=%s | grep -v first && git commit -a --amend -m W",
		"git log -1 --format=%s | grep -v first && git reset --soft HEAD~",
	}
	var script strings.Builder
	for i := range 2 + random.IntN(10) {
		file := "'" + workFiles[random.IntN(len(workFiles))] + "'"
		words := strings.NewReplacer("HEAD", "HEAD", "F", file, "L", fmt.Sprint(1+random.IntN(30)), "W", fmt.Sprint(side, i))
		fmt.Fprintf(&script, "(%s) >/dev/null 2>&1 || true\n", words.Replace(operations[random.IntN(len(operations))]))
	}
	return script.String()
}

const (
	// workTree prints the id of a tree that holds all files, tracked or not, and stores it with the native copy.
	workTree = `export GIT_DIR=../native/.git GIT_WORK_TREE=. GIT_INDEX_FILE=../scratch-index; rm -f ../scratch-index
git add -A; git write-tree`
	// gitMerges prints what git makes of the two sides' files, and fails if those, their indexes or their commits conflict.
	gitMerges = `git fetch -q ../agent HEAD; agent=$(git rev-parse FETCH_HEAD); git fetch -q ../project HEAD
git merge-tree --write-tree $agent FETCH_HEAD >/dev/null
merge() { base=$(git commit-tree -m base $1); git merge-tree --write-tree $(git commit-tree -m a -p $base $2) $(git commit-tree -m b -p $base $3); }
index() { cp ../$1/.git/index ../scratch-index; GIT_INDEX_FILE=../scratch-index git write-tree; }
export GIT_ALTERNATE_OBJECT_DIRECTORIES=$PWD/../agent/.git/objects:$PWD/../project/.git/objects
merge HEAD^{tree} $(index agent) $(index project) >/dev/null
merge $1 $2 $3`
	// allText is all that the files, the index and the history hold.
	allText = `find . -path ./.git -prune -o -type f -exec cat {} + -o -type l -printf '%l\n'; git diff --cached
git log --all -m -p --format=%s $(git stash list --format=%H) | grep -v '^-'`
	eachFile = `find . -path ./.git -prune -o -type l -printf '%P\t%l\n' -o -type f -printf '%P\t%m ' -exec sh -c 'cksum <"$0"' {} \;
git for-each-ref --format='%(refname)%09%(objectname)'; git log --all --format='commit %s%09-' $(git stash list --format=%H)`
)

func TestRandomWorkOnBothSides(t *testing.T) {
	for seed := *mergeSeed; seed < *mergeSeed+*mergeSeeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 1))
			agent, user := randomWork(random, "agent"), randomWork(random, "user")
			t.Logf("the agent:\n%sthe user:\n%s", agent, user)
			p := newTwins(t, `mkdir -p dir/sub other; for f in '`+strings.Join(workFiles, "' '")+`'; do seq -f "$f %g" 30 >"$f"; done
git init -qb main; git add . ':!*loose'; git commit -qm first`)
			base := p.line("native", workTree)
			p.sh(".", "cp -a project agent; cd agent\n"+agent)
			p.sh("project", "sandpit run --name box --detach --workspace "+[]string{"staged", "staged", "copy"}[seed%3])
			t.Cleanup(func() { p.sh("project", "sandpit stop box") })
			p.sh("project", `sandpit exec box -- sh -ec "$1" & `+user+"wait $!", sameCommits+agent)
			if inside := p.sh("project", `sandpit exec box -- sh -ec "$1"`, listAll); inside != p.sh("agent", listAll) {
				t.Fatalf("the sandbox has\n%s\nand the same work alone gives\n%s", inside, p.sh("agent", listAll))
			}

			before, usersWords := p.sh("project", listAll+"; git stash list"), wordsOf("user", p.sh("project", allText))
			merged, conflict := p.command("native", gitMerges, base, p.line("agent", workTree), p.line("project", workTree)).Output()
			applies := p.applyShown(conflict == nil)
			if got := p.line("project", workTree); conflict == nil && got != strings.TrimSpace(string(merged)) {
				t.Errorf("the files differ from git's merge:\n%s", p.sh("native", "git diff $1 $2", string(merged), got))
			}
			if conflict != nil {
				t.Log("git finds a conflict")
				out, _ := p.command("project", "sandpit apply -y --markers").CombinedOutput()
				t.Log(string(out))
				applies += strings.Count(string(out), "sandpit: applied")
			}
			// What can't be marked up stays in the sandbox, and in its review.
			kept := p.sh("project", allText+"; sandpit diff 2>&1")
			for _, word := range slices.Concat(usersWords, wordsOf("agent", p.sh("agent", allText))) {
				if !slices.Contains(wordsOf("(agent|user)", kept), word) {
					t.Errorf("%s is lost", word)
				}
			}
			p.expect("fsck", "project", "git fsck --no-dangling", "")
			p.sh("project", strings.Repeat("sandpit undo; ", applies))
			p.expect("the undo", "project", listAll+"; git stash list", before)
		})
	}
}

func (p twins) line(dir, script string) string {
	p.t.Helper()
	return strings.TrimSpace(p.sh(dir, script))
}

func wordsOf(side, text string) []string {
	var words []string
	for _, match := range regexp.MustCompile(`(?m)^(?:\+*| +\w{7} )(`+side+`\d+)$`).FindAllStringSubmatch(text, -1) {
		words = append(words, match[1])
	}
	return words
}

// applyShown applies, and compares what that wrote with what diff showed. It returns 1 if there was anything.
func (p twins) applyShown(mustBeClean bool) int {
	shown := p.shown()
	state := func() map[string]string {
		all := map[string]string{}
		for line := range strings.Lines(p.sh("project", eachFile)) {
			name, value, _ := strings.Cut(line, "\t")
			all[name] = value
		}
		return all
	}
	before := state()
	out, err := p.command("project", "sandpit apply -y").CombinedOutput()
	if p.t.Log(string(out)); err != nil && mustBeClean {
		p.t.Fatal("apply failed where git merges cleanly")
	}
	after, written := state(), map[string]bool{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		_, wasShown := shown[name]
		if written[name] = before[name] != after[name]; written[name] && !wasShown {
			p.t.Errorf("%s was written, and not shown", name)
		}
	}
	for name, expected := range shown {
		if expected && !written[name] && err == nil {
			p.t.Errorf("%s was shown, and not written", name)
		}
	}
	return strings.Count(string(out), "sandpit: applied")
}

// shown names all that may be written, and says which of it must then differ.
func (p twins) shown() map[string]bool {
	var items []struct {
		Kind, Path string
		LandsAt    string `json:"lands_at"`
		Old, New   struct{ Type string }
		Ref        struct {
			Name, Combined string
			SavedAs        string `json:"saved_as"`
			Commits        []struct{ Subject string }
		}
	}
	if err := json.Unmarshal([]byte(p.sh("project", "sandpit diff --json")), &items); err != nil {
		p.t.Fatal(err)
	}
	shown := map[string]bool{}
	for _, item := range items {
		switch item.Kind {
		case "file":
			shown[cmp.Or(item.LandsAt, item.Path)] = item.Old.Type != "folder" && item.New.Type != "folder"
		case "ref":
			shown[item.Ref.Name], shown[item.Ref.SavedAs] = item.Ref.Combined != "contained", item.Ref.SavedAs != ""
		}
		for _, commit := range item.Ref.Commits {
			shown["commit "+commit.Subject] = false
		}
	}
	return shown
}
