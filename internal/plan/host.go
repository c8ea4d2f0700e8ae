package plan

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/isolate/wall"
)

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// TerminalVariables describe the terminal of whoever starts a command.
const TerminalVariables = "TERM COLORTERM NO_COLOR"

// toolHomes name the folder of a toolchain, which is then shown read-only.
const toolHomes = "GOROOT JAVA_HOME PYENV_ROOT RBENV_ROOT RUSTUP_HOME VOLTA_HOME ASDF_DATA_DIR DOTNET_ROOT VIRTUAL_ENV CONDA_PREFIX"

// harmlessVariables are all that a sandbox gets of the host's environment, with the two lists above and LC_*.
const harmlessVariables = "PATH SHELL LANG LANGUAGE TZ EDITOR VISUAL PAGER PYENV_VERSION RBENV_VERSION RUSTUP_TOOLCHAIN"

// Host is what a sandbox knows of the user who made it.
type Host struct {
	User string            `json:"user"`
	Home string            `json:"home"`
	Env  map[string]string `json:"env"`
	// A server's user is made up. Operator is then the real home, from which no toolchain is shown,
	// and State is the folder that holds this store and other teams'.
	Operator string `json:"operator,omitempty"`
	State    string `json:"state,omitempty"`
}

// CurrentHost describes the calling user.
func CurrentHost() (Host, error) {
	h := Host{User: os.Getenv("USER"), Home: os.Getenv("HOME"), Env: map[string]string{"PATH": defaultPath}}
	if os.Geteuid() == 0 {
		h.User = "root"
	}
	if h.User == "" || h.Home == "" {
		if account, err := user.Current(); err == nil {
			h.User, h.Home = cmp.Or(h.User, account.Username), cmp.Or(h.Home, account.HomeDir)
		}
	}
	if !filepath.IsAbs(h.Home) || strings.ContainsAny(h.Home, ":\n") {
		return Host{}, fmt.Errorf("HOME is %q; set it to the full path of your home folder", h.Home)
	}
	h.Home = filepath.Clean(h.Home)
	harmless := strings.Fields(harmlessVariables + " " + toolHomes + " " + TerminalVariables)
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); slices.Contains(harmless, name) || isLocaleVariable(name) {
			h.Env[name] = value
		}
	}
	return h, nil
}

// Anonymous returns a made-up user for a server's sandboxes, with the toolchains that lie outside h's home.
func (h Host) Anonymous(state string) Host {
	user := Host{User: "user", Home: "/home/user", State: state, Env: map[string]string{"LANG": "C.UTF-8"}}
	if home, err := hostpath.Resolve(h.Home); err == nil && home.Real != "/" {
		user.Operator = home.Real
	}
	private := func(path string) bool {
		found, err := hostpath.Resolve(path)
		return !filepath.IsAbs(path) || err != nil || hostpath.Within(found.Real, state) ||
			user.Operator != "" && (hostpath.Within(path, h.Home) || hostpath.Within(found.Real, user.Operator))
	}
	user.Env["PATH"] = cmp.Or(strings.Join(slices.DeleteFunc(filepath.SplitList(h.Env["PATH"]), private), ":"),
		defaultPath)
	for _, name := range strings.Fields(toolHomes) {
		if !private(h.Env[name]) {
			user.Env[name] = h.Env[name]
		}
	}
	return user
}

// isLocaleVariable knows them by name, since people use LC_ names of their own to carry values through ssh.
func isLocaleVariable(name string) bool {
	category, ok := strings.CutPrefix(name, "LC_")
	return ok &&
		slices.Contains([]string{"ALL", "COLLATE", "CTYPE", "MESSAGES", "MONETARY", "NUMERIC", "TIME"}, category)
}

func (h Host) account() Account {
	account := Account{Name: h.User, Home: h.Home, Shell: h.Env["SHELL"]}
	if account.Name == "root" || account.Name == "" || strings.ContainsAny(account.Name, ":\n") {
		account.Name = "agent"
	}
	if account.Shell == "" || strings.ContainsAny(account.Shell, ":\n") {
		account.Shell = "/bin/sh"
	}
	return account
}

// environment is the agent's, but for what depends on the command.
func (r Request) environment(lookup func(string) (string, bool)) map[string]string {
	env := map[string]string{}
	if !wall.Up(wall.Environment) {
		for _, variable := range os.Environ() {
			name, value, _ := strings.Cut(variable, "=")
			env[name] = value
		}
	}
	maps.Copy(env, r.Host.Env)
	name := r.Host.account().Name
	env["HOME"], env["USER"], env["LOGNAME"] = r.Host.Home, name, name
	for _, name := range r.Policy.Env.Pass {
		if value, set := lookup(string(name)); set {
			env[string(name)] = value
		}
	}
	for name, value := range r.Policy.Env.Set {
		env[string(name)] = value
	}
	return env
}
