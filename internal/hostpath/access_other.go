//go:build !unix

package hostpath

import "errors"

// CheckWritable can't tell on this system.
func CheckWritable(string) error { return errors.ErrUnsupported }

// NoFollow has no like on this system.
const NoFollow = 0
