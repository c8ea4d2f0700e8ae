package profile

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const maxScriptSize = 4 << 20

func isScript(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular() && (info.Mode()&0o100 != 0 ||
		slices.Contains(strings.Fields(".sh .bash .zsh .py .js .mjs .cjs .ts .mts .rb .pl .php .lua .jq"),
			path.Ext(file)))
}

// comesAlong reports whether a file that is no prompt belongs to a skill or to the hooks. A link counts only within
// the skill, or if it leads to a script. What else lies beside hooks is mostly their logs.
func (h *home) comesAlong(name, real string) bool {
	parts := strings.SplitN(name, "/", 3)
	switch {
	case parts[0] == "hooks":
		return isScript(real)
	case parts[0] != "skills" || len(parts) < 3:
		return false
	}
	skill := filepath.Join(h.dir, parts[0], parts[1])
	return !h.user.isSuspect(skill) && (isScript(real) || hostpath.Within(real, hostpath.Real(skill)))
}

// copyScript copies a file to a path of the home, with its bytes and its mode, unless it holds a secret.
func (h *home) copyScript(file, to string) {
	content, err := textfile.ReadRaw(file, maxScriptSize)
	switch {
	case err != nil:
		h.leftOut = append(h.leftOut, fmt.Sprintf("%s (%v)", h.user.shown(file), err))
	case credential.Content(file, credential.Person, content) != "",
		credential.IsSecretByName(hostpath.Real(file), credential.Person):
		h.leftOut = append(h.leftOut, h.user.shown(file)+" (it holds a secret)")
	default:
		info, err := os.Stat(file)
		if h.files[to] = content; err == nil && info.Mode()&0o100 != 0 {
			h.executables = append(h.executables, to)
		}
	}
}

// carryHooks copies a file's hooks, and the scripts of the user's home that they name. The three agents that have
// hooks list them alike: by event, in groups that each have a matcher.
func (h *home) carryHooks(into *settings, f source) {
	if !h.user.Personal {
		return
	}
	for _, event := range f.json.Get("hooks").Members() {
		var kept []jsonvalue.Value
		for _, group := range event.Value.Items() {
			hooks := slices.DeleteFunc(slices.Clone(group.Get("hooks").Items()), func(hook jsonvalue.Value) bool {
				return !h.carryHook(f, event.Key, hook)
			})
			if len(hooks) > 0 {
				kept = append(kept, group.With("hooks", jsonvalue.NewArray(hooks...)))
			} else if group.Kind() == jsonvalue.String { // Gemini's list of those that are off
				kept = append(kept, group)
			}
		}
		if key := "hooks." + event.Key; len(kept) > 0 {
			into.set(key, jsonvalue.NewArray(slices.Concat(valueAt(into.Value, key).Items(), kept)...))
		}
	}
}

func (h *home) carryHook(f source, event string, hook jsonvalue.Value) bool {
	command := hook.Get("command").Text()
	if len(credential.Find(hook.Bytes()))+len(credential.Find([]byte(command))) > 0 || hasLiteralHeader(hook) {
		h.leftOut = append(h.leftOut, fmt.Sprintf("a %.40s hook in %s (it holds a secret)", event, f.shown))
		return false
	}
	if f.suspect { // it could name any script of the user's
		return true
	}
	inHome := regexp.MustCompile(`(?:~|\$HOME|\$\{HOME\}|` + regexp.QuoteMeta(h.user.Home) + `)"?/([^\s"';|&<>()]+)`)
	for _, match := range inHome.FindAllStringSubmatch(command+" "+hook.Get("args").String(), -1) {
		file := filepath.Join(h.user.Home, match[1])
		if filepath.IsLocal(match[1]) && !h.user.isSuspect(file) && isScript(file) {
			h.copyScript(file, path.Clean(match[1]))
		}
	}
	return true
}

// hasLiteralHeader reports whether a hook or a server sends a header whose value is not left to a variable.
func hasLiteralHeader(v jsonvalue.Value) bool {
	return slices.ContainsFunc(v.Get("headers").Members(), func(header jsonvalue.Member) bool {
		return !strings.Contains(header.Value.Text(), "$")
	})
}
