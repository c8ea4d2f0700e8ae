// Command credentialrules writes internal/credential/rules.json and its licence from a release of Gitleaks.
//
//	go run ./scripts/credentialrules v8.30.1
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/sandpit-project/sandpit/internal/credential"
)

const module, destination = "github.com/zricethezav/gitleaks/v8", "internal/credential"

type allowlist struct {
	Condition, RegexTarget    string
	Regexes, Stopwords, Paths []string
}

type ruleSet struct {
	Allowlist allowlist
	Rules     []struct {
		ID, Regex, Path string
		Keywords        []string
		Entropy         float64
		SecretGroup     int
		Allowlists      []allowlist
	}
}

// public matches the rules for values that name an account and open nothing.
var public = regexp.MustCompile(`-(client-id|access-id|api-id|public-key|pub-key|pub-api-key|browser-api-token)$`)

// Gitleaks ends a token only at a quote, a space or a semicolon, and so misses one in XML or a URL.
// What it matches before a keyword only costs time.
var simplify = strings.NewReplacer(`(?:[\x60'"\s;]|\\[nr]|$)`, `(?:\W|$)`, `[\w.-]{0,50}?`, "")

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage, at the top of the checkout: go run ./scripts/credentialrules VERSION")
		os.Exit(2)
	}
	if err := update(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func update(version string) error {
	download := exec.Command("go", "mod", "download", "-json", module+"@"+version)
	download.Dir = os.TempDir() // outside the module, so that go.sum stays as it is
	output, err := download.Output()
	var found struct{ Dir string }
	if err := cmp.Or(err, json.Unmarshal(output, &found)); err != nil {
		return fmt.Errorf("download %s: %w", module, err)
	}
	source, err := os.ReadFile(filepath.Join(found.Dir, "config", "gitleaks.toml"))
	licence, missing := os.ReadFile(filepath.Join(found.Dir, "LICENSE"))
	var set ruleSet
	if err := cmp.Or(err, missing, toml.Unmarshal(source, &set)); err != nil {
		return err
	}
	var lines []string
	for _, rule := range convert(set) {
		line, err := json.Marshal(rule)
		if err != nil {
			return err
		}
		lines = append(lines, string(line))
	}
	notice := fmt.Sprintf("rules.json is made from the rules of Gitleaks %s (%s).\n\n%s", version, module, licence)
	return errors.Join(
		os.WriteFile(destination+"/rules.json", []byte("[\n"+strings.Join(lines, ",\n")+"\n]\n"), 0o644),
		os.WriteFile(destination+"/rules.LICENSE", []byte(notice), 0o644))
}

func convert(set ruleSet) (rules []credential.Rule) {
	for _, from := range set.Rules {
		if from.Regex == "" || public.MatchString(from.ID) {
			continue
		}
		rule := credential.Rule{
			ID: from.ID, Regex: simplify.Replace(from.Regex), Path: from.Path, Keywords: from.Keywords,
			Entropy: from.Entropy, Group: from.SecretGroup,
		}
		for _, list := range from.Allowlists {
			switch {
			case len(list.Paths) > 0: // a file's name makes nothing in it harmless
			case list.RegexTarget == "" || list.RegexTarget == "secret":
				rule.NotSecrets = append(rule.NotSecrets, list.Regexes...)
			case list.RegexTarget == "match":
				rule.NotMatches = append(rule.NotMatches, list.Regexes...)
			}
			rule.Stopwords = append(rule.Stopwords, list.Stopwords...)
		}
		if rule.ID == "vault-service-token" { // its retired form, s.NAME, is also how programs name a field
			rule.Regex, rule.Keywords, rule.NotSecrets = `\b(hvs\.[\w-]{90,120})(?:\W|$)`, []string{"hvs."}, nil
		}
		rules = append(rules, rule)
	}
	return rules
}
