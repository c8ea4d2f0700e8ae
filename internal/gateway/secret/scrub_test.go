package secret

import (
	"encoding/base64"
	"encoding/hex"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sandpit-project/sandpit/internal/policy"
)

func open(value string) (Vault, error) {
	return Open(policy.Secrets{"KEY": {Hosts: []string{"api.test"}}}, map[string]string{"KEY": value})
}

func TestEveryListedEncodingIsRedacted(t *testing.T) {
	const real = `1/abc&d"e~~~???f`
	vault, err := open(real)
	if err != nil {
		t.Fatal(err)
	}
	spellings := []string{
		real, "1%2Fabc%26d%22e~~~%3F%3F%3Ff", "1%2fabc%26d%22e~~~%3f%3f%3ff", `1\/abc&d\"e~~~???f`, `1/abc\u0026d\"e~~~???f`,
		"1/abc&amp;d&#34;e~~~???f", hex.EncodeToString([]byte(real)), strings.ToUpper(hex.EncodeToString([]byte(real))),
	}
	for _, before := range []string{"", "a", "a:"} {
		spellings = append(spellings, base64.StdEncoding.EncodeToString([]byte(before+real+"!")), base64.URLEncoding.EncodeToString([]byte(before+real)))
	}
	for _, spelling := range spellings {
		text := "1/ab " + spelling + spelling + " 1/a"
		got, err := io.ReadAll(vault.Reader(iotest.OneByteReader(strings.NewReader(text))))
		if err != nil || len(got) != len(text) || strings.Contains(string(got), spelling[4:12]) || string(got) != vault.ScrubString(text) ||
			!strings.HasPrefix(string(got), "1/ab ") || !strings.HasSuffix(string(got), " 1/a") {
			t.Errorf("%s became %s, %v", text, got, err)
		}
	}
}

func TestUnusableValuesAreRefusedWithoutBeingShown(t *testing.T) {
	for value, want := range map[string]string{"": "has no value", "zq": "4 to", "zq-one\r\nzq-two": "one line"} {
		if _, err := open(value); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "zq") {
			t.Errorf("%q: got %v", value, err)
		}
	}
}

func TestAPlaceholderKeepsOnlyTheShape(t *testing.T) {
	one, two := placeholder("A", "sk-ant-api03-"+strings.Repeat("q", 90)), placeholder("A", "sk-ant-api03-"+strings.Repeat("z", 90))
	if one != two || len(one) != 103 || !strings.HasPrefix(one, "sk-ant-api03-sandpit") || placeholder("A", "short") == placeholder("B", "short") {
		t.Errorf("got %s and %s", one, two)
	}
}

func TestASecretIsRedactedWhereverTheLastPieceStarts(t *testing.T) {
	const text = "before zq-made-up-value after"
	vault, err := open("zq-made-up-value")
	if err != nil {
		t.Fatal(err)
	}
	for cut := range len(text) {
		// The last piece comes together with the end, as in a reply of a stated length.
		source := iotest.DataErrReader(io.MultiReader(strings.NewReader(text[:cut]), strings.NewReader(text[cut:])))
		got, err := io.ReadAll(vault.Reader(source))
		if err != nil || strings.Contains(string(got), "made-up") || string(got) != vault.ScrubString(text) {
			t.Errorf("cut at %d: %s, %v", cut, got, err)
		}
	}
}

// If one more right character changed a reply, a host that echoes would give the secret away by degrees.
func TestAnEchoedGuessIsTreatedAlikeWhetherRightOrWrong(t *testing.T) {
	const real = "company_live_q7Zp2Lk9Xw4Rt6Yb1Nc8"
	vault, err := open(real)
	if err != nil {
		t.Fatal(err)
	}
	echo := func(text string) string {
		got, _ := io.ReadAll(vault.Reader(strings.NewReader(text)))
		return string(got)
	}
	told := 0
	for known := len("company_live_"); known < len(real)-1; known++ {
		right, wrong := echo(real[:known+1]), echo(real[:known]+"0")
		if strings.Contains(right, real[8:known]) {
			t.Errorf("%s shows", right)
		}
		if right != wrong {
			told++
		}
	}
	if blocks := len(real) / block; told >= blocks {
		t.Errorf("%d characters could be told apart; want at most the last of each block", told)
	}
}
