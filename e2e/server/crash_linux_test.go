package server_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

// promises are what the server has acknowledged.
type promises struct {
	mu    sync.Mutex
	files map[string][]string // by sandbox; each holds its own name
	lists map[string][]string // by the route that must show them
	gone  []string
	count atomic.Int64
}

func (p *promises) keep(in map[string][]string, key string, values ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	in[key] = append(in[key], values...)
	p.count.Add(1)
}

// acknowledged reports whether a request was served. Only the server's death may keep it from that.
func acknowledged(m harness.Member, line, body string) (harness.Answered, bool) {
	a, err := m.Try(line, strings.NewReader(body))
	if err == nil && a.Code >= 300 {
		m.T.Errorf("%s: %d %s", line, a.Code, a.Stdout)
	}
	return a, err == nil && a.Code < 300
}

// writers each do one kind of write, and report whether it was acknowledged.
func (p *promises) writers(m harness.Member, lasting []harness.Served) []func(name string) bool {
	at := func(i int) string { return "/v1/sandboxes/" + lasting[i].ID }
	write := func(in map[string][]string, key, line, body, name string) bool {
		a, ok := acknowledged(m, line, body)
		if ok = ok && (!strings.HasSuffix(line, "/commands") || strings.Contains(a.Stdout, `"status":0`)); ok {
			p.keep(in, key, name)
		}
		return ok
	}
	return []func(string) bool{
		func(name string) bool {
			return write(p.files, lasting[0].ID, "PUT "+at(0)+"/file?path="+name, name+"\n", name)
		},
		func(name string) bool {
			return write(p.files, lasting[1].ID, "POST "+at(1)+"/commands", harness.ShellRequest("echo "+name+" >"+name, ""), name) &&
				write(p.lists, at(1)+"/journal?limit=10000", "POST "+at(1)+"/commands", harness.ShellRequest(": ran-"+name, ""), "status 0: /bin/sh -c 'set -e; : ran-"+name+"'")
		},
		func(name string) bool {
			return write(p.files, lasting[2].ID, "PUT "+at(2)+"/file?path="+name, name+"\n", name) &&
				write(p.lists, at(2)+"/snapshots", "POST "+at(2)+"/snapshots", `{"label": "`+name+`"}`, `"`+name+`"`)
		},
		func(name string) bool {
			return write(p.lists, "/v1/team/secrets", "PUT /v1/team/secrets/"+name, `{"value": "made-up"}`, `"`+name+`"`) &&
				write(p.lists, "/v1/team/tokens", "POST /v1/team/tokens", `{"role": "reviewer", "name": "`+name+`"}`, `"`+name+`"`)
		},
		func(name string) bool {
			made, ok := acknowledged(m, "POST /v1/sandboxes", "")
			if !ok {
				return false
			}
			id := made.ID()
			p.keep(p.lists, "/v1/sandboxes?all=true", id)
			if _, ok = acknowledged(m, "DELETE /v1/sandboxes/"+id, ""); ok {
				p.gone = append(p.gone, id)
			}
			return ok
		},
	}
}

// walls is what a sandbox can tell of its confinement.
const walls = `id; ls / /home; env | sort; grep -E '^(Cap|NoNewPrivs|Seccomp:)' /proc/self/status; cut -d' ' -f5,6 /proc/self/mountinfo | sort
	curl -sS https://api.test/read; curl -s -d write https://api.test/ | head -c 60; curl -s https://docs.test/ || echo "refused with $?"`

func TestKilledServerLosesNoAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	o := harness.NewMachine(t).Serve()
	api, docs := o.NewSite("api.test", nil), o.NewSite("docs.test", nil)
	m := o.Team("shop", "--grants", policyFile(o, "network:", api.Rule(), docs.Rule()))
	const narrowed = `{"policy": {"network": [{"host": "api.test", "mode": "read-only"}]}}`
	lasting := []harness.Served{m.Sandbox(narrowed), m.Sandbox(narrowed), m.Sandbox(narrowed)}
	before := lasting[0].Sh(walls).OK().Says("GET /read", "refused with 6", "Seccomp:\t2").Stdout

	p, random := &promises{files: map[string][]string{}, lists: map[string][]string{}}, rand.New(rand.NewPCG(9, 9))
	for round := range 20 {
		var load, warm sync.WaitGroup
		for w, write := range p.writers(m, lasting) {
			warm.Add(1)
			load.Go(func() {
				served := sync.OnceFunc(warm.Done)
				defer served()
				for n := 0; n < 20 && write(fmt.Sprintf("w%d_%d_%d", w, round, n)); n++ {
					served()
				}
			})
		}
		if round%4 != 3 { // otherwise the kill falls among the sandboxes' starts
			warm.Wait()
		}
		time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
		o.Kill()
		load.Wait()
		o.Start()
		var all []struct{ ID string }
		m.Call("GET /v1/sandboxes?all=true", "").Is(200).Into(&all)
		if round < 19 {
			all = all[:min(len(all), 3)]
		}
		for _, s := range all {
			got := m.Having(s.ID).At("GET /journal/verify", "").Is(200)
			if !strings.Contains(got.Stdout, `"intact"`) {
				got.Says(`"interrupted"`)
			}
		}
	}

	for id, names := range p.files {
		s := m.Having(id)
		s.Sh("cat " + strings.Join(names, " ")).OK().Prints(names...)
		s.At("GET /diff", "").Is(200).Says(names...)
		s.Sh(walls).OK().Prints(strings.TrimSuffix(before, "\n"))
		s.At("POST /stop", "").Is(204)
		s.At("GET /journal/verify", "").Says(`"intact"`)
	}
	for _, route := range slices.Sorted(maps.Keys(p.lists)) {
		m.Call("GET "+route, "").Is(200).Says(p.lists[route]...)
	}
	m.Call("GET /v1/sandboxes", "").Is(200).Omits(p.gone...)
	docs.Saw(t)
	if strings.Contains(api.Requests(), "POST") || len(p.files) != 3 || len(p.lists) != 5 || strings.Contains(o.Log(), "ERROR") {
		t.Errorf("sent %s; %d files and %d lists; log: %s", api.Requests(), len(p.files), len(p.lists), o.Log())
	}
	t.Logf("%d writes were acknowledged", p.count.Load())
}
