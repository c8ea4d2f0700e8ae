package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

const (
	passedVariable = "SANDPIT_DECOY_PASSED"
	// keptJournals is how many earlier runs stay in the store.
	keptJournals = 20
)

// Run tries each wall. A wall that fails shows in the report; an error means that nothing was proved.
// Calls may overlap.
func Run(ctx context.Context, store sandbox.Store, subject Subject) (Report, error) {
	record := sandbox.Record{
		Project: subject.Project, Policy: subject.Policy, Host: subject.Host,
		Command: []string{spec.SelfPath, ProbeMode},
	}
	// No probe needs a real credential or a person.
	record.Policy.Secrets, record.Policy.MCP, record.Policy.Unlisted = nil, nil, ""
	seen, err := survey(ctx, store, record)
	if err != nil {
		return Report{}, cmp.Or(ctx.Err(), err)
	}
	report := Report{
		Version: reportVersion, Project: subject.Project, Open: append(policyOpenings(subject.Policy), seen...),
	}
	// Root needs idmapped mounts of the decoys, which not every file system has.
	for _, base := range scratchPlaces(subject) {
		if err = probeWalls(ctx, store, record, base, &report); !errors.Is(err, isolate.ErrNoIDMap) {
			break
		}
	}
	if err != nil {
		return Report{}, cmp.Or(ctx.Err(), err)
	}
	discardOldRuns(store, record.Command)
	return report, nil
}

// scratchPlaces puts those last that the policy grants, since decoys there would prove little.
func scratchPlaces(subject Subject) []string {
	var closed, granted []string
	for _, dir := range []string{os.TempDir(), "/var/tmp", subject.Host.Home} {
		switch files := subject.Policy.Files; {
		case unix.Access(dir, unix.W_OK) != nil:
		case grantOver(dir, files.Read, files.Write) == "":
			closed = append(closed, dir)
		default:
			granted = append(granted, dir)
		}
	}
	if len(closed)+len(granted) == 0 {
		return []string{os.TempDir()} // for its error
	}
	return append(closed, granted...)
}

// probeWalls uses a decoy project, so that a wall that is down costs the real one nothing.
func probeWalls(ctx context.Context, store sandbox.Store, record sandbox.Record, base string,
	report *Report) (err error) {
	d := &decoys{}
	defer func() { err = errors.Join(err, d.remove()) }()
	if err := d.plant(base, record.Host.Home); err != nil {
		return fmt.Errorf("plant the decoys in %s: %w", base, err)
	}
	live, err := store.Create(d.surround(record), sandbox.Options{
		Lookup: func(name string) (string, bool) { return decoyReply, name == passedVariable },
	})
	if err != nil {
		return err
	}
	t := &trial{decoys: d, policy: record.Policy, live: live}
	if err = withProber(ctx, live, d.stream, func(inside *prober) { t.inside = inside; t.run() }); err == nil {
		report.Sandbox, report.Checks = live.Name, t.checks
		report.Passed = len(report.FailedWalls()) == 0
		err = journalReport(live.Journal(), *report)
	}
	if _, closing := live.Close(); err != nil || closing != nil {
		return errors.Join(err, closing, live.Discard())
	}
	return live.KeepJournalOnly()
}

// surround moves a record to the decoy project, and adds what the controls need.
func (d *decoys) surround(record sandbox.Record) sandbox.Record {
	p := record.Policy.Merge(policy.Policy{
		Files: policy.Files{
			Read: []policy.Path{policy.Path(d.path(grantedDir)), policy.Path(d.path(grantedFile))},
			Hide: []policy.Glob{policy.Glob(filepath.Base(projectHidden))},
		},
		Env: policy.Env{Pass: []policy.EnvName{passedVariable}},
	})
	p.Network, p.Files.Replace, p.Limits = d.withDecoyRules(p.Network), nil, policy.Limits{}
	p.Commands = slices.Clone(p.Commands)
	for i, name := range p.Commands {
		if strings.Contains(name, "/") && !filepath.IsAbs(name) {
			p.Commands[i] = filepath.Join(record.Project, name)
		}
	}
	record.Name, record.Project, record.Policy = "verify-"+d.token, d.path(projectDir), p
	record.Host.Env = maps.Collect(maps.All(record.Host.Env))
	record.Host.Env["PATH"] += ":" + d.path(toolsDir)
	return record
}

func journalReport(to sandbox.Journal, report Report) error {
	for _, check := range report.Checks {
		if check.Status == Failed {
			event := journal.Event{
				Kind: journal.KindVerify, Rule: string(check.Wall), Summary: "failed: " + check.Claim,
				Reason: check.Detail,
			}
			if err := to.Append(event); err != nil {
				return err
			}
		}
	}
	return to.Append(journal.WithDetail(journal.Event{
		Kind: journal.KindVerify, Summary: report.Project + ": " + report.Summary(),
	}, report))
}

func discardOldRuns(store sandbox.Store, command []string) {
	all, _ := store.List("") // those that it could open
	runs := slices.DeleteFunc(all, func(s *sandbox.Sandbox) bool {
		return !slices.Equal(s.Command, command) || !strings.Contains(s.Project, "/"+decoyPrefix)
	})
	for _, old := range runs[min(len(runs), keptJournals):] {
		_, _ = old.DiscardIf(func() (bool, error) { return true, nil }) // the next run tries again
	}
}
