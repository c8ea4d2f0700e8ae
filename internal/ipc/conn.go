// Package ipc carries messages and descriptors between Sandpit's own processes.
package ipc

import (
	"encoding/binary"
	"fmt"
	"io"
	"reflect"
	"sync"
	"syscall"
)

const (
	headerSize = 4
	maxMessage = 64 << 20
	// MaxDescriptors is the kernel's limit for one message.
	MaxDescriptors = 253
)

// End is one end of a pipe.
type End int

const (
	ReadEnd End = iota
	WriteEnd
)

// Socket is one end of a Unix stream socket.
type Socket interface {
	io.ReadWriteCloser
	syscall.Conn
}

// Conn sends Out messages and receives In messages, each with any descriptors.
type Conn[Out, In any] struct {
	Socket  Socket
	sending sync.Mutex
}

// Send may be called from any goroutine. The caller keeps its descriptors.
func (c *Conn[Out, In]) Send(message Out, fds ...int) error {
	frame := encode(make([]byte, headerSize, 256), reflect.ValueOf(&message).Elem())
	if len(frame) > maxMessage || len(fds) > MaxDescriptors {
		return fmt.Errorf("a message is over the limit of %d bytes or %d descriptors", maxMessage, MaxDescriptors)
	}
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-headerSize))
	raw, err := c.Socket.SyscallConn()
	if err != nil {
		return err
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	sent, err := sendWith(raw, frame, fds)
	if err == nil && sent < len(frame) {
		_, err = c.Socket.Write(frame[sent:])
	}
	return err
}

// Receive returns the next message and its descriptors, which the caller must close.
func (c *Conn[Out, In]) Receive() (message In, fds []int, err error) {
	raw, err := c.Socket.SyscallConn()
	if err != nil {
		return message, nil, err
	}
	header := make([]byte, headerSize)
	got, fds, err := receiveWith(raw, header)
	if err != nil {
		return message, nil, err
	}
	if err = c.readBody(header, got, &message); err != nil {
		CloseAll(fds...)
		return message, nil, err
	}
	return message, fds, nil
}

func (c *Conn[Out, In]) readBody(header []byte, got int, message *In) error {
	if got == 0 {
		return io.EOF
	}
	if _, err := io.ReadFull(c.Socket, header[got:]); err != nil {
		return err
	}
	size := binary.BigEndian.Uint32(header)
	if size > maxMessage {
		return fmt.Errorf("a message of %d bytes is over the limit", size)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(c.Socket, body); err != nil {
		return err
	}
	return decode(body, reflect.ValueOf(message).Elem())
}
