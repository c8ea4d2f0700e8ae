//go:build !linux

package main

import (
	"os"

	"github.com/sandpit-project/sandpit/internal/cli"
)

// With no back end, the binary never runs itself.
func main() { os.Exit(cli.Main(os.Args[1:])) }
