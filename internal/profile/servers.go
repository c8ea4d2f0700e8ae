package profile

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// guardedServer is how an agent starts a stdio server of the policy's.
type guardedServer struct {
	Command string   `toml:"command"`
	Args    []string `toml:"args"`
}

func (h *home) guarded(name string) (guardedServer, bool) {
	_, listed := h.user.Policy.MCP[policy.ServerName(name)]
	return guardedServer{spec.SelfPath, []string{"connect", name}}, listed && h.user.Personal
}

// guardedServers returns those of a file's MCP servers that the policy has too, as they are reached inside, and
// notes the others.
func (h *home) guardedServers(f source, lists ...jsonvalue.Value) jsonvalue.Value {
	servers := jsonvalue.NewObject()
	var left []string
	for _, list := range lists {
		for _, server := range list.Members() {
			if own, ok := h.guarded(server.Key); ok {
				servers.Set(server.Key, jsonvalue.NewObject(
					jsonvalue.Field("command", jsonvalue.NewString(own.Command)),
					jsonvalue.Field("args", jsonvalue.NewStrings(own.Args...))))
			} else if h.isGuardedOnHTTP(server.Value) {
				servers.Set(server.Key, server.Value)
			} else if f.shown != "" {
				left = []string{"mcpServers"}
			}
		}
	}
	h.leaveKeys(f, left)
	return servers
}

func (h *home) isGuardedOnHTTP(server jsonvalue.Value) bool {
	address, err := url.Parse(cmp.Or(server.Get("url").Text(), server.Get("httpUrl").Text()))
	if err != nil || !h.user.Personal || address.User != nil || address.RawQuery != "" ||
		hasLiteralHeader(server) || server.Has("oauth") || len(credential.Find(server.Bytes())) > 0 {
		return false
	}
	return slices.ContainsFunc(h.user.Policy.Network, func(rule policy.Rule) bool {
		return rule.Tools != nil && rule.Host == address.Host
	})
}
