package mcpproxy

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/gateway/mcp"
	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// lastReplies is how long a server may go on after the end of its input.
const lastReplies = time.Minute

// serveClient joins one MCP client to the server of that name, through the gateway's filter, until either is done.
func (p *proxy) serveClient(name policy.ServerName, client io.ReadWriter) error {
	requests, toServer := io.Pipe()
	fromServer, replies := io.Pipe()
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		ended <- p.server(name)(ctx, requests, replies)
		replies.Close()
	}()
	var server serverEnd = pipeEnds{fromServer, toServer, func() { time.AfterFunc(lastReplies, stop) }}
	if p.Record != nil {
		server = &recordedEnd{serverEnd: server, name: string(name), record: p.Record, asked: map[string][]byte{}}
	}
	err := p.Gateway.ServeStdio(string(name), client, server)
	stop()
	toServer.Close()
	fromServer.Close()
	return errors.Join(err, <-ended)
}

func (p *proxy) server(name policy.ServerName) Server {
	if p.Rehearsed != nil {
		if server := p.Rehearsed(name); server != nil {
			return server
		}
	}
	return func(ctx context.Context, in io.Reader, out io.Writer) error { return p.run(name, in, out, ctx.Done()) }
}

// serverEnd is how the filter sees a server.
type serverEnd interface {
	io.ReadWriter
	CloseWrite() error
}

type pipeEnds struct {
	io.Reader
	io.WriteCloser
	onClose func()
}

func (p pipeEnds) CloseWrite() error {
	p.onClose()
	return p.Close()
}

// recordedEnd pairs tool calls with their replies. The filter writes a whole message at a time.
type recordedEnd struct {
	serverEnd
	name    string
	record  func(server string, request, reply []byte)
	partial []byte

	mu    sync.Mutex
	asked map[string][]byte // by id
}

func (r *recordedEnd) Write(line []byte) (int, error) {
	const maxUnanswered = 64
	if message, _ := jsonvalue.Parse(line); message.Get("method").Text() == "tools/call" {
		r.mu.Lock()
		if len(r.asked) < maxUnanswered {
			r.asked[message.Get("id").String()] = bytes.Clone(line)
		}
		r.mu.Unlock()
	}
	return r.serverEnd.Write(line)
}

// Read holds one message at most, as the filter stops at one that is too long.
func (r *recordedEnd) Read(p []byte) (int, error) {
	n, err := r.serverEnd.Read(p)
	for piece := range bytes.Lines(p[:n]) {
		if r.partial = append(r.partial, piece...); piece[len(piece)-1] == '\n' {
			r.pair(r.partial)
			r.partial = nil
		}
	}
	return n, err
}

func (r *recordedEnd) pair(line []byte) {
	message, _ := jsonvalue.Parse(line) // what isn't JSON has no id
	id := message.Get("id").String()
	r.mu.Lock()
	defer r.mu.Unlock()
	if request := r.asked[id]; request != nil && !message.Has("method") {
		delete(r.asked, id)
		r.record(r.name, request, line)
	}
}

func scanMessages(in io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, mcp.MaxMessage+1)
	return lines
}

// OverHTTP is a Server that puts each message to a handler which speaks MCP over HTTP, as a recording does.
func OverHTTP(played http.Handler, name policy.ServerName) Server {
	return func(ctx context.Context, in io.Reader, out io.Writer) error {
		return postEach(ctx, played, name, in, out)
	}
}

func postEach(ctx context.Context, played http.Handler, name policy.ServerName, in io.Reader, out io.Writer) error {
	for lines := scanMessages(in); lines.Scan(); {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+string(name)+"/mcp",
			bytes.NewReader(lines.Bytes()))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/json")
		reply := keptReply{header: http.Header{}}
		played.ServeHTTP(&reply, request)
		message, _ := jsonvalue.Parse(lines.Bytes()) // the filter has read it
		if !message.Has("id") || !message.Has("method") {
			continue
		}
		answer, _ := jsonvalue.Parse(reply.Bytes())
		if !answer.Has("jsonrpc") {
			answer = rpcFailure(message.Get("id"), reply.String())
		}
		if _, err := out.Write(append(answer.Bytes(), '\n')); err != nil {
			return err
		}
	}
	return nil
}

func rpcFailure(id jsonvalue.Value, text string) jsonvalue.Value {
	failure, _ := jsonvalue.Parse(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32603,"message":%s}}`, id,
		jsonvalue.NewString(text)))
	return failure
}

type keptReply struct {
	bytes.Buffer
	header http.Header
}

func (r *keptReply) Header() http.Header { return r.header }
func (r *keptReply) WriteHeader(int)     {}
