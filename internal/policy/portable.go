package policy

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// author is who may write a key, where a policy's writer is not the host's user.
type author int

const (
	operatorOnly author = iota // it reaches the host, or gets around a quota
	anyone
	uploader // it names a file, which must have come with the policy
	itsKeys  // it depends on the keys below it
)

// authors classifies keys by their path, which passes over list indexes and map keys. One that isn't here is the
// operator's.
func authors() map[string]author {
	keys := map[string]author{}
	for who, list := range map[author]string{
		itsKeys: "files env network secrets approval mcp models",
		anyone: `version profiles workspace commands unlisted limits files.hide files.show files.secret_search env.set
			network.host network.mode network.methods network.paths network.tools network.max_writes network.credentials network.mail
			secrets.hosts secrets.headers secrets.optional approval.hold approval.timeout mcp.tools models.swap`,
		uploader: "network.simulate network.replay network.script mcp.simulate mcp.replay",
		operatorOnly: `ssh_agent proxy_resolves files.read files.write files.stage files.replace env.pass network.upstream network.private network.ca
			network.postgres network.service network.name network.unmetered
			secrets.file secrets.command approval.webhook
			mcp.command mcp.files mcp.env mcp.secrets mcp.network models.prices`,
	} {
		for _, key := range strings.Fields(list) {
			keys[key] = who
		}
	}
	return keys
}

// CheckPortable refuses a policy that names a path, variable, command or port of the host, as one
// that a server's caller sends may not. Simulators, recordings and scripts may lie in the folder
// upload, unless that is "". Paths must be anchored, and upload must hold no link that leaves it.
func (p Policy) CheckPortable(upload string) error {
	switch {
	case p.Workspace == Direct:
		return notPortable("workspace: direct")
	case p.Unlisted == AskUnlisted: // an approval could then open a port of the host
		return notPortable("unlisted: ask")
	case slices.ContainsFunc(p.Commands, func(name string) bool { return strings.Contains(name, "/") }):
		return notPortable("commands: a path")
	}
	return checkKeys(reflect.ValueOf(p), "", authors(), upload)
}

func notPortable(key string) error {
	return fmt.Errorf(
		"`%s` reaches beyond the sandbox, so only the server's operator may set it, with `sandpit team set --grants`; take it out", key)
}

func checkKeys(value reflect.Value, prefix string, known map[string]author, upload string) error {
	if value.Kind() != reflect.Struct { // a list or a map of them
		for _, item := range value.Seq2() {
			if err := checkKeys(item, prefix, known, upload); err != nil {
				return err
			}
		}
		return nil
	}
	for field, content := range value.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch key := prefix + name; {
		case content.IsZero(), known[key] == anyone:
		case known[key] == itsKeys:
			if err := checkKeys(content, key+".", known, upload); err != nil {
				return err
			}
		case known[key] != uploader || upload == "":
			return notPortable(key)
		default:
			if inside, err := filepath.Rel(upload, content.String()); err != nil || !filepath.IsLocal(inside) {
				return fmt.Errorf("`%s` names a file that wasn't uploaded with it; give a path within the upload", key)
			}
		}
	}
	return nil
}

// TakesFromHost reports whether the policy or one of its MCP servers has a secret, or passes a variable, of that name.
func (p Policy) TakesFromHost(name EnvName) bool {
	for _, server := range p.MCP {
		if (Policy{Env: server.Env, Secrets: server.Secrets}).TakesFromHost(name) {
			return true
		}
	}
	_, secret := p.Secrets[name]
	return secret || slices.Contains(p.Env.Pass, name)
}

// Ceiling joins a team's own policy to what the server's operator grants it. The team's must be
// portable, may reach only public names, and can't take over a host or a secret of the operator's.
func Ceiling(grants, own Policy) (Policy, error) {
	if err := own.CheckPortable(""); err != nil {
		return Policy{}, err
	}
	for _, rule := range own.Network {
		p, err := parsePattern(rule.Host)
		switch {
		case err != nil:
			return Policy{}, fmt.Errorf("host %q: %w", rule.Host, err)
		case rule.Mode == Deny:
		case !p.wildcard && IsLiteral(p.host):
			return Policy{}, notPortable("host: " + rule.Host)
		case slices.ContainsFunc(grants.Network.granted(), func(granted pattern) bool {
			return granted.covers(p.sample())
		}):
			return Policy{},
				fmt.Errorf("the server's operator has a rule for %s; the team's policy can only deny there", rule.Host)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(own.Secrets)) {
		if grants.TakesFromHost(name) {
			return Policy{}, fmt.Errorf(
				"the server's operator says where the secret %s goes; take it out of the team's policy", name)
		}
	}
	if model, found := grants.Models.withholds(own.Models); found {
		return Policy{}, fmt.Errorf(
			"the server's operator swaps the model %s for another; take it out of the team's `models.swap`", model)
	}
	ceiling := own.Merge(grants)
	for _, granted := range grants.Network.granted() {
		for _, port := range own.Network.Ports() {
			if host := granted.sample(); grants.Network.Route(host, port).Unlisted &&
				ceiling.Network.Route(host, port).Refusal == "" {
				return Policy{},
					fmt.Errorf(
						"the server's operator has a rule for %s, and a wildcard of the team's would open its port %d; deny that port, or narrow the wildcard", host, port)
			}
		}
	}
	ceiling.Limits, ceiling.Commands = grants.Limits.least(own.Limits), common(grants.Commands, own.Commands)
	return ceiling, nil
}
