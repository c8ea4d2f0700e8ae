package api

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// maxBuffered bounds each stream in the reply to a command that was waited for.
const maxBuffered = 4 << 20

type commandRequest struct {
	Command  []string          `json:"command"`
	Shell    string            `json:"shell"`
	Dir      string            `json:"dir"`
	Env      map[string]string `json:"env"`
	Stdin    string            `json:"stdin"`
	KeepOpen bool              `json:"keep_stdin_open"`
	Terminal *fleet.Size       `json:"terminal"`
	Timeout  team.Period       `json:"timeout"`
	Output   string            `json:"output"`
	Base64   bool              `json:"base64"`
}

type commandInfo struct {
	ID       uint32    `json:"id"`
	Command  []string  `json:"command"`
	Started  time.Time `json:"started"`
	Terminal bool      `json:"terminal,omitempty"`
	Status   *int      `json:"status,omitempty"`
}

type commandResult struct {
	commandInfo
	Stdout    string `json:"stdout"`
	Stderr    string `json:"stderr"`
	Truncated bool   `json:"truncated,omitempty"`
}

func infoOf(command *fleet.Command) commandInfo {
	info := commandInfo{
		ID: command.ID, Command: command.Args, Started: command.Started, Terminal: command.Terminal != nil,
	}
	if status, exited := command.Status(); exited {
		info.Status = &status
	}
	return info
}

func (request commandRequest) spec() (fleet.CommandSpec, error) {
	spec := fleet.CommandSpec{
		Args: request.Command, Dir: request.Dir, Env: request.Env, Terminal: request.Terminal,
		Stdin: request.KeepOpen || request.Stdin != "", Timeout: time.Duration(request.Timeout),
	}
	if (request.Shell == "") == (len(request.Command) == 0) {
		return spec, refusal.Invalid.Errorf(
			`give one of "command", a program and its arguments, and "shell", a line for sh`)
	} else if request.Shell != "" {
		spec.Args = []string{"/bin/sh", "-c", request.Shell}
	}
	switch request.Output {
	case "", "wait", "stream", "later":
		return spec, nil
	}
	return spec, refusal.Invalid.Errorf(`"output" is wait, stream or later`)
}

func startCommand(c *call, s *fleet.Sandbox) error {
	request, err := decode[commandRequest](c)
	if err != nil {
		return err
	}
	spec, err := request.spec()
	if err != nil {
		return err
	}
	command, output, err := s.Start(spec)
	if err != nil {
		return err
	}
	defer output.Close()
	if request.Stdin != "" {
		go func() {
			// A command needn't read all of its input, and a terminal's stays open.
			if _, _ = io.WriteString(command, request.Stdin); !request.KeepOpen {
				_ = command.CloseInput()
			}
		}()
	}
	switch request.Output {
	case "later":
		return reply(c, http.StatusAccepted, infoOf(command))
	case "stream":
		return streamOutput(c, command, output, request.Base64)
	}
	return awaitCommand(c, command, output, request.Base64)
}

func awaitCommand(c *call, command *fleet.Command, output *fleet.Follower, exact bool) error {
	var stdout, stderr []byte
	var truncated bool
	for {
		chunk, err := output.Next(c.r.Context())
		if errors.Is(err, io.EOF) {
			return reply(c, http.StatusOK,
				commandResult{infoOf(command), spell(stdout, exact), spell(stderr, exact), truncated})
		} else if err != nil {
			return err
		}
		kept := &stdout
		if chunk.Stream == fleet.Stderr {
			kept = &stderr
		}
		room := maxBuffered - len(*kept)
		*kept, truncated = append(
			*kept,
			chunk.Data[:min(room, len(chunk.Data))]...), truncated ||
			len(chunk.Data) > room
	}
}

func listCommands(c *call, s *fleet.Sandbox) error {
	var list []commandInfo
	for _, command := range s.Commands() {
		list = append(list, infoOf(command))
	}
	return replyList(c, list, nil)
}

func ofCommand(handle func(*call, *fleet.Command) error) func(*call) error {
	return inSandbox(func(c *call, s *fleet.Sandbox) error {
		id, _ := strconv.ParseUint(c.r.PathValue("command"), 10, 32) // no command has the id that a failure gives
		command, err := s.Command(uint32(id))
		if err != nil {
			return err
		}
		return handle(c, command)
	})
}

func getCommand(c *call, command *fleet.Command) error {
	return reply(c, http.StatusOK, infoOf(command))
}

func feedCommand(c *call, command *fleet.Command) error {
	last, err := c.flag("close")
	if err == nil {
		_, err = io.Copy(command, c.r.Body)
	}
	if err == nil && last {
		err = command.CloseInput()
	}
	return c.done(refusal.Invalid.Wrap(err))
}

func signalCommand(c *call, command *fleet.Command) error {
	request, err := decode[struct {
		Signal string `json:"signal"`
	}](c)
	if err != nil {
		return err
	}
	signal := ipc.SignalNamed("SIG" + strings.TrimPrefix(strings.ToUpper(request.Signal), "SIG"))
	if signal == 0 {
		return refusal.Invalid.Errorf("name a signal, such as INT, TERM or KILL")
	}
	command.Signal(signal)
	return c.done(nil)
}
