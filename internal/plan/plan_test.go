//go:build unix

package plan_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// host is a made-up user's files.
type host struct {
	*testing.T
	dir string
	env map[string]string
}

func newHost(t *testing.T, files ...string) host {
	h := host{t, hostpath.Real(t.TempDir()), map[string]string{"PATH": "/usr/bin:/bin"}}
	for _, name := range append(files, "home/project/main.go", "state/key") {
		name, to, isLink := strings.Cut(name, " -> ")
		err := os.MkdirAll(filepath.Dir(h.path(name)), 0o755)
		if isLink {
			err = errors.Join(err, os.Symlink(h.path(to), h.path(name)))
		} else {
			err = errors.Join(err, os.WriteFile(h.path(name), nil, 0o755))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return h
}

func (h host) path(name string) string { return filepath.Join(h.dir, name) }

func (h host) plan(text string) (*plan.Plan, error) {
	h.Helper()
	project := h.path("home/project")
	rules, err := policy.Parse(project+"/sandpit.yaml", []byte("version: 1\n"+text), h.path("home"))
	if err != nil {
		h.Fatal(err)
	}
	p, err := plan.New(plan.Request{
		Project: project, ProjectInside: project, Policy: rules, AgentPolicy: rules,
		Host:  plan.Host{User: "ada", Home: h.path("home"), Env: h.env},
		State: h.path("state"), Dir: h.path("state/box"), Bases: h.path("state/bases"), Caches: h.path("state/cache"),
	}, isolate.Facts{User: spec.User{UID: 1000, GID: 1000}}, func(name string) (string, bool) { return "of " + name, true })
	if err == nil {
		err = p.AddHost()
	}
	if err == nil {
		err = p.AddWorkspace(workspace.Layout{Mode: workspace.Staged, Roots: []workspace.Root{
			{Target: project, Layers: []string{h.path("state/bases/1")}, Upper: h.path("state/box/upper")},
		}})
	}
	return p, err
}

// mounts describes those at the made-up user's paths.
func (h host) mounts(text string) (described []string) {
	h.Helper()
	p, err := h.plan(text)
	if err != nil {
		h.Fatal(err)
	}
	for _, m := range p.Mounts() {
		if strings.HasPrefix(m.Target, h.dir) && !strings.HasPrefix(m.Source, p.Caches) {
			line := fmt.Sprintf("%s %s %s%s %t", m.Kind, m.Target, m.Source, strings.Join(m.Lowers, ":"), m.Writable)
			described = append(described, strings.ReplaceAll(line, h.dir+"/", ""))
		}
	}
	return described
}

func TestWhatASandboxSees(t *testing.T) {
	const home, project = "bind home state/box/home true", "overlay home/project state/bases/1 true"
	for _, c := range []struct {
		name, policy, path string
		want               []string
	}{
		{name: "only a home of its own and its project", want: []string{home, project}},
		{
			name: "grants", policy: "files: {read: [~/docs], write: [~/out]}",
			want: []string{home, "sealed home/docs home/docs false", "bind home/out home/out true", project},
		},
		{
			name: "a grant without a secret's file", policy: "files: {read: [~/docs]}\nsecrets: {T: {file: ~/docs/token, hosts: [a.test]}}",
			want: []string{home, "sealed home/docs home/docs false", project, "blank home/docs/token  false"},
		},
		{
			name: "a toolchain without its credentials", path: "home/.pyenv/shims",
			want: []string{home, "sealed home/.pyenv home/.pyenv false", project, "blank home/.pyenv/.netrc  false"},
		},
		{name: "no more for a PATH that has the home", path: "home", want: []string{home, project}},
		{name: "nor for a link of the agent's on PATH", path: "home/project/bin", want: []string{home, project}},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := newHost(t, "home/.ssh/id_rsa", "home/docs/token", "home/out/f", "home/.pyenv/shims/python",
				"home/.pyenv/.netrc", "home/project/bin -> home/.ssh")
			if c.path != "" {
				h.env["PATH"] = h.path(c.path)
			}
			if got := h.mounts(c.policy); !slices.Equal(got, c.want) {
				t.Errorf("got  %q\nwant %q", got, c.want)
			}
		})
	}
}

func TestGrantsThatAreRefused(t *testing.T) {
	h := newHost(t, "home/.ssh/id_rsa", "home/project/link -> home/.ssh", "home/out/token")
	for text, want := range map[string]string{
		"files: {read: [/etc]}":                    "has its own",
		"files: {read: [~/missing]}":               "doesn't exist",
		"files: {read: [" + h.path("state") + "]}": "state folder",
		"files: {write: [" + h.dir + "]}":          "state folder",
		"files: {write: [.]}":                      "the project itself",
		"files: {read: [main.go]}":                 "is in the project",
		"files: {read: [link]}":                    "an agent could have written",
		"files: {write: [~/out]}\nsecrets: {T: {file: ~/out/token, hosts: [a.test]}}": "holds a secret",
	} {
		if _, err := h.plan(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestPlanningChangesNothing(t *testing.T) {
	h := newHost(t)
	p, err := h.plan("network: [localhost:8000]\nenv: {pass: [A], set: {B: b}}\nlimits: {time: 1m, memory: 1GiB}")
	if err != nil {
		t.Fatal(err)
	}
	p.AddCAs([]byte("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"))
	walls, err := p.Spec(time.Second)
	if err != nil || walls.Deadline != 61*time.Second || walls.Limits.Memory != 1<<30 ||
		!slices.Equal(walls.Listeners.LoopbackPorts, []uint16{8000}) {
		t.Errorf("%+v, %v", walls, err)
	}
	if p.Env["A"] != "of A" || p.Env["B"] != "b" || p.Env["USER"] != "ada" || p.Env["SSL_CERT_FILE"] != plan.BundlePath {
		t.Errorf("variables: %v", p.Env)
	}
	if made, _ := os.ReadDir(h.path("state")); len(made) != 1 || len(p.Folders) == 0 || len(p.Files) == 0 {
		t.Errorf("the state folder has %v, and the plan asks for %v and %d files", made, p.Folders, len(p.Files))
	}
}
