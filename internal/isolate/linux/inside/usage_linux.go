package inside

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/isolate/linux/wire"
)

func usage() *wire.Usage {
	var children unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &children) // fails only for a bad argument
	return &wire.Usage{
		CPUMicros:      (children.Utime.Nano() + children.Stime.Nano()) / 1000,
		LargestProcess: children.Maxrss << 10,
		Unrouted:       countUnrouted(),
	}
}

func countUnrouted() int64 {
	counters, _ := os.ReadFile("/proc/net/snmp")
	if lines := strings.SplitN(string(counters), "\n", 3); len(lines) == 3 {
		values := strings.Fields(lines[1])
		if i := slices.Index(strings.Fields(lines[0]), "OutNoRoutes"); i >= 0 && i < len(values) {
			count, _ := strconv.ParseInt(values[i], 10, 64)
			return count
		}
	}
	return 0
}

// unlinkedBytes is the disk space of files that are open and have no name, which no walk finds.
func unlinkedBytes() (total int64) {
	counted := map[[2]uint64]bool{}
	for _, p := range listProcesses("/proc") {
		dir := "/proc/" + strconv.Itoa(p.pid) + "/fd/"
		fds, _ := os.ReadDir(dir)
		for _, fd := range fds {
			var stat unix.Stat_t
			var fs unix.Statfs_t
			if unix.Stat(dir+fd.Name(), &stat) != nil || stat.Nlink > 0 || counted[[2]uint64{stat.Dev, stat.Ino}] {
				continue
			}
			if unix.Statfs(dir+fd.Name(), &fs) == nil && fs.Type != unix.TMPFS_MAGIC {
				counted[[2]uint64{stat.Dev, stat.Ino}], total = true, total+stat.Blocks*512
			}
		}
	}
	return total
}
