package recording

import (
	"fmt"
	"os"
	"syscall"
	"time"
)

// fileClockTick is how far a file's times may lag. Two writes within it can look like one.
const fileClockTick = 20 * time.Millisecond

// stampOf changes whenever the file does.
func stampOf(info os.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	time.Sleep(min(time.Until(time.Unix(stat.Ctim.Unix()).Add(fileClockTick)), fileClockTick))
	return fmt.Sprint(indexVersion, stat.Dev, stat.Ino, stat.Size, stat.Mtim, stat.Ctim)
}
