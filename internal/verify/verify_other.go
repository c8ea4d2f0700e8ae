//go:build !linux

package verify

import (
	"context"

	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

// Run has no walls to try.
func Run(context.Context, sandbox.Store, Subject) (Report, error) {
	return Report{}, isolate.ErrNoBackend
}
