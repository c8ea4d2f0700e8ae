// Package control is the socket through which other processes reach a sandbox's supervisor. It lies in the sandbox's
// folder, which only its user can enter. A request names an operation, and may carry descriptors.
package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/sandpit-project/sandpit/internal/ipc"
)

// SocketName is the socket's name in its folder.
const SocketName = "control"

// Op names an operation.
type Op string

// None is the body of a request or an answer that has none.
type None struct{}

var (
	// ErrHungUp is a supervisor that ended before it answered.
	ErrHungUp = errors.New("the sandbox has ended")
	// ErrSuspended is one that doesn't pick up.
	ErrSuspended = errors.New(
		"its `sandpit run` doesn't answer; if you suspended it with Ctrl-Z, resume it with `fg` or `bg`")
)

type request struct {
	Op   Op
	Body json.RawMessage
}

type response struct {
	Error string
	Body  json.RawMessage
}

// address goes through a descriptor, since a socket's path may have only 107 bytes.
func address(dir *os.File) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), SocketName)}
}

func connect(dir string) (*net.UnixConn, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return net.DialUnix("unix", nil, address(folder))
}

// IsServed reports whether a supervisor listens in dir.
func IsServed(dir string) bool {
	socket, err := connect(dir)
	if err == nil {
		socket.Close()
	}
	return err == nil
}

// Client is another process's connection to a supervisor.
type Client struct{ conn ipc.Conn[request, response] }

// Dial returns once the supervisor has picked up.
func Dial(dir string) (*Client, error) {
	const timeout = 20 * time.Second
	socket, err := connect(dir)
	if err != nil {
		return nil, err
	}
	c := &Client{ipc.Conn[request, response]{Socket: socket}}
	_ = socket.SetReadDeadline(time.Now().Add(timeout))
	if _, _, err = c.conn.Receive(); errors.Is(err, os.ErrDeadlineExceeded) {
		err = ErrSuspended
	}
	if err := errors.Join(err, socket.SetReadDeadline(time.Time{})); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close hangs up.
func (c *Client) Close() { c.conn.Socket.Close() }

// Send makes a request, and doesn't wait for an answer.
func Send[In any](c *Client, op Op, in In, fds ...int) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	if c.conn.Send(request{op, body}, fds...) != nil {
		return ErrHungUp
	}
	return nil
}

// Receive waits for the next answer.
func Receive[Out any](c *Client) (out Out, fds []int, err error) {
	answer, fds, err := c.conn.Receive()
	switch {
	case err != nil, answer.Error == ErrHungUp.Error():
		return out, nil, ErrHungUp
	case answer.Error != "":
		return out, nil, errors.New(answer.Error)
	}
	return out, fds, json.Unmarshal(answer.Body, &out)
}

// Call is Send and then Receive.
func Call[Out, In any](c *Client, op Op, in In) (out Out, err error) {
	if err = Send(c, op, in); err == nil {
		out, _, err = Receive[Out](c)
	}
	return out, err
}

// Do is Call for an operation whose answer has no body.
func Do[In any](c *Client, op Op, in In) error {
	_, err := Call[None](c, op, in)
	return err
}
