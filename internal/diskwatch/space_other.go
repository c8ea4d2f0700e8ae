//go:build !linux

package diskwatch

import "errors"

func spaceAt(string) (space, error) { return space{}, errors.ErrUnsupported }
