package fleet

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/state"
)

func TestOutputWaitsOnlyForAnOpenFollower(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const total = 3 * MaxKeptOutput
		o := newOutput()
		slow := o.follow(0)
		go func() {
			for range total / maxChunk {
				o.write(Stdout, make([]byte, maxChunk))
			}
			o.update(func() { o.ended = true })
		}()
		if synctest.Wait(); o.size != MaxKeptOutput {
			t.Fatalf("%d bytes were written past a follower that read none", o.size)
		}
		slow.Close()
		synctest.Wait()
		late := o.follow(0)
		chunk, err := late.Next(t.Context())
		if err != nil || chunk.Offset != total-MaxKeptOutput {
			t.Fatalf("a late follower starts at %d: %v", chunk.Offset, err)
		}
		for err == nil {
			_, err = late.Next(t.Context())
		}
		if !errors.Is(err, io.EOF) || late.next != total {
			t.Fatalf("it ended at %d: %v", late.next, err)
		}
	})
}

func TestATeamsRequestsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var busy, other Team
		ctx, end := context.WithCancel(t.Context())
		for range maxRequests {
			if err := busy.Enter(ctx); err != nil {
				t.Fatal(err)
			}
		}
		if err := busy.Enter(ctx); !refusal.OverQuota.Is(err) || other.Enter(ctx) != nil {
			t.Errorf("past the bound: %v", err)
		}
		end()
		if synctest.Wait(); busy.Enter(t.Context()) != nil {
			t.Error("requests that ended still count")
		}
	})
}

func TestAFollowerEndsWithItsRequestThoughOutputKeepsComing(t *testing.T) {
	o := newOutput()
	o.write(Stdout, []byte("more"))
	ctx, revoke := context.WithCancel(t.Context())
	revoke()
	if chunk, err := o.follow(0).Next(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %q, %v", chunk.Data, err)
	}
}

func TestATeamsCommandsAreBounded(t *testing.T) {
	var busy, other Team
	var s *Sandbox
	for n := range maxTeamRunning {
		if n%maxRunning == 0 {
			s = &Sandbox{team: &busy}
		}
		if err := s.reserveCommand(); err != nil {
			t.Fatal(err)
		}
	}
	next := &Sandbox{team: &busy}
	if err := next.reserveCommand(); !refusal.OverQuota.Is(err) || (&Sandbox{team: &other}).reserveCommand() != nil {
		t.Errorf("past the bound: %v", err)
	}
	if s.releaseCommand(); next.reserveCommand() != nil {
		t.Error("a command that ended still counts")
	}
}

func TestOnlyTheLatestSandboxesToStopKeepTheirOutput(t *testing.T) {
	var team Team
	var all []*Sandbox
	for range maxStoppedWithOutput + 2 {
		s := &Sandbox{team: &team}
		s.commands.add(&Command{})
		all = append(all, s)
	}
	for i, s := range all {
		team.noteStopped(s)
		team.noteStopped(s)
		if i == 0 {
			s.run = &run{} // it has been woken
		}
	}
	for i, s := range all {
		if forgotten := len(s.Commands()) == 0; forgotten != (i == 1) {
			t.Errorf("sandbox %d has %d commands", i, len(s.Commands()))
		}
	}
}

func TestOnlyTheOperatorRaisesTheLimitOnProcesses(t *testing.T) {
	for _, c := range []struct{ granted, asked, want policy.Count }{
		{0, 0, 0}, {0, 100, 100}, {0, 1_000_000, 8192}, {20_000, 10_000, 10_000},
	} {
		var terms Terms
		terms.Grants.Limits.Processes = c.granted
		if got := terms.WithQuotas(
			policy.Policy{Limits: policy.Limits{Processes: c.asked}},
		).Limits.Processes; got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestAnUploadEndsOnceOthersHaveFilledTheDiskQuota(t *testing.T) {
	const quota = 1 << 20
	terms := &Terms{team: &Team{Dir: state.Dir(t.TempDir()), fleet: &Fleet{open: t.Context()}}}
	terms.Quotas.Disk = quota
	packed, sender := io.Pipe()
	defer packed.Close()
	go func() {
		files := tar.NewWriter(sender)
		_ = files.WriteHeader(&tar.Header{Name: "small", Size: 1})
		_ = os.WriteFile(terms.team.Dir.Path("other"), []byte(strings.Repeat("x", quota)), 0o600)
		terms.team.measureDisk() // as the sweep does
		_, _ = files.Write([]byte("x"))
		sender.CloseWithError(files.Close())
	}()
	if err := makeProject(terms.team.Dir.Path("project"), packed, terms); !refusal.OverQuota.Is(err) {
		t.Errorf("got %v", err)
	}
}
