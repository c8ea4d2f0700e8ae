//go:build !linux

package gateway

import "net"

func withRawWrites(conn net.Conn) net.Conn { return conn }
