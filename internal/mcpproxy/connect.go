package mcpproxy

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// Connect is the end that runs inside a sandbox: it joins in and out to the policy's server of that name.
func Connect(name string, in io.Reader, out io.Writer) error {
	conn, err := net.DialTCP("tcp4", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: Port})
	if err != nil {
		return errors.New("this sandbox's policy has no MCP servers; add one under `mcp:`")
	}
	defer conn.Close()
	fmt.Fprintf(conn, "GET /%s HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n",
		url.PathEscape(name), stdioProtocol)
	replies := bufio.NewReader(conn)
	reply, err := http.ReadResponse(replies, nil)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusSwitchingProtocols {
		why, _ := io.ReadAll(reply.Body)
		return errors.New(strings.TrimSpace(string(why)))
	}
	go func() {
		_, _ = io.Copy(conn, in) // a server that has gone shows below
		_ = conn.CloseWrite()
	}()
	lines := scanMessages(replies)
	for lines.Scan() {
		if why, failed := strings.CutPrefix(lines.Text(), failureMark); failed {
			return fmt.Errorf("MCP server %s: %s", name, why)
		}
		if _, err := fmt.Fprintln(out, lines.Text()); err != nil {
			return err
		}
	}
	return lines.Err()
}
