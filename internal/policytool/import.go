package policytool

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/profile"
)

// MaxImportSize bounds Claude Code's state, of which Import reads only the servers. Settings are smaller.
const MaxImportSize, maxSettingsSize = 16 << 20, 256 << 10

// Import carries srt's or Claude Code's settings, or an agent's MCP servers, over to a policy.
// Where a restriction can't be
// carried over, the grant that it narrowed is narrowed further or dropped.
func Import(text []byte, place Place) (Draft, error) {
	settings, err := profile.ParseSettings(text)
	if err != nil {
		var isCodex bool
		if settings, isCodex = codexServers(text); !isCodex {
			return Draft{}, err
		}
	}
	m := importer{Place: place, Draft: Draft{Policy: policy.Policy{Version: 1}, Omitted: []Omission{}}}
	m.webTools = map[string]*policy.Tools{}
	isState := settings.Has("projects")
	servers := []jsonvalue.Value{
		settings.Get("mcpServers"), settings.Get("projects").Get(place.Project).Get("mcpServers"),
	}
	if !isState && len(text) > maxSettingsSize || len(servers[0].Bytes())+len(servers[1].Bytes()) > maxSettingsSize {
		return Draft{}, errors.New("the settings are larger than 256 KiB")
	}
	m.servers(servers[0])
	if m.servers(servers[1]); isState {
		return m.Draft, nil
	}
	if !slices.ContainsFunc([]string{"sandbox", "permissions", "network", "filesystem", "mcpServers"}, settings.Has) {
		return Draft{}, errors.New("these are neither srt's settings (network, filesystem) nor Claude Code's " +
			"(sandbox, permissions), and they have no mcpServers")
	}
	if err := m.object("", settings); err != nil {
		return Draft{}, err
	}
	m.settleGrants()
	return m.Draft, nil
}

type importer struct {
	Place
	Draft
	reads, writes, unreadable, unwritable []string
	// webTools are those of the servers on HTTP, by their names.
	webTools map[string]*policy.Tools
}

