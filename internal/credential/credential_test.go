package credential

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sandpit-project/sandpit/internal/credential/credentialtest"
)

func TestEveryRuleCompiles(t *testing.T) {
	matchers := loadMatchers()
	for _, m := range matchers {
		if m.compile(); len(m.Keywords) == 0 {
			t.Errorf("%s has no keyword, so it would never run", m.ID)
		}
	}
	if len(matchers) < 200 || len(loadIndex().buckets) > 255 {
		t.Errorf("%d rules in %d buckets", len(matchers), len(loadIndex().buckets))
	}
}

func TestFindsEachKindWhereverItStands(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	prose := strings.Repeat("they ask for the keys. ", 20)
	for kind := range credentialtest.Kinds {
		for _, around := range []string{`"a\n%s\n"`, "a%%3D%s", "\x1b[32m%s\x1b[0m", "%s", "x = '%s'\n", "<v>%s</v>", "https://h.test/?t=%s&b=1", `{"a":["%s"],"b":1}`, prose + "%s, " + prose} {
			secret := credentialtest.Secret(random, kind)
			text := fmt.Sprintf(around, secret)
			if found := Find([]byte(text)); len(found) != 1 || !strings.Contains(text[found[0].Start:found[0].End], secret) {
				t.Errorf("in %q: got %v", text, found)
			}
		}
	}
}

func TestFindsEachOfManyInARow(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	for kind := range credentialtest.Kinds - 2 { // the last two have no mark at their end
		var text strings.Builder
		for range 300 {
			text.WriteString(credentialtest.Secret(random, kind) + "\n")
		}
		if found := Find([]byte(text.String())); len(found) != 300 {
			t.Errorf("kind %d: found %d of 300", kind, len(found))
		}
	}
}

func kindOf(t *testing.T, name string, origin Origin, content string) string {
	kind, err := File(name, origin, func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil })
	if err != nil {
		t.Fatal(err)
	}
	return kind
}

func TestFile(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	token, key := credentialtest.Secret(random, 0), credentialtest.Secret(random, 27)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("$t = '" + token + "'")
	password := `{"db_password": "` + token[4:24] + `"}`
	for _, c := range []struct {
		name    string
		origin  Origin
		content string
		secret  bool
	}{
		{"a/.ENV.local.bak", Person, "", true}, {"terraform.tfvars", Person, "", true}, {".kube/config", Person, "", true},
		{"id_rsa.bak", Person, "", true}, {"pkg/.env", Package, "", true},
		{".env.example", Person, "KEY=", false}, {".env.example", Person, token, true}, {"id_rsa.pub", Person, "ssh-rsa", false},
		{"notes", Person, token, true}, {"a.ps1", Person, wide, true}, {"app.db", Person, "SQLite\x00" + token, true},
		{"big.log", Tool, strings.Repeat("line\n", 3*chunk/5) + key, true},
		{"edge.log", Tool, strings.Repeat("\n", chunk-20) + token, true},
		{"local.json", Person, password, true}, {"local.json", Tool, password, false},
		{"db.yml", Person, "url: postgres://app:" + token[4:20] + "@db.corp.test/x", true},
		{"db.yml", Person, "url: postgres://postgres:postgres@localhost/x", false},
		{"lib/index.js", Package, token, false}, {"lib/index.js", Tool, token, true},
		{"api.json", Package, token, false}, {"admin.json", Package, key, true}, {"x.dist-info/METADATA", Package, token, false},
		{"ssh.py", Person, `BEGIN = "-----BEGIN OPENSSH PRIVATE KEY-----"` + strings.Repeat("\nx = 1", 30) + `END = "-----END OPENSSH PRIVATE KEY-----"`, false},
		{"a.js", Person, "s.encodeUtf8ToBase64String(x)", false}, {"app", Person, "\x7fELF" + token, false},
		{".npmrc", Person, "fund=false", false}, {".npmrc", Person, "//r.test/:_authToken=x", true},
	} {
		if kind := kindOf(t, c.name, c.origin, c.content); (kind != "") != c.secret {
			t.Errorf("%s from %d holding %.60q: got %q", c.name, c.origin, c.content, kind)
		}
	}
}

func TestRemove(t *testing.T) {
	for text, want := range map[string]string{
		"pull https://oauth2:p@ss@git.test/a.git: done":  "pull https://git.test/a.git: done",
		"HTTP://token@git.test/a ssh://git@git.test/a":   "HTTP://git.test/a ssh://git@git.test/a",
		"https://u:p'x@git.test/a?private_token=abc&b=1": "https://git.test/a?private_token=&b=1",
		"ssh://git:secret@git.test/a git@git.test:a":     "ssh://git.test/a git@git.test:a",
	} {
		if got := string(Remove([]byte(text))); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzFind(f *testing.F) {
	for kind := range credentialtest.Kinds {
		f.Add([]byte("key = " + credentialtest.Secret(rand.New(rand.NewPCG(4, 0)), kind)))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		end := 0
		for _, m := range find("a.tf", text, true) {
			if m.Start < end || m.End <= m.Start || m.End > len(text) {
				t.Fatalf("%+v after %d", m, end)
			}
			end = m.End
		}
	})
}
