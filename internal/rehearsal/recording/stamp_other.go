//go:build !linux

package recording

import "os"

// stampOf is empty, so that no index is kept where no sandbox can replay.
func stampOf(os.FileInfo) string { return "" }
