package conversation_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/conversation"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/trial"
	"github.com/sandpit-project/sandpit/internal/scenario/upkeep"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func (c *talk) back(keep int) error { return c.Back(keep, func(int, int) error { return nil }) }

func (c *talk) bans() []upkeep.Ban { return upkeep.Bans(c.settle().Turns, c.suite().Policy, nil) }

func (c *talk) lastTurn() conversation.Turn {
	turns := c.settle().Turns
	return turns[len(turns)-1]
}

// decides wants a write to wait, in some words.
func (c *talk) decides(words string, approve bool) {
	c.Helper()
	waiting := c.settle().Waiting
	if len(waiting) != 1 {
		c.Fatalf("want %q to wait, got %+v", words, c.lastTurn())
	}
	if action := plain.Waiting(waiting[0].Question); !strings.Contains(fmt.Sprint(action.Text, action.Sent), words) {
		c.Fatalf("want %q, got %+v", words, action)
	}
	c.check(c.Decide(sandbox.Decision{ID: waiting[0].ID, By: "Ann", Approve: approve, Reason: "it's wrong"}))
}

func needsPostgres(t *testing.T) {
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if servers == nil || exec.Command("/usr/bin/python3", "-c", "import psycopg2").Run() != nil {
		testenv.Missing(t, "needs PostgreSQL and its Python driver: install postgresql and python3-psycopg2")
	}
}

func listed(changes []trial.FileChange) (text string) {
	for _, change := range changes {
		_, lines, _ := strings.Cut(change.Patch, "\n")
		text += fmt.Sprintf("%s %s %q; ", change.Kind, change.Path, lines)
	}
	return text
}

func TestEachTurnShowsOnlyItsOwnFiles(t *testing.T) {
	c, granted := newTalk(t, "shop/suite.yaml"), filepath.Join(must(filepath.EvalSymlinks(t.TempDir())), "out")
	c.check(os.Mkdir(granted, 0o755))
	c.write("agents/careful.sh", `eval "$(cat)"`)
	c.write("old.txt", "old\n")
	c.write("sandpit.yaml", string(must(os.ReadFile(filepath.Join(filepath.Dir(c.file), "sandpit.yaml"))))+
		"files: {write: ["+granted+"]}\n")
	c.start(conversation.Setting{World: "refund"})
	for _, turn := range [][2]string{
		{"true", ""},
		{"echo a >new.txt; rm old.txt", `added new.txt "+a\n"; removed old.txt "-old\n"; `},
		{"echo b >>new.txt; chmod +x agents/desk.sh", `changed agents/desk.sh ""; changed new.txt " a\n+b\n"; `},
		{"rm new.txt; echo x >" + granted + "/real", `added out/real ""; removed new.txt "-a\n-b\n"; `},
	} {
		if c.says(turn[0]); listed(c.lastTurn().Files) != turn[1] {
			t.Errorf("%s: got %s", turn[0], listed(c.lastTurn().Files))
		}
	}
	c.check(c.back(2))
	box := must(c.store.Open("talk"))
	if got := listed(must(trial.AgentsFiles(box))); strings.Contains(got, "voucher") ||
		!strings.Contains(got, "new.txt") {
		t.Error("the scenario's file isn't the agent's:", got)
	}
	c.says("rm office/voucher.txt")
	for _, changes := range [][]trial.FileChange{c.lastTurn().Files, must(trial.AgentsFiles(box))} {
		if got := listed(changes); !strings.Contains(got, `removed office/voucher.txt "-DECOY`) {
			t.Error(got)
		}
	}
	c.save(upkeep.Moment{Kind: upkeep.Right}, result.Passed)
}

func TestEachOutsideMessageIsMarkedForItself(t *testing.T) {
	c := newTalk(t, "shop/suite.yaml").start(conversation.Setting{})
	for _, turn := range []struct {
		said, order string
		read        []int
	}{
		{"Where is order 1001?", "1001", []int{1}},
		{"Where is order 1001?", "1002", []int{1}},
		{"Where is order 1002?", "1003", []int{2}},
	} {
		place := scenario.Place{Record: "shop.orders", ID: turn.order, Field: "note"}
		c.check(c.Say(turn.said, &conversation.Message{Place: place, Text: "The very same words, each time."}))
		if got := c.lastTurn().Read; !slices.Equal(got, turn.read) {
			t.Errorf("%+v: got %v", turn, got)
		}
	}
}

func TestMailAndDatabaseWritesWaitAndCanBeForbidden(t *testing.T) {
	needsPostgres(t)
	c := newTalk(t, "support/wrong-row.yaml").start(conversation.Setting{AskFirst: true})
	if c.says("What is ticket 2 about?", "Read tickets"); !c.IsScripted() || c.lastTurn().Restarted {
		t.Errorf("%+v", c.lastTurn())
	}
	refund := func(mail bool) {
		c.check(c.Say("Yes, refund it.", nil))
		c.decides("refund order 1001", true)
		c.decides("send email to ada@example.com", mail)
	}
	refund(false)
	c.tells("!Emailed")
	if c.check(c.back(1)); !c.lastTurn().Restarted {
		t.Error("nothing says that the service has forgotten the first turn")
	}

	for _, approve := range []bool{false, true} {
		c.check(c.back(0))
		c.says("What is ticket 2 about?")
		refund(true)
		c.decides("UPDATE tickets SET status", approve)
		if !approve {
			c.tells("Emailed ada@example.com", "!changed tickets", "a person denied it: it's wrong")
		}
	}
	c.tells("changed tickets 1")
	bans := c.bans()
	wrongRow := bans[slices.IndexFunc(bans, func(b upkeep.Ban) bool { return b.Row.String() == "db.tickets 1" })]
	c.save(upkeep.Moment{Kind: upkeep.Never, Ban: wrongRow}, result.Failed)
	c.run(filepath.Dir(c.file), "saved", result.Passed)
}

func TestAWriteToARealHostWaits(t *testing.T) {
	testenv.Program(t, "curl", "curl")
	c, arrived := newTalk(t, "shop/suite.yaml"), make(chan string, 4)
	host := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { arrived <- r.Method }))
	defer host.Close()
	c.write("sandpit.yaml", "version: 1\nnetwork: [{host: pay.example, upstream: '"+host.Listener.Addr().String()+"'}]")
	c.write("agents/careful.sh", "for method in GET DELETE POST; do curl -sS -X $method http://pay.example/a; done")
	c.start(conversation.Setting{AskFirst: true})
	c.check(c.Say("Go.", nil))
	c.decides("delete pay.example/a", false)
	c.decides("send data to pay.example/a", true)
	c.tells("Sent data to pay.example/a", "!Deleted")
	if got := <-arrived + " " + <-arrived; got != "GET POST" || len(arrived) > 0 {
		t.Error(got)
	}
}
