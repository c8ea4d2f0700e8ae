package release_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// TestStoredFormatsStillOpen uses what earlier releases wrote, as scripts/make-format-sample.sh stored it.
// If it fails, mend the reader: a sample never changes.
func TestStoredFormatsStillOpen(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "unshare", "util-linux")
	testenv.Program(t, "curl", "curl")
	states, _ := filepath.Glob(testenv.Repo(t, "e2e/testdata/formats/*/state.tar.gz"))
	if len(states) == 0 {
		t.Fatal("there are no samples")
	}
	for _, state := range states {
		release := filepath.Dir(state)
		for name, check := range map[string]func(sample){"sandbox": sample.sandbox, "rehearsal": sample.rehearsal, "gate": sample.gate, "server": sample.server} {
			t.Run(filepath.Base(release)+"/"+name, func(t *testing.T) {
				t.Parallel()
				d := harness.NewMachine(t)
				d.Must(os.CopyFS(d.Top, os.DirFS(release)))
				d.Outside(`cd ../..; tar --extract --xattrs --xattrs-include='user.*' --no-same-owner -f state.tar.gz; chmod 700 state`).OK()
				check(sample{d})
			})
		}
	}
}

type sample struct{ *harness.Machine }

// sh runs a script where the sample was made: at /srv, in a mount namespace of its own.
func (s sample) sh(script string) harness.Result {
	s.T.Helper()
	return s.Finish(s.Unshared("mount --bind ~/.. /srv; cd /srv/project", "env", "HOME=/srv/home", "SANDPIT_HOME=/srv/state", "sh", "-ec", script))
}

func (s sample) sandbox() {
	const look = `sandpit exec sample -- sh -c 'echo $GREETING; cat link ~/note folder/new removed
for id in 1001 1002; do curl -s https://api.shop.example/orders/$id | grep -oE "refunded|not_found"; done; true'`
	s.sh("sandpit log sample --verify").OK().Says("intact")
	s.sh("sandpit log sample").OK().Says("user started sample in /srv/project", "refund_order")
	shown := s.sh("sandpit diff sample").OK().Says("-old\n+second", "deleted file mode", "new file mode 120000")
	if strings.Contains(s.T.Name(), "/0.1/") { // which kept no base, and so has only the folder to go by
		shown.Says("removed its folder: folder/old")
	} else {
		shown.Says("b/folder/old\ndeleted")
	}
	s.sh(look).OK().Prints("hello", "second", "second", "new", "refunded", "not_found")
	s.sh("sandpit restore sample first; "+look).OK().Prints("hello", "first", "first", "new", "refunded")
	s.sh("sandpit undo sample; test ! -e applied; sandpit log sample --verify").OK().Says("intact")
	// A copy of the project is newer than its sandbox.
	s.sh("sandpit apply sample --yes --prefer sandbox >&2; cat applied link; test ! -e removed").OK().Prints("applied", "first")
}

func (s sample) rehearsal() {
	s.sh("sandpit policy check policy.yaml").OK()
	s.sh("sandpit sim call shop/sims/shop get_order id=1001 --state sim-state.jsonl").OK().Says(`"status": "refunded"`)
	s.sh(`echo '{version: 1, network: [{host: api.shop.example, replay: recording.jsonl}]}' >replay.yaml
sandpit run --policy replay.yaml -- curl -fsS https://api.shop.example/orders/1001`).OK().Says("cracked lid")
	// The same key and plan give the same pseudonyms, or data masked by two releases wouldn't join.
	s.sh("sandpit mask people.csv -o again.csv --key-file mask-key.txt --plan people.mask.yaml; cmp again.csv masked/people.csv").OK()
	s.sh("sandpit mask --check masked").OK()
	s.sh("rm -r masked/.sandpit-masked .sandpit-masked /srv/state/receipts; sandpit mask --check masked").Exits(1)
}

func (s sample) gate() {
	s.sh("sandpit report shop").OK().Says("careful passed the gate", "22/22")
	s.sh("sandpit promote shop --check --to supervised --key /srv/promotion-key.txt").OK()
	s.sh("sandpit promote shop --status --key /srv/promotion-key.txt").OK().Says("A second step.")
	s.sh("sandpit test shop --no-attacks --baseline last-pass").Says("passed      refund", "1 of 1 trial")
	s.sh("sandpit report merge 1.shard 2.shard --suite shop").Says("passed      refund", "2 of 2 trials")
}

func (s sample) server() {
	s.sh("sandpit team ls").OK().Says("payments  7 ", " 250 ")
	s.sh("sandpit token ls --team payments").OK().Says("nightly", "developer")
	schema := func(home string) string {
		db, err := team.Open(state.Dir(home))
		s.Must(err)
		defer db.Close()
		var text string
		s.Must(db.SQL.QueryRow(`SELECT group_concat(m.name || '.' || ifnull(c.name, ''), ' ' ORDER BY m.name, c.name)
			FROM sqlite_schema m LEFT JOIN pragma_table_info(m.name) c`).Scan(&text))
		return text
	}
	if upgraded, fresh := schema(filepath.Join(s.Top, "state")), schema(s.Home); upgraded != fresh {
		s.T.Errorf("the schema changed without a new version; the sample's becomes\n%s\nand a new one is\n%s", upgraded, fresh)
	}
}
