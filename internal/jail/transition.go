// Package jail keeps old names while their users move to isolate and hostpath.
package jail

import (
	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/isolate"
)

type (
	StartError = isolate.StartError
	Process    = isolate.Process
)

var (
	ErrEnded = isolate.ErrEnded
	Within   = hostpath.Within
)