// object carries over the members whose keys start with prefix.
func (m *importer) object(prefix string, object jsonvalue.Value) error {
	if object.Kind() != jsonvalue.Object {
		return fmt.Errorf("%s: want an object", strings.TrimSuffix(prefix, "."))
	}
	for _, member := range object.Members() {
		var err error
		full := prefix + member.Key
		switch key := strings.TrimPrefix(full, "sandbox."); {
		case member.Value.IsNull(), key == "$schema", key == "enabled", key == "mcpServers":
		case slices.Contains([]string{"sandbox", "permissions", "network", "filesystem", "credentials"}, key):
			err = m.object(full+".", member.Value)
		case key == "credentials.envVars" || key == "credentials.files":
			m.credentials(full, member.Value)
		case m.carrier(key) != nil:
			err = m.list(full, member.Value, m.carrier(key))
		default:
			m.omit(full, noCounterpart(key))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *importer) list(key string, list jsonvalue.Value, carry func(string) string) error {
	if list.Kind() != jsonvalue.Array ||
		slices.ContainsFunc(list.Items(), func(v jsonvalue.Value) bool { return v.Kind() != jsonvalue.String }) {
		return fmt.Errorf("%s: want a list of strings", key)
	}
	for _, item := range list.Items() {
		text := strings.TrimSpace(item.Text())
		if why := carry(text); why != "" {
			if strings.HasPrefix(text, "Bash(") {
				text = "Bash(...)" // a remembered command line may hold a token
			}
			m.omit(key+": "+text, why)
		}
	}
	return nil
}

// carrier returns what carries over one item of a list, and says why if it can't.
func (m *importer) carrier(key string) func(string) string {
	switch key {
	case "network.allowedDomains":
		return func(host string) string {
			if !strings.Contains(host, ":") {
				m.omit("ports other than 80 and 443",
					"a host with no port meant every port; list HOST:PORT for each other one")
			}
			return m.host(host, "")
		}
	case "network.deniedDomains":
		return func(host string) string { return m.host(host, policy.Deny) }
	case "permissions.additionalDirectories":
		return func(path string) string {
			before := len(m.reads)
			why := m.grant(&m.reads, path)
			if len(m.reads) > before {
				m.omit("writing to "+path,
					"writes outside the project aren't staged, so it is read-only; to allow them, list it under files.write")
			}
			return why
		}
	case "filesystem.allowRead":
		return func(path string) string { return m.grant(&m.reads, path) }
	case "filesystem.allowWrite":
		return func(path string) string { return m.grant(&m.writes, path) }
	case "filesystem.denyRead":
		return m.denyRead
	case "filesystem.denyWrite":
		return m.denyWrite
	case "permissions.allow", "permissions.ask", "permissions.deny":
		return func(rule string) string { return m.permission(strings.TrimPrefix(key, "permissions."), rule) }
	}
	return nil
}

func noCounterpart(key string) string {
	switch key {
	case "network.allowUnixSockets", "network.allowAllUnixSockets":
		return "no socket of the host's is ever reachable; the agent's own work"
	case "network.allowLocalBinding":
		return "the agent can always listen on its own loopback; --publish opens a port to the host"
	case "network.parentProxy", "parentProxy", "network.httpProxyPort", "network.socksProxyPort":
		return "Sandpit uses the proxy that HTTPS_PROXY names on the host"
	case "excludedCommands", "allowUnsandboxedCommands":
		return "no command runs outside the sandbox"
	case "autoAllowBashIfSandboxed", "permissions.defaultMode":
		return "`run --skip-prompts` turns off the agent's prompts"
	case "env":
		return "its values may be secret; list them under env.set or secrets"
	}
	return "a policy has no such setting"
}

func (m *importer) host(host string, mode policy.Mode) string {
	rule := policy.Rule{Host: host, Mode: mode}
	if err := rule.Validate(); err != nil {
		return err.Error()
	}
	// A later read-only rule would narrow a host that is allowed in full.
	if at := slices.IndexFunc(m.Policy.Network, func(r policy.Rule) bool {
		return r.Host == host && r.Mode != policy.Deny
	}); at < 0 || mode == policy.Deny {
		m.addRule(rule)
	} else if mode == "" {
		m.Policy.Network[at] = rule
	}
	return ""
}

func (m *importer) permission(list, rule string) string {
	tool, argument, _ := strings.Cut(strings.TrimSuffix(rule, ")"), "(")
	domain, byDomain := strings.CutPrefix(argument, "domain:")
	// Here / starts at the project, and // at the root.
	path := argument
	if strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "//") {
		path = "." + path
	}
	switch {
	case m.restrictTool(list, rule):
		return ""
	case tool == "WebFetch" && byDomain && list == "allow":
		return m.host(domain, policy.ReadsOnly)
	case tool == "WebFetch" && byDomain && list == "deny":
		return m.host(domain, policy.Deny)
	case tool == "Read" && path != "" && list == "deny":
		return m.denyRead(path)
	case tool == "Edit" && path != "" && list == "deny":
		return m.denyWrite(path)
	}
	return "it governs Claude Code's prompts, not the walls"
}

func (m *importer) credentials(key string, list jsonvalue.Value) {
	for _, entry := range list.Items() {
		name, secret := policy.EnvName(entry.Get("name").Text()), policy.Secret{}
		for _, host := range entry.Get("injectHosts").Items() {
			secret.Hosts = append(secret.Hosts, host.Text())
		}
		switch path := entry.Get("path").Text(); {
		case path != "":
			if why := m.denyRead(path); why != "" || entry.Get("mode").Text() == "mask" {
				m.omit(key+": "+path, "the agent gets no placeholder for a file; use `secrets` with `file:`")
			}
		case entry.Get("mode").Text() == "deny": // the environment starts empty
		case name.Validate() == nil && secret.Validate() == nil:
			m.Policy = m.Policy.Merge(policy.Policy{Secrets: policy.Secrets{name: secret}})
		default:
			m.omit(key+": "+string(name), "a secret needs a name and its own hosts; add it under `secrets`")
		}
	}
}
