package verify

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

// prober is the host's line to the probe in a sandbox. The probe only tries; the host judges.
type prober struct {
	to, from *os.File
	answers  *json.Decoder
	// err is why the line broke. Every later attempt then fails.
	err error
}

// withProber runs use while a probe is in the sandbox.
func withProber(ctx context.Context, live *sandbox.Live, stderr *os.File, use func(*prober)) error {
	defer context.AfterFunc(ctx, live.End)()
	to, stdin, err := ipc.Pipe(ipc.WriteEnd)
	if err != nil {
		return err
	}
	defer to.Close()
	from, stdout, err := ipc.Pipe(ipc.ReadEnd)
	if err != nil {
		unix.Close(stdin)
		return err
	}
	defer from.Close()
	process, err := live.Exec(sandbox.Command{
		Args: []string{spec.SelfPath, ProbeMode}, Env: map[string]string{"GOMAXPROCS": "1"},
		Stdio: []int{stdin, stdout, int(stderr.Fd())},
	})
	ipc.CloseAll(stdin, stdout)
	if err != nil {
		return fmt.Errorf("start the probe: %w", err)
	}
	p := &prober{to: to, from: from, answers: json.NewDecoder(from)}
	if use(p); p.err != nil {
		live.End()
		return fmt.Errorf(
			"the probe stopped answering (status %d), so nothing is proved; check that the policy's limits leave it room: %w", <-process.Exited, p.err)
	}
	to.Close()
	<-process.Exited
	return nil
}

func (p *prober) try(a attempt) (result answer) {
	if p.err == nil {
		_ = p.from.SetReadDeadline(time.Now().Add(6 * timeout))
		p.err = json.NewEncoder(p.to).Encode(a)
	}
	if p.err == nil {
		p.err = p.answers.Decode(&result)
	}
	return result
}
