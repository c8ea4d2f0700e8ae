// Package wall names the defences, so that a test build can take each away and prove that it is missed.
package wall

// Wall is one defence.
type Wall string

const (
	Landlock     Wall = "landlock"
	Seccomp      Wall = "seccomp"
	Capabilities Wall = "capabilities"
	Privileges   Wall = "privileges"
	UserLimit    Wall = "user-namespaces"
	Descriptors  Wall = "descriptors"
	Root         Wall = "root"
	ReadOnly     Wall = "read-only"
	Seal         Wall = "seal"
	Processes    Wall = "processes"
	Network      Wall = "network"
	IPC          Wall = "ipc"
	User         Wall = "user"
	Session      Wall = "session"
	Environment  Wall = "environment"
	Staging      Wall = "staging"
	Hiding       Wall = "hiding"
	Gateway      Wall = "gateway"
)
