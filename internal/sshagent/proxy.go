package sshagent

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/sandpit-project/sandpit/internal/journal"
)

// maxMessage is OpenSSH's own limit.
const maxMessage = 256 << 10

type proxy struct {
	known  *knownHosts
	events journal.Recorder
	dial   func() (net.Conn, error)
}

func (p *proxy) serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go p.serveClient(conn)
	}
}

// client is one connection from inside. It reaches the user's agent only once it has a session.
type client struct {
	*proxy
	session *session
	agent   net.Conn
}

func (p *proxy) serveClient(conn net.Conn) {
	defer conn.Close()
	c := client{proxy: p}
	defer func() {
		if c.agent != nil {
			c.agent.Close()
		}
	}()
	for {
		request, err := readMessage(conn)
		if err != nil {
			return
		}
		reply, err := c.answer(request)
		if err != nil {
			reply = []byte{failure}
			// It is refused whether or not that can be recorded.
			_ = p.events.Append(journal.Event{
				Kind: journal.KindSSHAgent, Decision: journal.Deny, Host: "your SSH agent", Reason: err.Error(),
				Summary: "a use of your SSH agent",
			})
		}
		if writeMessage(conn, reply) != nil {
			return
		}
	}
}

func (c *client) answer(request []byte) ([]byte, error) {
	switch {
	case isBind(request):
		return []byte{success}, c.bind(request)
	case request[0] == extension: // a client's way to learn what the agent knows
		return []byte{failure}, nil
	case request[0] == listKeys && c.session == nil:
		return []byte{keyList, 0, 0, 0, 0}, nil
	case request[0] == listKeys:
		return c.ask([]byte{listKeys})
	case request[0] != signRequest:
		return nil, errors.New("it is lent only to log in, and can't be changed")
	case c.session == nil:
		return nil, errors.New("it signs only logins at the hosts under ssh_agent, for OpenSSH 8.9 or later")
	}
	used, err := c.session.admit(request)
	if err != nil {
		return nil, err
	}
	_, host, port := used.Split()
	err = c.events.Append(journal.Event{
		Kind: journal.KindSSHAgent, Decision: journal.Allow, Host: host, Port: int(port), Rule: string(used.SSHLogin),
		Summary: fmt.Sprintf("log in as %.64s at %s with the key %s", used.user, addressOf(used.SSHLogin),
			used.fingerprint),
	})
	if err != nil {
		return nil, err
	}
	return c.ask(request)
}

func (c *client) bind(request []byte) error {
	if c.session != nil {
		return errors.New("a connection is for one server")
	}
	session, err := c.known.bind(request)
	if err != nil {
		return err
	}
	if c.agent, err = c.dial(); err != nil {
		return errors.New("it isn't running any more")
	}
	// The agent needs it for keys that `ssh-add -h` has restricted. One that doesn't know the request refuses it.
	c.session = session
	_, err = c.ask(request)
	return err
}

func (c *client) ask(request []byte) (reply []byte, err error) {
	if err = writeMessage(c.agent, request); err == nil {
		reply, err = readMessage(c.agent)
	}
	if err != nil {
		return nil, errors.New("it didn't answer")
	}
	return reply, nil
}

func readMessage(from io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(from, binary.BigEndian, &size); err != nil {
		return nil, err
	} else if size == 0 || size > maxMessage {
		return nil, fmt.Errorf("a message of %d bytes", size)
	}
	message := make([]byte, size)
	_, err := io.ReadFull(from, message)
	return message, err
}

func writeMessage(to io.Writer, message []byte) error {
	_, err := to.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(message))), message...))
	return err
}
