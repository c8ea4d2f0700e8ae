// Package workspace keeps what a sandbox does to its project apart from the project, until a person has seen it.
//
// A sandbox's files are layers of its own on a picture of the project (package base). Create and Prepare say what
// to mount. Review compares the sandbox with its base (package review), Apply and Undo write to the host (package
// transaction), and Pull moves the sandbox onto a newer picture.
//
// Nothing here mounts, runs a program but the user's signer, or follows a link that an agent could have made.
package workspace
