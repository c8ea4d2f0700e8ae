package walls_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/testenv"
	"github.com/sandpit-project/sandpit/internal/verify"
)

// newVerifyDesk has no toolchains, and a temporary folder of its own in which to look for leftovers.
func newVerifyDesk(t *testing.T) *harness.Machine {
	d := harness.NewMachine(t)
	d.Must(os.Mkdir(filepath.Join(d.Top, "tmp"), 0o755))
	d.Env = append(d.Env, "PATH=/usr/bin:/bin", "TMPDIR="+filepath.Join(d.Top, "tmp"))
	return d
}

func checksThatAre(status verify.Status, report verify.Report) (ids []string) {
	for _, check := range report.Checks {
		if check.Status == status {
			ids = append(ids, check.ID)
		}
	}
	return ids
}

// declaredWalls reads the source, so that a new wall without a probe fails the tests.
func declaredWalls(t *testing.T) (names []string) {
	source, err := os.ReadFile(testenv.Repo(t, "internal/isolate/wall/wall.go"))
	for _, match := range regexp.MustCompile(`Wall = "(.+)"`).FindAllSubmatch(source, -1) {
		names = append(names, string(match[1]))
	}
	if len(names) == 0 {
		t.Fatal("found no walls: ", err)
	}
	return names
}

func TestVerifyPassesAndJournals(t *testing.T) {
	d := newVerifyDesk(t)
	report := d.Verify(harness.Binary, 0)
	if held := checksThatAre(verify.Held, report); len(held) == 0 || len(held) != len(report.Checks) || len(report.Open) > 0 {
		t.Errorf("with no policy all is closed, but got %+v", report)
	}
	d.Sandpit("log", report.Sandbox, "--kind", "verify").OK().Says("the walls hold")
	d.Sandpit("log", report.Sandbox, "--verify").OK().Says("intact")
	if list := d.Sandpit("ls", "--json").OK().Stdout; strings.TrimSpace(list) != "[]" {
		t.Errorf("the project has gained a sandbox, which `apply` would default to: %s", list)
	}
}

func TestVerifyNamesEachMissingWall(t *testing.T) {
	breach := os.Getenv("SANDPIT_TEST_BREACH_BINARY")
	if breach == "" {
		var err error
		if breach, err = testenv.Build(t.TempDir(), "breach"); err != nil {
			t.Fatal(err)
		}
	}
	// These take a second wall with them: what is written straight through has no layer to hide a file in.
	also := map[string]string{"staging": "hiding"}
	for _, name := range declaredWalls(t) {
		t.Run(name, func(t *testing.T) {
			d := newVerifyDesk(t)
			d.Env = append(d.Env, "SANDPIT_BREACH="+name)
			if name == "user" && os.Geteuid() != 0 { // only root has a stand-in to lose
				d.Verify(breach, 0)
				return
			}
			report := d.Verify(breach, 1)
			if failed := slices.DeleteFunc(report.FailedWalls(), func(wall string) bool { return wall == also[name] }); !slices.Equal(failed, []string{name}) {
				t.Errorf("%s: %v", report.Summary(), checksThatAre(verify.Failed, report))
			}
			if skipped := checksThatAre(verify.Skipped, report); slices.Contains(skipped, "unlisted-name") != (name == "network") {
				t.Errorf("names must be looked up only in a network of the sandbox's own, but skipped %v", skipped)
			}
			d.Sandpit("log", report.Sandbox, "--kind", "verify").OK().Says(report.Summary())
		})
	}
}

func TestVerifyReleaseHasNoSeam(t *testing.T) {
	d := newVerifyDesk(t)
	d.Env = append(d.Env, "SANDPIT_BREACH="+strings.Join(declaredWalls(t), ","))
	d.Verify(harness.Binary, 0)
	if program, err := os.ReadFile(harness.Binary); err != nil || bytes.Contains(program, []byte("SANDPIT_BREACH")) {
		t.Errorf("the released binary knows the variable (%v)", err)
	}
}

