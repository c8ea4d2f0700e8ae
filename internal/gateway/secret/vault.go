// Package secret keeps real values outside a sandbox: it issues placeholders, swaps them in credential
// headers, and redacts real values in replies. Start at Open.
package secret

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/sandpit-project/sandpit/internal/policy"
)

// A shorter value would be found, and redacted, all over ordinary replies.
const minSize, maxSize = 4, 16 << 10

type entry struct {
	policy.Secret
	name, real, placeholder string
	// former is the value before the last renewal, which may still be valid.
	former string
}

// Vault is a set of secrets. The zero value is empty.
type Vault struct {
	entries []entry
	forms   []form
}

// Open pairs a policy's secrets with their real values.
func Open(secrets policy.Secrets, values map[string]string) (Vault, error) {
	var entries []entry
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		e := entry{Secret: secrets[name], name: string(name), real: strings.TrimSpace(values[string(name)])}
		switch err := e.Validate(); {
		case err != nil:
			return Vault{}, fmt.Errorf("secret %s: %w", name, err)
		case e.real == "" && e.Optional:
			continue
		case e.real == "":
			return Vault{}, fmt.Errorf("secret %s has no value; set it, or mark it `optional: true`", name)
		}
		e.placeholder = placeholder(e.name, e.real)
		entries = append(entries, e)
	}
	return newVault(entries)
}

func newVault(entries []entry) (Vault, error) {
	v := Vault{entries: entries}
	for _, e := range entries {
		if len(e.real) < minSize || len(e.real) > maxSize || strings.ContainsFunc(e.real, unicode.IsControl) {
			return Vault{}, fmt.Errorf("secret %s can't go in a header: want one line of %d to %d bytes",
				e.name, minSize, maxSize)
		}
		if v.forms = append(v.forms, formsOf(e.real, e.placeholder)...); e.former != "" {
			v.forms = append(v.forms, formsOf(e.former, e.placeholder)...)
		}
	}
	// Where one secret holds another, the longer must be found first.
	slices.SortStableFunc(v.forms, func(a, b form) int { return len(b.real) - len(a.real) })
	return v, nil
}

// Renewed returns a vault in which some secrets have new values and the same placeholders.
func (v Vault) Renewed(values map[string]string) (_ Vault, changed bool, err error) {
	entries := slices.Clone(v.entries)
	for i, e := range entries {
		if value := values[e.name]; value != "" && value != e.real {
			entries[i].real, entries[i].former, changed = value, e.real, true
		}
	}
	if changed {
		v, err = newVault(entries)
	}
	return v, changed, err
}

// Hiding returns a vault that also redacts a value made from a secret, such as a signature.
func (v Vault) Hiding(value string) Vault {
	v.forms = append(slices.Clip(v.forms), form{[]byte(value), []byte(strings.Repeat("x", len(value)))})
	return v
}

// placeholder is the same in every run, as agents remember keys. It needs no secrecy, being worthless
// outside. It tells only the real value's length and well-known prefix, which clients check.
func placeholder(name, real string) string {
	text := "sandpit"
	for _, prefix := range []string{
		"sk-ant-api03-", "sk-ant-oat01-", "sk-ant-", "sk-proj-", "sk-", "sk_live_", "sk_test_",
		"AIza", "github_pat_", "ghp_", "gho_", "ghs_", "glpat-", "xoxb-", "xoxp-", "npm_", "hf_",
	} {
		if strings.HasPrefix(real, prefix) && len(real) >= len(prefix)+16 {
			text = prefix + text
			break
		}
	}
	size := len(real)
	if size < 14 {
		size = 24
	}
	sum := sha256.Sum256([]byte(name))
	return (text + strings.Repeat(hex.EncodeToString(sum[:]), size/64+1))[:size]
}

// Placeholders returns the values for the sandbox's environment, by variable.
func (v Vault) Placeholders() map[string]string {
	placeholders := map[string]string{}
	for _, e := range v.entries {
		placeholders[e.name] = e.placeholder
	}
	return placeholders
}

// Empty reports whether the vault holds no secret.
func (v Vault) Empty() bool { return len(v.entries) == 0 }

// For returns a vault that swaps only the secrets of one host and port. It still redacts all of them.
func (v Vault) For(host string, port uint16) Vault {
	v.entries = slices.DeleteFunc(slices.Clone(v.entries), func(e entry) bool { return !e.GoesTo(host, port) })
	return v
}

// Without returns a vault that doesn't swap one secret, and still redacts it.
func (v Vault) Without(name string) Vault {
	v.entries = slices.DeleteFunc(slices.Clone(v.entries), func(e entry) bool { return e.name == name })
	return v
}

// Names lists the secrets.
func (v Vault) Names() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, e := range v.entries {
			if !yield(e.name) {
				return
			}
		}
	}
}

// Reveal returns the secret that a placeholder is for. Of any other text, it returns that text and no name.
func (v Vault) Reveal(text string) (real, name string) {
	for _, e := range v.entries {
		if e.placeholder == text {
			return e.real, e.name
		}
	}
	return text, ""
}
