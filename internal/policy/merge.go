package policy

import (
	"cmp"
	"maps"
	"slices"
)

// Merge returns p with over laid on it: lists add up, and over's single values and map entries win.
// Merge profiles, then the file, then flags. Neither policy is changed.
func (p Policy) Merge(over Policy) Policy {
	return Policy{
		Version:   cmp.Or(over.Version, p.Version),
		Profiles:  union(p.Profiles, over.Profiles),
		Workspace: cmp.Or(over.Workspace, p.Workspace),
		Files: Files{
			Read:         union(p.Files.Read, over.Files.Read),
			Write:        union(p.Files.Write, over.Files.Write),
			Stage:        union(p.Files.Stage, over.Files.Stage),
			Hide:         union(p.Files.Hide, over.Files.Hide),
			Show:         union(p.Files.Show, over.Files.Show),
			SecretSearch: cmp.Or(over.Files.SecretSearch, p.Files.SecretSearch),
			Replace:      overlay(p.Files.Replace, over.Files.Replace),
		},
		Commands:      union(p.Commands, over.Commands),
		Env:           p.Env.merge(over.Env),
		Network:       slices.Concat(p.Network, over.Network),
		Unlisted:      cmp.Or(over.Unlisted, p.Unlisted),
		ProxyResolves: p.ProxyResolves || over.ProxyResolves,
		Secrets:       overlay(p.Secrets, over.Secrets),
		SSHAgent:      union(p.SSHAgent, over.SSHAgent),
		Approval: Approval{
			Hold:    cmp.Or(over.Approval.Hold, p.Approval.Hold),
			Timeout: cmp.Or(over.Approval.Timeout, p.Approval.Timeout),
			Webhook: cmp.Or(over.Approval.Webhook, p.Approval.Webhook),
		},
		MCP: overlay(p.MCP, over.MCP),
		Models: Models{
			Prices: overlay(p.Models.Prices, over.Models.Prices),
			Swap:   overlay(p.Models.Swap, over.Models.Swap),
		},
		Limits: Limits{
			Time:      cmp.Or(over.Limits.Time, p.Limits.Time),
			Memory:    cmp.Or(over.Limits.Memory, p.Limits.Memory),
			CPUs:      cmp.Or(over.Limits.CPUs, p.Limits.CPUs),
			Processes: cmp.Or(over.Limits.Processes, p.Limits.Processes),
			Disk:      cmp.Or(over.Limits.Disk, p.Limits.Disk),
			Cost:      cmp.Or(over.Limits.Cost, p.Limits.Cost),
		},
	}
}

// merge lets a variable that over passes beat one that e sets.
func (e Env) merge(over Env) Env {
	set := maps.Clone(e.Set)
	for _, name := range over.Pass {
		delete(set, name)
	}
	return Env{Pass: union(e.Pass, over.Pass), Set: overlay(set, over.Set)}
}

// union keeps an empty list apart from a missing one: `commands: []` allows nothing.
func union[T comparable](under, over []T) []T {
	if under == nil && over == nil {
		return nil
	}
	all, seen := []T{}, map[T]bool{}
	for _, item := range slices.Concat(under, over) {
		if !seen[item] {
			all, seen[item] = append(all, item), true
		}
	}
	return all
}

func overlay[M ~map[K]V, K comparable, V any](under, over M) M {
	if len(under)+len(over) == 0 {
		return nil
	}
	all := make(M, len(under)+len(over))
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}