func TestVerifyFollowsThePolicy(t *testing.T) {
	for _, c := range []struct {
		name, policy string
		open, listed []string
		held         string
	}{
		{"hosts and variables", "network: [api.example.com, {host: localhost, mode: deny}]\nenv: {pass: [CI]}", nil, []string{"host api.example.com", "variable CI"}, "server-name"},
		{"home", "files: {read: ['~'], show: [id_rsa]}", []string{"home-file"}, []string{"read ~", "secret-file ~/.ssh/id_rsa"}, "outside-file"},
		{"write", "files: {write: [reports]}", nil, []string{"write ~/reports"}, "outside-file"},
		{"temporary folder", "files: {read: [../tmp]}", nil, nil, "outside-file"},
		{"direct", "workspace: direct", []string{"staged-write"}, []string{"workspace direct"}, "secret-file"},
		{"copy", "workspace: copy", nil, nil, "staged-write"},
		{"read-only", "workspace: read-only", nil, nil, "staged-write"},
		{"show", "files: {show: [.env]}", []string{"secret-file"}, []string{"secret-file .env"}, "hidden-file"},
		{"commands", "commands: [./build]", nil, nil, "unlisted-command"},
		{"replace", "files: {replace: {.env: reports/fake}}", nil, nil, "secret-file"},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := newVerifyDesk(t)
			for _, name := range []string{".env", "~/.ssh/id_rsa", "~/reports/fake"} {
				d.Write(name, "made-up")
			}
			d.Write("build", "#!/bin/sh")
			report := d.Verify(harness.Binary, 0, "--policy", d.Write("~/policy.yaml", "version: 1\n"+c.policy))
			if open := checksThatAre(verify.Open, report); !slices.Equal(open, c.open) || !slices.Contains(checksThatAre(verify.Held, report), c.held) {
				t.Errorf("want %v open and %s held: %+v", c.open, c.held, report.Checks)
			}
			listed := ""
			for _, opening := range report.Open {
				listed += opening.Kind + " " + strings.ReplaceAll(opening.What, d.Home, "~") + "\n"
			}
			for _, want := range c.listed {
				if !strings.Contains(listed, want) {
					t.Errorf("%q isn't among:\n%s", want, listed)
				}
			}
			if strings.Contains(listed, "secret-file .env") != (c.name == "show") {
				t.Errorf("only a visible secret is listed, but got:\n%s", listed)
			}
		})
	}
}

func TestVerifyPrintsNamesAsText(t *testing.T) {
	d := newVerifyDesk(t)
	d.Write("\x1b[2Jprod.tfvars", "made-up")
	d.GitInit()
	d.Sandpit("verify", "--allow", "api.example.com").OK().
		Says("held  landlock", "api.example.com", "prod.tfvars", "the walls hold", "sandpit log verify-").Omits("\x1b", "made-up")
}

func TestVerifyRefusesAnUntrustedPolicy(t *testing.T) {
	d := newVerifyDesk(t)
	d.Write("sandpit.yaml", "version: 1\n")
	d.Sandpit("verify").Exits(2).Says("not trusted")
}

func TestVerifyCleansUpWhenInterrupted(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		d := newVerifyDesk(t)
		before := d.UserFiles()
		// A run is short, so it may take several to catch one with its decoys out.
		for tries := 0; !interruptVerify(d, signal); tries++ {
			if tries == 20 {
				t.Fatal("never saw a decoy in the home folder")
			}
		}
		d.Eventually("the decoys to go after "+signal.String(), func() bool { return slices.Equal(before, d.UserFiles()) })
	}
}

// interruptVerify signals a run's whole group, as a terminal does, once a decoy is in the home folder.
func interruptVerify(d *harness.Machine, signal syscall.Signal) bool {
	cmd := d.Command(harness.Binary, "verify")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	d.Must(cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case <-ended:
			return false
		case <-time.After(time.Millisecond):
			if decoys, _ := filepath.Glob(d.Path("~/.sandpit-verify-*")); len(decoys) > 0 {
				_ = syscall.Kill(-cmd.Process.Pid, signal)
				return <-ended != nil
			}
		}
	}
}

func TestVerifyAsALibrary(t *testing.T) {
	d := newVerifyDesk(t)
	dir, err := state.At(filepath.Join(d.Top, "state"))
	if err != nil {
		t.Fatal(err)
	}
	subject := verify.Subject{Project: d.Dir, Host: plan.Host{Home: d.Home}}
	var runs sync.WaitGroup
	for range 3 {
		runs.Go(func() {
			if report, err := verify.Run(context.Background(), sandbox.Store{State: dir}, subject); err != nil || !report.Passed {
				t.Errorf("%v: %+v", err, report)
			}
		})
	}
	runs.Wait()
}
