package policytool

import (
	"cmp"
	"context"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/policy"
)

const askTimeout = 15 * time.Second

// manager is a package manager, and how to have it print its registries' URLs.
type manager struct {
	name    string
	markers string // files of a project that uses it
	// questions are tried until one is answered.
	questions [][]string
	// variable points it at the first registry from inside, where the user's settings aren't.
	variable policy.EnvName
}

// pipQuestion adds the default index's file host, which pip knows apart from its settings.
const pipQuestion = `
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
options = create_command("download").parse_args([])[0]
print(options.index_url, *options.extra_index_urls)
if options.index_url.rstrip("/") == PyPI.simple_url: print("https://" + PyPI.file_storage_domain)
`

func managers() []manager {
	return []manager{
		// npm won't print a registry that has a password, except in a list, with stars.
		{
			"npm", "package.json", [][]string{{"npm", "config", "get", "registry"}, {"npm", "config", "list"}},
			"NPM_CONFIG_REGISTRY",
		},
		{"pnpm", "pnpm-lock.yaml", [][]string{{"pnpm", "config", "get", "registry"}}, "NPM_CONFIG_REGISTRY"},
		{"yarn", "yarn.lock", [][]string{{"yarn", "config", "get", "registry"}}, "YARN_REGISTRY"},
		{
			"pip", "pyproject.toml requirements*.txt setup.py Pipfile",
			[][]string{{"python3", "-I", "-c", pipQuestion}}, "PIP_INDEX_URL",
		},
		{"go", "go.mod", [][]string{{"go", "env", "GOPROXY", "GOSUMDB"}}, "GOPROXY"},
		{"gem", "Gemfile", [][]string{{"gem", "sources", "--list"}}, ""},
		{"cargo", "Cargo.toml", nil, ""},
		{"maven", "pom.xml", nil, ""},
		{"gradle", "build.gradle*", nil, ""},
	}
}

// Registries are where one of a project's package managers downloads from.
type Registries struct {
	Manager string `json:"manager"`
	// Hosts is empty if the manager isn't installed or doesn't tell.
	Hosts []string `json:"hosts"`
	// Variable must be set to URL inside, where the first registry isn't the manager's default.
	Variable policy.EnvName `json:"variable,omitempty"`
	URL      string         `json:"url,omitempty"`
}

// AskRegistries asks the managers that a project uses. They run in an empty folder, and none from the
// project itself, since a clone's settings could run code or name a host of its choice.
func AskRegistries(ctx context.Context, project string) ([]Registries, error) {
	empty, err := os.MkdirTemp("", "sandpit-init")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(empty)
	a := asker{project: project, dir: empty}
	a.path = slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || within(realPath(dir), project)
	})
	used := slices.DeleteFunc(managers(), func(m manager) bool { return !m.usedIn(project) })
	found := make([]Registries, len(used))
	var asking sync.WaitGroup
	for i, m := range used {
		asking.Go(func() { found[i] = a.registries(ctx, m) })
	}
	asking.Wait()
	return found, nil
}

func (m manager) usedIn(project string) bool {
	return slices.ContainsFunc(strings.Fields(m.markers), func(marker string) bool {
		top, _ := fs.Glob(os.DirFS(project), marker)
		below, _ := fs.Glob(os.DirFS(project), "*/"+marker)
		return len(top)+len(below) > 0
	})
}

type asker struct {
	project, dir string
	path         []string
}

func (a asker) registries(ctx context.Context, m manager) Registries {
	found := Registries{Manager: m.name, Hosts: []string{}}
	addresses := a.ask(ctx, m, os.Environ())
	for _, address := range addresses {
		if rule, err := policy.ParseAllow(address.Scheme + "://" + address.Host); err == nil {
			found.Hosts = appendNew(found.Hosts, rule.Host)
		} else if address.Hostname() == "127.0.0.1" || address.Hostname() == "::1" {
			found.Hosts = appendNew(found.Hosts, policy.Localhost+":"+cmp.Or(address.Port(), "80"))
		}
	}
	if len(addresses) == 0 || m.variable == "" || holdsToken(addresses[0].Path) {
		return found
	}
	unconfigured := []string{
		"HOME=" + a.dir, "NPM_CONFIG_GLOBALCONFIG=" + filepath.Join(a.dir, "none"),
		"PIP_CONFIG_FILE=" + os.DevNull, "GOENV=off",
	}
	if usual := a.ask(ctx, m, unconfigured); len(usual) == 0 || usual[0] != addresses[0] {
		found.Variable, found.URL = m.variable, addresses[0].String()
	}
	return found
}

// holdsToken reports whether a part of a path looks random, as some registries take a token there.
func holdsToken(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool {
		return len(part) >= 16 && strings.ContainsAny(part, "0123456789")
	})
}

func (a asker) ask(ctx context.Context, m manager, env []string) []url.URL {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	for _, question := range m.questions {
		for _, dir := range a.path {
			program, err := exec.LookPath(filepath.Join(dir, question[0]))
			if err != nil || within(realPath(program), a.project) {
				continue
			}
			cmd := exec.CommandContext(ctx, program, question[1:]...)
			cmd.Dir, cmd.WaitDelay = a.dir, time.Second
			cmd.Env = slices.Concat(env, []string{
				"PATH=" + strings.Join(a.path, string(os.PathListSeparator)),
				// None of them may download anything.
				"GOTOOLCHAIN=local", "COREPACK_ENABLE_NETWORK=0", "NPM_CONFIG_UPDATE_NOTIFIER=false",
			})
			if answer, err := cmd.Output(); err == nil {
				return urlsIn(string(answer))
			}
			break
		}
	}
	return nil
}

// urlsIn returns the URLs in an answer, without passwords and queries.
func urlsIn(answer string) (addresses []url.URL) {
	for line := range strings.Lines(answer) {
		if key, value, isSetting := strings.Cut(line, " = "); isSetting && key != "registry" {
			continue
		} else if isSetting {
			line = value
		}
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n,|\"", r) })
		if len(words) == 1 && strings.Contains(words[0], ".") && !strings.ContainsAny(words[0], "/+") {
			words[0] = "https://" + words[0] // Go's checksum database
		}
		for _, word := range words {
			if address, err := url.Parse(word); err == nil && (address.Scheme == "https" || address.Scheme == "http") &&
				!strings.Contains(address.Host, "*") {
				addresses = append(addresses, url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path})
			}
		}
	}
	return addresses
}
