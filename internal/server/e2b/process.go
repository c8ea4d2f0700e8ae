package e2b

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

type processConfig struct {
	Cmd  string            `json:"cmd"`
	Args []string          `json:"args"`
	Env  map[string]string `json:"envs,omitempty"`
	Dir  string            `json:"cwd,omitempty"`
}

type terminal struct {
	Size fleet.Size `json:"size"`
}

type startRequest struct {
	Process  processConfig `json:"process"`
	Terminal *terminal     `json:"pty"`
	Tag      string        `json:"tag"`
	Stdin    *bool         `json:"stdin"`
}

// processRequest is any call about a process that has started.
type processRequest struct {
	Process struct {
		PID uint32 `json:"pid"`
		Tag string `json:"tag"`
	} `json:"process"`
	Input struct {
		Stdin    []byte `json:"stdin"`
		Terminal []byte `json:"pty"`
	} `json:"input"`
	Signal   string   `json:"signal"`
	Terminal terminal `json:"pty"`
}

type (
	processMessage struct {
		Event processEvent `json:"event"`
	}
	processEvent struct {
		Start *processStart     `json:"start,omitempty"`
		Data  map[string][]byte `json:"data,omitempty"`
		End   *processEnd       `json:"end,omitempty"`
	}
	processStart struct {
		PID uint32 `json:"pid"`
	}
	processEnd struct {
		ExitCode int    `json:"exitCode"`
		Exited   bool   `json:"exited"`
		Status   string `json:"status"`
		Error    string `json:"error,omitempty"`
	}
)

func (processMessage) keepAlive() string { return `{"event":{"keepalive":{}}}` }

// inHome resolves a path as E2B does.
func inHome(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		name = "." + name[1:]
	}
	if path.IsAbs(name) {
		return name
	}
	return path.Join(home, name)
}

// startProcess ends the command at the call's timeout, as E2B does, but not when its client merely leaves.
func startProcess(s *stream, r startRequest) error {
	spec := fleet.CommandSpec{
		Args: append([]string{r.Process.Cmd}, r.Process.Args...), Dir: inHome(r.Process.Dir), Env: r.Process.Env,
		Stdin: r.Stdin == nil || *r.Stdin, Timeout: s.timeout, Tag: r.Tag,
	}
	if r.Terminal != nil {
		spec.Terminal = &r.Terminal.Size
	}
	command, output, err := s.sandbox.Start(spec)
	if err != nil {
		return err
	}
	return s.relay(command, output)
}

// followProcess gives the output from now on.
func followProcess(s *stream, r processRequest) error {
	command, err := s.find(r)
	if err != nil {
		return err
	}
	return s.relay(command, command.Follow(command.OutputSize()))
}

func (s *stream) relay(command *fleet.Command, output *fleet.Follower) error {
	defer output.Close()
	err := s.send(processMessage{processEvent{Start: &processStart{command.ID}}})
	for err == nil {
		var chunk fleet.Chunk
		if chunk, err = output.Next(s.ctx); err == nil {
			name := strings.Replace(string(chunk.Stream), string(fleet.Terminal), "pty", 1)
			err = s.send(processMessage{processEvent{Data: map[string][]byte{name: chunk.Data}}})
		}
	}
	if !errors.Is(err, io.EOF) || s.ctx.Err() != nil {
		return cmp.Or(context.Cause(s.ctx), err)
	} else if s.sandbox.Info().State == fleet.Discarded {
		return errGone()
	}
	status, _ := command.Status()
	end := processEnd{ExitCode: status, Exited: true, Status: fmt.Sprint("exit status ", status)}
	if status != 0 {
		end.Error = end.Status
	}
	return s.send(processMessage{processEvent{End: &end}})
}

func (c *call) running() (commands []*fleet.Command) {
	for _, command := range c.sandbox.Commands() {
		if _, exited := command.Status(); !exited {
			commands = append(commands, command)
		}
	}
	return commands
}

func (c *call) find(r processRequest) (*fleet.Command, error) {
	for _, command := range c.running() {
		if command.ID == r.Process.PID || r.Process.Tag != "" && command.Tag == r.Process.Tag {
			return command, nil
		}
	}
	return nil, refusal.NotFound.Errorf("no command with that pid is running")
}

func listProcesses(c *call) error {
	type processInfo struct {
		Config processConfig `json:"config"`
		PID    uint32        `json:"pid"`
		Tag    string        `json:"tag,omitempty"`
	}
	list := []processInfo{}
	for _, command := range c.running() {
		list = append(list, processInfo{
			processConfig{command.Args[0], command.Args[1:], command.Env, command.Dir}, command.ID, command.Tag,
		})
	}
	return reply(c, http.StatusOK, map[string][]processInfo{"processes": list})
}

func withProcess(act func(*fleet.Command, processRequest) error) func(*call) error {
	return withJSON(func(c *call, r processRequest) error {
		command, err := c.find(r)
		if err == nil {
			err = act(command, r)
		}
		if err != nil {
			return err
		}
		return c.done()
	})
}

func sendInput(command *fleet.Command, r processRequest) error {
	_, err := command.Write(append(r.Input.Stdin, r.Input.Terminal...))
	return err
}

func closeStdin(command *fleet.Command, _ processRequest) error { return command.CloseInput() }

func resize(command *fleet.Command, r processRequest) error { return command.Resize(r.Terminal.Size) }

func sendSignal(command *fleet.Command, r processRequest) error {
	signal := ipc.SignalNamed(strings.TrimPrefix(r.Signal, "SIGNAL_"))
	if signal == 0 {
		return refusal.Invalid.Errorf("the signal is SIGNAL_SIGTERM or SIGNAL_SIGKILL")
	}
	command.Signal(signal)
	return nil
}
