package launch

import (
	"errors"
	"io"
	"os"
	"strconv"
	"syscall"

	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/isolate/wall"
)

const (
	// idForRoot is the agent's uid and gid inside when root starts it.
	idForRoot = 1000
	// unusedHostID lies above the ranges that distributions hand to users and containers.
	unusedHostID = 2_100_000_000
	// unusedContainerID serves where the host itself has only 65,536 ids.
	unusedContainerID = 65_533
)

// User is who the agent is.
type User spec.User

// AgentUser is the user of any sandbox that this process starts.
func AgentUser() User {
	uid, gid := os.Geteuid(), os.Getegid()
	switch {
	case uid != 0:
		return User{UID: uid, GID: gid, HostUID: uid, HostGID: gid}
	case !wall.Up(wall.User):
		return User{UID: idForRoot, GID: idForRoot, HostUID: uid, HostGID: gid}
	}
	host := unusedContainerID
	const allIDs = "4294967295\n"
	if ranges, _ := os.ReadFile("/proc/self/uid_map"); string(ranges[max(len(ranges)-len(allIDs), 0):]) == allIDs {
		host = unusedHostID
	}
	return User{UID: idForRoot, GID: idForRoot, HostUID: host, HostGID: host, ForRoot: true}
}

// joinGroup gives the calling thread alone the agent's group, and no other, for init to inherit.
// Init would have to change each of its threads.
func (u User) joinGroup() error {
	if !u.ForRoot {
		return nil
	}
	gid := uintptr(u.HostGID)
	_, _, errno := syscall.RawSyscall(syscall.SYS_SETGROUPS, 0, 0, 0)
	if errno == 0 {
		_, _, errno = syscall.RawSyscall(syscall.SYS_SETRESGID, gid, gid, gid)
	}
	if errno != 0 {
		return os.NewSyscallError("leave root's groups", errno)
	}
	return nil
}

func (u User) mapInto(pid int) error {
	// An ordinary user may map a group only after this.
	if err := os.WriteFile("/proc/"+strconv.Itoa(pid)+"/setgroups", []byte("deny"), 0); err != nil {
		return err
	}
	return u.MapTo(pid, u.UID, u.GID)
}

// MapTo makes uid and gid, in the user namespace of pid, stand for the agent's ids on the host.
func (u User) MapTo(pid, uid, gid int) error {
	write := func(file string, inside, host int) error {
		return os.WriteFile("/proc/"+strconv.Itoa(pid)+file,
			[]byte(strconv.Itoa(inside)+" "+strconv.Itoa(host)+" 1"), 0)
	}
	if err := write("/uid_map", uid, u.HostUID); err != nil {
		return err
	}
	return write("/gid_map", gid, u.HostGID)
}

const (
	roleUser    = 'u'
	roleForRoot = 's'
)

func (u User) role() byte {
	if u.ForRoot {
		return roleForRoot
	}
	return roleUser
}

// BecomeAgent is init's first step. It waits until its ids are mapped, and if root started it, stops being root.
func BecomeAgent() error {
	role := []byte{0}
	if _, err := io.ReadFull(os.Stdin, role); err != nil || role[0] == roleUser {
		return err
	}
	return errors.Join(
		syscall.Setresuid(idForRoot, idForRoot, idForRoot),
		// A change of uid clears this.
		prctl(syscall.PR_SET_PDEATHSIG, uintptr(syscall.SIGKILL)))
}

func prctl(option, value uintptr) error {
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, option, value, 0); errno != 0 {
		return errno
	}
	return nil
}
