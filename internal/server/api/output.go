package api

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/coder/websocket"

	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

// outputEvent is a line of streamed output: first the command, then pieces of output, and last the exit.
type outputEvent struct {
	Event  string `json:"event"`
	ID     uint32 `json:"id,omitempty"`
	Offset *int64 `json:"offset,omitempty"`
	Data   string `json:"data,omitempty"`
	Status *int   `json:"status,omitempty"`
}

// spell gives output as text, in which JSON replaces what isn't UTF-8, or exactly, as base64.
func spell(output []byte, exact bool) string {
	if exact {
		return base64.StdEncoding.EncodeToString(output)
	}
	return string(output)
}

// wholeCharacters returns how much of data doesn't end in the first part of a character.
func wholeCharacters(data []byte) int {
	for start := len(data) - 1; start >= max(len(data)-utf8.UTFMax+1, 0); start-- {
		if utf8.RuneStart(data[start]) && !utf8.FullRune(data[start:]) {
			return start
		}
	}
	return len(data)
}

func followCommand(c *call, command *fleet.Command) error {
	from, err := c.number("from", 0, math.MaxInt64)
	if err != nil {
		return err
	}
	exact, err := c.flag("base64")
	if err != nil {
		return err
	}
	output := command.Follow(from)
	defer output.Close()
	return streamOutput(c, command, output, exact)
}

func streamOutput(c *call, command *fleet.Command, output *fleet.Follower, exact bool) error {
	c.begin(http.StatusOK, "application/x-ndjson")
	lines, flusher := json.NewEncoder(c.w), http.NewResponseController(c.w)
	send := func(event outputEvent) error { return errors.Join(lines.Encode(event), flusher.Flush()) }
	sendChunk := func(chunk fleet.Chunk) error {
		if len(chunk.Data) == 0 {
			return nil
		}
		return send(outputEvent{Event: string(chunk.Stream), Offset: &chunk.Offset, Data: spell(chunk.Data, exact)})
	}
	held := map[fleet.Stream]fleet.Chunk{}
	err := send(outputEvent{Event: "start", ID: command.ID})
	for err == nil {
		var chunk fleet.Chunk
		if chunk, err = output.Next(c.r.Context()); err != nil {
			break
		}
		if start := held[chunk.Stream]; len(start.Data) > 0 {
			chunk.Offset, chunk.Data = start.Offset, slices.Concat(start.Data, chunk.Data)
		}
		if whole := wholeCharacters(chunk.Data); !exact {
			held[chunk.Stream], chunk.Data = fleet.Chunk{
				Stream: chunk.Stream, Offset: chunk.Offset + int64(whole), Data: chunk.Data[whole:],
			}, chunk.Data[:whole]
		}
		err = sendChunk(chunk)
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	for _, rest := range held {
		_ = sendChunk(rest) // the exit then fails too
	}
	return send(outputEvent{Event: "exit", Status: infoOf(command).Status})
}

// attachCommand joins a WebSocket to a command. Binary messages are its input and output. Text
// messages are JSON: a new size from the client, and the exit from the server.
func attachCommand(c *call, command *fleet.Command) error {
	from, err := c.number("from", 0, math.MaxInt64)
	if err != nil {
		return err
	} else if !strings.EqualFold(c.r.Header.Get("Upgrade"), "websocket") {
		return refusal.Invalid.Errorf("this route takes a WebSocket; for plain HTTP, use output and stdin")
	}
	c.status = http.StatusSwitchingProtocols
	socket, err := websocket.Accept(c.w, c.r, nil)
	if err != nil {
		c.status = http.StatusBadRequest
		return nil //nolint:nilerr // Accept has answered
	}
	defer func() { _ = socket.CloseNow() }()
	socket.SetReadLimit(jsonBody)
	ctx, hangUp := context.WithCancel(c.r.Context())
	defer hangUp()
	go func() {
		defer hangUp()
		passInput(ctx, socket, command)
	}()
	output := command.Follow(from)
	defer output.Close()
	for err == nil {
		var chunk fleet.Chunk
		if chunk, err = output.Next(ctx); err == nil {
			err = socket.Write(ctx, websocket.MessageBinary, chunk.Data)
		}
	}
	if info := infoOf(command); errors.Is(err, io.EOF) && info.Status != nil {
		exit, _ := json.Marshal(outputEvent{Event: "exit", Status: info.Status})
		_ = errors.Join(socket.Write(ctx, websocket.MessageText, exit),
			socket.Close(websocket.StatusNormalClosure, "")) // the client has gone
	}
	return nil
}

func passInput(ctx context.Context, socket *websocket.Conn, command *fleet.Command) {
	for {
		kind, message, err := socket.Read(ctx)
		var size fleet.Size
		switch {
		case err != nil:
			return
		case kind == websocket.MessageBinary:
			_, err = command.Write(message)
		case json.Unmarshal(message, &size) != nil || size.Rows == 0 || size.Cols == 0:
			_ = socket.Close(websocket.StatusUnsupportedData,
				`send input as binary messages, and a size as {"rows":24,"cols":80}`)
			return
		default:
			err = command.Resize(size)
		}
		// Input for a command that has just exited is lost, as on any terminal.
		if _, exited := command.Status(); err != nil && !exited && command.Terminal == nil {
			_ = socket.Close(websocket.StatusPolicyViolation, err.Error())
			return
		}
	}
}
