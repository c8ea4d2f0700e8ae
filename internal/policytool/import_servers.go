package policytool

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// codexServers returns the servers of Codex's config.toml as the other agents' settings have them.
func codexServers(text []byte) (jsonvalue.Value, bool) {
	var config struct {
		Servers map[string]map[string]any `toml:"mcp_servers" json:"mcpServers"`
	}
	if toml.Unmarshal(text, &config) != nil || config.Servers == nil {
		return jsonvalue.Value{}, false
	}
	encoded, _ := json.Marshal(config) // what can't be encoded doesn't parse below
	settings, err := jsonvalue.Parse(encoded)
	return settings, err == nil
}

// servers carries over a map of MCP servers. No secret's value enters the policy, or what is said of it.
func (m *importer) servers(list jsonvalue.Value) {
	for _, member := range list.Members() {
		what, server := "the MCP server "+member.Key, member.Value
		address := cmp.Or(server.Get("url").Text(), server.Get("httpUrl").Text())
		switch {
		case server.Get("disabled").Bool(), server.Has("enabled") && !server.Get("enabled").Bool():
			m.omit(what, "it is turned off")
		case address != "":
			m.webServer(what, address, server)
		case policy.ServerName(member.Key).Validate() != nil:
			m.omit(what, "name it with letters, digits, - and _")
		case server.Get("command").Text() == "":
			m.omit(what, "it has neither a command nor a URL")
		default:
			m.stdioServer(what, policy.ServerName(member.Key), server)
		}
	}
}

func texts(list jsonvalue.Value) (all []string) {
	for _, item := range list.Items() {
		all = append(all, item.Text())
	}
	return all
}

// toolsOf returns nil if a server has all its tools.
func toolsOf(server jsonvalue.Value) *policy.Tools {
	var tools policy.Tools
	for key, list := range map[string]*[]policy.ToolPattern{
		"includeTools": &tools.Allow, "enabled_tools": &tools.Allow, "excludeTools": &tools.Deny,
		"disabled_tools": &tools.Deny,
	} {
		if server.Has(key) && list == &tools.Allow {
			*list = []policy.ToolPattern{}
		}
		for _, name := range texts(server.Get(key)) {
			*list = append(*list, policy.ToolPattern(name))
		}
	}
	if tools.Allow == nil && tools.Deny == nil {
		return nil
	}
	return &tools
}

func (m *importer) stdioServer(what string, name policy.ServerName, from jsonvalue.Value) {
	server := policy.Server{
		Command: append([]string{from.Get("command").Text()}, texts(from.Get("args"))...), Tools: toolsOf(from),
	}
	for _, word := range server.Command {
		flag, _, _ := strings.Cut(word, "=")
		if holdsSecret(word) || strings.HasPrefix(word, "-") && namesSecret(asVariable(flag)) ||
			strings.Contains(word, "${") {
			m.omit(what,
				"its command has a secret or a variable; add it under `mcp`, and give that under `env` or `secrets`")
			return
		}
		m.reach(&server, word)
	}
	secrets := texts(from.Get("env_vars"))
	for _, variable := range from.Get("env").Members() {
		key, value := policy.EnvName(variable.Key), variable.Value.Text()
		if namesSecret(key) || holdsSecret(variable.Key+"="+value) || holdsSecret(value) ||
			strings.Contains(value, "$") {
			secrets = append(secrets, variable.Key)
		} else if key.Validate() == nil {
			server.Env = policy.Policy{Env: server.Env}.Merge(
				policy.Policy{Env: policy.Env{Set: map[policy.EnvName]string{key: value}}}).Env
			m.reach(&server, value)
		}
	}
	var hosts []string
	for _, rule := range server.Network {
		hosts = append(hosts, rule.Host)
	}
	for _, key := range secrets {
		if hosts == nil || !namesSecret(policy.EnvName(key)) || policy.EnvName(key).Validate() != nil {
			m.omit(key+" of "+what,
				fmt.Sprintf("list it under mcp.%s.secrets with its hosts, or under env.pass there", name))
			continue
		} else if server.Secrets == nil {
			server.Secrets = policy.Secrets{}
		}
		server.Secrets[policy.EnvName(key)] = policy.Secret{Hosts: hosts}
		m.omit("the value of "+key, "export it where you start Sandpit")
	}
	if hosts == nil {
		m.omit("the network of "+what,
			fmt.Sprintf("its settings name no host; list those that it needs under mcp.%s.network", name))
	}
	if launcher := filepath.Base(server.Command[0]); slices.Contains([]string{"npx", "uvx", "bunx", "docker"},
		launcher) {
		m.omit("what "+launcher+" fetches for "+what, "install the server on your PATH, and make that its command")
	}
	m.Policy = m.Policy.Merge(policy.Policy{MCP: map[policy.ServerName]policy.Server{name: server}})
}

