package inside

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const pauseTimeout = 10 * time.Second

// process is the start of /proc/PID/stat.
type process struct {
	pid, parent, session int
	still                bool
}

func listProcesses(dir string) []process {
	entries, err := os.ReadDir(dir)
	if dir == "/proc" {
		check("list the sandbox's processes", err) // taking that for none would pass as a pause
	}
	var list []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == 1 {
			continue
		}
		stat, _ := os.ReadFile(dir + "/" + entry.Name() + "/stat")
		// The name before the last bracket is the agent's text.
		if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 3 {
			parent, _ := strconv.Atoi(fields[1])
			session, _ := strconv.Atoi(fields[3])
			list = append(list, process{pid, parent, session, strings.Contains("TtZX", fields[0])})
		}
	}
	return list
}

func killSession(leader int) {
	_ = unix.Kill(-leader, unix.SIGKILL)
	for _, p := range listProcesses("/proc") {
		if p.session == leader {
			_ = unix.Kill(p.pid, unix.SIGKILL)
		}
	}
}

// pause stops every process. Parents stop before their children and go on after them, so that no
// shell sees its job stop. Pauses nest.
func (p *processes) pause() error {
	p.pausing.Lock()
	defer p.pausing.Unlock()
	if p.countPause(1) > 1 {
		return nil
	}
	signalled := map[int]bool{}
	for deadline := time.Now().Add(pauseTimeout); time.Now().Before(deadline); time.Sleep(200 * time.Microsecond) {
		all, moving := listProcesses("/proc"), map[int]bool{}
		for _, process := range all {
			if isMoving(process, signalled[process.pid]) {
				moving[process.pid] = true
			}
		}
		if len(moving) == 0 {
			return nil
		}
		for _, process := range all {
			if moving[process.pid] && !moving[process.parent] {
				_ = unix.Kill(process.pid, unix.SIGSTOP)
				if !signalled[process.pid] {
					signalled[process.pid], p.paused = true, append(p.paused, process.pid)
				}
			}
		}
	}
	return errors.New("its processes would not hold still; try again, or stop the sandbox")
}

func isMoving(p process, signalled bool) bool {
	tasks := "/proc/" + strconv.Itoa(p.pid) + "/task"
	return slices.ContainsFunc(listProcesses(tasks), func(thread process) bool {
		return !thread.still && (!signalled || !waitsForVfork(tasks+"/"+strconv.Itoa(thread.pid)))
	})
}

// waitsForVfork finds a thread that can't stop until its child, which may be stopped already, moves on.
func waitsForVfork(task string) bool {
	call, _ := os.ReadFile(task + "/syscall")
	first, _, _ := strings.Cut(string(call), " ")
	number, err := strconv.Atoi(first)
	return err == nil && (number == unix.SYS_CLONE || number == vforkCall)
}

// resume must follow every pause, also one that failed.
func (p *processes) resume() {
	p.pausing.Lock()
	defer p.pausing.Unlock()
	if p.pauses == 1 {
		for _, pid := range slices.Backward(p.paused) {
			_ = unix.Kill(pid, unix.SIGCONT)
		}
		p.paused = nil
	}
	p.countPause(-1)
}

func (p *processes) countPause(change int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pauses += change
	return p.pauses
}
