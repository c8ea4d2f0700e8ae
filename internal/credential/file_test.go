package credential

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/credential/credentialtest"
)

func TestPasswordsAsPeopleWriteThem(t *testing.T) {
	const password = "x9Lq7Rb2Vw4n"
	for name, content := range map[string]string{
		"local_settings.py": "DATABASE_PASSWORD = '%s'", "wp-config.php": "define( 'DB_PASSWORD', '%s' );",
		"spaced.json":     "{\"Authorization\": \" Bearer\u00a0%s \"}",
		"secrets.py":      "MAPS_KEY = '%sJ8mT3zP6'",
		"config.local.js": "module.exports = {apiKey: '%s'}", "db.py": "URL = 'postgres://app:%s@db.corp.test/x'",
		"set.ps1": "$env:API_TOKEN = '%s'\r\n", "set.bat": "set API_TOKEN=%s\r\n", "override.tf": `secret_key = "%s"`,
		"config.yml.bak": "password: %s", "config.json~": `{"password": "%s"}`, ".config.yml.swp": "b0VIM\x00password: %s",
		"special.yml": "password: 'a#%s!'", "compose.override.yml": "url: postgres://app:%s@db:5432/x",
		"env.production": "DB_PASS=%s", ".mcp.json": `{"headers": {"Authorization": "Bearer %s"}}`,
		"nb.ipynb": `{"source": ["api_key = \"%s\""]}`, "big.yml": strings.Repeat("# comment\n", 200_000) + "password: %s",
		".bundle/config": "---\nBUNDLE_GEMS__CORP__TEST: \"user:%s\"\n", ".env copy": "%s", "#.env#": "%s", ".envrc.local": "%s",
	} {
		if Content(name, Person, []byte(strings.Replace(content, "%s", password, 1))) == "" {
			t.Errorf("%s is shown", name)
		}
	}
}

func TestWhatOnlyLooksLikeAPasswordIsShown(t *testing.T) {
	for name, content := range map[string]string{
		"settings.py": "PASSWORD = os.environ['DB_PASSWORD2']\nSECRET_KEY = readKey2FromFile",
		"login.py":    "password = 'x9Lq7Rb2Vw4n'", "de.json": `{"password": "Passwort!", "newPassword": "Neues Kennwort 2"}`,
		"package.json": `{"@inquirer/password": "^4.0.0-rc.1"}`, "ingress.yaml": "secret: tls-cert-v2\npassword: ${DB_PASS1}",
		"a.yml": "password: ChangeMe123\nprivate_key: ./keys/Id2.pem", "url_test.go": `"https://user:Hunter2abc@example.com/"`,
		".bundle/config": "---\nBUNDLE_PATH: \"vendor/bundle\"\nBUNDLE_BUILD__PG: \"--with-pg\"\n", "env.d.ts": "API_KEY: string",
	} {
		if kind := Content(name, Person, []byte(content)); kind != "" {
			t.Errorf("%s is hidden, as %s", name, kind)
		}
	}
}

func TestKeysInOtherForms(t *testing.T) {
	word := credentialtest.Secret(rand.New(rand.NewPCG(5, 0)), 8)[len("sk-ant-api03-"):]
	der, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed([]byte(word[:32])))
	if err != nil {
		t.Fatal(err)
	}
	forms := []string{
		string(der), `{"kty": "OKP", "d": "` + word[:43] + `"}`, "sk-ant-oat01-" + word, "gsk_" + word[:52], "xai-" + word[:80],
		"GOCSPX-" + word[:28], "ya29." + word, "sk-or-v1-" + strings.Repeat("0123456789abcdef", 4),
	}
	for _, offset := range []string{"", " ", "  "} {
		account := offset + `{"private_key": "-----BEGIN PRIVATE KEY-----\nMII` + word + `"}`
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(account)))
	}
	for _, form := range forms {
		if Content("file.data", Person, []byte(form)) == "" {
			t.Errorf("%.40q is shown", form)
		}
	}
}

func tarOf(name, content string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	_ = w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))})
	fmt.Fprint(w, content)
	w.Close()
	return out.String()
}

func zipOf(name, content string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	member, _ := w.Create(name)
	fmt.Fprint(member, content)
	w.Close()
	return out.String()
}

func gzipOf(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	fmt.Fprint(w, content)
	w.Close()
	return out.String()
}

func TestArchives(t *testing.T) {
	token := credentialtest.Secret(rand.New(rand.NewPCG(6, 0)), 0)
	for _, c := range []struct {
		name, content string
		secret        bool
	}{
		{"a.tar", tarOf("app/.env", "A=b"), true}, {"a.TGZ", gzipOf(tarOf(".env", "A=b")), true},
		{"a.tar.gz", gzipOf(tarOf("notes", token)), true}, {"a.zip", zipOf("a.tgz", gzipOf(tarOf("id_rsa", "x"))), true},
		{"a.log.gz", gzipOf(token), true}, {".env.gz", gzipOf("A=b"), true}, {"misnamed.zip", token, true},
		{"a.gz.gz.gz.gz.gz", gzipOf(gzipOf(gzipOf(gzipOf(gzipOf("x"))))), true},
		{"a.zip", zipOf("main.go", "package main"), false}, {"lib.tgz", gzipOf(tarOf("lib/test/server.key", "x")), false},
		{"yarn.zip", zipOf("node_modules/a/.env", "A=b"), false}, {"damaged.tgz", gzipOf(tarOf("a", "b"))[:30], false},
	} {
		file := filepath.Join(t.TempDir(), c.name)
		if err := os.WriteFile(file, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		kind, err := File(c.name, Person, func() (io.ReadCloser, error) { return os.Open(file) })
		if err != nil || (kind != "") != c.secret {
			t.Errorf("%s: got %q, %v", c.name, kind, err)
		}
	}
}

func FuzzContent(f *testing.F) {
	f.Add("a.tgz", []byte(gzipOf(tarOf("a", "b"))))
	f.Add("config.yml", []byte("password: 'a'\nurl: https://a:b@c/d?token=e"))
	f.Fuzz(func(t *testing.T, name string, content []byte) {
		if Content(name, Person, content); len(Remove(content)) > len(content) {
			t.Fatal("removing made it longer")
		}
	})
}

func TestChanceMakesNoSecretOfBinaryData(t *testing.T) {
	random, data := rand.NewChaCha8([32]byte{1}), make([]byte, 8<<20)
	for range 4 {
		_, _ = random.Read(data)
		if kind := Content("blob", Person, data); kind != "" {
			t.Fatalf("random bytes passed for a %s", kind)
		}
	}
	for _, planted := range []string{"\x00DB_PASSWORD=k8Rw2xQp7z\x00", "\x03postgres://app:k8Rw2xQp7z@db.corp.test/app\x91"} {
		if Content("blob", Person, slices.Concat(data[:1<<16], []byte(planted), data[:100])) == "" {
			t.Errorf("%q wasn't found", planted)
		}
	}
}
