package policy

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
)

// Server is an MCP server on stdio, which runs in a sandbox of its own.
type Server struct {
	Command Command `json:"command,omitempty"`
	// Simulate or Replay answers in the place of the command, which then isn't started.
	Simulate Path    `json:"simulate,omitempty"`
	Replay   Path    `json:"replay,omitempty"`
	Files    Files   `json:"files,omitzero"`
	Env      Env     `json:"env,omitzero"`
	Secrets  Secrets `json:"secrets,omitempty"`
	Network  Network `json:"network,omitempty"`
	// Tools, if nil, allows every tool.
	Tools *Tools `json:"tools,omitempty"`
}

// UnmarshalConfig implements config.Unmarshaler.
func (s *Server) UnmarshalConfig(value config.Value) error {
	type keys Server
	return cmp.Or(config.Decode(value, (*keys)(s)), refuseBlank(value))
}

// Validate implements config.Validator.
func (s *Server) Validate() error {
	if s.Files.Stage != nil {
		return errors.New(
			"nobody reviews a server's writes, so it can't have files.stage; use files.read or files.write")
	}
	if s.Simulate != "" && s.Replay != "" {
		return errors.New("keep only one of simulate and replay")
	}
	if s.Simulate == "" && s.Replay == "" && (len(s.Command) == 0 || s.Command[0] == "") {
		return errors.New("say how the server starts, as in `command: [node, server.js]`")
	}
	return nil
}

// ServerName names a stdio server.
type ServerName string

// Validate implements config.Validator.
func (n ServerName) Validate() error {
	if name, err := ParseName(string(n)); err != nil || strings.Contains(name, ".") || n[0] == '-' ||
		n[len(n)-1] == '.' {
		return fmt.Errorf("%q: name a server with letters, digits, - and _", string(n))
	}
	return nil
}

// Tools sorts an MCP server's tools by name. A tool in no list is denied, unless Deny is the only list.
type Tools struct {
	Allow []ToolPattern `json:"allow,omitzero"`
	Ask   []ToolPattern `json:"ask,omitzero"`
	Deny  []ToolPattern `json:"deny,omitzero"`
}

// UnmarshalConfig takes a plain list as the tools to allow.
func (t *Tools) UnmarshalConfig(value config.Value) error {
	if value.IsList() || value.IsScalar() {
		return config.Decode(value, &t.Allow)
	}
	type keys Tools
	return config.Decode(value, (*keys)(t))
}

// Mode returns Allow, Ask or Deny for a tool. Deny beats Ask, which beats Allow. Nil allows every tool.
func (t *Tools) Mode(tool string) Mode {
	in := func(patterns []ToolPattern, name string, fold func(string) string) bool {
		return slices.ContainsFunc(patterns, func(p ToolPattern) bool {
			// A slash is an ordinary character in a tool's name.
			matched, _ := path.Match(strings.ReplaceAll(fold(string(p)), "/", "\x00"),
				strings.ReplaceAll(fold(name), "/", "\x00"))
			return matched
		})
	}
	// Some servers ignore case and outer spaces, so a restriction does too.
	loose := func(name string) string { return strings.ToLower(strings.TrimSpace(name)) }
	switch {
	case t == nil:
		return Allow
	case in(t.Deny, tool, loose):
		return Deny
	case in(t.Ask, tool, loose):
		return Ask
	case in(t.Allow, tool, strings.Clone), t.Allow == nil && t.Ask == nil && len(t.Deny) > 0:
		return Allow
	}
	return Deny
}

// ToolPattern is a tool's name, in which * stands for any text.
type ToolPattern string

// Validate implements config.Validator.
func (p ToolPattern) Validate() error {
	if _, err := path.Match(string(p), ""); err != nil || p == "" {
		return fmt.Errorf("%q is not a tool's name or a pattern such as get_*", string(p))
	}
	return nil
}

// HasServices reports whether a database, a mailbox or a program answers for a host of the agent's or of a server's.
func (p Policy) HasServices() bool {
	isService := func(rule Rule) bool { return rule.Service() != "" }
	found := slices.ContainsFunc(p.Network, isService)
	for _, server := range p.MCP {
		found = found || slices.ContainsFunc(server.Network, isService)
	}
	return found
}