func asVariable(flag string) policy.EnvName {
	return policy.EnvName(strings.ReplaceAll(flag, "-", "_"))
}

func holdsSecret(text string) bool {
	address, err := url.Parse(text)
	return len(credential.Find([]byte(text))) > 0 ||
		err == nil && address.Host != "" && (address.User != nil || address.RawQuery != "")
}

// reach lets a server read the path, or reach the URL, that one of its settings names.
func (m *importer) reach(server *policy.Server, text string) {
	if _, value, isFlag := strings.Cut(text, "="); isFlag && strings.HasPrefix(text, "-") {
		text = value
	}
	if address, err := url.Parse(text); err == nil && address.Host != "" {
		rule, err := policy.ParseAllow(address.Scheme + "://" + address.Host)
		if err == nil && !slices.ContainsFunc(server.Network, func(r policy.Rule) bool { return r.Host == rule.Host }) {
			server.Network = append(server.Network, rule)
		}
		return
	}
	if _, err := os.Stat(text); err != nil || !filepath.IsAbs(text) || within(text, "/usr") || within(text, "/bin") {
		return
	}
	var granted []string
	if place := m.overlapping(text, credentialPlaces); place != "" {
		m.omit("a server's access to "+m.short(text), place+" holds credentials; use `secrets` rather than a grant")
	} else if why := m.grant(&granted, text); why != "" {
		m.omit("a server's access to "+m.short(text), why)
	}
	for _, path := range granted {
		server.Files.Read = appendNew(server.Files.Read, policy.Path(m.short(path)))
	}
}

func (m *importer) webServer(what, text string, from jsonvalue.Value) {
	address, err := url.Parse(text)
	if err != nil || holdsSecret(text) || strings.Contains(text, "$") {
		m.omit(what, "its URL has a query, a secret or a variable; add a rule with `tools` for its host")
		return
	}
	rule := policy.Rule{
		Host: address.Host, Tools: cmp.Or(toolsOf(from), &policy.Tools{Allow: []policy.ToolPattern{"*"}}),
	}
	if path := policy.URLPath(address.Path); !slices.Contains([]string{".", "/", "mcp", "sse"},
		filepath.Base(address.Path)) {
		rule.Paths = []policy.URLPath{path}
		err = path.Validate()
	}
	if err := cmp.Or(err, rule.Validate()); err != nil {
		m.omit(what, err.Error())
		return
	}
	m.addRule(rule)
	m.webTools[strings.TrimPrefix(what, "the MCP server ")] = rule.Tools
	addSecret := func(name string, headers ...string) {
		secret := m.Policy.Secrets[policy.EnvName(name)]
		secret.Hosts, secret.Headers = appendNew(secret.Hosts, rule.Host), append(secret.Headers, headers...)
		m.Policy = m.Policy.Merge(policy.Policy{Secrets: policy.Secrets{policy.EnvName(name): secret}})
	}
	if name := from.Get("bearer_token_env_var").Text(); policy.EnvName(name).Validate() == nil {
		addSecret(name)
	}
	variable := regexp.MustCompile(`\$\{?(\w+)`)
	for _, header := range slices.Concat(from.Get("headers").Members(), from.Get("http_headers").Members()) {
		switch match := variable.FindStringSubmatch(header.Value.Text()); {
		case match == nil:
			m.omit("the header "+header.Key+" of "+what, "write its value as ${NAME} there, and import again")
		case strings.EqualFold(header.Key, "Authorization"):
			addSecret(match[1])
		default:
			addSecret(match[1], header.Key)
		}
	}
}

// restrictTool carries over one of Claude Code's rules, mcp__SERVER or mcp__SERVER__TOOL, and reports whether it could.
func (m *importer) restrictTool(list, rule string) bool {
	name, tool, _ := strings.Cut(strings.TrimPrefix(rule, "mcp__"), "__")
	tools, pattern := m.webTools[name], policy.ToolPattern(cmp.Or(tool, "*"))
	if list == "allow" || !strings.HasPrefix(rule, "mcp__") || pattern.Validate() != nil {
		return false
	}
	if server, known := m.Policy.MCP[policy.ServerName(name)]; known {
		server.Tools = cmp.Or(server.Tools, &policy.Tools{Allow: []policy.ToolPattern{"*"}})
		m.Policy.MCP[policy.ServerName(name)], tools = server, server.Tools
	}
	if tools != nil && list == "ask" {
		tools.Ask = append(tools.Ask, pattern)
	} else if tools != nil {
		tools.Deny = append(tools.Deny, pattern)
	}
	return tools != nil
}
