package attach

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/sandpit-project/sandpit/internal/console"
	"github.com/sandpit-project/sandpit/internal/control"
)

const (
	// DetachKey names the key that detaches.
	DetachKey = `Ctrl-\`
	// detachCodes matches that key as it usually comes, and under xterm's and kitty's keyboard protocols.
	detachCodes = `\x1c|\x1b\[27;5;92~|\x1b\[92(:\d*)*;(5|69|133|197)(:1)?u`

	sizeVariable = "SANDPIT_TERMINAL_SIZE"
)

// HasTerminal reports whether this process could Join.
func HasTerminal() bool { return term.IsTerminal(0) && term.IsTerminal(1) }

func ownSize() (size Size) {
	size.Cols, size.Rows, _ = term.GetSize(0) // there is a usual size
	return size
}

// SizeVariable, in the environment of a process that calls Listen, makes that terminal as large as this one.
func SizeVariable() string {
	size := ownSize()
	return fmt.Sprintf("%s=%d %d", sizeVariable, size.Rows, size.Cols)
}

// Join attaches this process's terminal to the command in the sandbox whose folder is dir, until one of them leaves.
func Join(dir string) (ending Ending, _ error) {
	host, err := dial(dir)
	if err != nil {
		return ending, err
	}
	defer host.Close()
	if !HasTerminal() {
		return ending, errors.New("this needs a terminal; run it in one, or through `ssh -t`")
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, sigResized, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	defer signal.Stop(signals)
	modes, err := term.MakeRaw(0)
	if err != nil {
		return ending, err
	}
	defer func() {
		// Unread input may be the terminal's answer to something that the agent printed.
		_ = errors.Join(dropInput(), term.Restore(0, modes)) // it may be gone
	}()
	var fds []int
	if err = control.Send(host, opAttach, ownSize()); err == nil {
		_, fds, err = control.Receive[control.None](host)
	}
	if errors.Is(err, control.ErrHungUp) {
		return ending, ErrNoScreen
	} else if err != nil {
		return ending, err
	}
	stream, err := streamOf(fds[0])
	if err != nil {
		return ending, err
	}
	defer stream.Close()
	shown, leave := make(chan error, 1), make(chan struct{})
	go func() {
		_, err := io.Copy(struct{ io.Writer }{os.Stdout}, stream)
		shown <- err
	}()
	go forwardKeys(stream, leave)
	for {
		select {
		case received := <-signals:
			if received == sigResized {
				_ = control.Send(host, opResize, ownSize()) // a lost host ends the stream
				continue
			}
		case <-leave:
			leave = nil
		case err := <-shown:
			if !errors.Is(err, os.ErrDeadlineExceeded) {
				_ = control.Send(host, opDetach, control.None{}) // in case it is this terminal that has failed
				ending, _, err = control.Receive[Ending](host)
			}
			if err != nil {
				_, _ = os.Stdout.WriteString(console.TidyScreen + "\x1b[<99u\x1b[>4m\r\n")
				return ending, errors.New("its supervisor was killed, or doesn't answer; see `sandpit ls`")
			}
			return ending, nil
		}
		_ = control.Send(host, opDetach, control.None{}) // the deadline is for a host that doesn't answer
		_ = stream.SetReadDeadline(time.Now().Add(10 * time.Second))
	}
}

// forwardKeys closes leave at the detach key, or when the terminal is lost.
func forwardKeys(to io.Writer, leave chan<- struct{}) {
	defer close(leave)
	detach := regexp.MustCompile(detachCodes)
	for buffer := make([]byte, 4096); ; {
		n, err := os.Stdin.Read(buffer)
		if at := detach.FindIndex(buffer[:n]); at != nil {
			n, err = at[0], io.EOF
		}
		if _, _ = to.Write(buffer[:n]); err != nil { // a lost host ends the stream
			return
		}
	}
}
