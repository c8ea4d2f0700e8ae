// Package files reads, writes and watches the files of a live sandbox. Start at In.
//
// Each operation is a helper inside the walls, so it has exactly the agent's view and rights, and the
// journal names it. A relative path starts at the project, and ~ is the sandbox's home.
//
// An error wraps an errno where there is one. Beyond the kernel's own, EFBIG is a limit, and EINVAL a
// bad archive, or a pipe, socket or device where a file was wanted.
package files
