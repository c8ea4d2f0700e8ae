package policytool

import (
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/sandpit-project/sandpit/internal/policy"
)

// Level says how much a finding matters.
type Level string

const (
	Broken Level = "error"  // a run would refuse the policy
	Danger Level = "danger" // it gives away what the walls are for
	Note   Level = "note"
)

// Finding is one thing that Check has to say. ID names its kind.
type Finding struct {
	ID    string `json:"id"`
	Level Level  `json:"level"`
	// Subject is the key and value that it is about.
	Subject string `json:"subject"`
	Text    string `json:"text"`
}

// These start at the home folder unless they are absolute.
const (
	credentialPlaces = `.ssh .aws .azure .gnupg .kube .docker .netrc .npmrc .pypirc .git-credentials .pgpass .password-store .vault-token
		.config/gcloud .config/gh .config/op .cargo/credentials.toml .m2/settings.xml .gradle/gradle.properties .terraform.d
		.local/share/keyrings .mozilla .config/google-chrome .config/chromium .bash_history .zsh_history
		.claude.json .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .pi/agent/auth.json /etc/shadow /etc/ssh /etc/ssl/private`
	obeyedPlaces = `.bashrc .bash_profile .profile .zshrc .zshenv .zprofile .gitconfig .vimrc bin .local/bin .cargo/bin go/bin
		.config/fish .config/git .config/nvim .config/systemd .config/autostart .claude .codex .gemini .pi /usr /bin /lib /etc /opt /var/spool/cron`
)

// overlapping returns the listed place that a path holds or lies in, or "". One that it merely holds must exist.
func (p Place) overlapping(path, places string) string {
	real := realPath(path)
	for _, place := range strings.Fields(places) {
		if !filepath.IsAbs(place) {
			place = filepath.Join(p.Home, place)
		}
		if _, err := os.Lstat(place); within(real, realPath(place)) || err == nil && within(realPath(place), real) {
			return p.short(place)
		}
	}
	return ""
}

type checker struct {
	Place
	prefix   string
	findings []Finding
}

func (c *checker) add(level Level, id, subject, text string) {
	c.findings = appendNew(c.findings, Finding{id, level, c.prefix + subject, text})
}

// Check finds the dangerous grants and the idle rules of a policy whose profiles have been applied.
func Check(p policy.Policy, place Place) []Finding {
	c := checker{Place: place}
	if p.Workspace == policy.Direct {
		c.add(Danger, "direct-workspace", "workspace: direct",
			"changes reach the project unreviewed, build scripts included; use staged")
	}
	if p.ProxyResolves {
		c.add(Note, "proxy-resolves", "proxy_resolves: true",
			"the proxy must keep allowed names from leading to private addresses")
	}
	for _, login := range p.SSHAgent {
		text := "the agent can do there all that your keys allow, such as push to any of your repositories"
		if _, host, port := login.Split(); !slices.Contains(p.LentLogins(), login) {
			text = "it has no effect until a rule allows " + policy.JoinHostPort(host, port)
		}
		c.add(Note, "ssh-agent", "ssh_agent: "+string(login), text)
	}
	c.grants(p.Files, p.Env, p.Network, p.Secrets)
	for _, name := range slices.Sorted(maps.Keys(p.MCP)) {
		server := p.MCP[name]
		c.prefix = "mcp." + string(name) + "."
		c.grants(server.Files, server.Env, server.Network, server.Secrets)
	}
	return c.findings
}

func (c *checker) grants(files policy.Files, env policy.Env, network policy.Network, secrets policy.Secrets) {
	c.files(files)
	for _, name := range env.Pass {
		if namesSecret(name) {
			c.add(Danger, "secret-passed", "env.pass: "+string(name),
				"the agent gets the real value; list it under `secrets`, and it gets a placeholder")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env.Set)) {
		if value := env.Set[name]; namesSecret(name) && len(value) >= 16 && !strings.HasPrefix(value, "sandpit") {
			c.add(Danger, "secret-in-policy", "env.set: "+string(name),
				"the value is in the policy, the journal and the sandbox; list it under `secrets`")
		}
	}
	for _, rule := range network {
		c.rule(rule, network)
	}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		c.secret("secrets."+string(name), secrets[name], network)
	}
}

func namesSecret(name policy.EnvName) bool {
	return slices.ContainsFunc(strings.Split(strings.ToUpper(string(name)), "_"), func(word string) bool {
		return slices.Contains(strings.Fields("KEY APIKEY TOKEN SECRET PASSWORD PGPASSWORD PASSWD PAT CREDENTIALS DSN"),
			word)
	}) || name == "DATABASE_URL"
}

