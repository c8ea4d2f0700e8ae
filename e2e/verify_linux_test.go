package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/testenv"
	"github.com/sandpit-project/sandpit/internal/verify"
)

// newVerifyDesk has no toolchains, and a temporary folder of its own in which to look for leftovers.
func newVerifyDesk(t *testing.T) *desk {
	d := newDesk(t)
	d.must(os.Mkdir(filepath.Join(d.top, "tmp"), 0o755))
	d.env = append(d.env, "PATH=/usr/bin:/bin", "TMPDIR="+filepath.Join(d.top, "tmp"))
	return d
}

// verify also checks that the run leaves no file behind.
func (d *desk) verify(program string, status int, flags ...string) (report verify.Report) {
	d.t.Helper()
	before := d.userFiles()
	r := d.finish(d.command(program, append([]string{"verify", "--json"}, flags...)...)).exits(status)
	if err := json.Unmarshal([]byte(r.stdout), &report); err != nil || report.Passed != (status == 0) {
		r.fail("want a report that agrees with the status (%v)", err)
	}
	if after := d.userFiles(); !slices.Equal(before, after) {
		r.fail("files were %v, and are %v", before, after)
	}
	return report
}

func (d *desk) userFiles() (names []string) {
	for _, dir := range []string{d.home, filepath.Join(d.top, "tmp")} {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			names = append(names, path)
			return nil
		})
	}
	return names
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
	report := d.verify(binary, 0)
	if held := checksThatAre(verify.Held, report); len(held) == 0 || len(held) != len(report.Checks) || len(report.Open) > 0 {
		t.Errorf("with no policy all is closed, but got %+v", report)
	}
	d.sandpit("log", report.Sandbox, "--kind", "verify").ok().says("the walls hold")
	d.sandpit("log", report.Sandbox, "--verify").ok().says("intact")
	if list := d.sandpit("ls", "--json").ok().stdout; strings.TrimSpace(list) != "[]" {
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
			d.env = append(d.env, "SANDPIT_BREACH="+name)
			if name == "user" && os.Geteuid() != 0 { // only root has a stand-in to lose
				d.verify(breach, 0)
				return
			}
			report := d.verify(breach, 1)
			if failed := slices.DeleteFunc(report.FailedWalls(), func(wall string) bool { return wall == also[name] }); !slices.Equal(failed, []string{name}) {
				t.Errorf("%s: %v", report.Summary(), checksThatAre(verify.Failed, report))
			}
			if skipped := checksThatAre(verify.Skipped, report); slices.Contains(skipped, "unlisted-name") != (name == "network") {
				t.Errorf("names must be looked up only in a network of the sandbox's own, but skipped %v", skipped)
			}
			d.sandpit("log", report.Sandbox, "--kind", "verify").ok().says(report.Summary())
		})
	}
}

func TestVerifyReleaseHasNoSeam(t *testing.T) {
	d := newVerifyDesk(t)
	d.env = append(d.env, "SANDPIT_BREACH="+strings.Join(declaredWalls(t), ","))
	d.verify(binary, 0)
	if program, err := os.ReadFile(binary); err != nil || bytes.Contains(program, []byte("SANDPIT_BREACH")) {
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
				d.write(name, "made-up")
			}
			d.write("build", "#!/bin/sh")
			report := d.verify(binary, 0, "--policy", d.write("~/policy.yaml", "version: 1\n"+c.policy))
			if open := checksThatAre(verify.Open, report); !slices.Equal(open, c.open) || !slices.Contains(checksThatAre(verify.Held, report), c.held) {
				t.Errorf("want %v open and %s held: %+v", c.open, c.held, report.Checks)
			}
			listed := ""
			for _, opening := range report.Open {
				listed += opening.Kind + " " + strings.ReplaceAll(opening.What, d.home, "~") + "\n"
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
	d.write("\x1b[2Jprod.tfvars", "made-up")
	d.gitInit()
	d.sandpit("verify", "--allow", "api.example.com").ok().
		says("held  landlock", "api.example.com", "prod.tfvars", "the walls hold", "sandpit log verify-").omits("\x1b", "made-up")
}

func TestVerifyRefusesAnUntrustedPolicy(t *testing.T) {
	d := newVerifyDesk(t)
	d.write("sandpit.yaml", "version: 1\n")
	d.sandpit("verify").exits(2).says("not trusted")
}

func TestVerifyCleansUpWhenInterrupted(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		d := newVerifyDesk(t)
		before := d.userFiles()
		// A run is short, so it may take several to catch one with its decoys out.
		for tries := 0; !d.interruptVerify(signal); tries++ {
			if tries == 20 {
				t.Fatal("never saw a decoy in the home folder")
			}
		}
		d.eventually("the decoys to go after "+signal.String(), func() bool { return slices.Equal(before, d.userFiles()) })
	}
}

// interruptVerify signals a run's whole group, as a terminal does, once a decoy is in the home folder.
func (d *desk) interruptVerify(signal syscall.Signal) bool {
	cmd := d.command(binary, "verify")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	d.must(cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case <-ended:
			return false
		case <-time.After(time.Millisecond):
			if decoys, _ := filepath.Glob(d.path("~/.sandpit-verify-*")); len(decoys) > 0 {
				_ = syscall.Kill(-cmd.Process.Pid, signal)
				return <-ended != nil
			}
		}
	}
}

func TestVerifyAsALibrary(t *testing.T) {
	d := newVerifyDesk(t)
	dir, err := state.At(filepath.Join(d.top, "state"))
	if err != nil {
		t.Fatal(err)
	}
	subject := verify.Subject{Project: d.dir, Host: plan.Host{Home: d.home}}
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
