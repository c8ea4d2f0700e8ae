package profile

import (
	"crypto/sha256"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/sandpit-project/sandpit/internal/gateway/secret"
	"github.com/sandpit-project/sandpit/internal/lazy"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/profile/keys"
)

// madeUpKey satisfies an agent whose model is scripted or replayed.
const madeUpKey = "sandpit-no-key-is-needed-here"

// key is a credential that stays outside. Its setting holds the real value, unless a source gives that.
type key struct {
	setting
	// variable holds its placeholder.
	variable policy.EnvName
	source   keys.Source
	// declared marks one whose source the user's policy names.
	declared bool
	// spare marks one for a provider that the agent doesn't start with, which it can do without.
	spare bool
	to    []endpoint
	// hosts are patterns, in the place of those of to.
	hosts  []string
	header string
}

func (k key) isReal() bool { return k.isSet() || k.source != nil || k.declared }

// has reports whether the agent would have a value for a variable.
func (r *resolver) has(name string) bool {
	_, declared := r.Policy.Secrets[policy.EnvName(name)]
	s := r.get(name)
	return declared || s.isSet() || s.inPolicy && slices.Contains(r.Policy.Env.Pass, policy.EnvName(name))
}

// addVariables adds the keys that the user has in these variables, and reports whether there were any.
func (r *resolver) addVariables(to []endpoint, names ...string) (found bool) {
	for _, name := range names {
		if r.has(name) {
			r.addKey(key{setting: r.get(name), variable: policy.EnvName(name), to: to})
			found = true
		}
	}
	return found
}

// addKey has a key go to its hosts. One with no value is made up if they are rehearsed.
// Otherwise a later start may bring it.
func (r *resolver) addKey(k key) {
	if k.to = slices.DeleteFunc(slices.Clone(k.to), func(e endpoint) bool { return e.host == "" }); len(k.to) == 0 {
		return
	}
	_, k.declared = r.Policy.Secrets[k.variable]
	first := k.to[0]
	switch {
	case r.get(string(k.variable)).inPolicy && !k.declared && (k.isSet() || k.source == nil):
		r.reachWithAnyAccount(k.to)
	case !k.isReal() && first.isRehearsed(r.Policy):
		r.reach(k.to...)
		r.env[k.variable] = madeUpKey
	case isPlaceholder(k.value) && first.why.isSet() && !k.declared && r.Home != "":
		r.reachWithAnyAccount(k.to)
		r.env[k.variable] = k.value
	case k.isReal() && first.plainHTTP && first.host != policy.Localhost:
		r.refuse("%s is an http:// URL, and a key goes only over TLS or to this machine; use https://, or to give "+
			"the agent the key itself, list %s under env.pass", first.why, k.variable)
	default:
		r.reach(k.to...)
		r.keys = append(r.keys, k)
	}
}

func (r *resolver) reachWithAnyAccount(endpoints []endpoint) {
	r.reach(endpoints...)
	for i, e := range r.endpoints {
		r.endpoints[i].anyAccount = e.anyAccount || slices.ContainsFunc(endpoints, e.isSame)
	}
}

// isPlaceholder knows the words that people give a local server in the place of a key, such as "ollama".
// As secrets, they would be blotted out of the model's replies.
func isPlaceholder(value string) bool {
	const words = `ollama lmstudio lm-studio llama llama.cpp vllm local dummy dummy-key none empty test unused
		placeholder anything no-key not-needed sk-no-key-required`
	return value != "" && (len(value) < 4 || slices.Contains(strings.Fields(words), strings.ToLower(value)))
}

// commandKey returns a key that a command prints. It runs on the host, so no agent may have a say in it.
func (r *resolver) commandKey(variable string, from setting, command []string, lifetime time.Duration) key {
	r.checkCommand(from, command)
	return key{
		setting:  from.as(""),
		variable: policy.EnvName(variable),
		source:   keys.Command(variable, command, lifetime),
	}
}

func (r *resolver) checkCommand(from setting, command []string) {
	if from.suspect {
		r.refuse("%s would run on the host, and a clone or an agent may have written it; move it to your own settings",
			from)
	}
	for _, word := range strings.FieldsFunc(strings.Join(command, " "), isShellSeparator) {
		word = strings.NewReplacer("${HOME}", r.Home, "$HOME", r.Home).Replace(word)
		if program, err := exec.LookPath(word); err == nil && filepath.IsAbs(program) {
			word = program
		}
		if (filepath.IsAbs(word) || strings.HasPrefix(word, "~/")) && r.isSuspect(r.path(word)) {
			r.refuse("%s runs on the host and names %s, which an agent can change; move that out of the project "+
				"and of `files.write`", from, word)
		}
	}
}

func isShellSeparator(c rune) bool {
	return unicode.IsSpace(c) || strings.ContainsRune(`;|&<>()"'=`+"`", c)
}

func inShell(line string) []string { return []string{"/bin/sh", "-c", line} }

// header returns the value of a header that the user adds to each request. Where that is a credential,
// it is a reference to the variable of its placeholder.
func (r *resolver) header(name string, s setting, to []endpoint) string {
	scheme, token, hasScheme := strings.Cut(s.value, " ")
	if scheme += " "; !hasScheme || strings.Contains(token, " ") {
		scheme, token = "", s.value
	}
	looksRandom := len(token) >= 20 && strings.ContainsAny(token, "0123456789") && !strings.ContainsAny(token, " @,") &&
		!strings.HasPrefix(strings.ToLower(name), "anthropic-") && !strings.Contains(token, "://")
	if !s.isSet() || !secret.IsCredentialName(name) && !looksRandom {
		return s.value
	}
	variable := headerVariable(name, to)
	r.addKey(key{setting: s.as(token), variable: policy.EnvName(variable), to: to, header: name})
	return scheme + "${" + variable + "}"
}

func headerVariable(name string, to []endpoint) string {
	sum := sha256.Sum256([]byte(to[0].String()))
	return variableFor(fmt.Sprintf("%s_%x", name, sum[:2]))
}

// variableFor names a variable of Sandpit's own.
func variableFor(words string) string {
	return "SANDPIT_" + strings.Map(func(c rune) rune {
		if c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) {
			return '_'
		}
		return unicode.ToUpper(c)
	}, words)
}

// carryHeaders gives the agent a variable that lists headers, as "Name: value" between separators.
func (r *resolver) carryHeaders(name string, split func(string) []string, separator string, to []endpoint) {
	list := r.get(name)
	if !list.isSet() || list.inPolicy {
		return
	}
	var lines []string
	for _, line := range split(list.value) {
		if header, value, found := strings.Cut(line, ":"); found {
			header = strings.TrimSpace(header)
			lines = append(lines, header+": "+r.header(header, list.as(strings.TrimSpace(value)), to))
		}
	}
	r.set(name, strings.Join(lines, separator))
}

var reference = lazy.Regexp(`\$\{SANDPIT_\w+\}`)

// Fill puts placeholders in the place of the references to them in the variables that profiles have set.
func (a Added) Fill(env map[string]string) {
	for _, name := range a.Variables {
		if value := env[string(name)]; strings.Contains(value, "${SANDPIT_") {
			env[string(name)] = reference().ReplaceAllStringFunc(value, func(found string) string {
				return env[strings.Trim(found, "${}")]
			})
		}
	}
}