func (c *checker) files(files policy.Files) {
	for i, path := range slices.Concat(files.Stage, files.Read, files.Write) {
		writable, subject := i >= len(files.Stage)+len(files.Read), "files.read: "+c.short(string(path))
		if writable {
			subject = "files.write: " + c.short(string(path))
		} else if i < len(files.Stage) {
			subject = "files.stage: " + c.short(string(path))
		}
		if within(realPath(c.Home), realPath(string(path))) {
			c.add(Danger, "whole-home", subject, "this opens your whole home folder; grant the folders that are needed")
		} else if place := c.overlapping(string(path), credentialPlaces); place != "" {
			c.add(Danger, "credentials-granted", subject,
				"the agent can read the credentials in "+place+"; use `secrets`, or a narrower path")
		}
		if place := c.overlapping(string(path), obeyedPlaces); writable && place != "" {
			c.add(Danger, "host-obeys", subject,
				"programs outside the sandbox run or obey what is written in "+place+"; grant a folder for data alone")
		} else if writable && within(realPath(c.Project), realPath(string(path))) {
			c.add(Danger, "around-project", subject,
				"this holds the project, so its neighbours can be changed unreviewed; grant a folder beside it")
		}
	}
	for _, pattern := range files.Show {
		if strings.Trim(string(pattern), "*/.") == "" {
			c.add(Danger, "secrets-shown", "files.show: "+string(pattern),
				"this shows every secret file in the project; name the ones that are needed")
		} else {
			c.add(Note, "secret-shown", "files.show: "+string(pattern),
				"the agent can read these, even if they hold secrets")
		}
	}
}

// anyonesDomain reports whether strangers can get a name under a wildcard.
func anyonesDomain(host string) bool {
	domain, wild := strings.CutPrefix(strings.ToLower(host), "*.")
	suffix, icann := publicsuffix.PublicSuffix(domain)
	listed := suffix == domain && (icann || strings.Contains(domain, "."))
	return wild && (listed ||
		slices.Contains(strings.Fields("amazonaws.com googleapis.com windows.net googleusercontent.com"), domain))
}

func (c *checker) rule(rule policy.Rule, network policy.Network) {
	host, port, _ := strings.Cut(rule.Host, ":")
	subject := "network: " + rule.String()
	if rule.Mode == policy.Deny || rule.Backend() != "" {
		return
	}
	if route, ok := routeOf(network, rule.Host); ok && route.Refusal != "" && !route.Unlisted {
		c.add(Note, "idle-rule", subject, fmt.Sprintf("it has no effect, as `%s` beats it", route.Rule))
		return
	}
	target := host
	if rule.Upstream != "" {
		target, port, _ = strings.Cut(rule.Upstream, ":")
	}
	address, _ := netip.ParseAddr(target)
	switch {
	case host == "*" && rule.Upstream == "":
		c.add(Danger, "every-host", subject,
			"data can leave for any server, even in the URL of a read; list hosts, or use `unlisted: ask`")
	case anyonesDomain(host) && rule.Upstream == "":
		c.add(Danger, "shared-domain", subject,
			"anyone can get a name under this domain and receive data there; name your own hosts")
	case address.IsLinkLocalUnicast() || strings.EqualFold(target, "metadata.google.internal"):
		c.add(Danger, "metadata-service", subject,
			"a cloud's metadata service hands out the machine's credentials; remove the rule")
	case slices.Contains([]string{"2375", "2376", "9222", "10250"}, port):
		c.add(Danger, "control-port", subject,
			"Docker, a kubelet or a browser's debugger listens here, and runs code outside the sandbox; remove the rule")
	case rule.Private && strings.HasPrefix(host, "*"):
		c.add(Danger, "private-wildcard", subject,
			"any of these names may lead into your network or machine; name the hosts")
	case !rule.Inspects() &&
		slices.Contains(
			strings.Fields(
				"github.com api.github.com gist.github.com gitlab.com bitbucket.org huggingface.co slack.com discord.com storage.googleapis.com"), strings.ToLower(host)):
		c.add(Note, "upload-host", subject,
			"the agent can upload to anyone's account here; add `mode: read-only` or `credentials: issued`")
	}
}

// routeOf returns the route of a pattern that names one host.
func routeOf(network policy.Network, pattern string) (policy.Route, bool) {
	host, port, err := policy.ParseAuthority(pattern)
	if port == 0 {
		return network.RouteName(host), err == nil
	}
	return network.Route(host, port), err == nil
}

func (c *checker) secret(subject string, secret policy.Secret, network policy.Network) {
	for _, host := range secret.Hosts {
		if name, _, _ := strings.Cut(host, ":"); anyonesDomain(name) {
			c.add(Danger, "secret-to-anyone", subject,
				"anyone can get a name under "+host+" and receive the secret; name its hosts")
		} else if route, ok := routeOf(network, host); ok && route.Refusal != "" {
			c.add(Note, "idle-secret", subject, "no network rule allows "+host+", so the secret isn't used there")
		}
	}
}
