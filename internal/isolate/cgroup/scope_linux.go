package cgroup

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
)

// scope is a delegated group from systemd. Systemd removes an empty one at once, and its
// counters with it, so a keeper waits in it on a pipe that closes with the supervisor.
type scope struct {
	dir    string
	keeper *exec.Cmd
	pipe   io.Closer
}

func startScope(pids []int) (*scope, error) {
	s := &scope{keeper: exec.Command(systemProgram("cat"))}
	s.keeper.Env, s.keeper.Dir = []string{}, "/"
	s.keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of Ctrl-C
	var err error
	if s.pipe, err = s.keeper.StdinPipe(); err == nil {
		err = s.keeper.Start()
	}
	if err != nil {
		return nil, err
	}
	if err := s.start(append([]int{s.keeper.Process.Pid}, pids...)); err != nil {
		s.release()
		return nil, err
	}
	return s, nil
}

// start asks through busctl, which comes with systemd; a D-Bus library would cost every start.
func (s *scope) start(pids []int) error {
	unit, manager := folderName("limits")+".scope", "--user"
	if os.Geteuid() == 0 {
		manager = "--system"
	}
	args := []string{manager, "--timeout=" + strconv.Itoa(int(timeout.Seconds())), "call",
		"org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager",
		"StartTransientUnit", "ssa(sv)a(sa(sv))", unit, "fail", "3",
		"Delegate", "b", "true", "CollectMode", "s", "inactive-or-failed", "PIDs", "au", strconv.Itoa(len(pids))}
	for _, pid := range pids {
		args = append(args, strconv.Itoa(pid))
	}
	if said, err := exec.Command(systemProgram("busctl"), append(args, "0")...).CombinedOutput(); err != nil {
		return fmt.Errorf("busctl: %s (%w)", bytes.TrimSpace(said), err)
	}
	outside := func(pid int) bool {
		s.dir = groupsOf(strconv.Itoa(pid))[unified]
		return filepath.Base(s.dir) != unit
	}
	if !poll(timeout, func() bool { return !slices.ContainsFunc(pids, outside) }) {
		return errors.New("it never moved the sandbox into " + unit)
	}
	return nil
}

func (s *scope) release() {
	s.pipe.Close()
	_ = s.keeper.Process.Kill() // a child between fork and exec may hold the pipe too
	_ = s.keeper.Wait()
}

// systemProgram doesn't search PATH, which may name folders that an agent has written to.
func systemProgram(name string) string {
	for _, dir := range []string{"/bin", "/run/current-system/sw/bin"} {
		if path := filepath.Join(dir, name); exists(path) {
			return path
		}
	}
	return filepath.Join("/usr/bin", name)
}
