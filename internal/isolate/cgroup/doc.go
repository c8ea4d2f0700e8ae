// Package cgroup limits and meters a sandbox's memory, CPUs and processes. Start at Confine.
//
// It uses cgroups v2 below the caller's own group where that is delegated, else a
// transient scope from systemd, and v1 for a controller that the host mounts that way.
package cgroup
