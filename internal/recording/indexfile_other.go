//go:build !linux

package recording

// PrepareReplay does nothing where no sandbox can replay.
func PrepareReplay(string, *Recording) {}
