// Package linux is the back end that isolates with the host's own kernel: namespaces, Landlock, seccomp and cgroups.
// This is the half that stays on the host. Package inside is the other, which runs as pid 1 in the namespaces.
package linux
