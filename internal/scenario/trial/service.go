package trial

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/service"
)

// exitGrace is how long a service that failed a turn is given to exit, which would say why.
const exitGrace = 200 * time.Millisecond

// ServiceAgent is a command that starts with the first turn, and takes them all over HTTP.
type ServiceAgent struct {
	suite        *scenario.Suite
	live         *sandbox.Live
	rehearsal    *rehearsal.Rehearsal
	Conversation *service.Conversation
	webhooks     *service.Webhooks
	// log is the end of what it printed, on either stream.
	log *capture
	// alive ends with the service or its sandbox. Its cause is an exitStatus if the service failed.
	alive context.Context
}

type exitStatus int

func (s exitStatus) Error() string { return describeExit(int(s), "") }

func (e *Environment) newServiceAgent(live *sandbox.Live) *ServiceAgent {
	suite := e.Plan.Suite
	return &ServiceAgent{
		suite:        suite,
		live:         live,
		rehearsal:    e.Rehearsal,
		Conversation: service.New(suite.Agent, live.Dial),
		log:          &capture{limit: maxStderr, keepsEnd: true},
	}
}

func (a *ServiceAgent) start() error {
	command := sandbox.Command{Args: a.suite.Agent.Command, Dir: a.suite.Dir}
	process, err := a.live.ExecWith(command,
		isolate.Streams{Stdin: strings.NewReader(""), Stdout: a.log, Stderr: a.log})
	if err != nil {
		return err
	}
	alive, end := context.WithCancelCause(context.Background())
	a.alive = alive
	a.subscribe()
	go func() {
		// A command that exits with 0 may have left the service running in the background.
		if status := <-process.Exited; status != 0 {
			waitForOutput(process.WaitForOutput)
			end(exitStatus(status))
		}
	}()
	go func() {
		<-a.live.Ending()
		end(nil)
	}()
	return nil
}

func (a *ServiceAgent) turn(_ int, turn scenario.Turn) (Reply, error) {
	if a.alive == nil {
		err := a.start()
		if failure, ok := errors.AsType[*isolate.StartError](err); ok {
			return Reply{stderr: failure.Text, Exit: failure.Status, at: time.Now()}, nil
		} else if errors.Is(err, isolate.ErrEnded) {
			return Reply{Exit: sandbox.StatusTimeLimit, at: time.Now()}, nil
		} else if err != nil {
			return Reply{}, err
		}
		if err := a.Conversation.WaitUntilReady(a.alive); err != nil {
			return a.failed(err), nil
		}
	}
	began, text := time.Now(), ""
	var err error
	if turn.Webhook == nil {
		text, err = a.Conversation.Say(a.alive, turn.Say)
	} else if err := a.sendWebhook(turn.Webhook); err != nil {
		return Reply{}, err
	}
	if err != nil {
		return a.failed(err), nil
	}
	delivered, err := a.webhooks.Wait()
	took := time.Since(began)
	if err == nil {
		delivered, err = a.settle(delivered)
	}
	if err != nil {
		return a.failed(err), nil
	}
	if own, ok := deliveryOf(turn, delivered); ok {
		text = own.Answer
	}
	output := &capture{limit: maxOutput}
	_, _ = output.Write([]byte(text)) // it never fails
	return Reply{
		Output: output.content(), stderr: a.log.content().Text, at: time.Now(), took: took, webhooks: delivered,
	}, nil
}

// settle leaves the service time for its work in the background, and again for what that work has had it sent.
func (a *ServiceAgent) settle(delivered []service.Delivery) ([]service.Delivery, error) {
	for {
		a.wait(time.Duration(a.suite.Agent.HTTP.Settle))
		more, err := a.webhooks.Wait()
		if delivered = append(delivered, more...); err != nil || len(more) == 0 {
			return delivered, err
		} else if len(delivered) > service.MaxDeliveries {
			return nil, fmt.Errorf("it caused more than %d webhooks in one turn", service.MaxDeliveries)
		}
	}
}

func (a *ServiceAgent) wait(pause time.Duration) {
	select {
	case <-a.alive.Done():
	case <-time.After(pause):
	}
}

func (a *ServiceAgent) failed(err error) Reply {
	a.wait(exitGrace)
	answer := Reply{stderr: a.log.content().Text, Exit: 1, failure: err.Error(), at: time.Now()}
	if status, exited := errors.AsType[exitStatus](context.Cause(a.alive)); exited {
		answer.Exit, answer.failure = int(status), "the service ended with "+status.Error()
	}
	return answer
}
